"""What counts as evidence, and what the trace says about it."""

import decimal
import json

import pytest

from onrecord.audit.numbers import EvidenceIndex, failing, trace_numbers
from onrecord.record.errors import ConfigurationError
from onrecord.record.messages import Message, ToolCall, ToolResult
from support.numbers import evidence_from, exchange, index_of


def verdicts(text, evidence):
    return [number.verdict for number in trace_numbers(text, evidence)]


def last(text, evidence):
    return trace_numbers(text, evidence)[-1]


def calculation(expression, result, call_id="calc", tool="calculate"):
    return exchange(result, tool=tool, arguments={"expression": expression}, call_id=call_id)


def test_a_match_names_its_call_field_and_position():
    evidence = evidence_from({"x": 1}, {"invoices": [{"amount": 4750.0}]})
    number = last("💶 It is $4,750.00.", evidence)
    assert (number.start, number.end, number.text) == (8, 17, "$4,750.00")
    assert (number.verdict, number.source, number.call_ids) == ("tool", "call_2: invoices[0].amount", ("call_2",))


def test_a_derived_number_shows_its_formula_and_every_call():
    number = last("The total is $9,820.75.", evidence_from({"balance": 1520.75}, {"balance": 8300}))
    assert number.source == "1520.75 + 8300, from call_1: balance; call_2: balance"
    assert (number.verdict, number.call_ids) == ("derived", ("call_1", "call_2"))


def test_the_source_says_how_a_number_was_read_or_rounded():
    evidence = evidence_from({"a": 4750.0, "b": 62.38}, locale="de")
    assert "read as 4750" in last("4.750,00", evidence).source
    assert "62.38, rounded" in last("etwa 62", evidence).source


def test_wrong_working_is_explained():
    number = last("$120 + $85 = $215", evidence_from({"a": 120, "b": 85}))
    assert (number.verdict, number.source) == ("unsupported", "$120 + $85 is 205")


@pytest.mark.parametrize(
    "result",
    [
        {"content": [{"type": "text", "text": json.dumps({"stock": {"left": 918}})}]},
        "meta=None content=[TextContent(type='text', text='{\\n \"left\": 918}', annotations=None)] isError=False",
        "{'left': Decimal('918'), 'when': None}",
        'Stock follows:\n```json\n{"left":918}\n```',
        '{"left": 918, "history": [{"note": "cut off in the mid',
        "item\tleft\nbolts\t918",
        "item;left\r\nbolts;918\r\n",
        "\ufeff[917,918,919]",
    ],
)
def test_results_are_read_in_any_wrapping(result):
    evidence = evidence_from(result)
    assert verdicts("918 are left, not 981.", evidence) == ["tool", "unsupported"]


def test_a_hosted_tool_shares_a_message_with_its_result():
    message = Message("assistant", "It is 77.", (ToolCall("h", "search"),), (ToolResult("h", "score: 918"),))
    assert verdicts("918 and 77", index_of(message)) == ["tool", "unsupported"]


@pytest.mark.parametrize(
    "messages",
    [
        [Message("assistant", "There are 918.")],
        [Message("user", "There were 918.", origin="summary")],
        [Message("system", "918 is not supported.", origin="pack")],
        [Message("tool", results=(ToolResult("c", "918"),), origin="notice")],
        exchange("I think it is 918.", origin="agent"),
        exchange("saved", arguments={"note": 918}),
        exchange("918", arguments={"code": "print(918)"}),
        exchange("No room for 918", arguments={"size": 918}, is_error=True),
        exchange("Error: size 918 is too large", arguments={"size": "918"}),
        exchange({"error": "no such size: 918"}, arguments={"size": 918}),
        exchange("Order 918 not found", arguments={"order_id": 918}),
        calculation("918", "918"),
        calculation("900 + 18", "918"),
    ],
)
def test_nothing_launders_a_number(messages):
    assert verdicts("It is 918.", index_of(*messages)) == ["unsupported"]


def test_an_error_still_vouches_for_what_it_adds():
    evidence = index_of(*exchange("Error: 918 exceeds the limit of 500", arguments={"amount": 918}))
    assert verdicts("918 is over 500", evidence) == ["unsupported", "tool"]


def test_prompt_numbers_pass_only_when_that_source_is_accepted():
    evidence = index_of(Message("user", "My budget is $700."), *exchange({"price": 455}))
    numbers = trace_numbers("It costs $455, and $700 - $455 = $245.", evidence)
    assert [number.verdict for number in numbers] == ["tool", "prompt", "tool", "prompt"]
    assert [number.text for number in failing(numbers, ["tools"])] == ["$700", "$245"]
    assert failing(numbers, ["tools", "prompt"]) == ()


@pytest.mark.parametrize("name", ["web_search", "Browser-web_search"])
def test_an_untrusted_tool_is_no_evidence(name):
    messages = exchange("918", tool=name)
    assert verdicts("918", index_of(*messages)) == ["tool"]
    assert verdicts("918", index_of(*messages, untrusted_tools=["web_*"])) == ["unsupported"]


def test_a_reused_call_id_belongs_to_its_latest_call():
    evidence = index_of(*exchange("918", tool="web"), *exchange("455", tool="db"), untrusted_tools=["web"])
    assert verdicts("918 or 455", evidence) == ["unsupported", "tool"]


