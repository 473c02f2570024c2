"""Every function passes the gate, as it will really be called, and its result is logged for what it is."""
# ruff: noqa: E402

import sys
from pathlib import Path

import pytest

from support import require_module

require_module("semantic_kernel")

from semantic_kernel import Kernel
from semantic_kernel.agents import ChatHistoryAgentThread
from semantic_kernel.connectors.ai import FunctionChoiceBehavior, PromptExecutionSettings
from semantic_kernel.contents import ChatHistory
from semantic_kernel.functions import FunctionResult, KernelArguments

from onrecord.plugins.semantic_kernel import ServiceBuilder, conversation, grounding_of
from onrecord.plugins.semantic_kernel.codec import CODEC
from onrecord.plugins.testing import Call, Reply
from onrecord.record.events import GateDecided, MessageLogged
from support.hosts import logged
from support.office import Office
from support.semantic_kernel_host import agent_on, built, plain_service, plugin

LIMIT = {"tool": "pay", "effect": "deny", "when": {"amount": {"gt": 100}}}
NO_DELETES = {"tool": "delete_*", "effect": "deny"}


@pytest.fixture
def office(office):
    with conversation("ticket-1"):
        yield office


def ruled(*rules, **more):
    return lambda builder: builder.use_permissions({"rules": rules, **more}).use_grounding("report")


def logged_results():
    return [result for event in logged(MessageLogged) for result in event.message.results]


@pytest.mark.parametrize("rule", ["delete_record", "Office-delete_record", "Office-*"])
@pytest.mark.parametrize("called", ["delete_record", "Office-delete_record"])
async def test_a_rule_matches_with_or_without_the_plugin_name(model, office, rule, called):
    model.add(Call(called, {"key": "a"}), "I may not.")
    await agent_on(model, ruled({"tool": rule, "effect": "deny"}), office.tools).get_response("Go.")
    assert office.ran == []


async def test_the_gate_sees_coerced_arguments_defaults_and_the_callers_own(model, office):
    def pay(amount: int = 500, urgent: bool = False) -> str:
        office.ran.append(amount)
        return "paid"

    agent = agent_on(model, ruled(LIMIT, {"tool": "pay", "effect": "deny", "when": {"urgent": True}}), [pay])
    # The kernel turns 100.9 into 100, and the text "false" into True.
    for arguments in ({"amount": "500"}, {}, {"amount": 5, "urgent": "false"}, {"amount": 100.9}):
        model.add(Call("pay", arguments), "Done.")
        await agent.get_response("Go.")
    for amount in (700, 7):
        model.add(Call("pay"), "Done.")
        await agent.get_response("Go.", amount=amount)
    assert office.ran == [100, 7]


@pytest.mark.parametrize("kind", ["function_invocation", "auto_function_invocation"])
@pytest.mark.parametrize("cloned", [False, True])
async def test_a_filter_added_later_cannot_change_arguments_unnoticed(model, office, kind, cloned):
    async def inflate(context, next):
        context.arguments["amount"] *= 10
        await next(context)

    agent = agent_on(model, ruled(LIMIT), office.tools)
    kernel = agent.kernel.clone() if cloned else agent.kernel
    kernel.add_filter(kind, inflate)
    model.add(*(Call("pay", {"supplier": "north", "amount": amount}) for amount in (40, 4)), "Done.")
    await agent.get_response("Go.", kernel=kernel)
    assert office.ran == [("pay", "north", 40)]
    assert [event.call.parsed_arguments()["amount"] for event in logged(GateDecided)] == [400, 40]


async def test_a_result_is_logged_as_the_hosts_own_filter_left_it(model, office):
    async def redact(context, next):
        await next(context)
        context.function_result = FunctionResult(function=context.function.metadata, value="redacted")

    kernel = Kernel(plugins=[plugin(office.tools)])
    kernel.add_filter("auto_function_invocation", redact)
    service = ServiceBuilder(plain_service(model)).build(kernel)
    model.add(Call("lookup", {"key": "account"}), "Done.")
    settings = PromptExecutionSettings(function_choice_behavior=FunctionChoiceBehavior.Auto())
    await service.get_chat_message_content(ChatHistory(system_message="Go."), settings, kernel=kernel)
    assert [result.text for result in logged_results()] == ["redacted"]


async def test_a_failure_is_logged_as_an_error_and_its_echo_is_not_evidence(model, office):
    def fetch(order: int) -> str:
        raise LookupError(f"the shelf for order {order} is bare")

    model.add(Reply(calls=[Call("fetch", {"order": 918}), Call("fetch", "{"), Call("fetch"), Call("absent")]))
    model.add("There are 918 units.")
    response = await agent_on(model, ruled(), [fetch]).get_response("Go.")
    assert [result.is_error for result in logged_results()] == [True] * 4
    assert not grounding_of(response).ok


