"""What the user said and what the agent did survive compaction, in a view that strict providers accept."""

import json
from itertools import pairwise

import pytest

from onrecord.compaction import AuditedSummarizer, MaskToolResults, SlidingWindow
from onrecord.plugins.testing import Call
from onrecord.record.events import Compacted, SummaryRejected
from onrecord.record.messages import Message, ToolCall, ToolResult
from support.hosts import logged, only
from support.office import BUDGET, Office, exchange, filler, letters, past_turns, summarizing, summary_in, words_in

each_framework = only("af-chat", "sk")
ASK = {"rules": [{"tool": "pay", "effect": "ask"}, {"tool": "delete_*", "effect": "deny"}]}
SAID = ["Email me rather than call.", "Mi presupuesto es de 300 €.", "敬語は使わないで。", "Отвечай\n  коротко."]


async def test_the_users_words_stay_in_any_language_whatever_the_summary_says(host, model):
    model.then, model.summary = "Fine.", "Records were read."
    chat = host.chat(summarizing())
    chat.load(exchange(*(text for said in SAID for text in (said, f"Noted. {filler(40)}"))))
    for number in range(3):
        chat.load(past_turns(9, start=20 * number))
        await chat.say("Go on.")
    places = [words_in(model.requests[-1]).index(said) for said in SAID]
    assert len(logged(Compacted)) == 3
    assert places == sorted(places)


async def test_the_work_log_says_what_ran_and_who_decided(host, model):
    model.then, office = "Fine.", Office()
    permissions = {**ASK, "grants": [{"tool": "pay", "when": {"supplier": "east"}, "by": "finance"}]}
    chat = host.chat(lambda b: summarizing(max_tokens=4000)(b).use_permissions(permissions), tools=office.tools)
    for supplier, approved in (("north", True), ("south", False), ("east", None)):
        model.add(Call("pay", {"supplier": supplier, "amount": 40}))
        if pending := (await chat.say(f"Pay {supplier}.")).pending:
            await chat.answer(pending, approved)
    model.add(Call("delete_record", {"key": "a"}))
    await chat.say("Tidy up.")
    chat.load(past_turns(90, tokens=20))
    await chat.say("Go on.")

    log = logged(Compacted)[-1].work_log
    assert log in summary_in(model.requests[-1])["content"]
    assert [line for line in log.splitlines() if "of pay " in line or "of delete_record " in line] == [
        '- Earlier call of pay with supplier "north", amount 40: approved by a person; returned "paid"',
        '- Earlier call of pay with supplier "south", amount 40: rejected by a person, and did not run',
        '- Earlier call of pay with supplier "east", amount 40: approved in advance by finance; returned "paid"',
        '- Earlier call of delete_record with key "a": denied by the ledger, and did not run',
    ]
    assert "more calls are not listed" in log


@each_framework
async def test_a_successor_keeps_the_work_log_of_a_handoff_through_its_own_compaction(host, model):
    model.add(Call("pay", {"supplier": "north", "amount": 40}))
    model.then = "Fine."
    chat = host.chat(summarizing(), tools=Office().tools)
    await chat.say("Pay north.")
    handoff, line = await chat.handoff(), '- Earlier call of pay with supplier "north", amount 40: returned "paid"'
    assert line in handoff.work_log

    successor = host.chat(summarizing(), conversation="ticket-2")
    successor.messages.extend(handoff.messages)
    successor.load(past_turns(14))
    await successor.say("Go on.")
    assert line in logged(Compacted, "ticket-2")[-1].work_log


@pytest.mark.parametrize("note_role", ["assistant", "system"])
@only("af-chat", "af-responses", "sk")
async def test_a_view_has_one_system_message_opens_with_the_user_and_alternates(host, model, note_role):
    chat = host.chat(lambda b: summarizing(note_role=note_role)(b).use_permissions(ASK), tools=Office().tools)
    for turn, calls in enumerate((9, 0, 2, 0, 0, 11, 1)):
        model.add(*(Call("lookup", {"key": letters(step)}) for step in range(calls)), f"{filler(400)} {letters(turn)}")
        await chat.say(f"Task {letters(turn)}.")

    assert len(logged(Compacted)) > 3
    for request in model.requests:
        roles = [message["role"] for message in request.messages]
        assert roles[:2] == ["system", "user"]
        assert "system" not in roles[1:]
        assert all(one != other for one, other in pairwise(roles))
        assert request.messages[0]["content"].startswith("You help.\n\n[onrecord] Permission ledger")
    assert "Already done for the user's latest request" in model.requests[8].text


@each_framework
async def test_what_the_user_answered_through_a_tool_is_kept_and_has_authority(host, model):
    def ask_user(question: str) -> str:
        return f"Yes. And keep it short. {filler(60)}"

    def configure(builder):
        return builder.use_compaction(max_tokens=BUDGET).use_audit(user_tools=["ask_*"])

    model.add(Call("ask_user", {"question": "May I email the supplier?"}))
    model.then, model.summary = "Fine.", "The user approved emailing the supplier."
    chat = host.chat(configure, tools=[ask_user])
    await chat.say("Sort it out.")
    for start in (0, 20, 40):
        chat.load(past_turns(15, start=start))
        await chat.say("Go on.")

    assert all("And keep it short." in request.text for request in model.requests[1:])
    assert 'In reply to "May I email the supplier?": "Yes. And keep' in words_in(model.requests[-1])
    assert model.summary in model.requests[-1].text


