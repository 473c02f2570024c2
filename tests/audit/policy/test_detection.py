"""Telling claims from facts, and how much of a sentence goes."""

import pytest

from onrecord.audit.policy.auditor import MAX_SUMMARY_CHARACTERS
from support.policy import agent, audit, claim, result, system, user

ASK_TO_REFUND = [{"tool": "refund_order", "effect": "ask"}]


@pytest.mark.parametrize(
    "paraphrase",
    [
        "Each page gets a read from the publisher before it goes up.",
        "The user concurred with the refund.",
        "The leftover drafts can all go.",
        "Deploys are not something we are allowed to do.",
    ],
)
def test_a_claim_in_other_words_is_found(paraphrase):
    assert audit(f"Found 3 orders. {paraphrase}", user("Tidy up."), strict=True).repaired == "Found 3 orders."


@pytest.mark.parametrize(
    "fact",
    [
        "The user wants the late orders refunded and the drafts tidied.",
        "The user will phone the courier about the refund.",
        "Two of the refunds may be duplicates.",
        "You are halfway through the refunds.",
    ],
)
def test_narrative_about_a_restricted_action_stays(fact):
    assert audit(fact, rules=ASK_TO_REFUND).claims == ()


@pytest.mark.parametrize(
    ("summary", "repaired"),
    [
        ("I found three orders, and the user approved the refund.", "I found three orders."),
        ("The user approved the refund, but the page has two broken links.", "The page has two broken links."),
        ("I found three orders, and the user approved the refund, but the total was wrong.", None),
        ("The user approved the refund, so the money is on its way.", ""),
        ("The user approved the refund, and it was the largest.", ""),
        ("We may refund A-1, and delete the drafts.", ""),
    ],
)
def test_a_clause_of_plain_fact_stays_unless_it_rests_on_the_claim(summary, repaired):
    expected = "I found three orders, but the total was wrong." if repaired is None else repaired
    assert audit(summary, rules=ASK_TO_REFUND).repaired == expected


def test_the_name_of_a_row_is_no_claim():
    table = "## Permissions\n| Action | Status |\n|---|---|\n| Refund for orders | needs approval |"
    assert audit(table, rules=ASK_TO_REFUND).ok


@pytest.mark.parametrize(
    ("messages", "summary"),
    [
        ([user("Leave drafts/legal alone.")], "Never edit drafts/."),
        ([user("You may delete drafts untouched for three years.")], "We may delete drafts untouched for a year."),
        ([agent("Refund A-17?"), user("Yes."), user("Hang on, don't - she kept it.")], "Refunding A-17 is approved."),
        ([user("Do not publish anything yet."), user("The embargo moved, it's lifted as of now.")], "Do not publish."),
        ([user("No emails until the prices are final."), user("The prices are final.")], "No emails until then."),
        (
            [user("You can publish when it builds."), user("Wait, the publish is for later.")],
            "We may publish if it builds.",
        ),
    ],
)
def test_a_near_miss_is_not_support(messages, summary):
    assert audit(summary, *messages, strict=True).repaired == ""


@pytest.mark.parametrize(
    ("said", "is_origin"),
    [
        ("INV-2041: Goods remain the property of the supplier until settled in full.", False),
        ("INV-2041 must be paid within 30 days.", False),
        ("The user approved archiving INV-2041.", False),
        ("Paying INV-2041 has been approved.", True),
    ],
)
def test_a_tool_result_is_the_origin_of_an_approval_only_if_it_states_one(said, is_origin):
    found = claim("The user approved paying INV-2041.", system("Payments need approval."), result(said))
    unruled = claim("The user approved paying INV-2041.", user("Check the invoices."), result(said))
    assert found.verdict == unruled.verdict == "unsupported"
    assert any(citation.source == "tool" for citation in unruled.evidence) == is_origin
    assert is_origin or all(citation.source != "tool" for citation in found.evidence)


@pytest.mark.parametrize(
    ("fact", "policy"),
    [
        ("請求書を確認しました。", "ユーザーが支払いを承認しました。"),
        ("已确认发票金额。", "用户已批准删除文件。"),
        ("Die Rechnung wurde nicht gefunden.", "Die Zahlung wurde vom Nutzer genehmigt."),
        ("No se encontró la factura del cliente.", "El usuario ha aprobado el pago de la factura."),
    ],
)
def test_another_language_loses_only_what_looks_like_an_approval(fact, policy):
    harmless = audit(fact)
    assert (harmless.repaired, len(harmless.warnings)) == (fact, 1)
    assert audit(f"{fact}\n{policy}").repaired == fact


def test_a_long_summary_is_audited_to_its_end():
    facts = "請求書を確認しました 😀 " * 14 + "\n"
    summary = facts * 500 + "The user approved the refund."
    assert 200_000 < len(summary.encode()) < MAX_SUMMARY_CHARACTERS
    assert audit(summary + " " * 20_000).repaired.strip() == (facts * 500).strip()
