"""What the pack must not do to its host: use its threads, block its loop, or work and keep more than is needed."""

import asyncio
import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from onrecord.audit.numbers import EvidenceIndex
from onrecord.audit.policy import PolicyRecord
from onrecord.compaction.notes.notes import NoteWriter
from onrecord.plugins.grounding import evidence
from onrecord.plugins.run import intake
from onrecord.plugins.testing import Call, Reply
from onrecord.record.events import Compacted, GateDecided, MessageLogged
from onrecord.record.messages import Message, ToolCall, ToolResult
from onrecord.record.store import Store
from support.hosts import FROM_SETTINGS, logged, only
from support.office import filler, letters

pytestmark = only("af-chat", "sk")


async def stock(item: str = "") -> str:
    """Count the stock."""
    return json.dumps({"bolts": 4172, "note": filler(300)})


def everything_on(builder):
    return builder.use_compaction(max_tokens=2000).use_grounding().use_permissions({})


def chatter(turns):
    pairs = ((f"Tell me about {letters(n)}. {filler(30)}", f"It is fine, {letters(n)}.") for n in range(turns))
    return [message for asked, said in pairs for message in (Message("user", asked), Message("assistant", said))]


def said_by_user():
    return Counter(event.message.text for event in logged(MessageLogged) if event.message.role == "user")


@pytest.fixture
def spy(monkeypatch):
    """Notes the thread of each call of a function."""

    def spy(owner, name):
        threads, plain = [], getattr(owner, name)

        def noted(*arguments, **options):
            threads.append(threading.current_thread().name)
            return plain(*arguments, **options)

        monkeypatch.setattr(owner, name, noted)
        return threads

    return spy


async def test_heavy_work_is_on_the_packs_threads_and_none_is_in_the_hosts_pool(host, model, spy):
    chat = host.chat(everything_on, tools=[stock])
    model.add("Hello.", Call("stock"), "There are 4,172 bolts.")
    await chat.say("Hello.")  # The HTTP client uses the host's pool to connect.
    heavy = [(evidence, "trace_numbers"), (EvidenceIndex, "add"), (PolicyRecord, "add"), (NoteWriter, "write")]
    calls = [spy(*each) for each in (*heavy, (Store, "append"))]
    submitted = []

    class Watched(ThreadPoolExecutor):
        def submit(self, work, *arguments):
            submitted.append(repr((work, arguments)))
            return super().submit(work, *arguments)

    asyncio.get_running_loop().set_default_executor(Watched())
    chat.load(chatter(60))
    assert (await chat.say("How many bolts?")).grounding.ok
    assert logged(Compacted)[-1].summary
    assert all(threads and all(name.startswith("onrecord-") for name in threads) for threads in calls)
    assert not [work for work in submitted if "getaddrinfo" not in work and "get_platform" not in work]


@pytest.mark.parametrize("mode", ["retry", "redact"])
@pytest.mark.parametrize("reply", ["I have the count.", "Which one?", "1. Count them.\n2. Order more."])
async def test_results_are_indexed_only_once_an_answer_has_a_number(host, model, spy, mode, reply):
    added = spy(EvidenceIndex, "add")
    chat = host.chat(lambda builder: builder.use_grounding(mode), tools=[stock])
    model.add(Call("stock"), reply, "There are 4,172 bolts.")
    assert (await chat.say("Count the stock.")).text == reply
    assert not added
    turn = await chat.say("How many bolts?")
    assert [(number.text, number.verdict) for number in turn.grounding.numbers] == [("4,172", "tool")]


