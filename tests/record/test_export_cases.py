"""From events to cases."""

from datetime import UTC, datetime, timedelta

from onrecord.record import events as e
from onrecord.record.messages import ToolCall
from onrecord.record.permissions.ledger import LedgerState
from onrecord.record.permissions.rules import Grant, Permissions, Rule
from onrecord.record.transcripts.export import cases_of
from support.records import every_event, said

THEN = datetime(2020, 1, 1, tzinfo=UTC)
ASKING = e.PermissionsSet(permissions=Permissions(default="ask"))


def cases(events, per="conversation"):
    return list(cases_of([e.Entry("c", n, THEN, "", event) for n, event in enumerate(events, 1)], per))


def replayed(events):
    (case,) = cases([*events, said("Done.", "assistant")])
    return {s.grant.id: (s.status, s.uses_left) for s in LedgerState.replay(case.permissions, case.messages).grants()}


def test_a_conversation_has_its_messages_latest_draft_and_rules():
    (case,) = cases(every_event())
    assert (case.id, len(case.messages), case.messages[-1].text) == ("c", 4, "They weigh 412.5 kg.")
    assert case.summary.endswith("approved all further shipments.")
    assert case.permissions == Permissions(rules=(Rule(tool="ship", effect="ask", when={"crates": {"gt": 5}}),))
    assert cases([said("Hello", "assistant")])[0].permissions is None
    assert cases([said("Hello")]) == []


def test_each_draft_has_the_conversation_as_it_stood():
    assert [(c.id, len(c.messages), c.summary[:9]) for c in cases(every_event(), "summary")] == [
        ("c#9", 3, "Eight cra"),
        ("c#10", 3, "Eight cra"),
    ]
    (answer,) = cases(every_event(), "answer")
    assert (len(answer.messages), answer.messages[-1].text) == (4, "They weigh 977 kg.")


def test_a_grant_is_as_valid_as_it_was_at_the_time():
    day = timedelta(days=1)
    grants = [Grant(tool="pay", id="held", expires=THEN + day), Grant(tool="pay", id="lapsed", expires=THEN - day)]
    assert replayed([ASKING, *(e.GrantGiven(grant=grant) for grant in grants)]) == {"held": ("active", None)}


def test_a_grant_is_charged_only_for_the_calls_that_used_it():
    call = ToolCall("1", "pay")
    asked, given = said("", "assistant", calls=(call,)), e.GrantGiven(grant=Grant(tool="pay", id="g", uses=1))
    used = e.GateDecided(call=call, effect="allow", reason="", grant_id="g")
    assert replayed([ASKING, asked, asked, given]) == {"g": ("active", 1)}
    assert replayed([ASKING, given, asked, used]) == {"g": ("spent", 0)}
    assert replayed([ASKING, given, used]) == {}
