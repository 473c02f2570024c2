"""What Anthropic's server tools found, and what it cites, is evidence where the connector passes it on."""
# ruff: noqa: E402

import pytest

from support import require_module

require_module("semantic_kernel")
require_module("anthropic")

from anthropic import AsyncAnthropic
from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent
from semantic_kernel.connectors.ai.anthropic import AnthropicChatCompletion

from onrecord.plugins.semantic_kernel import ServiceBuilder, grounding_of
from support.hosted import ANTHROPIC_BLOCKS, REDACTED, anthropic_reply
from support.hosts import reachable_text
from support.raw_server import serving


async def ask(tool, *, stream):
    with serving(lambda path, body: anthropic_reply(tool, body)) as url:
        async with AsyncAnthropic(base_url=url, api_key="scripted", max_retries=0) as sdk:
            kernel, plain = Kernel(), AnthropicChatCompletion(ai_model_id="m", api_key="scripted", async_client=sdk)
            service = ServiceBuilder(plain).use_grounding("redact").build(kernel)
            agent = ChatCompletionAgent(kernel=kernel, service=service)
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
