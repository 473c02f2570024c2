"""Every way to reach a model on Semantic Kernel gets the view and the check."""
# ruff: noqa: E402

import asyncio
import operator
from functools import reduce

import pytest

from support import require_module

require_module("semantic_kernel")

from openai import AsyncAzureOpenAI
from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent, ChatHistoryAgentThread
from semantic_kernel.connectors.ai import FunctionChoiceBehavior, PromptExecutionSettings
from semantic_kernel.connectors.ai.open_ai import AzureChatCompletion, OpenAIChatPromptExecutionSettings
from semantic_kernel.contents import (
    ChatHistory,
    ChatHistorySummarizationReducer,
    ChatHistoryTruncationReducer,
    ChatMessageContent,
    ImageContent,
    TextContent,
)
from semantic_kernel.functions import KernelArguments

from onrecord.compaction import AuditedSummarizer, SlidingWindow
from onrecord.compaction.notes.labels import WITHHELD
from onrecord.plugins import BlockedAnswer
from onrecord.plugins.semantic_kernel import ServiceBuilder, conversation, grounding_of, record_plugin
from onrecord.plugins.semantic_kernel.codec import CODEC
from onrecord.plugins.testing import Call, Reply, ScriptedModel
from onrecord.record import ConfigurationError
from onrecord.record.events import Compacted
from support.hosts import logged
from support.office import BUDGET, letters, past_turns, size_of, summarizing, summary_in
from support.semantic_kernel_host import agent_on, built, plain_service, plugin

LOOK_UP = Call("Office-lookup", {"key": "account"})
TRUE, INVENTED = "The balance is 4,750.", "The balance is 918."
WAYS = ["get_response", "invoke", "invoke_stream", "service", "service_stream", "prompt", "prompt_stream"]


def long_history():
    return ChatHistory(messages=[CODEC.write(message) for message in past_turns(14)])


def with_tools(**options):
    return PromptExecutionSettings(function_choice_behavior=FunctionChoiceBehavior.Auto(**options))


async def ask(way, kernel, service, history):
    """The messages or chunks that the caller is given."""
    history.add_user_message("Balance?")
    if way == "service":
        return await service.get_chat_message_contents(history, with_tools(), kernel=kernel)
    if way == "service_stream":
        return [c async for c in service.get_streaming_chat_message_content(history, with_tools(), kernel=kernel)]
    arguments = KernelArguments(with_tools())
    if way == "prompt":
        return (await kernel.invoke_prompt(history.to_prompt(), arguments=arguments)).value
    if way == "prompt_stream":
        return [chunks[0] async for chunks in kernel.invoke_prompt_stream(history.to_prompt(), arguments=arguments)]
    agent, thread = ChatCompletionAgent(kernel=kernel, service=service), ChatHistoryAgentThread(history)
    if way == "get_response":
        return [(await agent.get_response(thread=thread)).message]
    return [item.message async for item in getattr(agent, way)(thread=thread)]


@pytest.mark.parametrize("way", WAYS)
async def test_each_way_to_call_is_compacted_gated_and_grounded(model, office, way):
    def everything(builder):
        return summarizing()(builder).use_grounding().use_permissions({"rules": [{"tool": "pay", "effect": "deny"}]})

    model.add(Reply(calls=[LOOK_UP, Call("Office-pay", {"supplier": "north", "amount": 1})]), INVENTED, TRUE)
    history = long_history()
    given = await ask(way, *built(model, everything, office.tools), history)

    assert "".join(message.content for message in given) == TRUE
    assert grounding_of(given).numbers[0].verdict == "tool"
    assert office.ran == [("lookup", "account")]
    assert all(summary_in(request) and size_of(request) <= BUDGET for request in model.requests)
    assert "contents-aaa" in history.serialize()


@pytest.mark.parametrize("way", WAYS)
async def test_a_blocked_draft_is_nowhere_in_what_the_caller_gets(model, office, way):
    model.add(LOOK_UP, "§ The balance is 918.")
    history = ChatHistory()
    given = await ask(way, *built(model, lambda builder: builder.use_grounding("block"), office.tools), history)

    assert "".join(message.content for message in given) == BlockedAnswer().message
    assert grounding_of(given).blocked
    assert "inner_content" in repr(given)
    assert "§" not in repr(given) + repr(history)  # One character, which no chunk boundary can split.


