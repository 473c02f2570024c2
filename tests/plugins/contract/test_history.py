"""Calls stay with their results, and stored history is never lost or changed."""

import pytest

from onrecord.compaction import AuditedSummarizer, MaskToolResults, SlidingWindow
from onrecord.plugins.run.thread import _warn_of_foreign_summary
from onrecord.plugins.testing import Call, Reply
from onrecord.record.events import Compacted, MessageLogged, SummaryRejected
from onrecord.record.messages import Message, ToolCall, ToolResult
from support.hosts import logged, only
from support.office import BUDGET, Office, filler, past_turns, size_of, summarizing, summary_in


async def test_stored_history_equals_that_of_a_run_without_the_pack(host, model):
    def everything(builder):
        builder.use_compaction(MaskToolResults(), AuditedSummarizer(), max_tokens=BUDGET)
        return builder.use_permissions({"rules": [{"tool": "delete_*", "effect": "deny"}]}).use_grounding()

    stored, sizes = [], []
    for configure in (None, everything):
        chat = host.chat(configure, tools=Office().tools)
        for turn in range(8):
            model.add(Call("lookup", {"key": "a"}, id=f"call_{turn}"), f"It is in order. {filler(150)}")
            await chat.say(f"Check it. {filler(150)}")
        stored.append(chat.stored())
        sizes.append(size_of(model.requests[-1]))

    assert stored[0] == stored[1]
    assert model.summary_requests
    assert sizes[1] <= BUDGET < sizes[0]


@pytest.mark.parametrize("strategy", [SlidingWindow(), AuditedSummarizer()], ids=["window", "summary"])
async def test_a_batch_of_calls_stays_or_leaves_whole_at_every_cut(host, model, strategy):
    ids = ["batch_a", "batch_b", "batch_c"]
    batch = [
        Message("user", "Read all three."),
        Message("assistant", calls=tuple(ToolCall(id, "lookup", '{"key": "x"}') for id in ids)),
        *(Message("tool", results=(ToolResult(id, f"from-{id} {filler(150)}"),)) for id in ids),
        Message("assistant", "Read."),
    ]
    model.then = "Fine."
    shown = set()
    for budget in range(2000, 4400, 300):
        chat = host.chat(
            lambda b, budget=budget: b.use_compaction(strategy, max_tokens=budget), conversation=str(budget)
        )
        chat.load([*past_turns(3), *batch, *past_turns(5, start=3)])
        await chat.say("Next.")
        shown.add(sum(f"from-{id}" in model.requests[-1].text for id in ids))

    assert shown == {0, 3}
    for request in model.summary_requests:
        assert len({(f"call {id}" in request.text, f"from-{id}" in request.text) for id in ids}) == 1


@only("af-chat", "af-responses", "sk")
async def test_a_late_result_finds_its_call(host, model):
    chat = host.chat(summarizing())
    export = Message("assistant", calls=(ToolCall("export_a", "export", "{}"),))
    chat.load([Message("user", "Export."), export, Message("tool", results=(ToolResult("export_a", "queued"),))])
    chat.load(past_turns(14))
    model.then = "Fine."
    await chat.say("Anything yet?")
    assert "export_a" not in str(model.requests[-1].messages)

    chat.load([Message("tool", results=(ToolResult("export_a", "export finished"),))])
    await chat.say("And now?")
    request = model.requests[-1]
    assert "export finished" in request.text
    assert any(call["id"] == "export_a" for m in request.messages for call in m.get("tool_calls", ()))


async def test_a_reloaded_session_gets_the_same_view_without_a_new_summary(host, model):
    model.then = "Fine."
    chat = host.chat(summarizing())
    chat.load(past_turns(14))
    await chat.say("First.")
    before, summaries, stored = model.requests[-1], len(model.summary_requests), chat.stored()

    chat.restart()
    assert chat.stored() == stored
    await chat.say("Second.")

    assert summary_in(before)
    assert len(model.summary_requests) == summaries
    kept = [m for m in before.messages if "todo list" not in m["content"]]
    assert [m for m in model.requests[-1].messages if "todo list" not in m["content"]][: len(kept)] == kept
    assert all(f"contents-{label}" in chat.stored() for label in ("aaa", "aaf", "abd"))


async def test_history_that_predates_the_pack_is_logged_once(host, model):
    model.add(Call("lookup", {"key": "a"}), "Done.", "Done.", "Done.")
    chat = host.chat(lambda builder: builder, tools=Office().tools)
    chat.load(past_turns(2))
    await chat.say("Go.")
    await chat.say("Go.")
    chat.restart()
    await chat.say("Go.")

    messages = [e.message for e in logged(MessageLogged) if e.message.origin != "notice" and not e.message.is_context]
    past, first = ["user", "assistant", "tool", "assistant"] * 2, ["user", "assistant", "tool", "assistant"]
    assert [m.role for m in messages] == ["system", *past, *first, "user", "assistant", "user", "assistant"]


async def test_a_summary_is_dropped_when_the_host_rewinds_what_it_covers(host, model):
    model.then, model.summary = "Fine.", "The first branch."
    chat = host.chat(summarizing())
    chat.load(past_turns(14))
    await chat.say("First.")
    assert "The first branch." in model.requests[-1].text

    model.summary = "The second branch."
    chat.rewind(4)
    chat.load(past_turns(14, start=50))
    await chat.say("Second.")
    assert "The second branch." in model.requests[-1].text
    assert "The first branch." not in model.requests[-1].text + model.summary_requests[-1].text


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply("upstream secret sk-123", status=429), "HTTP 429"),
        (Reply(""), "empty"),
        (Reply("The work so far was", finish_reason="length"), "cut off"),
        (Reply("Too late.", delay=1), "timed out"),
    ],
    ids=["error", "empty", "cut-off", "hang"],
)
async def test_a_failed_summary_is_never_used_and_the_failure_is_visible(host, model, caplog, reply, reason):
    model.then, model.summary = "Fine.", reply
    summarizer = AuditedSummarizer(timeout=0.05 if reply.delay else 30)
    chat = host.chat(lambda builder: builder.use_compaction(summarizer, max_tokens=BUDGET))
    chat.load(past_turns(14))

    assert (await chat.say("Go on.")).text == "Fine."
    request, [event], [rejected] = model.requests[-1], logged(Compacted), logged(SummaryRejected)
    assert summary_in(request) is None
    assert not reply.text or reply.text not in request.text
    assert size_of(request) <= BUDGET
    assert (event.summary, event.covered) == (None, 0)
    assert reason in rejected.reason
    assert reason in event.problems[0]
    assert reason in caplog.text
    assert "sk-123" not in rejected.model_dump_json() + event.model_dump_json() + caplog.text


async def test_a_summary_that_the_framework_wrote_is_warned_of(host, model, caplog):
    _warn_of_foreign_summary.cache_clear()
    model.then = "Fine."
    chat = host.chat(summarizing())
    chat.load([Message("assistant", "Earlier, records were read.", origin="summary")])
    await chat.say("Go on.")
    assert "unaudited" in caplog.text


async def test_messages_left_out_after_a_failure_reach_the_next_summary(host, model):
    model.then, model.summary = "Fine.", Reply(status=500)
    chat = host.chat(summarizing())
    chat.load(past_turns(14))
    await chat.say("Go on.")

    model.summary_requests.clear()
    model.summary = "Recovered."
    chat.load(past_turns(10, start=20))
    await chat.say("Go on.")
    assert "contents-aaa" in model.summary_requests[0].text
    assert "Recovered." in model.requests[-1].text
