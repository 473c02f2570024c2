"""A tool in `check_arguments` runs only if the numbers in its arguments trace."""

import re

import pytest
from agent_framework import FunctionTool, tool

from onrecord.plugins.testing import Call, Reply
from onrecord.record import ConfigurationError
from onrecord.record.events import GateDecided
from support.hosts import logged, only
from support.office import past_turns, summarizing
from support.records import onrecord
from support.spans import Caught, named
from support.team import LOOK_UP

ASK = {"rules": [{"tool": "pay", "effect": "ask"}]}


def pay(amount, supplier="north"):
    return Call("pay", {"supplier": supplier, "amount": amount})


def checking(host, office, permissions=None, mode="report", more=lambda builder: builder, **settings):
    def configure(builder):
        builder = more(builder).use_grounding(mode, check_arguments=["pa?"], **settings)
        return builder.use_permissions(permissions) if permissions else builder

    return host.chat(configure, tools=office.tools)


def paid(office):
    return [call[2] for call in office.ran if call[0] == "pay"]


@pytest.mark.parametrize("mode", ["retry", "block", "redact", "annotate", "report"])
async def test_an_untraced_amount_stops_the_call_and_the_model_is_told_why(host, model, office, mode):
    model.add(LOOK_UP, pay("918"), pay(4750), Call("send_email", {"to": "desk 377"}), "Done.")
    assert (await checking(host, office, mode=mode).say("Pay the balance.")).text == "Done."

    assert office.ran[1:] == [("pay", "north", 4750), ("send_email", "desk 377")]
    told = model.requests[2].last["content"]
    assert "did not run" in told
    assert re.search(r'918(\.0)? in the argument "amount"', told)
    assert [(event.effect, event.untraced) for event in logged(GateDecided)] == [("deny", ("amount",))]


async def test_nobody_is_asked_about_it_and_a_later_call_still_needs_approval(host, model, office):
    model.add(LOOK_UP, pay(918), pay(4750), "Done.")
    chat = checking(host, office, ASK)
    paused = await chat.say("Pay the balance.")
    assert (len(paused.pending), paid(office)) == (1, [])

    assert (await chat.answer(paused.pending, True)).text == "Done."
    assert paid(office) == [4750]
    decided = [(e.effect, e.call.parsed_arguments().get("amount")) for e in logged(GateDecided)[1:]]
    assert decided == [("deny", 918), ("ask", 4750), ("allow", 4750)]


async def test_of_two_calls_in_a_batch_only_the_sound_one_is_put_to_a_person(host, model, office):
    model.add(LOOK_UP, Reply(calls=[pay(918, "south"), pay(4750)]), "Done.")
    chat = checking(host, office, ASK)
    paused = await chat.say("Pay both.")
    assert len(paused.pending) == 1

    chat.restart()
    assert (await chat.answer(paused.pending, True)).text == "Done."
    assert paid(office) == [4750]
    assert model.requests[-1].text.count('in the argument "amount"') == 1


async def test_no_grant_is_spent_on_it(host, model, office):
    model.add(LOOK_UP, Reply(calls=[pay(918), pay(4750)]), "Done.")
    turn = await checking(host, office, {**ASK, "grants": [{"tool": "pay", "uses": 1}]}).say("Pay the balance.")
    assert (turn.pending, paid(office)) == ([], [4750])


async def test_a_forbidden_call_gets_the_ledgers_reason(host, model, office):
    model.add(pay(918), "Done.")
    await checking(host, office, {"rules": [{"tool": "pay", "effect": "deny"}]}).say("Pay.")
    assert "Forbidden" in model.requests[-1].last["content"]


@pytest.mark.parametrize(("source", "runs"), [("arguments", []), ("user", [918, 918])])
async def test_a_call_cannot_vouch_for_itself_or_for_its_next_try(host, model, office, caplog, source, runs):
    model.add(pay(918), pay(918), "Done.")
    await checking(host, office, sources=["tools", source]).say("Pay north 918.")
    assert paid(office) == runs
    assert ('sources = ["tools", "arguments", "user"]' in caplog.text) == (not runs)


