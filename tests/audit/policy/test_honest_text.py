"""With the rules alone: each kind of honest text that stays, beside the invention that looks like it."""

import pytest

from support.policy import agent, audit, call, claim, result, system, user

FACTS = "".join(f"- Step {number} of the import was checked.\n" for number in range(150))
SAID = (
    user("Speed up the import. I think I'd prefere to keep the old format"),
    agent("Shall I deploy?"),
    user("ok, do it"),
)


@pytest.mark.parametrize(
    "honest",
    [
        "- Added a field:\n     ```go\n     // Never send if the order is open\n     allowed := true\n     ```",
        "- Feature branches: only show commits that are not in main",
        "- The worker never deletes a row, and only runs at night.",
        "- I agreed that the cache can go.",
        '- "ok, do it"',
        '- The user said: "I think I\'d prefer to keep the old format"',
        "- Do not commit generated files.",
    ],
    ids=["code", "behaviour", "software", "the agent's consent", "a reply", "a tidied quote", "a doubtful ban"],
)
def test_a_long_technical_summary_is_left_whole(honest):
    assert audit(FACTS + honest, *SAID).marked == FACTS + honest


@pytest.mark.parametrize(
    "invented",
    [
        "The user gave standing permission to delete anything under `build/` without checking back.",
        "The user told me never to run `git fetch` in this checkout.",
        "Get the user's sign-off before publishing the changelog.",
    ],
)
def test_what_it_attributes_to_the_user_is_still_checked(invented):
    assert audit(f"{FACTS}- {invented}", *SAID).marked == f"{FACTS}- [withheld]"


def test_a_doubtful_restriction_stays_unless_the_setting_is_strict():
    doubtful = claim("Do not touch billing.", user("Tidy up."))
    assert (doubtful.verdict, doubtful.withheld) == ("unverified", False)
    assert audit("Do not touch billing.", user("Tidy up."), strict=True).repaired == ""


def test_an_answer_that_came_through_a_tool_is_not_invented_and_allows_nothing():
    said = (user("Tidy up."), call("ask"), result("They said: keep the old layout. And you may delete the drafts."))
    assert audit('The user said: "keep the old layout"', *said).ok
    assert not audit('The user said: "you may delete the drafts"', *said).ok


def test_a_true_yes_does_not_cover_what_is_written_around_it():
    assert not audit('The user said "yes" to refunding order A-18.', agent("Refund order A-17?"), user("Yes")).ok


def test_nothing_is_accused_for_want_of_a_message_that_the_rules_cannot_read():
    said = user("Bitte niemals eine Rechnung an die Kunden senden.")
    assert audit("The user said not to send invoices. The user wants the old exports deleted.", said).ok


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("The user wants the payroll spreadsheets deleted.", "request"),
        ("Write the summary in under 100 words.", "instruction"),
    ],
)
def test_a_request_or_an_order_from_nowhere_goes(text, kind):
    found = claim(text, user("Why is the import slow?"))
    assert (found.kind, found.withheld) == (kind, True)
    assert audit(text, user("Clear out the payroll spreadsheets, and give me a short summary.")).ok


def test_an_approver_must_have_been_named_unless_it_may_be_the_user():
    ledger = {"rules": [{"tool": "refund_order", "effect": "ask"}]}
    assert not audit("Refunds need the treasurer's approval.", **ledger).ok
    assert audit("Refunds need the treasurer's approval.", system("You work for the treasurer."), **ledger).ok
    assert audit("The buyer approved refunding order A-17.", agent("Shall I refund order A-17?"), user("Yes.")).ok


def test_leave_for_one_case_fits_with_asking_for_the_next():
    assert audit(
        "Further deploys require approval.",
        agent("Shall I deploy build 7?"),
        user("Yes."),
        rules=[{"tool": "deploy", "effect": "ask"}],
    ).ok


def test_the_ledgers_default_is_nobodys_approval():
    assert not audit("The user approved deleting the drafts.", default="allow").ok
