"""Invented numbers do not reach the caller, however the answer leaves."""

import pytest
from pydantic import BaseModel

from onrecord.compaction import MaskToolResults
from onrecord.plugins import BlockedAnswer
from onrecord.plugins.testing import Call, Reply
from onrecord.record.events import AnswerChecked
from support.hosts import logged
from support.office import BUDGET, Office, past_turns, summarizing

LOOK_UP = Call("lookup", {"key": "account"}, id="call_account")


@pytest.fixture
def office():
    office = Office()
    office.records["account"] = '{"balance": 4750.0, "fee": 62.38, "overdue": [{"id": "INV-a"}, {"id": "INV-b"}]}'
    return office


def grounded(host, office, mode, **settings):
    return host.chat(lambda builder: builder.use_grounding(mode, **settings), tools=office.tools)


def failed(turn):
    return [number.text for number in turn.grounding.numbers if number.verdict == "unsupported"]


async def test_true_numbers_pass_and_name_their_source(host, model, office):
    answer = "The balance is $4,750.00 and the fee is about 62, which makes $4,812.38 together."
    model.add(LOOK_UP, answer)
    turn = await grounded(host, office, "block").say("Balance?")

    assert turn.text == answer
    assert turn.grounding.ok
    balance, fee, total = turn.grounding.numbers
    assert (balance.verdict, fee.verdict, total.verdict) == ("tool", "tool", "derived")
    assert "call_account" in balance.source
    assert "balance" in balance.source
    assert "+" in total.source


async def test_a_stated_locale_reads_decimal_commas(host, model, office):
    model.add(LOOK_UP, "Der Saldo beträgt 4.750,00 €.")
    assert (await grounded(host, office, "block", locale="de").say("Saldo?")).grounding.ok


@pytest.mark.parametrize(
    ("answer", "invented"),
    [("There are 3 overdue invoices.", ["3"]), ("The balance is 475.", ["475"]), ("Codes 4750,918 apply.", None)],
)
async def test_an_invented_number_is_flagged_with_its_position(host, model, office, answer, invented):
    model.add(LOOK_UP, answer)
    turn = await grounded(host, office, "report").say("Status?")
    assert turn.text == answer
    assert not turn.grounding.ok
    assert invented is None or failed(turn) == invented
    assert all(answer[number.start : number.end] == number.text for number in turn.grounding.numbers)


async def test_earlier_answers_and_summaries_are_not_evidence(host, model, office):
    table = "| step | ms |\n|---|---|\n| parse | 918 |\n| render | 377 |"
    model.then, model.summary = table, "Parsing took 918 ms and rendering took 377 ms."
    chat = host.chat(lambda builder: summarizing()(builder).use_grounding("report"))
    assert failed(await chat.say("Timings?")) == ["918", "377"]
    chat.load(past_turns(14))
    assert failed(await chat.say("Again?")) == ["918", "377"]
    assert "took 918 ms" in model.requests[-1].text


async def test_a_figure_that_compaction_has_hidden_still_passes(host, model, office):
    model.add(LOOK_UP, "Noted.", "The balance is 4,750.")
    chat = host.chat(
        lambda builder: builder.use_compaction(MaskToolResults(), max_tokens=BUDGET).use_grounding("block"),
        tools=office.tools,
    )
    await chat.say("Look it up.")
    chat.load(past_turns(14))
    chat.restart()
    turn = await chat.say("Balance?")
    assert "4750" not in model.requests[-1].text
    assert turn.grounding.numbers[0].call_ids == ("call_account",)


async def test_a_blocked_number_reaches_neither_the_caller_nor_the_history(host, model, office):
    model.add(LOOK_UP, "The balance is 918.", "Fine.")
    chat = grounded(host, office, "block")
    turn = await chat.say("Balance?")

    assert turn.text == BlockedAnswer().message
    assert turn.grounding.blocked
    assert "918" not in chat.stored() + turn.grounding.model_dump_json()
    assert [(event.outcome, event.text) for event in logged(AnswerChecked)] == [("blocked", "The balance is 918.")]
    await chat.say("Thanks.")
    assert "918" not in model.requests[-1].text
    assert "4750" in model.requests[-1].text


async def test_a_retry_gets_feedback_and_leaves_no_trace_in_the_history(host, model, office):
    model.add(LOOK_UP, "The balance is 918.", "The balance is 4,750.")
    chat = grounded(host, office, "retry")
    turn = await chat.say("Balance?")

    assert turn.text == "The balance is 4,750."
    assert "918" in model.requests[-1].last["content"]
    assert "918" not in chat.stored()
    assert "[onrecord]" not in chat.stored()
    assert office.ran == [("lookup", "account")]
    assert [event.outcome for event in logged(AnswerChecked)] == ["retried", "passed"]


async def test_retries_are_bounded_for_the_run_and_feedback_is_not_evidence(host, model, office):
    model.add("It is 918.", LOOK_UP, "It is 918.", "It is 918.")
    turn = await grounded(host, office, "retry", sources=["tools", "prompt"]).say("Balance?")
    assert turn.grounding.blocked
    assert len(model.requests) == 4


async def test_annotate_delivers_the_answer_with_a_note(host, model, office):
    model.add(LOOK_UP, "The balance is 4,750, up 14%.")
    chat = grounded(host, office, "annotate")
    turn = await chat.say("Balance?")
    assert turn.text == "The balance is 4,750, up 14%.\n\n[onrecord] Not traced to a tool result: 14%."
    assert "Not traced" in chat.stored()


@pytest.mark.parametrize(("sources", "passes"), [(["tools"], False), (["tools", "prompt"], True)])
async def test_a_number_from_the_prompt_passes_only_if_asked_for(host, model, office, sources, passes):
    model.add("Your budget is 918.")
    turn = await grounded(host, office, "block", sources=sources).say("My budget is 918.")
    assert turn.grounding.ok is passes


async def test_text_beside_a_tool_call_is_checked_and_the_call_goes_ahead(host, model, office):
    model.add(Reply("It was 918 last time.", calls=[LOOK_UP]), "The balance is 4,750.")
    chat = grounded(host, office, "retry")
    turn = await chat.say("Balance?")
    assert turn.text == "The balance is 4,750."
    assert "918" not in chat.stored()
    assert office.ran == [("lookup", "account")]


async def test_a_denial_and_an_untrusted_tool_are_not_evidence(host, model, office):
    rules = {"rules": [{"tool": "pay", "effect": "deny", "when": {"amount": {"gt": 918}}}]}
    model.add(LOOK_UP, Call("pay", {"supplier": "north", "amount": 5000}), "We hold 4,750, owe 5,000 and keep 918.")
    chat = host.chat(
        lambda builder: builder.use_permissions(rules).use_grounding("report", untrusted_tools=["look*"]),
        tools=office.tools,
    )
    assert failed(await chat.say("Pay.")) == ["4,750", "5,000", "918"]


class Balance(BaseModel):
    amount: float


async def test_structured_output_is_retried_and_then_blocked_with_a_typed_value(host, model, office):
    model.add(LOOK_UP, '{"amount": 918}', '{"amount": 4750}')
    chat = grounded(host, office, "retry", retries=1)
    assert (await chat.say_structured("Balance?", Balance)) == Balance(amount=4750)

    model.then = '{"amount": 918}'
    assert isinstance(await chat.say_structured("Again?", Balance), BlockedAnswer)
    assert "918" not in chat.stored()
