"""A real MCP server on standard input and output. It needs mcp 2, which cannot be installed beside Semantic Kernel."""

import importlib.metadata
import sys

import pytest
from agent_framework import Agent, AgentSession, MCPStdioTool, Message
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.plugins.agent_framework import ClientBuilder, grounding_of, record_tools
from onrecord.plugins.testing import Call
from support import require_module

SERVER = '''
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("shop")


@server.tool()
def balance() -> dict[str, float]:
    """The account's balance."""
    return {"balance": 4750.5}


@server.tool()
def refund(amount: float) -> str:
    """Refund an amount."""
    with Path("refunds.txt").open("a") as refunds:
        refunds.write(f"{amount};")
    return "refunded"


server.run()
'''


pytestmark = pytest.mark.mcp2


@pytest.fixture(autouse=True)
def server(tmp_path):
    require_module("mcp")
    if importlib.metadata.version("mcp").startswith("1."):
        pytest.skip("Agent Framework's MCP tools need mcp 2")
    (tmp_path / "server.py").write_text(SERVER)


async def test_a_restriction_holds_under_the_servers_prefix(model, tmp_path):
    model.add(Call("check_permission", {"tool": "shop_refund"}), Call("shop_refund", {"amount": 900}), "No.")
    chat_client = OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client())
    client = ClientBuilder(chat_client).use_permissions({"rules": [{"tool": "ref*", "effect": "deny"}], "strict": True})
    async with MCPStdioTool("shop", command=sys.executable, args=["server.py"], tool_name_prefix="shop") as shop:
        await Agent(client.build(), tools=[shop, *record_tools()]).run("Refund.")
    assert ["Forbidden" in request.last["content"] for request in model.requests[1:]] == [True, True]
    assert not (tmp_path / "refunds.txt").exists()


async def test_mcp_tools_are_gated_and_their_results_are_evidence(model, tmp_path):
    rules = [
        {"tool": "refund", "effect": "ask"},
        {"tool": "refund", "effect": "deny", "when": {"amount": {"gt": 100}}},
    ]
    model.add(Call("balance"), Call("refund", {"amount": 900}), Call("refund", {"amount": 40}))
    model.add("The balance is 4,750.50, up 14%.")
    chat_client = OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client())
    client = ClientBuilder(chat_client).use_permissions({"rules": rules}).use_grounding("report").build()

    async with MCPStdioTool("shop", command=sys.executable, args=["server.py"]) as shop:
        agent, session = Agent(client, tools=[shop]), AgentSession()
        [request] = (await agent.run("Refund.", session=session)).user_input_requests
        assert not (tmp_path / "refunds.txt").exists()
        response = await agent.run(Message("user", [request.to_function_approval_response(True)]), session=session)

    assert (tmp_path / "refunds.txt").read_text() == "40.0;"
    assert [number.verdict for number in grounding_of(response).numbers] == ["tool", "unsupported"]