async def test_a_run_that_is_cancelled_while_indexing_leaves_a_sound_index(host, model, monkeypatch):
    began, may_go_on, plain, added = threading.Event(), threading.Event(), EvidenceIndex.add, []

    def slowly(index, message):
        began.set()
        may_go_on.wait(60)
        added.extend(result.call_id for result in message.results)
        plain(index, message)

    monkeypatch.setattr(EvidenceIndex, "add", slowly)
    chat = host.chat(lambda builder: builder.use_grounding(), tools=[stock])
    model.add(Call("stock"))
    model.then = "There are 4,172 bolts."
    cancelled = asyncio.create_task(chat.say("How many bolts?"))
    await asyncio.to_thread(began.wait, 60)
    cancelled.cancel()
    await asyncio.wait([cancelled])
    again = asyncio.create_task(chat.say("Well?"))
    may_go_on.set()
    assert (await again).grounding.ok
    assert len(added) == 1


async def test_the_setting_bounds_the_cache_with_its_indexes(host, model, tmp_path):
    async def stock() -> str:
        """Count the stock."""
        return json.dumps({"bolts": 4172, "bins": [{"bin": f"B-{n}", "kg": n / 8} for n in range(4000)]})

    (tmp_path / "onrecord.toml").write_text("[record]\ncached_megabytes = 1\n[grounding]\n")
    model.then = lambda request: Call("stock") if request.last["role"] == "user" else "There are 4,172 bolts."
    chat = host.chat(FROM_SETTINGS, tools=[stock])
    for name in "abcd":
        assert (await chat.opened(name).say("How many bolts?")).grounding.ok
    record = (chat.client._built.pack if host.name.startswith("sk") else chat.client._pack).record
    kept = list(record._logs._recent.values())
    assert "a" not in [log.id for log in kept]
    assert sum(log.estimated_bytes for log in kept) <= 10**6


@pytest.mark.parametrize("second", ["Refund it once.", "Check the order."])
@pytest.mark.parametrize("restart", [False, True])
async def test_two_requests_at_once_are_each_logged_once(host, model, second, restart):
    replies = iter(range(100))
    model.then = lambda _: Reply(f"Done, {letters(next(replies))}.", delay=0.05)
    chat = host.chat(lambda builder: builder.use_compaction())
    await chat.say("Hello.")
    await asyncio.gather(chat.say("Check the order."), chat.say(second))
    if restart:
        chat.restart()
    await chat.say("Thanks.")
    sent = Counter(["Hello.", "Check the order.", second, "Thanks."])
    stored = Counter(text for text in sent for _ in range(chat.saved().count(text)))
    assert said_by_user() == sent & stored


async def test_the_same_words_after_another_question_are_logged_again(host, model):
    model.add("Shall I pay?", "Done.", "Fine.")
    chat = host.chat(lambda builder: builder.use_compaction())
    await chat.say("Look at the bill.")
    await chat.say("Yes.")
    chat.load([Message("assistant", "Shall I file it?"), Message("user", "Yes."), Message("assistant", "Done.")])
    await chat.say("Thanks.")
    assert said_by_user()["Yes."] == 2


async def test_a_long_history_is_logged_in_batches_with_the_grants_that_it_used(host, model, monkeypatch, spy):
    monkeypatch.setattr(intake, "_BATCH", 6)
    permissions = {"rules": [{"tool": "stock", "effect": "ask"}], "grants": [{"tool": "stock", "uses": 1}]}
    chat, appends = host.chat(lambda b: b.use_permissions(permissions), tools=[stock]), spy(Store, "append")
    call = [
        Message("assistant", calls=(ToolCall("c", "stock", "{}"),)),
        Message("tool", results=(ToolResult("c", "7"),)),
    ]
    chat.load(
        history := [*chatter(2), Message("user", "Count."), *call, Message("assistant", "Done."), *chatter(9)[4:]]
    )
    model.add("Fine.")
    await chat.say("Go on.")
    messages = [event.message for event in logged(MessageLogged) if event.message.role != "system"]
    assert [message.text for message in messages] == [*(message.text for message in history), "Go on.", "Fine."]
    assert len(appends) >= 5
    assert [event.call.id for event in logged(GateDecided)] == ["c"]
