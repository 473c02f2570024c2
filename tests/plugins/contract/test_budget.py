"""Compaction happens when it should, once, and within bounds."""

import pytest

from onrecord.compaction import AuditedSummarizer, ExcerptToolResults, MaskToolResults, SlidingWindow
from onrecord.plugins.testing import Call, Reply
from onrecord.record import BudgetError
from onrecord.record.events import Compacted, MessageLogged
from onrecord.record.messages import Message, ToolCall, ToolResult
from support.hosts import logged, only
from support.office import BUDGET, Office, filler, letters, past_turns, size_of, summarizing, summary_in


def is_or_was_caused_by(error, kind):
    return error is not None and (isinstance(error, kind) or is_or_was_caused_by(error.__cause__, kind))


@pytest.mark.parametrize("strategy", [MaskToolResults(), SlidingWindow(), AuditedSummarizer()], ids=repr)
async def test_the_limit_holds_through_a_long_tool_loop_and_the_request_stays(host, model, strategy):
    model.add(*(Call("lookup", {"key": letters(step)}) for step in range(20)), "All read.")
    chat = host.chat(lambda builder: builder.use_compaction(strategy, max_tokens=BUDGET), tools=Office().tools)

    assert (await chat.say("Read every record.")).text == "All read."
    assert len(model.requests) == 21
    assert max(map(size_of, model.requests)) <= BUDGET
    assert all({"role": "user", "content": "Read every record."} in request.messages for request in model.requests)
    assert f"record {letters(19)}" in model.requests[-1].text


async def test_the_summarizer_sees_calls_results_and_failures(host, model):
    model.then = "Fine."
    chat = host.chat(summarizing())
    calls = (ToolCall("find_a", "find_order", '{"customer": "north"}'), ToolCall("ship_a", "ship", "{}"))
    results = [ToolResult("find_a", "order ZX-4471"), ToolResult("ship_a", "Error: carrier unreachable")]
    chat.load([Message("user", "Ship."), Message("assistant", calls=calls)])
    chat.load([*(Message("tool", results=(result,)) for result in results), *past_turns(14)])
    await chat.say("Go on.")

    for expected in ("find_order", '"customer": "north"', "ZX-4471", "ship(", "carrier unreachable"):
        assert expected in model.summary_requests[0].text


async def test_the_summarizer_reads_results_that_were_masked(host, model):
    model.then = "Fine."
    chat = host.chat(lambda b: b.use_compaction(MaskToolResults(), AuditedSummarizer(), max_tokens=BUDGET))
    chat.load(past_turns(50))
    await chat.say("Go on.")
    assert "contents-aaa" in model.summary_requests[0].text


async def test_a_backlog_goes_in_bounded_pieces_and_all_that_is_covered_was_read(host, model):
    model.then = "Fine."
    model.summary = lambda _: f"Summary {letters(len(model.summary_requests))}."
    chat = host.chat(summarizing())
    history = past_turns(40)
    chat.load(history)
    await chat.say("Go on.")

    [event] = logged(Compacted)
    read = "\n".join(request.text for request in model.summary_requests)
    assert len(model.summary_requests) >= 4
    assert max(map(size_of, model.summary_requests)) <= BUDGET
    assert all(result.text in read for message in history[: event.covered] for result in message.results)
    assert event.hidden == event.covered > 100
    assert "Summary aab." in model.summary_requests[1].text
    assert len(event.interim) == len(model.summary_requests) - 1


async def test_what_cannot_shrink_is_named_and_no_model_is_called(host, model):
    chat = host.chat(summarizing(), instructions=filler(3000))
    chat.load(past_turns(5))
    with pytest.raises(Exception, match=rf"max_tokens = {BUDGET}.*instructions") as raised:
        await chat.say("Hello.")
    assert is_or_was_caused_by(raised.value, BudgetError)
    assert not model.requests
    assert not model.summary_requests


async def test_an_oversized_result_is_excerpted_and_still_counts_as_evidence(host, model):
    office = Office()
    office.records["big"] = f"start-of-export {filler(250_000)} balance: 48213.75 {filler(250_000)} end-of-export"
    model.add(Call("lookup", {"key": "big"}), "The balance is $48,213.75.")
    chat = host.chat(lambda builder: summarizing()(builder).use_grounding("block"), tools=office.tools)

    assert (await chat.say("What is the balance?")).text == "The balance is $48,213.75."
    [shown] = [m["content"] for m in model.requests[-1].messages if m["role"] == "tool"]
    assert all(part in shown for part in ("Excerpt", "start-of-export", "end-of-export"))
    assert size_of(model.requests[-1]) <= BUDGET
    assert not model.summary_requests
    assert office.records["big"] in [r.text for event in logged(MessageLogged) for r in event.message.results]


