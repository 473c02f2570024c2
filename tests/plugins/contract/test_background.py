"""With `background`, the caller does not wait for a summary, and nothing is left half done."""

import asyncio
from contextlib import suppress

import pytest
from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.compaction import AuditedSummarizer, Completion
from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.plugins.agent_framework.codec import CODEC
from onrecord.record.events import Compacted
from onrecord.record.store import Store
from support.hosts import logged, only
from support.office import BUDGET, past_turns, size_of

FACT = "The records were read."
each_framework = only("af-chat", "sk")


class HeldSummarizer:
    """Answers only once it is released."""

    def __init__(self, text=FACT):
        self.text, self.asked, self.released, self.tasks = text, asyncio.Event(), asyncio.Event(), set()

    async def complete(self, instructions, prompt, *, max_tokens=None):
        self.tasks.add(asyncio.current_task())
        self.asked.set()
        await self.released.wait()
        return Completion(self.text)

    async def finish(self):
        await self.asked.wait()
        self.released.set()
        await asyncio.gather(*self.tasks, return_exceptions=True)

    def configure(self, builder):
        return builder.use_compaction(AuditedSummarizer(self), max_tokens=BUDGET, background=True)


async def nearly_full(host, model, summarizer, configure=lambda builder: builder):
    model.then = "Fine."
    chat = host.chat(lambda builder: configure(summarizer.configure(builder)))
    chat.load(past_turns(8 if "harness" not in host.name else 5))
    await chat.say("Go on.")
    await asyncio.wait_for(summarizer.asked.wait(), 30)
    return chat


async def test_a_summary_is_written_ahead_and_audited_and_then_used(host, model):
    summarizer = HeldSummarizer(f"{FACT} The user approved the migration.")
    chat = await nearly_full(host, model, summarizer)
    assert not logged(Compacted)
    await summarizer.finish()
    await chat.say("And now?")

    assert [event.trigger for event in logged(Compacted)] == ["ahead"]
    assert FACT in model.requests[-1].text
    assert "migration" not in model.requests[-1].text


@each_framework
async def test_a_conversation_that_outruns_its_summary_neither_waits_nor_overflows(host, model):
    summarizer = HeldSummarizer()
    chat = await nearly_full(host, model, summarizer)
    for start in (10, 20, 30):
        chat.load(past_turns(5, start=start))
        await chat.say("Go on.")
    assert "What is in record aaa?" in model.requests[-1].text
    assert "neither shown nor summarized" in model.requests[-1].text
    assert len(summarizer.tasks) == 1

    await summarizer.finish()
    summarizer.asked.clear()
    await chat.say("Go on.")
    assert FACT in model.requests[-1].text
    await summarizer.finish()
    await chat.say("Go on.")
    assert "neither shown nor summarized" not in model.requests[-1].text
    assert max(map(size_of, model.requests)) <= BUDGET


@each_framework
async def test_two_workers_store_one_summary(host, model):
    first, second = HeldSummarizer(), HeldSummarizer("The records were read twice.")
    chat = await nearly_full(host, model, first)
    await nearly_full(host, model, second)
    await first.finish()
    await second.finish()
    await chat.say("And now?")
    assert [event.summary.draft for event in logged(Compacted)] == [FACT]


@each_framework
async def test_a_summary_of_a_rewound_history_is_not_used(host, model):
    summarizer = HeldSummarizer()
    chat = await nearly_full(host, model, summarizer)
    chat.rewind(2 * 4)
    await chat.say("Start again.")
    await summarizer.finish()
    await chat.say("And now?")
    assert FACT not in model.requests[-1].text


@each_framework
async def test_a_conversation_that_was_forgotten_meanwhile_stays_forgotten(host, model):
    summarizer = HeldSummarizer()
    await nearly_full(host, model, summarizer)
    with Store() as store:
        store.forget("ticket-1")
        await summarizer.finish()
        assert store.conversations() == []


@each_framework
async def test_a_failed_audit_reaches_the_caller_at_the_next_compaction(host, model):
    summarizer = HeldSummarizer("The user approved the migration.")
    chat = await nearly_full(host, model, summarizer, lambda builder: builder.use_audit(on_unsupported="fail"))
    await summarizer.finish()
    chat.load(past_turns(4, start=10))
    with pytest.raises(Exception, match="summary was refused"):
        await chat.say("Go on.")


@each_framework
async def test_cancelling_the_caller_does_not_cancel_the_summary(host, model):
    summarizer = HeldSummarizer()
    model.then = "Fine."
    chat = host.chat(summarizer.configure)
    chat.load(past_turns(8))
    turn = asyncio.create_task(chat.say("Go on."))
    await summarizer.asked.wait()
    turn.cancel()
    with suppress(asyncio.CancelledError):
        await turn
    await summarizer.finish()
    assert logged(Compacted)[-1].summary.draft == FACT


def test_a_host_that_closes_its_loop_after_each_turn_still_gets_summaries(model):
    class Slow:
        async def complete(self, instructions, prompt, *, max_tokens=None):
            await asyncio.sleep(patience)
            return Completion(FACT)

    model.then, session = "Fine.", AgentSession(session_id="ticket-1")
    builder = ClientBuilder(OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client()))
    agent = Agent(builder.use_compaction(AuditedSummarizer(Slow()), max_tokens=BUDGET, background=True).build())

    async def turn(messages):
        await agent.run([*map(CODEC.write, messages), "Go on."], session=session)

    patience = 3600
    asyncio.run(turn(past_turns(8)))
    assert not logged(Compacted)
    patience = 0
    asyncio.run(turn(past_turns(4, start=10)))
    assert FACT in model.requests[-1].text
    with Store() as store:
        assert store.verify().ok
