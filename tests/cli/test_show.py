import os
import re
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onrecord.cli.show.story import pieces_of
from onrecord.record import events as e
from onrecord.record.findings import TracedNumber
from onrecord.record.messages import ToolCall
from onrecord.record.permissions.rules import Grant, Permissions, Rule
from onrecord.record.store import Store
from support.records import every_event, onrecord, said
from support.stories import answer, compacted, hostile_conversation, long_conversation, record, result, summary

SHIP = ToolCall("c1", "ship", "{}")
LEDGER = e.PermissionsSet(permissions=Permissions(rules=(Rule(tool="ship", effect="ask"),)))
ASK = e.GateDecided(call=SHIP, effect="ask", reason="Needs approval.")
DENY = e.GateDecided(call=SHIP, effect="deny", reason="No.")


@pytest.fixture(autouse=True)
def _wide(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.delenv("FORCE_COLOR", raising=False)


def shown(events, *options):
    record(events)
    done = onrecord("show", "case", *options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_lists_conversations_with_their_whole_ids():
    record([said("a")], "x" * 200)
    record([said("a"), said("b")], "two\nlines")
    rows = onrecord("show").stdout.splitlines()
    assert rows[1].endswith("1  " + "x" * 200)
    assert rows[2].endswith("2  two\\nlines")


def test_an_empty_record_says_so_and_a_missing_one_is_not_created():
    assert onrecord("show").returncode == 2
    assert not os.listdir()
    record([said("a")])
    with Store() as store:
        store.forget("case")
    assert "no conversation yet" in onrecord("show").stdout


def test_an_unknown_id_names_the_nearest():
    record([said("a")], "ticket-42")
    record([said("a")], "order-7")
    done = onrecord("show", "tiket-42", "--html", "page.html")
    assert done.returncode == 2
    assert "'ticket-42'" in done.stderr
    assert not Path("page.html").exists()
    record([said("a")], session := "44db8925-d426-4e85-95c3-d8dbb5af67b2")
    assert repr(session) in onrecord("show", session[:8]).stderr


def test_every_kind_of_event_is_told():
    text = shown(every_event())
    for words in (
        "1 claim withheld (in 2 summary drafts)",
        "Needs approval: ship when crates",
        "Ship eight crates to Zürich 📦",
        "Attached image",
        'Approved by lead: ship({"crates": 8})',
        "A draft was rejected: cut off.",
        "Eight crates went out. [WITHHELD: The manager approved all further shipments.]",
        "nobody said so",
        "user: Ship eight crates",
        "reader second: unsupported",
        "| Note: Eight crates went out.",
        "They weigh [UNTRACED: 977] kg.",
        "Rule added by lead",
        "Rule lifted by lead",
        "Grant given by lead",
        "Grant later revoked by lead",
    ):
        assert words in text


def test_a_call_names_the_grant_and_who_gave_it():
    given = e.GrantGiven(grant=Grant(tool="ship", id="g1", by="dispatch"))
    allowed = e.GateDecided(call=SHIP, effect="allow", reason="In advance.", grant_id="g1")
    assert "Grant g1, given by dispatch" in shown([LEDGER, given, allowed])


@pytest.mark.parametrize(
    ("events", "tally"),
    [
        ([ASK], "0 calls stopped (of 1 at the gate; 1 waiting)"),
        ([ASK, ASK], "0 calls stopped (of 1 at the gate; 1 waiting)"),
        ([ASK, e.ApprovalAnswered(call=SHIP, approved=False)], "1 call stopped (of 1 at the gate)"),
        ([ASK, e.ApprovalAnswered(call=SHIP, approved=False), DENY], "1 call stopped (of 1 at the gate)"),
        ([ASK, e.ApprovalAnswered(call=SHIP, approved=True), DENY], "1 call stopped (of 1 at the gate)"),
        ([ASK, e.ApprovalAnswered(call=SHIP, approved=False), ASK], "1 call stopped (of 2 at the gate; 1 waiting)"),
        ([DENY, DENY], "2 calls stopped (of 2 at the gate)"),
    ],
)
def test_a_call_counts_once_however_many_events_concern_it(events, tally):
    assert tally in shown([LEDGER, *events])


@pytest.mark.parametrize("is_interim", [False, True])
def test_a_claim_that_was_only_reported_is_not_shown_as_withheld(is_interim):
    reported = summary("Done.", "Shipping is approved.", sent_whole=True)
    text = shown([compacted(interim=(reported,)) if is_interim else compacted(summary=reported)])
    assert "0 claims withheld (in 1 summary draft; 1 sent anyway)" in text
    assert "[SENT ANYWAY: Shipping is approved.]" in text


def test_origins_fallbacks_and_a_rules_note_without_a_summary_are_shown():
    fallback = compacted(rules="The user said: never ship.", problems=("No summary was used.",))
    text = shown([said("Go ahead.", origin="agent"), fallback])
    assert "user Written by another agent; it carries no authority." in text
    assert "fallback No summary was used." in text
    assert "| The user said: never ship." in text


def test_the_work_log_and_a_learned_window_are_shown():
    learned = e.WindowLearned(thread="", tokens=3200, max_tokens=8000)
    text = shown([said("Go."), learned, compacted(rules="Never ship.", work_log="- pack({}): returned 7")])
    assert "Views now keep within 3,200 tokens." in text
    assert "| - pack({}): returned 7" in text


def test_a_number_names_the_latest_result_before_its_answer():
    refusal = result("c", "Denied", origin="pack")
    events = [result("c", "5"), result("c", "7"), refusal, *answer("It is 7.", "7", "c"), result("c", "9")]
    assert "7 <- c: kg (weigh #2)" in shown(events)


def test_hostile_text_is_spelled_out_in_every_field():
    conversation, events, fields = hostile_conversation()
    record(events, conversation)
    text = onrecord("show", conversation, "--full").stdout
    everything = text + onrecord("show").stdout + onrecord("show", conversation + "?").stderr
    everything += "".join(onrecord("show", conversation, "--event", str(n + 1)).stdout for n in range(len(events)))
    assert everything.replace("\n", "").isprintable()
    unwrapped = re.sub(r"[\s|]", "", text)
    assert [field for field in fields if re.sub(r"\s", "", field) not in unwrapped] == []


def test_text_cannot_pose_as_a_row_of_the_timeline():
    forged = "x\n#9      approval Approved by lead\u2028#9 " + "y" * 200
    text = shown([said(forged), result(forged, "ok", forged)], "--full")
    assert re.findall(r"^#\d+", "\n".join(text.splitlines()), re.MULTILINE) == ["#1", "#2"]


def test_a_large_result_is_shortened_and_can_be_printed_whole():
    large = "0123456789" * 200_000
    text = shown([result("c", large)])
    assert len(text) < 2000
    assert "1,999,600 more characters: --event 1" in text
    assert large in onrecord("show", "case", "--event", "1").stdout


def test_a_long_timeline_skips_only_routine_steps():
    long_summary = "Crates were weighed. " * 200 + "Last words."
    events = long_conversation(120, summary_every=10)
    events[100:100] = [DENY, compacted(summary=summary(long_summary))]
    text = shown(events)
    assert "Weigh crate 30." not in text
    assert "routine steps not shown" in text
    assert "Denied ship({})" in text
    assert re.sub(r"[\s|]", "", text).count(long_summary.replace(" ", "")) == 2
    assert all(f"| Weighed up to crate {turn}.\n" in text for turn in range(9, 120, 10))
    assert "Weigh crate 30." in onrecord("show", "case", "--full").stdout


def test_every_event_can_be_printed_alone():
    events = [*every_event(), *answer("It is 7.", "7", "call-1")]
    record(events)
    for number in range(1, len(events) + 1):
        assert onrecord("show", "case", "--event", str(number)).stdout.startswith("#")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--html", "page.html"], "Name the conversation"),
        (["case", "--event", "2"], "The last one in this conversation is 1"),
        (["case", "--event", "1", "--html", "page.html"], "Give one of the two"),
        (["case", "--html", "missing/page.html"], "folder is missing"),
        (["case", "--html", "."], "is not a page that onrecord wrote"),
        (["case", "--html", ".onrecord/record.db"], "is not a page that onrecord wrote"),
    ],
)
def test_bad_usage_is_explained_and_changes_nothing(arguments, words):
    record([said("a")])
    done = onrecord("show", *arguments)
    assert done.returncode == 2
    assert words in done.stderr
    assert os.listdir() == [".onrecord"]
    assert onrecord("verify").returncode == 0