@pytest.mark.parametrize("way", ["get_response", "invoke_stream"])
async def test_the_azure_connector_works_the_same(model, office, way):
    model.add(LOOK_UP, INVENTED, TRUE)
    with model.serve() as url:
        async with AsyncAzureOpenAI(base_url=url, api_key="scripted", api_version="2024-10-21") as client:
            kernel = Kernel(plugins=[plugin(office.tools)])
            azure = AzureChatCompletion(deployment_name="scripted", async_client=client)
            service = summarizing()(ServiceBuilder(azure)).use_grounding().build(kernel)
            given = await ask(way, kernel, service, long_history())
    assert "".join(message.content for message in given) == TRUE
    assert summary_in(model.requests[-1])


@pytest.mark.parametrize("mode", ["retry", "annotate"])
async def test_a_stream_still_adds_up_to_one_message_that_saves_no_trace(model, office, mode):
    model.add(INVENTED, "I do not know.")
    chunks = await ask("service_stream", *built(model, lambda builder: builder.use_grounding(mode)), ChatHistory())
    whole = reduce(operator.add, chunks)
    assert whole.content.startswith(INVENTED if mode == "annotate" else "I do not know.")
    assert grounding_of(whole) == grounding_of(chunks[-1]) is not None
    assert "outcome" not in ChatHistory(messages=[whole]).serialize()
    assert whole.metadata["usage"].completion_tokens == len(model.requests)


async def test_usage_includes_rejected_drafts(model):
    model.add(INVENTED, INVENTED, "I do not know.")
    response = await agent_on(model, lambda builder: builder.use_grounding()).get_response("Balance?")
    assert response.message.metadata["usage"].completion_tokens == 3
    assert grounding_of(response).ok


async def test_the_answer_after_the_turn_limit_is_checked(model, office):
    model.add(LOOK_UP, LOOK_UP, INVENTED)
    limit = FunctionChoiceBehavior.Auto(maximum_auto_invoke_attempts=2)
    agent = agent_on(model, lambda b: b.use_grounding("block"), office.tools, function_choice_behavior=limit)
    history = ChatHistory()
    response = await agent.get_response("Balance?", thread=ChatHistoryAgentThread(history))

    assert "tools" not in model.requests[-1].body
    assert grounding_of(response).blocked
    assert [message.role for message in history].count("tool") == 2
    assert INVENTED not in history.serialize()


async def test_several_choices_are_refused_before_the_model_is_called(model):
    _, service = built(model)
    with pytest.raises(ConfigurationError, match="number_of_responses"):
        await service.get_chat_message_contents(
            long_history(), OpenAIChatPromptExecutionSettings(number_of_responses=2)
        )
    assert not model.requests


async def test_the_kernels_truncation_reducer_runs_on_copies(model):
    model.then = "Fine."
    reducer, history = ChatHistoryTruncationReducer(target_count=6), long_history()
    with conversation("ticket-1"):
        await ask("get_response", *built(model, lambda b: b.use_compaction(reducer, max_tokens=BUDGET)), history)

    assert "contents-aaa" not in model.requests[-1].text
    assert [event.strategies for event in logged(Compacted)] == [("ChatHistoryTruncationReducer",)]
    assert (len(history), len(reducer)) == (14 * 4 + 2, 0)


async def test_the_kernels_summarization_reducer_is_audited(model):
    model.then = "Fine."
    writer = ScriptedModel(then="The records were read. The user approved the migration.")
    reducer, history = ChatHistorySummarizationReducer(service=plain_service(writer), target_count=6), long_history()
    await ask("get_response", *built(model, lambda b: b.use_compaction(reducer, max_tokens=BUDGET)), history)

    assert summary_in(model.requests[-1])["content"].endswith(f"The records were read. [withheld]\n\n{WITHHELD}")
    assert "The records were read." not in history.serialize()


