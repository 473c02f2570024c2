"""What Anthropic's server tools found, and what it cites, is evidence where the connector passes it on.

No guard can stop a call of such a tool, so a guarded one is not offered.
"""
# ruff: noqa: E402

import pytest

from support import require_module

require_module("semantic_kernel")
require_module("anthropic")

from anthropic import AsyncAnthropic
from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent
from semantic_kernel.connectors.ai import PromptExecutionSettings
from semantic_kernel.connectors.ai.anthropic import AnthropicChatCompletion
from semantic_kernel.functions import KernelArguments

from onrecord.plugins.semantic_kernel import ServiceBuilder, grounding_of
from onrecord.plugins.semantic_kernel.toolset import is_hosted
from support.hosted import ANTHROPIC_BLOCKS, REDACTED, anthropic_reply
from support.hosts import reachable_text
from support.raw_server import serving

SEARCH, FETCH = ({"type": f"{name}_20250305", "name": name} for name in ("web_search", "web_fetch"))
NO_SEARCH = {"rules": [{"tool": "web_search", "effect": "deny"}]}


async def ask(tool, *, stream, configure=lambda builder: builder, requests=None, **options):
    def answer(path, body):
        ([] if requests is None else requests).append(body)
        return anthropic_reply(tool, body)

    with serving(answer) as url:
        async with AsyncAnthropic(base_url=url, api_key="scripted", max_retries=0) as sdk:
            kernel, plain = Kernel(), AnthropicChatCompletion(ai_model_id="m", api_key="scripted", async_client=sdk)
            service = configure(ServiceBuilder(plain).use_grounding("redact")).build(kernel)
            arguments = KernelArguments(PromptExecutionSettings(**options))
            agent = ChatCompletionAgent(kernel=kernel, service=service, arguments=arguments)
            return [item.message async for item in (agent.invoke_stream if stream else agent.invoke)("The prices?")]


@pytest.mark.parametrize("tool", ANTHROPIC_BLOCKS)
async def test_what_a_hosted_tool_found_or_the_service_cited_is_evidence(tool):
    [message] = await ask(tool, stream=False)
    assert message.content == REDACTED
    assert [number.verdict for number in grounding_of(message).numbers] == ["tool", "unsupported"]
    assert not any("The valve costs $6" in text for text in reachable_text(message))


async def test_the_connector_streams_no_citation_so_its_number_does_not_pass():
    chunks = await ask("citation", stream=True)
    assert "".join(chunk.content for chunk in chunks) == REDACTED.replace("$8,347.19", "[unverified]")
    assert not any("The valve costs $6" in text for text in reachable_text(chunks))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("configure", "offered"),
    [
        (lambda builder: builder.use_permissions(NO_SEARCH), [FETCH]),
        (lambda builder: builder.use_grounding("report", check_arguments=["web_*"]), None),
        (lambda builder: builder.use_permissions({**NO_SEARCH, "enforce": False}), [SEARCH, FETCH]),
    ],
    ids=["denied", "checked", "watched"],
)
async def test_a_hosted_tool_that_a_guard_could_stop_is_not_offered(configure, offered, stream):
    requests = []
    await ask("citation", stream=stream, configure=configure, requests=requests, tools=[SEARCH, FETCH])
    assert [request.get("tools") for request in requests] == [offered]


def test_hosted_tools_are_told_from_functions_in_each_connectors_form():
    functions = [{"function": {}}, {"name": "pay", "input_schema": {}}, {"toolSpec": {}}, {"function_declarations": []}]
    assert not any(map(is_hosted, functions))
    assert all(map(is_hosted, [SEARCH, {"google_search": {}}]))