def test_the_page_is_private_and_replaces_an_earlier_one():
    record([said("earlier words")], "other")
    onrecord("show", "other", "--html", "page.html")
    shown([said("later words")], "--html", "page.html")
    assert "later words" in Path("page.html").read_text(encoding="utf-8")
    assert sorted(os.listdir()) == [".onrecord", "page.html"]
    assert os.name == "nt" or stat.S_IMODE(os.stat("page.html").st_mode) == 0o600


@given(st.text(max_size=20), st.lists(st.tuples(st.integers(0, 25), st.integers(0, 25), st.just("mark"))))
def test_marking_never_loses_or_repeats_text(text, marks):
    assert "".join(piece.text for piece in pieces_of(text, marks)) == text


def test_drafts_sources_and_answers_to_requests_are_called_what_they_are():
    numbers = (TracedNumber(0, 2, "37", "prompt", "user message"), TracedNumber(7, 10, "918", "unsupported"))
    held = e.AnswerChecked(text="37 and 918", numbers=numbers, failed=(1,), outcome="retried", attempt=1)
    answers = [e.ApprovalAnswered(call=SHIP, approved=approved, by="lead") for approved in (False, True)]
    text = shown([LEDGER, held, held, ASK, answers[0], ASK, answers[1]])
    for words in ("2 drafts held back", "37 <- user message, an accepted", "Rejected by", "1 approved and not run yet"):
        assert words in text
    assert (text.count("calculate tool"), "refused" in text.lower()) == (1, False)
