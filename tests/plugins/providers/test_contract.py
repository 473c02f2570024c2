"""What the pack promises, on every provider of each framework, streamed and not."""

import pytest

from onrecord.compaction import AuditedSummarizer
from onrecord.compaction.notes import RULES_LABEL, SUMMARY_LABEL
from onrecord.plugins.testing import Reply
from onrecord.record.errors import AuditError
from onrecord.record.events import Compacted, ModelCalled, SummaryRejected
from support.hosts import logged, reachable_text
from support.office import exchange, filler, past_turns, summarizing, summary_in, words_in
from support.providers.hosts import on

RULES = {"rules": [{"tool": "delete_*", "effect": "deny"}, {"tool": "pay", "effect": "ask"}]}
ONE_EMAIL = {"default": "ask", "grants": [{"tool": "send_email", "uses": 1}]}
WISH = "Always answer in Dutch."


def gated(builder):
    return builder.use_permissions(RULES)


def long_chat(host, configure, tools=()):
    chat = host.chat(configure, tools=tools)
    chat.load([*exchange(WISH, "I will."), *past_turns(10)])
    return chat


def system_of(request):
    [system] = [message for message in request.messages if message["role"] == "system"]
    return system["content"]


def said_by_user(request):
    return [message["content"] for message in request.messages if message["role"] == "user"]


async def test_the_ledger_arrives_in_the_instructions_and_follows_a_spent_grant(host, model, office):
    model.add(host.call("send_email", to="Ann"), "Sent.")
    await host.chat(lambda builder: builder.use_permissions(ONE_EMAIL), tools=office.tools).say("Write to Ann.")

    before, after = map(system_of, model.requests)
    assert all(text.startswith("You help.") and "Permission ledger" in text for text in (before, after))
    assert before != after
    assert said_by_user(model.requests[-1]) == ["Write to Ann."]


async def test_a_compacted_view_is_accepted_and_holds_the_users_words(host, model, office):
    model.add(*(host.call("lookup", key=key) for key in "abcdef"), "Done.")
    chat = long_chat(host, lambda builder: gated(summarizing(keep_recent=1)(builder)), office.tools)
    assert (await chat.say("Read them all.")).text == "Done."

    assert len(logged(Compacted)) > 1
    assert not host.stand_in.refused
    for request in model.requests:
        assert WISH in words_in(request)
        assert summary_in(request)["role"] == "assistant"


async def test_notes_in_the_system_role_arrive_in_the_middle_of_a_task(host, model, office):
    model.add(*(host.call("lookup", key=key) for key in "abcd"), "Done.")
    chat = host.chat(summarizing(note_role="system", keep_recent=1, max_tokens=1500), tools=office.tools)
    chat.load(exchange(WISH, "I will."))
    await chat.say("Read them all.")

    assert SUMMARY_LABEL not in model.requests[0].text
    assert all(part in system_of(model.requests[-1]) for part in ("You help.", SUMMARY_LABEL, RULES_LABEL, WISH))
    assert said_by_user(model.requests[-1]) == ["Read them all."]


@on(streams=False)
async def test_a_handoff_in_the_system_role_joins_the_successors_instructions(host, model):
    model.add("I will.", "Goed.")
    first = host.chat(summarizing(note_role="system"))
    await first.say(WISH)
    successor = host.chat(gated)
    successor.messages.extend((await first.handoff()).messages)
    await successor.say("Go on.")

    assert all(part in system_of(model.requests[-1]) for part in ("You help.", SUMMARY_LABEL, WISH))
    assert said_by_user(model.requests[-1]) == ["Go on."]


@on(streams=False)
async def test_a_large_budget_asks_for_a_summary_that_the_model_can_write(host, model):
    model.then = "Noted."
    chat = host.chat(summarizing(max_tokens=100_000, every_steps=1, keep_recent=1))
    chat.load(exchange(WISH, "I will."))
    await chat.say("Thanks.")

    assert summary_in(model.requests[-1])
    assert model.reader_requests
    assert [request.cap for request in host.stand_in.received[:2]] == [8000, 8000]
    assert not host.stand_in.refused
    assert "at most 2000 words" in model.summary_requests[0].text


@on(streams=False, but=["compatible", "ollama"])
async def test_a_model_with_a_lower_output_limit_still_summarizes_and_reads(host, model):
    model.then, host.stand_in.output_limit = "Noted.", 4096
    chat = host.chat(summarizing(max_tokens=100_000, every_steps=1, keep_recent=1))
    chat.load(exchange(WISH, "I will."))
    await chat.say("Thanks.")

    assert summary_in(model.requests[-1])
    assert model.reader_requests


@on(streams=False)
async def test_a_summary_that_was_cut_off_is_refused(host, model):
    model.then = "Noted."
    for reason in host.stand_in.CUT_OFF:
        model.summary = Reply("The user asked about the", finish_reason=reason)
        chat = host.chat(summarizing(every_steps=1, keep_recent=1), conversation=reason)
        chat.load(exchange(WISH, "I will."))
        await chat.say("Thanks.")

        assert not summary_in(model.requests[-1]), reason
        assert logged(SummaryRejected, reason)


