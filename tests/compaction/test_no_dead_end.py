"""No history of messages that each fit can raise `BudgetError` by default."""

import asyncio
import json
import logging

from agent_framework import AgentSession
from agent_framework.openai import OpenAIChatCompletionClient
from hypothesis import given
from hypothesis import strategies as st

from onrecord.compaction.tokens import message_tokens
from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.plugins.agent_framework.codec import CODEC
from onrecord.plugins.testing import Reply, ScriptedModel
from onrecord.record.events import ModelCalled
from onrecord.record.messages import Message, ToolCall, ToolResult
from onrecord.record.store import Store
from onrecord.record.text import head_within

FILLERS = ["Never do that. ", "Yes please. ", "承認しません。", '4711.5, "\\\n', "x"]

# A text is a filler and a share of the budget, up to all of it.
texts = st.tuples(st.sampled_from(FILLERS), st.sampled_from([0.005, 0.005, 0.1, 0.45, 0.8, 1]))
said = st.tuples(st.sampled_from(["user", "user", "assistant", "system", "notice", "pack"]), texts)
called = st.tuples(st.sampled_from([1, 1, 3, 25]), texts, texts)
summaries = st.sampled_from(["Work is under way.", "Work is under way. " * 900, "", Reply(status=500)])


def history_of(shape, budget):
    def fitting(build, text):
        filler, share = text
        tokens = int(budget * share)
        while message_tokens(message := build(head_within(filler * 4 * budget, tokens) or "a")) > budget:
            tokens -= 1 + tokens // 50
        return message

    messages = []
    for at, (kind, text, *result) in enumerate(shape):
        if not result:
            role, origin = ("user", kind) if kind in ("notice", "pack") else (kind, None)
            messages.append(fitting(lambda words: Message(role, words, origin=origin), text))  # noqa: B023
            continue
        ids = [f"c{at}_{position}" for position in range(kind)]

        def calls(words, ids=ids):
            arguments = json.dumps({"text": words[: len(words) // len(ids)]}, ensure_ascii=False)
            return Message("assistant", calls=tuple(ToolCall(id, "act", arguments) for id in ids))

        messages.append(fitting(calls, text))
        messages += [fitting(lambda words: Message("tool", results=(ToolResult(id, words),)), *result) for id in ids]  # noqa: B023
    return messages


@given(texts, st.lists(said | called, min_size=1, max_size=12), st.integers(600, 3000), summaries)
def test_a_history_of_messages_that_each_fit_always_gives_a_view_that_fits(first, shape, budget, summary):
    logging.disable(logging.WARNING)
    try:
        asyncio.run(check(history_of([("user", first), *shape], budget), budget, summary))
    finally:
        logging.disable(logging.NOTSET)


async def check(messages, budget, summary):
    # The scripted model refuses a request in which a call and its result are parted.
    model, natives = ScriptedModel(then="Fine.", summary=summary), [CODEC.write(message) for message in messages]
    with Store("sqlite://") as store:
        builder = ClientBuilder(OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client()))
        client = builder.use_record(store).use_compaction(max_tokens=budget).build()
        for length in range(1, len(messages) + 1):
            if length == len(messages) or messages[length].role != "tool":
                await client.get_response(natives[:length], client_kwargs={"session": AgentSession(session_id="a")})
                assert model.requests[-1].messages
        sent = [entry.event.sent_tokens for entry in store.read("a") if isinstance(entry.event, ModelCalled)]
    assert max(sent) <= budget