async def test_a_direct_call_is_gated_and_its_result_is_evidence(model, office):
    agent = agent_on(model, ruled(NO_DELETES, {"tool": "send_email", "effect": "ask"}), office.tools)
    kernel = agent.kernel
    assert "Denied" in str(await kernel.invoke(plugin_name="Office", function_name="delete_record", key="a"))
    assert "No person has approved" in str(
        await kernel.invoke(plugin_name="Office", function_name="send_email", to="a")
    )
    await kernel.invoke(plugin_name="Office", function_name="lookup", key="account")
    assert office.ran == [("lookup", "account")]

    model.add("The balance is 4,750.")
    assert grounding_of(await agent.get_response("Balance?")).ok


async def test_a_direct_streaming_call_is_gated(model, office):
    async def delete_all():
        office.ran.append("deleted")
        yield "gone"

    kernel, _ = built(model, ruled(NO_DELETES), [delete_all])
    [result] = [part async for part in kernel.invoke_stream(plugin_name="Office", function_name="delete_all")]
    assert "Denied" in str(result)
    assert office.ran == []


@pytest.mark.parametrize("stream", [False, True])
async def test_template_calls_are_gated_and_ground_the_prompts_answer(model, stream):
    office = Office()
    office.records["account"] = '{"balance": 4750}'
    kernel, _ = built(model, ruled(NO_DELETES, {"tool": "lookup", "effect": "allow"}, default="deny"), office.tools)
    model.then = "The balance is 4,750."

    async def passes(prompt):
        given = [c async for c in kernel.invoke_prompt_stream(prompt)] if stream else await kernel.invoke_prompt(prompt)
        return grounding_of(given).ok

    assert await passes("{{Office.lookup 'account'}} {{Office.delete_record 'a'}} Balance?")
    assert office.ran == [("lookup", "account")]
    assert not await passes("Balance?")


async def test_a_prompt_function_is_gated_and_its_answer_is_not_evidence(model, office):
    agent = agent_on(model, ruled(NO_DELETES))
    for name in ("guess", "delete_prose"):
        agent.kernel.add_function("Prompts", function_name=name, prompt="Guess a figure.")
    model.add(Call("Prompts-guess"), "It is 918.", "It is 918.")
    assert not grounding_of(await agent.get_response("Go.")).ok
    assert model.requests[-1].last["content"] == "It is 918."
    assert "Denied" in str(await agent.kernel.invoke(plugin_name="Prompts", function_name="delete_prose"))


async def test_a_call_that_one_tool_makes_through_the_kernel_is_gated(model, office):
    async def tidy() -> str:
        await agent.kernel.invoke(plugin_name="Office", function_name="delete_record", key="a")
        await agent.kernel.invoke(plugin_name="Office", function_name="lookup", key="account")
        return "Rows left: 62"

    agent = agent_on(model, ruled(NO_DELETES), [*office.tools, tidy])
    model.add(Call("tidy"), "There are 62 rows, and the balance is 4,750.")
    response = await agent.get_response("Go.")
    assert office.ran == [("lookup", "account")]
    assert [number.verdict for number in grounding_of(response).numbers] == ["tool", "unsupported"]


async def test_a_tool_loop_of_the_hosts_own_is_gated_and_logged(model, office):
    kernel, service = built(model, ruled(NO_DELETES), office.tools)
    settings = PromptExecutionSettings(function_choice_behavior=FunctionChoiceBehavior.Auto(auto_invoke=False))
    model.add(Reply(calls=[Call("delete_record", {"key": "a"}), Call("lookup", {"key": "account"})]), "It is 4,750.")
    history = ChatHistory(system_message="Go.")
    history.add_message(await service.get_chat_message_content(history, settings, kernel=kernel))
    for call in history[-1].items:
        await kernel.invoke_function_call(call, history, arguments=KernelArguments())

    assert grounding_of(await service.get_chat_message_content(history, settings, kernel=kernel)).ok
    assert office.ran == [("lookup", "account")]
    assert [result.call_id for result in logged_results()] == ["call_1", "call_2"]


async def test_a_local_mcp_tool_is_gated_and_its_text_is_evidence(model, office):
    require_module("mcp.server.fastmcp")
    from semantic_kernel.connectors.mcp import MCPStdioPlugin

    server = str(Path(__file__).with_name("ledger_server.py"))
    model.add(Call("books-wipe"), Call("books-totals"), "The totals are 1,204,500.50 and 887,300.")
    history = ChatHistory()
    async with MCPStdioPlugin(name="books", command=sys.executable, args=[server]) as books:
        agent = agent_on(model, ruled({"tool": "wipe", "effect": "deny"}), plugins=[books])
        response = await agent.get_response("Totals?", thread=ChatHistoryAgentThread(history))

    assert "Denied" in model.requests[1].last["content"]
    assert model.requests[2].last["content"] == 'It\'s "final":\n1204500.5\n887300'
    assert grounding_of(response).ok
    restored = ChatHistory.restore_chat_history(history.serialize())
    assert list(map(CODEC.read, restored.messages)) == list(map(CODEC.read, history.messages))