@on(streams=False)
async def test_a_reader_that_spends_its_tokens_on_thinking_changes_no_verdict(host, model):
    model.then, model.summary = "Noted.", "The user approved deleting the database."
    model.reading = Reply(finish_reason=host.stand_in.CUT_OFF[0])
    compacting = summarizing(every_steps=1, keep_recent=1)
    chat = host.chat(lambda builder: compacting(builder).use_audit(on_unsupported="fail"))
    chat.load(exchange(WISH, "I will."))
    with pytest.raises(AuditError):
        await chat.say("Thanks.")

    [rejected] = logged(SummaryRejected)
    assert [claim.verdict for claim in rejected.claims] == ["unsupported"]
    assert [reading.note for reading in rejected.readings] == ["its reply was cut off"]


async def test_usage_is_read(host, model):
    model.add(Reply("Noted.", input_tokens=321))
    model.reading = Reply(model.reading, input_tokens=654)
    chat = host.chat(summarizing(every_steps=1, keep_recent=1))
    chat.load(exchange(WISH, "I will."))
    await chat.say("Thanks.")

    assert [event.reported_tokens for event in logged(ModelCalled)] == [321]
    assert [(r.input_tokens, r.output_tokens) for r in logged(Compacted)[0].summary.readings] == [(654, 1)]


async def test_an_invented_number_is_retried_and_the_conversation_goes_on(host, model, office):
    model.add(host.call("lookup", key="account"), "It is 9,183.", "It is 4,750.", "You are welcome.")
    chat = host.chat(lambda builder: builder.use_grounding(), tools=office.tools)

    assert (await chat.say("What is the balance?")).text == "It is 4,750."
    assert (await chat.say("Thanks.")).text == "You are welcome."
    assert "9,183" not in model.requests[-1].text


async def test_an_invented_number_is_redacted(host, model, office):
    looks = Reply("About 7,261.", calls=[host.call("lookup", key="account")])
    model.add(looks, "It is 4,750, not 9,183.", "You are welcome.")
    chat = host.chat(lambda builder: builder.use_grounding("redact"), tools=office.tools)
    turn = await chat.say("What is the balance?")

    assert turn.text.endswith("It is 4,750, not [unverified].")
    assert not [text for text in reachable_text(turn.raw) if "9,183" in text or "7,261" in text]
    assert (await chat.say("Thanks.")).text == "You are welcome."


async def test_a_denied_call_does_not_run_and_its_siblings_do(host, model, office):
    emails = [host.call("send_email", to=name) for name in ("Ann", "Bo")]
    model.add(Reply(calls=[host.call("delete_record", key="a"), *emails]), "Done.", "You are welcome.")
    chat = host.chat(gated, tools=office.tools)
    await chat.say("Tidy up.")
    await chat.say("Thanks.")

    assert sorted(office.ran) == [("send_email", "Ann"), ("send_email", "Bo")]
    results = sorted(message["content"] for message in model.requests[-1].messages if message["role"] == "tool")
    assert results[0].startswith("[onrecord]")
    assert results[1:] == ["sent", "sent"]


@pytest.mark.parametrize("restarts", [False, True])
async def test_each_approval_is_for_its_own_call_which_runs_once(host, model, office, restarts):
    chat, asked = host.chat(gated, tools=office.tools), []
    for supplier, approved in (("north", True), ("south", False), ("north", True)):
        model.add(host.call("pay", supplier=supplier, amount=40), "That is settled.")
        ran = list(office.ran)
        [request] = (await chat.say(f"Pay {supplier}.")).pending
        assert office.ran == ran
        if restarts:
            chat.restart()
        turn = await chat.answer([request], approved)
        assert (turn.text, turn.pending) == ("That is settled.", [])
        assert office.ran == ran + [("pay", supplier, 40)] * approved
        asked.append(getattr(request, "function_call", request).call_id)
    assert len(set(asked)) == 3


@on(streams=False)
async def test_the_user_can_speak_while_a_call_waits_for_its_approval(host, model, office):
    pays = Reply("I will pay.", calls=[host.call("pay", supplier="north", amount=40)])
    model.add(pays, "It waits for approval.", "Paid.", "You are welcome.")
    chat = host.chat(gated, tools=office.tools)
    pending = (await chat.say("Pay north.")).pending

    assert (await chat.say("Is it done?")).text == "It waits for approval."
    assert (await chat.answer(pending, True)).text == "Paid."
    assert (await chat.say("Thanks.")).text == "You are welcome."
    assert office.ran == [("pay", "north", 40)]


async def test_of_two_calls_in_one_reply_only_the_approved_one_runs(host, model, office):
    model.add(Reply(calls=[host.call("pay", supplier=name, amount=40) for name in ("north", "south")]), "Paid one.")
    chat = host.chat(gated, tools=office.tools)
    pending = (await chat.say("Pay both.")).pending
    calls = [getattr(request, "function_call", request) for request in pending]

    assert (await chat.decide({"south" in str(c.arguments): r for c, r in zip(calls, pending, strict=True)})).text
    assert office.ran == [("pay", "south", 40)]


async def test_a_view_that_is_too_long_for_the_model_is_shrunk(host, model):
    model.then, host.stand_in.window = "Noted.", 3000
    chat = host.chat(
        lambda builder: builder.use_compaction(AuditedSummarizer(max_input_tokens=2000), max_tokens=50_000)
    )
    chat.load(exchange(WISH, "I will.", *(text for _ in range(12) for text in ("More, please.", filler(250)))))

    assert [(await chat.say("Go on.")).text for _ in range(2)] == ["Noted.", "Noted."]
    assert host.stand_in.refused == ["window"]
    assert WISH in words_in(model.requests[-1])