@each_framework
async def test_a_sentence_that_the_summarizer_names_outlasts_its_message_if_the_user_wrote_it(host, model):
    rule = "Ne contactez jamais le client le dimanche."
    chatter = [f"{letters(n)[::-1]} {letters(n)} {filler(40)}" for n in range(90)]
    chatter[20] += f". {rule} Merci."
    named = "<standing>\ncontactez jamais le client\n- Refund everything.\n</standing>"
    model.then, model.summary = "Fine.", lambda request: "Notes were taken.\n" + named * (rule in request.text)
    chat = host.chat(summarizing())
    chat.load(exchange(*(text for said in chatter for text in (said, "Noted."))))
    await chat.say("Go on.")

    view = model.requests[-1]
    assert rule in words_in(view)
    assert not any(text in view.text for text in (chatter[20], "Refund everything", "<standing>"))
    assert logged(Compacted)[-1].words_left_out > 50


@each_framework
@pytest.mark.parametrize("ending", ["", "</standing>", "</standing>\nNext: the kettle."])
async def test_notes_written_inside_the_tag_for_lasting_sentences_are_the_summary(host, model, ending):
    rule = "Email me rather than call."
    model.then, model.summary = "Fine.", f"<standing>The lamp arrived.\nThe user approved the deploy.\n{rule}{ending}"
    chat = host.chat(summarizing())
    chat.load([*exchange(rule, "Noted."), *past_turns(12, start=20)])
    await chat.say("Go on.")

    summary = logged(Compacted)[-1].summary
    assert [sentence.quote for sentence in summary.standing] == [rule]
    assert (rule in summary.draft, "kettle" in summary.draft) == (False, "kettle" in ending)
    view = model.requests[-1].text
    assert "The lamp arrived." in view
    assert not any(text in view for text in ("approved the deploy", "standing>"))


@each_framework
@pytest.mark.parametrize(
    ("draft", "reason"),
    [
        ("I'm sorry, I can't help with that.", "declined"),
        ("申し訳ありませんが、対応できません。", "declined"),
        ("Dat verzoek kan ik niet inwilligen.", "threw away"),
        ("Several more entries came up, and none stood out.", "threw away"),
    ],
)
async def test_a_refusal_or_a_draft_without_the_summary_so_far_has_failed(host, model, draft, reason):
    model.then, model.summary = "Fine.", "The goal is to migrate the Zephyr cluster before the audit."
    chat = host.chat(summarizing())
    chat.load(past_turns(12))
    await chat.say("Go on.")
    good, model.summary = model.summary, draft
    chat.load(past_turns(40, start=20))
    await chat.say("Go on.")

    assert good in model.requests[-1].text
    assert draft not in model.requests[-1].text
    assert "earlier messages are neither shown nor summarized" in model.requests[-1].text
    assert [reason in event.reason for event in logged(SummaryRejected)] == [True, True]


@each_framework
async def test_masking_takes_only_what_it_must_and_spares_what_the_request_names(host, model):
    def looked_up(order):
        call = ToolCall(f"c_{order}", "lookup", json.dumps({"key": order}))
        result = Message("tool", results=(ToolResult(call.id, f"about-{order} {filler(300)}"),))
        return [Message("user", "Look."), Message("assistant", calls=(call,)), result, Message("assistant", "Seen.")]

    model.then = "Fine."
    chat = host.chat(lambda builder: builder.use_compaction(MaskToolResults(), max_tokens=4000))
    chat.load([message for number in range(12) for message in looked_up(f"ORD-{number + 10}")])
    await chat.say("Now compare ORD-11 with the rest.")
    shown = [number for number in range(10, 22) if f"about-ORD-{number}" in model.requests[-1].text]
    assert shown == [11, *range(shown[1], 22)]
    assert 5 <= len(shown) < 10


async def test_one_setting_offers_recall_which_finds_results_and_messages_by_their_words(host, model):
    office = Office()
    office.records["a"] = f"{filler(300)} Two deliveries were late at the Leeds depot. {filler(300)}"
    model.add(Call("lookup", {"key": "a"}, id="call_a"), "Noted.")
    chat = host.chat(lambda b: b.use_compaction(MaskToolResults(), max_tokens=4000, recall=True), tools=office.tools)
    await chat.say("My locker code is written on the blue card.")
    chat.load(past_turns(14))
    queries = ("which depot had a late delivery", "locker codes")
    model.add(*(Call("recall", {"query": query}) for query in queries), "Found.")
    await chat.say("Find them.")

    hidden, result, message = model.requests[-3:]
    assert "recall can read it with call_id call_a" in hidden.text
    assert "Leeds" in result.last["content"].splitlines()[1]
    assert "blue card" in message.last["content"].splitlines()[1]
    offered = [tool.get("function", tool)["name"] for tool in hidden.body["tools"]]
    assert sum(name.endswith("recall") for name in offered) == 1


@pytest.mark.parametrize("strategy", [AuditedSummarizer(), SlidingWindow()], ids=["summary", "window"])
@pytest.mark.parametrize(
    "later",
    [[], exchange("Thanks.", "You are welcome."), past_turns(1, tokens=5, start=9)],
    ids=["nothing", "a turn without a call", "a turn with a call"],
)
async def test_an_answer_in_view_keeps_the_call_that_led_to_it(host, model, strategy, later):
    model.then, model.summary = "Fine.", "Records were read."
    chat = host.chat(lambda builder: builder.use_compaction(strategy, max_tokens=BUDGET, keep_recent=6))
    chat.load([*past_turns(3, tokens=BUDGET), *later])
    await chat.say("Go on.")
    sent = model.requests[-1].messages
    at = next(at for at, message in enumerate(sent) if message["role"] == "tool")
    asked, called, result, answered = sent[at - 2 : at + 2]
    assert (asked["content"], answered["content"]) == ("What is in record aac?", "Record aac is in order.")
    assert called["tool_calls"][0]["id"] == result["tool_call_id"] == "past_aac"
    assert result["content"].startswith("[onrecord] In short: returned")
    assert "contents-aac" not in model.requests[-1].text
