from datetime import UTC, datetime

import pytest

from onrecord.record import Permissions, Rule
from onrecord.record.events import GateDecided, PermissionsSet, RuleAdded, RuleRemoved
from onrecord.record.messages import Message, ToolCall
from onrecord.record.permissions.ledger import LedgerState
from onrecord.record.permissions.tool_names import name_forms


def ledger(**permissions):
    return LedgerState(Permissions.model_validate(permissions))


def effect(state, tool="pay", **arguments):
    return state.decide(name_forms(tool), arguments).effect


def test_the_strictest_match_wins_and_the_default_covers_the_rest():
    rules = [{"tool": "p*", "effect": "allow"}, {"tool": "pay", "effect": "deny"}, {"tool": "*y", "effect": "ask"}]
    for order in (rules, rules[::-1]):
        state = ledger(default="ask", rules=order)
        assert [effect(state, tool) for tool in ("pay", "play", "print", "read")] == ["deny", "ask", "allow", "ask"]


def test_a_rule_matches_with_or_without_the_plugin_prefix():
    state = ledger(rules=[{"tool": "delete_*", "effect": "deny"}, {"tool": "Bank-*", "effect": "ask"}])
    assert [effect(state, t) for t in ("Files-delete_all", "Bank-pay", "Shop-pay")] == ["deny", "ask", "allow"]


# Each row: a condition, a value, whether a restriction covers it, and whether a permission does.
@pytest.mark.parametrize(
    ("condition", "value", "restricts", "permits"),
    [
        ({"gt": 100}, 100, False, False),
        ({"gt": 100}, "100.01", True, True),
        ({"gte": 1, "lt": 5}, 5, False, False),
        ({"gt": 100}, "lots", True, False),
        ({"gt": 100}, None, True, False),
        ({"lte": 100}, float("nan"), True, False),
        ({"lte": 100}, "1e999999999", False, False),
        (40, "40.0", True, True),
        (40, 400, False, False),
        ("prod", " PROD ", True, False),
        ("prod", "staging", False, False),
        ("*@corp.example", ["a@corp.example", "b@else.example"], True, False),
        ("*@corp.example", [], False, False),
        ("tmp/*", "tmp/../etc/passwd", True, False),
        ("etc/*", "tmp/../etc/passwd", True, False),
        (["a", "b"], "b", True, True),
        ({"ne": "test"}, "Test", True, False),
        ({"not_in": ["a", "b"]}, "a", False, False),
        ({"eq": "a*"}, "ab", False, False),
        (True, "true", True, True),
        (True, False, False, False),
        ("x", {"nested": "x"}, True, False),
    ],
)
def test_a_doubtful_value_gets_the_stricter_outcome(condition, value, restricts, permits):
    when = {"value": condition}
    denying = ledger(rules=[{"tool": "pay", "effect": "deny", "when": when}])
    granting = ledger(default="ask", grants=[{"tool": "pay", "when": when}])
    assert (effect(denying, value=value) == "deny", effect(granting, value=value) == "allow") == (restricts, permits)


def test_a_missing_argument_is_a_doubt_only_on_a_named_tool():
    rules = [{"tool": tool, "effect": "deny", "when": {"order.total": {"gt": 9}}} for tool in ("pay", "read*")]
    state = ledger(rules=rules)
    assert (effect(state), effect(state, "read")) == ("deny", "allow")
    assert effect(state, order={"total": 3}) == "allow"


def test_a_grant_never_lifts_a_deny_and_expires():
    expiring = {"tool": "*", "expires": "2030-01-01T00:00:00Z"}
    state = ledger(default="ask", rules=[{"tool": "pay", "effect": "deny"}], grants=[expiring])
    before, after = datetime(2029, 12, 31, tzinfo=UTC), datetime(2030, 1, 1, tzinfo=UTC)
    assert state.decide(["pay"], {}, before).effect == "deny"
    assert [state.decide(["read"], {}, now).effect for now in (before, after)] == ["allow", "ask"]


def test_a_spent_grant_stays_spent_when_the_settings_are_reordered():
    grants = [{"tool": "pay", "uses": 1}, {"tool": "read"}]
    state = ledger(default="ask", grants=grants)
    grant_id = state.decide(["pay"], {}).grant_id
    state.apply(GateDecided(call=ToolCall("a", "pay"), effect="allow", reason="", grant_id=grant_id))
    state.apply(PermissionsSet(permissions=Permissions.model_validate({"default": "ask", "grants": grants[::-1]})))
    assert effect(state) == "ask"


def test_a_lifted_rule_can_be_added_again_and_a_fork_is_independent():
    rule = Rule(tool="pay", effect="deny")
    state = ledger(rules=[rule])
    state.apply(RuleRemoved(rule=rule))
    fork = state.fork()
    fork.apply(RuleAdded(rule=rule))
    assert (effect(state), effect(fork)) == ("allow", "deny")


def test_a_transcript_spends_the_grants_that_its_calls_needed():
    permissions = Permissions.model_validate({"default": "ask", "grants": [{"tool": "pay", "uses": 2}]})
    state = LedgerState.replay(permissions, [Message("assistant", calls=(ToolCall("a", "Bank-pay", "{"),))])
    assert [grant.uses_left for grant in state.grants()] == [1]


def test_the_ledger_reads_as_plain_words():
    rule = {"tool": "refund", "effect": "ask", "when": {"amount": {"gt": 100}}}
    grant = {"tool": "refund", "when": {"order": "A-*"}, "uses": 1, "by": "finance"}
    assert ledger(rules=[rule], grants=[grant]).in_words() == (
        "Needs approval: refund when amount is above 100.",
        "Allowed: any tool call that no rule above covers.",
        'Approved in advance by finance: refund when order is like "A-*"; uses left: 1.',
    )
