"""What the service's own tools found, and what it cites, is evidence. What the model asked them is not."""

import json
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import pytest
from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatClient
from openai import AsyncOpenAI

from onrecord.plugins.agent_framework import ClientBuilder, grounding_of
from onrecord.record.events import AnswerChecked
from support import require_module
from support.hosted import ANSWER, ANTHROPIC_BLOCKS, OPENAI_ITEMS, REDACTED, anthropic_reply, openai_reply
from support.hosts import logged, reachable_text
from support.raw_server import serving
from support.records import onrecord

SERVICES = [*(("openai", tool) for tool in OPENAI_ITEMS), *(("anthropic", tool) for tool in ANTHROPIC_BLOCKS)]
either_way = pytest.mark.parametrize("stream", [False, True])


@asynccontextmanager
async def agent_on(provider, tool, requests=None, **grounding):
    def answer(path, body):
        ([] if requests is None else requests).append(body)
        return (openai_reply if provider == "openai" else anthropic_reply)(tool, body)

    with serving(answer) as url:
        if provider == "openai":
            sdk = AsyncOpenAI(base_url=url, api_key="scripted", max_retries=0)
            client, tools = OpenAIChatClient(model="m", async_client=sdk), [{"type": tool}]
        else:
            require_module("agent_framework_anthropic")
            if tool == "citation" and version("agent-framework-anthropic") == "1.0.0b261022":
                pytest.skip("this client, which goes with core 1.23, fails on a document's citation without the pack")
            from agent_framework_anthropic import AnthropicClient
            from anthropic import AsyncAnthropic

            sdk = AsyncAnthropic(base_url=url, api_key="scripted", max_retries=0)
            client, tools = AnthropicClient(model="m", anthropic_client=sdk), []
        builder = ClientBuilder(client).use_grounding(**grounding) if grounding else ClientBuilder(client)
        async with sdk:
            yield Agent(builder.build(), tools=tools)


async def ask(agent, stream, session=None, **options):
    """The response, and everything that the caller was handed."""
    session = session or AgentSession(session_id="ticket-1")
    run = agent.run("What do the pump and the valve cost?", session=session, stream=stream, options=options)
    updates = [update async for update in run] if stream else []
    response = await (run.get_final_response() if stream else run)
    return response, [*updates, response, session]


def verdicts(response):
    return [number.verdict for number in grounding_of(response).numbers]


def verdicts_in_file(text):
    Path("saved.json").write_text(text, encoding="utf-8")
    return [number["verdict"] for number in json.loads(onrecord("ground", "saved.json", "--json").stdout)["numbers"]]


@either_way
@pytest.mark.parametrize("mode", ["report", "redact"])
@pytest.mark.parametrize(("provider", "tool"), SERVICES)
async def test_what_a_hosted_tool_found_or_the_service_cited_is_evidence(provider, tool, mode, stream):
    async with agent_on(provider, tool, mode=mode) as agent:
        response, handed = await ask(agent, stream)
    assert verdicts(response) == ["tool", "unsupported"]
    assert response.text == (REDACTED if mode == "redact" else ANSWER)
    assert any("The valve costs $6" in text for text in reachable_text(handed)) == (mode == "report")


@pytest.mark.parametrize(("provider", "tool"), [("openai", "code_interpreter"), ("anthropic", "web_search")])
async def test_a_pack_that_only_watches_finds_the_same_evidence_in_a_stream(provider, tool):
    options = {"include": ["code_interpreter_call.outputs"]} if provider == "openai" else {}
    async with agent_on(provider, tool, enforce=False) as agent:
        await ask(agent, True, **options)
    [checked] = logged(AnswerChecked)
    assert [number.verdict for number in checked.numbers] == ["tool", "unsupported"]


@either_way
@pytest.mark.parametrize(("provider", "tool"), SERVICES)
async def test_an_untrusted_hosted_tool_gives_no_evidence_even_when_it_is_cited(provider, tool, stream):
    name, session = "code_interpreter*" if "code" in tool else tool, AgentSession(session_id="ticket-1")
    async with agent_on(provider, tool, mode="report", untrusted_tools=[name]) as agent:
        for _ in range(2):  # The second time, the first reply is history.
            assert verdicts((await ask(agent, stream, session))[0]) == ["unsupported", "unsupported"]


@either_way
async def test_a_redacted_answer_keeps_its_citations(stream):
    async with agent_on("anthropic", "citation", mode="redact") as agent:
        response, _ = await ask(agent, stream)
    assert [each["title"] for content in response.messages[-1].contents for each in content.annotations] == ["Prices"]


@pytest.mark.parametrize(("grounding", "added"), [({"mode": "report"}, {"file_search_call.results"}), ({}, set())])
async def test_results_are_asked_for_beside_the_callers_own_and_only_for_grounding(grounding, added):
    requests = []
    async with agent_on("openai", "file_search", requests, **grounding) as agent:
        await ask(agent, False, include=["message.output_text.logprobs"])
    assert set(requests[0]["include"]) == {"message.output_text.logprobs", "reasoning.encrypted_content", *added}


async def test_a_hosted_tool_whose_arguments_should_be_checked_is_not_offered(caplog):
    requests = []
    async with agent_on("openai", "web_search", requests, check_arguments=["web_*"]) as agent:
        await ask(agent, False)
    assert not requests[0].get("tools")
    assert "out of the check's reach" in caplog.text


@pytest.mark.parametrize(("provider", "tool"), SERVICES)
async def test_a_saved_session_and_an_export_hold_the_same_evidence(provider, tool):
    session = AgentSession(session_id="ticket-1")
    async with agent_on(provider, tool, mode="report") as agent:
        await ask(agent, False, session)

    assert verdicts_in_file(onrecord("export", "ticket-1").stdout) == ["tool", "unsupported"]
    # The framework does not save what OpenAI's web search found.
    is_lost = (provider, tool) == ("openai", "web_search")
    assert verdicts_in_file(json.dumps(session.to_dict())) == ["unsupported" if is_lost else "tool", "unsupported"]
