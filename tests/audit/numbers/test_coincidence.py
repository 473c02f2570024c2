"""The likelier a value is to be in the evidence by chance, the firmer the link that it needs."""

import pytest

from onrecord.audit.numbers import trace_numbers
from onrecord.record.messages import Message
from support.numbers import assert_refused_as_marked, evidence_from, exchange, index_of

ORDERS = [
    {"id": f"ORD-{7000 + n}", "quantity": n % 40 + 1, "price": 20 + n, "placed": f"2025-03-{n % 28 + 1:02}"}
    for n in range(120)
] + [{"id": "ORD-9999", "quantity": 1, "price": 48213.77, "placed": "2019-11-02"}]


@pytest.mark.parametrize(
    "marked",
    [
        "We opened «17» support tickets.",
        "We opened «20» support tickets.",
        "The shipping fee is «$57».",
        "The contract renews on «March 9, 2025».",
        "ORD-7016 is for 17 units.",
        "ORD-7037 came to $57 and was placed on March 10, 2025.",
        "The largest came to $48,213.77, on November 2, 2019.",
    ],
)
def test_a_common_value_needs_a_link_and_a_rare_one_does_not(marked):
    assert_refused_as_marked(marked, evidence_from(ORDERS))


@pytest.mark.parametrize(("turns_ago", "marked"), [(0, "We opened 17."), (1, "We opened «17».")])
def test_the_current_turn_s_small_result_is_a_link(turns_ago, marked):
    tickets, orders = exchange({"n": 17}, tool="count_tickets"), exchange(ORDERS, call_id="call_2")
    first, second = (tickets, orders) if turns_ago else (orders, tickets)
    assert_refused_as_marked(marked, index_of(Message("user", "Go."), *first, Message("user", "Next."), *second))


@pytest.mark.parametrize(
    ("answer", "later", "strength"),
    [
        ("The price of ORD-7037 is $57.", [], "strong"),
        ("One of them came to $48,213.77.", [], "medium"),
        ("One of them came to $48,213.77.", [Message("user", "And?"), *exchange({"n": 2}, call_id="call_2")], "weak"),
    ],
)
def test_the_trace_says_how_strong_a_match_is(answer, later, strength):
    assert trace_numbers(answer, index_of(*exchange(ORDERS), *later))[-1].strength == strength


def test_a_calculator_s_operands_need_no_link():
    calculation = exchange("115", tool="calculate", arguments={"expression": "57 + 58"}, call_id="call_2")
    assert trace_numbers("That is $115.", index_of(*exchange(ORDERS), *calculation))[0].verdict == "derived"
