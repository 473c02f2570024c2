"""Which setting passes a number that no tool gave, and which fields of structured output are checked."""

import pytest

from onrecord.audit.numbers import failing, trace_numbers
from onrecord.audit.numbers.check import widening
from onrecord.record.messages import Message
from support.numbers import evidence_from, exchange, index_of

EVIDENCE = index_of(
    Message("system", "A label costs $6.95."),
    Message("user", "The warranty covers 2,615 hours.").as_injected(),
    Message("user", "My budget is $840. Where is order 55120?"),
    *exchange("Order 55120 not found", arguments={"order": 55120}),
    *exchange({"paid": 229.0}, call_id="call_2"),
)


@pytest.mark.parametrize(
    ("answer", "added"),
    [
        ("A label costs $6.95.", ["instructions"]),
        ("It is covered for 2,615 hours.", ["context"]),
        ("Your budget is $840.", ["user"]),
        ("I could not find order 55120.", ["arguments"]),
        ("You get $229.00 - $6.95 = $222.05.", ["instructions"]),
        ("It cost $229.00, so you have $611.00 left.", ["user"]),
        ("That leaves $840 - $6.95 = $833.05.", ["instructions", "user"]),
    ],
)
def test_the_narrowest_setting_that_would_pass_is_named(answer, added):
    numbers = trace_numbers(answer, EVIDENCE)
    assert widening(numbers, ["tools"]) == ["tools", *added]
    assert not failing(numbers, ["tools", *added])
    assert failing(numbers, ["tools", *added[1:]])


def test_prompt_stands_for_instructions_and_user():
    numbers = trace_numbers("$6.95, $840, order 55120 and 2,615 hours", EVIDENCE)
    assert [number.text for number in failing(numbers, ["tools", "prompt"])] == ["2,615 hours"]


def test_no_source_passes_what_the_model_put_in_a_call():
    evidence = index_of(Message("user", "Find order 55120."), *exchange("No such order", arguments={"order": 77341}))
    numbers = trace_numbers("I could not find order 77341.", evidence)
    assert (numbers[0].verdict, widening(numbers, ["tools"])) == ("unsupported", None)


@pytest.mark.parametrize(
    ("globs", "checked"),
    [
        ([], ["4750", "0.83", "7"]),
        (["confidence"], ["4750", "7"]),
        (["review.*"], ["4750"]),
        (["review"], ["4750"]),
        (["conf*", "rank"], ["4750"]),
    ],
)
def test_ignored_fields_are_left_out(globs, checked):
    answer = '{"amount": 4750, "review": {"confidence": 0.83, "rank": [7]}}'
    assert [n.text for n in trace_numbers(answer, evidence_from({"amount": 4750}), ignore_fields=globs)] == checked


def test_a_name_with_a_number_needs_no_source_though_the_user_gave_it():
    evidence = index_of(Message("user", "How did the S&P 500 close?"), *exchange({"close": 5412.7}))
    assert [number.text for number in trace_numbers("The S&P 500 closed at 5,412.7.", evidence)] == ["5,412.7"]
