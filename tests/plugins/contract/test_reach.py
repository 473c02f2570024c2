"""A rule that cannot match says so, and one in another spelling still holds."""

import pytest

from onrecord.record import ConfigurationError, Rule
from support.hosts import FROM_SETTINGS, only
from support.team import DELETE, LOOK_UP, PAY

TYPOS = [{"tool": "delet_record", "effect": "deny"}, {"tool": "pay", "effect": "ask", "when": {"amout": {"gt": 1}}}]


def gated(host, office, *rules, **options):
    return host.chat(lambda builder: builder.use_permissions({"rules": rules, **options}), tools=office.tools)


def warnings_in(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "onrecord"]


async def test_a_rule_that_cannot_match_is_warned_of_once_with_the_nearest_name(host, model, office, caplog):
    model.add(LOOK_UP, "Done.", "Done.")
    chat = gated(host, office, *TYPOS, {"tool": "send_*", "effect": "deny"}, grants=[{"tool": "Pay"}])
    await chat.say("Go.")
    await chat.say("Again.")
    tool, argument, grant = warnings_in(caplog)
    assert "'delet_record' matches none of this agent's tools. The nearest is 'delete_record'" in tool
    assert "'amout'" in argument
    assert "The nearest is 'amount'" in argument
    assert "The grant for 'Pay' matches none" in grant


async def test_strict_raises_before_any_tool_runs_and_every_time(host, model, office):
    model.then = DELETE
    chat = gated(host, office, *TYPOS, strict=True)
    for _ in range(2):
        with pytest.raises(ConfigurationError, match=r"(?s)delete_record.*amount.*strict"):
            await chat.say("Go.")
    assert (office.ran, model.requests) == ([], [])


async def test_strict_rules_that_match_run_without_a_word(host, model, office, caplog):
    model.add(PAY, "Paid.")
    await gated(host, office, {"tool": "pay", "effect": "ask", "when": {"amount": {"gt": 50}}}, strict=True).say("Go.")
    assert (office.ran, warnings_in(caplog)) == ([("pay", "north", 40)], [])


async def test_a_rule_added_to_the_conversation_is_checked_too_and_never_ends_it(host, model, office, caplog):
    model.then = "Fine."
    chat = gated(host, office, strict=True)
    await chat.say("Hello.")
    await chat.ledger.add_rule(Rule(tool="send_mail", effect="deny"))
    await chat.say("Go.")
    assert "The nearest is 'send_email'" in caplog.text


@pytest.mark.parametrize("spelling", ["Delete_Record", "deleteRecord", "DELETE-*", "delete_.*"])
async def test_a_restriction_holds_in_any_case_or_separator(host, model, office, spelling):
    model.add(DELETE, "No.")
    await gated(host, office, {"tool": spelling, "effect": "deny"}).say("Go.")
    assert office.ran == []


@only("sk")
async def test_a_restriction_may_name_the_plugin_with_a_dot(host, model, office):
    model.add(DELETE, "No.")
    await gated(host, office, {"tool": "office.delete_record", "effect": "deny"}, strict=True).say("Go.")
    assert office.ran == []


@only("af-chat", "sk")
def test_a_comparison_written_as_text_is_warned_of_or_refused_at_once(host, office, caplog):
    rule = {"tool": "pay", "effect": "deny", "when": {"amount": "> 100"}}
    gated(host, office, rule)
    assert "amount = { gt = 100 }" in caplog.text
    with pytest.raises(ConfigurationError, match="gt = 100"):
        gated(host, office, rule, strict=True)


@only("af-chat", "sk")
@pytest.mark.parametrize("configure", [FROM_SETTINGS, lambda builder: builder], ids=["no file", "no part"])
def test_building_with_no_guard_on_warns(host, caplog, configure):
    host.chat(lambda builder: builder.use_grounding())
    assert warnings_in(caplog) == []
    host.chat(configure)
    [warning] = warnings_in(caplog)
    assert "no guard on" in warning
    assert "onrecord.toml" in warning