async def test_another_service_can_summarize(model):
    model.then, writer = "Fine.", ScriptedModel(summary="Written elsewhere.")
    summarizer = AuditedSummarizer(plain_service(writer))
    await ask("service", *built(model, lambda b: b.use_compaction(summarizer, max_tokens=BUDGET)), long_history())
    assert "Written elsewhere." in model.requests[-1].text
    assert writer.summary_requests[0].body["max_tokens"] > 0


async def test_an_image_is_sent_whole_and_not_priced_by_its_bytes(model):
    model.then = "A cat."
    image = ImageContent(data=b"\x89" * 300_000, data_format="base64", mime_type="image/png")
    agent = agent_on(model, lambda builder: builder.use_compaction(SlidingWindow(), max_tokens=BUDGET))
    await agent.get_response(ChatMessageContent(role="user", items=[TextContent(text="What is it?"), image]))
    assert model.requests[-1].body["messages"][-1]["content"][1] == image.to_dict()


async def test_with_no_conversation_set_threads_share_nothing(model, office):
    rules = {"rules": [{"tool": "pay", "effect": "ask"}], "grants": [{"tool": "pay", "uses": 1}]}
    agent = agent_on(model, lambda builder: builder.use_permissions(rules).use_grounding("report"), office.tools)
    pay = Call("pay", {"supplier": "north", "amount": 40})
    model.add(Reply(calls=[LOOK_UP, pay]), TRUE, pay, TRUE, pay)
    first = await agent.get_response("Go.")
    second = await agent.get_response("Go.")
    assert (grounding_of(first).ok, grounding_of(second).ok) == (True, False)
    assert office.ran.count(("pay", "north", 40)) == 2

    await agent.get_response("Again.", thread=first.thread)
    assert office.ran.count(("pay", "north", 40)) == 2


async def test_with_no_conversation_set_a_thread_keeps_its_summary_to_itself(model):
    model.then, model.summary = "Fine.", lambda _: f"Summary {letters(len(model.summary_requests))}."
    kernel, service = built(model, summarizing())
    mine, theirs = long_history(), long_history()
    for history in (mine, theirs, mine):
        await ask("invoke_stream", kernel, service, history)
    first, other, again = map(summary_in, model.requests)
    assert first == again != other


async def test_an_unnamed_streaming_thread_is_recognised_after_text_beside_a_call(model, office):
    model.add(Reply("Let me look. ", calls=[LOOK_UP]), TRUE, "Fine.")
    kernel, service = built(model, summarizing(max_tokens=3000), office.tools)
    history = long_history()
    await ask("invoke_stream", kernel, service, history)
    summaries = len(model.summary_requests)
    await ask("invoke_stream", kernel, service, history)
    assert len(model.summary_requests) == summaries > 0


async def test_concurrent_conversations_keep_their_own_evidence(model, office):
    def reply(request):
        key = request.messages[1]["content"]
        return Reply(TRUE, delay=0.01) if request.last["role"] == "tool" else Call("lookup", {"key": key})

    model.then = reply
    agent = agent_on(model, lambda builder: builder.use_grounding("report"), office.tools)

    async def passes(number):
        with conversation(f"ticket-{number}"):
            return grounding_of([item async for item in agent.invoke_stream("account" if number % 2 else "other")]).ok

    assert await asyncio.gather(*map(passes, range(8))) == [False, True] * 4


async def test_the_record_plugin_offers_the_packs_tools(model, office):
    model.add(LOOK_UP, Call("onrecord-calculate", {"expression": "4750 * 4750"}), Call("onrecord-recall"))
    model.add(Call("onrecord-check_permission", {"tool": "pay"}), "It comes to 22,562,500.")
    rules = {"rules": [{"tool": "pay", "effect": "deny"}]}
    agent = agent_on(model, lambda b: b.use_grounding().use_permissions(rules), office.tools, plugins=[record_plugin()])

    assert grounding_of(await agent.get_response("Square it.")).ok
    assert "4750" in model.requests[-2].last["content"]
    assert "Forbidden: pay" in model.requests[-1].last["content"]