def test_a_result_added_twice_is_counted_once():
    call, result = exchange({"balance": 1520.75})
    evidence = index_of(call, result, result, *exchange({"balance": 8300}, call_id="call_2"))
    assert verdicts("The total is $9,820.75. The total is $11,341.50.", evidence)[0] == "derived"
    assert verdicts("The total is $3,041.50.", evidence) == ["unsupported"]


@pytest.mark.parametrize(
    ("expression", "result", "verdict"),
    [
        ("1520.75 * 1.0842", "1648.79715", "derived"),
        ("round((8300-1520.75)/1520.75*100, 1)", "445.8", "derived"),
        ("mean(1520.75,8300)", "4910.375", "derived"),
        ("8300 * 37", "307100", "prompt"),
        ("8300 + 100", "8400", "unsupported"),
        ("1520.75 * 1.19", "1809.6925", "unsupported"),
        ("100 * 100 * 100", "1000000", "unsupported"),
    ],
)
@pytest.mark.parametrize("locale", [None, "de"])
def test_a_calculator_result_is_as_good_as_its_operands(expression, result, verdict, locale):
    facts = exchange({"checking": 1520.75, "savings": 8300, "fx": 1.0842})
    evidence = index_of(Message("user", "Use 37 of them"), *facts, *calculation(expression, result), locale=locale)
    number = last(result.replace(".", ",") if locale else result, evidence)
    assert number.verdict == verdict
    assert expression in number.source


def test_calculations_chain_and_keep_their_calls():
    steps = [*calculation("812 * 37", "30044", "c1", "Math-calculate"), *calculation("30044 - 455", "29589", "c2")]
    number = last("29,589", index_of(*exchange({"a": 812, "b": 37, "c": 455}), *steps))
    assert (number.verdict, set(number.call_ids)) == ("derived", {"c1", "c2", "call_1"})
    assert last("29,589", index_of(*exchange({"b": 37, "c": 455}), *steps)).verdict == "unsupported"


def test_earlier_working_is_checked_again_and_not_trusted():
    facts = exchange({"fares": {"old": 177, "new": 282}, "fees": {"bag": 35}})
    right = Message("assistant", "($282 - $177) + $35 = $140")
    wrong = Message("assistant", "($282 - $177) + $35 = $150")
    assert verdicts("Shall I charge $140?", index_of(*facts)) == ["unsupported"]
    assert last("Shall I charge $140?", index_of(*facts, right)).source.startswith("(282 - 177) + 35, from call_1")
    assert verdicts("Shall I charge $150?", index_of(*facts, wrong)) == ["unsupported"]


def test_old_results_stay_evidence():
    filler = [{"reading": 10_000 + 7 * n} for n in range(2500)]
    evidence = evidence_from({"refunds": [{"amount": 812.4}, {"amount": 77.15}]}, *filler)
    numbers = trace_numbers("One was $812.40. There were 2 refunds. The first reading was 10,000.", evidence)
    assert [number.call_ids for number in numbers] == [("call_1",), ("call_1",), ("call_2",)]
    assert last("The refunds total $889.55.", evidence).verdict == "derived"


def test_a_long_column_is_summed_whole():
    evidence = evidence_from({"orders": [{"amount": n * 3 + 0.25} for n in range(1000)]})
    assert verdicts("The 1,000 orders total $1,498,750.", evidence) == ["derived", "derived"]


def test_a_wide_search_does_not_accept_by_chance():
    evidence = evidence_from({"items": [{"price": 101 + (n * n * 37) % 397} for n in range(20)]})
    passed = [total for total in range(501, 900) if verdicts(f"The total is ${total}.", evidence) != ["unsupported"]]
    assert len(passed) <= 8


def test_the_hosts_decimal_context_changes_nothing():
    with decimal.localcontext(prec=3, traps=[decimal.Inexact, decimal.Rounded]):
        evidence = evidence_from({"a": 1520.75, "b": 8300, "wait_ms": 90_000})
        assert verdicts("The total is 9,820.75 after 1.5 minutes.", evidence) == ["derived", "tool"]


@pytest.mark.parametrize("locale", ["xx", "not a locale", "../en"])
def test_an_unknown_locale_is_refused(locale):
    with pytest.raises(ConfigurationError, match="Unknown locale"):
        EvidenceIndex(locale=locale)


@pytest.mark.parametrize(
    "hostile",
    [
        "1e999999999",
        "9" * 1_000_000,
        "0." + "1" * 100_000,
        "[" * 100_000,
        "1," * 300,
        "1+" * 300 + "1=2",
        "a-" * 50_000 + "1",
    ],
    ids=lambda text: text[:12],
)
def test_hostile_sizes_are_survived(hostile):
    evidence = index_of(Message("user", hostile), *exchange(hostile), *calculation(hostile, hostile))
    assert last(hostile + "\n\nIt is 918.", evidence).verdict == "unsupported"


def test_what_lies_past_the_limit_does_not_pass():
    numbers = trace_numbers("918 " + "and so on " * 40_000, evidence_from("918"))
    assert [number.verdict for number in numbers] == ["tool", "unsupported"]
    assert "not checked" in numbers[1].source