@only("af-chat", "af-responses", "sk")
async def test_short_turns_after_a_compaction_extend_the_same_prefix(host, model):
    model.then = "Fine."
    rules = {"rules": [{"tool": "pay", "effect": "ask"}], "grants": [{"tool": "pay", "uses": 2}]}
    chat = host.chat(lambda builder: summarizing()(builder).use_permissions(rules), tools=Office().tools)
    chat.load([Message("user", "Never send email."), Message("assistant", "Noted."), *past_turns(14)])
    await chat.say("Go on.")
    summaries = len(model.summary_requests)
    for turn in range(10):
        await chat.say(f"Question {letters(turn)}?")

    assert summaries
    assert len(model.summary_requests) == summaries
    for earlier, later in zip(model.requests, model.requests[1:], strict=False):
        key = "messages" if "messages" in later.body else "input"
        assert later.body[key][: len(earlier.body[key])] == earlier.body[key]
        assert {**later.body, key: None} == {**earlier.body, key: None}


async def test_japanese_is_counted_as_the_model_sees_it(host, model):
    model.then = "はい。"
    chat = host.chat(lambda builder: builder.use_compaction(SlidingWindow(), max_tokens=BUDGET))
    chat.load([Message(role, "在庫を確認しました" * 20) for _ in range(10) for role in ("user", "assistant")])
    await chat.say("続けて。")
    # 3,600 characters: within the budget at four characters a token, and far over it at six per escaped character.
    assert 4 <= model.requests[-1].text.count("在庫を確認しました" * 20) <= 13


async def test_tool_schemas_count_against_the_budget(host, model):
    def make(number):
        def tool(key: str) -> str:
            return key

        tool.__name__, tool.__doc__ = f"tool_{letters(number)}", filler(30)
        return tool

    model.then = "Fine."
    for name, tools in (("few", []), ("many", [make(number) for number in range(60)])):
        chat = host.chat(lambda b: b.use_compaction(SlidingWindow(), max_tokens=8000), tools=tools, conversation=name)
        chat.load(past_turns(16))
        await chat.say("Go on.")
    assert not logged(Compacted, "few")
    assert logged(Compacted, "many")
    assert size_of(model.requests[-1]) <= 8000


async def test_reported_usage_corrects_the_estimate(host, model):
    model.then = lambda request: Reply("Fine.", input_tokens=size_of(request) * 3)
    chat = host.chat(lambda builder: builder.use_compaction(SlidingWindow(), max_tokens=6000))
    chat.load(past_turns(12))
    await chat.say("First.")
    assert not logged(Compacted)
    await chat.say("Second.")
    assert size_of(model.requests[-1]) * 3 <= 6000 < size_of(model.requests[0]) * 3


async def test_a_fixed_step_compacts_a_view_that_fits(host, model):
    model.add(*(Call("lookup", {"key": letters(step)}) for step in range(7)), "Done.")
    chat = host.chat(summarizing(max_tokens=50_000, every_steps=3, keep_recent=1), tools=Office().tools)
    await chat.say("Read them.")
    assert [event.trigger for event in logged(Compacted)] == ["step", "step"]
    assert [bool(summary_in(request)) for request in model.requests] == [False] * 3 + [True] * 5


async def test_older_results_can_be_excerpted(host, model):
    model.then = "Fine."
    chat = host.chat(lambda builder: builder.use_compaction(ExcerptToolResults(max_tokens=60), max_tokens=4000))
    chat.load(past_turns(8, tokens=600))
    await chat.say("Go on.")
    first, *_, last = [m["content"] for m in model.requests[-1].messages if m["role"] == "tool"]
    assert "Excerpt" in first
    assert "contents-aaa" in first
    assert last == f"contents-aah {filler(600)}"


async def test_a_strategy_of_your_own_cannot_drop_the_request(host, model):
    class DropEverything:
        async def compact(self, view, context):
            return view.without(view.groups)

    model.then = "Fine."
    chat = host.chat(lambda builder: builder.use_compaction(DropEverything(), max_tokens=BUDGET, keep_recent=1))
    chat.load(past_turns(14))
    await chat.say("Go on.")
    assert "contents-" not in model.requests[-1].text
    assert {"role": "user", "content": "Go on."} in model.requests[-1].messages
    assert logged(Compacted)[0].strategies == ("DropEverything",)