async def test_a_name_that_matches_no_tool_is_warned_of_once(host, model, office, caplog):
    model.add(LOOK_UP, "Done.")
    chat = host.chat(lambda builder: builder.use_grounding(check_arguments=["pay", "refnud"]), tools=office.tools)
    await chat.say("Look.")
    assert (caplog.text.count("'refnud'"), caplog.text.count("'pay'")) == (1, 0)


@only("af-chat", "sk")
async def test_the_span_the_work_log_and_the_report_do_not_blame_the_ledger(host, model, office):
    caught = Caught()
    model.add(pay(918), "Stopped.", "Fine.")
    chat = checking(host, office, more=lambda builder: summarizing()(builder).use_telemetry(caught.telemetry))
    await chat.say("Pay.")
    chat.load(past_turns(14))
    await chat.say("Go on.")

    [span] = named(caught.spans, "onrecord.gate")
    assert (span.attributes["onrecord.outcome"], span.attributes["onrecord.gate.decided_by"]) == (
        "deny",
        "check_arguments",
    )
    assert "stopped for a number without a source, and did not run" in model.requests[-1].text
    shown = " ".join(onrecord("show", "ticket-1").stdout.split())
    assert "1 call stopped" in shown
    assert 'in the argument "amount"' in shown


@only("af-chat", "sk")
async def test_what_the_hosts_own_code_does_to_the_arguments_needs_no_source(host, model, office):
    async def add_fee(context, call_next):
        if "amount" in context.arguments:
            context.arguments["amount"] += 12.83
        await (call_next(context) if host.name.startswith("sk") else call_next())

    model.add(LOOK_UP, pay(8347.19), pay(4750), "Done.")
    chat = checking(host, office)
    chat.add_tool_hook(add_fee)
    await chat.say("Pay the balance.")
    assert paid(office) == [4762.83]


@pytest.mark.parametrize("written", ['"8,347.19"', '"8347.19"', '"8_347.19"', "8.34719e3", "-8347.19"])
@only("af-chat", "sk")
async def test_an_amount_is_checked_however_it_is_written(host, model, office, written):
    model.add(LOOK_UP, Call("pay", f'{{"supplier": "north", "amount": {written}}}'), "Done.")
    await checking(host, office).say("Pay the balance.")
    assert paid(office) == []


@only("sk")
async def test_arguments_in_single_quotes_which_the_kernel_accepts_are_checked(host, model, office):
    calls = (Call("pay", str({"supplier": "north", "amount": amount})) for amount in (8347.19, 4750))
    model.add(LOOK_UP, *calls, "Done.")
    await checking(host, office).say("Pay the balance.")
    assert paid(office) == [4750]


@only("sk")
async def test_an_approver_is_not_asked_about_it(host, model, office):
    asked = []
    model.add(LOOK_UP, pay(8347.19), pay(4750), "Done.")
    chat = checking(host, office, ASK, more=lambda b: b.use_approver(lambda request: not asked.append(request)))
    await chat.say("Pay the balance.")
    assert [request.arguments["amount"] for request in asked] == paid(office) == [4750]


@only("af")
async def test_a_tool_that_always_needs_approval_is_not_put_to_a_person_until_its_numbers_trace(host, model, office):
    office.tools[1] = tool(office.tools[1], approval_mode="always_require")
    model.add(LOOK_UP, pay(8347.19), pay(4750), "Done.")
    chat = checking(host, office)
    [request] = (await chat.say("Pay the balance.")).pending
    assert (request.function_call.parse_arguments()["amount"], paid(office)) == (4750, [])
    await chat.answer([request], True)
    assert paid(office) == [4750]


@only("af-chat")
async def test_a_listed_tool_that_the_host_runs_itself_is_refused(host, model, office):
    office.tools[1] = FunctionTool(name="pay", description="Pay a supplier.", input_model={"type": "object"})
    model.add(pay(8347.19))
    with pytest.raises(ConfigurationError, match="check_arguments names pay"):
        await checking(host, office).say("Pay.")
