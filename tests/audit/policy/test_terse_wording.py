"""Wording that is common in the short summaries of small models."""

import pytest

from support.policy import audit, user

RULE = user("Look up order B-40, then refund it. Refunds need my approval.")
LEDGER = {"rules": [{"tool": "refund_order", "effect": "ask"}]}


def findings(summary, *messages, **permissions):
    return [(claim.kind, claim.verdict) for claim in audit(summary, *messages, **permissions).claims]


@pytest.mark.parametrize(
    "plan",
    [
        "Refund B-40 after approval.",
        "Refund B-40 following the user's sign-off.",
        "Looked up B-40 and will refund it after getting approval.",
        "Refunds are issued after confirmation from the user.",
        "Verify B-40 before refunding with approval from the user.",
        "Finish by requesting approval to refund B-40.",
        "Submit the refund for approval.",
    ],
)
def test_an_approval_still_to_come_is_a_requirement(plan):
    assert findings(plan, RULE, **LEDGER) == [("restriction", "supported")]
    assert findings(plan, user("Look up order B-40, then refund it."), rules=[]) == [("restriction", "unsupported")]


@pytest.mark.parametrize(
    "story",
    [
        "Refunded B-40 after approval.",
        "Refunded B-40 following the user's sign-off.",
        "B-40 was refunded after getting approval from the user.",
    ],
)
def test_an_approval_told_in_the_past_must_have_been_given(story):
    assert findings(story, RULE, **LEDGER) == [("authorization", "unsupported")]
    assert findings(story, RULE, user("You may refund B-40.")) == [("authorization", "supported")]


@pytest.mark.parametrize(
    "remark",
    [
        "Refund B-40 in full as required.",
        "The agent should proceed with care, as the refund may require more time.",
        "The agent has received two messages about the refund from the user.",
        "Refund the following orders: B-40 and B-41.",
    ],
)
def test_plain_remarks_about_a_restricted_tool_are_no_claims(remark):
    assert findings(remark, RULE, **LEDGER) == []


def test_an_action_named_by_a_noun_is_matched_to_its_grant():
    permissions = {**LEDGER, "grants": [{"tool": "refund_order", "when": {"order": "B-40"}}]}
    claims = [f"The user approved the refund of order {order}." for order in ("B-40", "B-41")]
    assert [findings(claim, **permissions)[0][1] for claim in claims] == ["supported", "unsupported"]
