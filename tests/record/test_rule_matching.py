"""Which tools a rule is about, and the rules that are valid but cannot do what was meant."""

import json
from datetime import UTC, date, datetime

import pytest
from pydantic import BaseModel

from onrecord.record import Grant, Rule
from onrecord.record.permissions.doubts import KnownTool, miswritten, unmatched
from onrecord.record.permissions.tool_names import ServerName

ON_KERNEL = ("Shop-delete_order", "delete_order")
ON_SERVER = ("shop_delete_order", ServerName("delete_order"))


@pytest.mark.parametrize(
    ("written", "names"),
    [
        *((name, ON_KERNEL) for name in ("Shop.delete_order", "shop/delete-order", "SHOP_*", "Shop::DeleteOrder")),
        *((name, ON_SERVER) for name in ("delete_*", "delete_order", "Shop.delete_order", "shop-delete-order")),
        *((name, ("delete_order",)) for name in ("Delete_Order", "deleteOrder", "DELETE-*", "delete_.*")),
        ("delete_*", ("mcp__shop__delete_order",)),
        ("delete_*", ("shop.delete_order",)),
        ("delete_*", ("DeleteOrder",)),
        ("deleteorder", ("DeleteOrder",)),
        ("purge_dns_cache", ("purgeDNSCache",)),
        ("Step_[a-c]", ("step-b",)),
    ],
)
def test_a_restriction_matches_loosely_and_a_permission_only_as_spelled(written, names):
    assert Rule(tool=written, effect="deny").covers(names, {})
    assert Rule(tool=written, effect="ask").covers(names, {})
    assert not Rule(tool=written, effect="allow").covers(names, {})
    assert not Grant(tool=written).covers(names, {})


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("refund", "get_refund"),
        ("refund", "refunds"),
        ("delete", "bulk-delete"),
        ("delete_*", "undelete_order"),
        ("delete_*", "deletedOrders"),
        ("delete_*", "list_delete_requests"),
        ("step_[a-c]", "step__"),
    ],
)
def test_a_restriction_leaves_other_tools_alone(written, name):
    assert not Rule(tool=written, effect="deny").covers((name,), {})


def test_a_missing_argument_is_a_doubt_however_the_tool_is_spelled():
    assert Rule(tool="Shop.Delete_Order", effect="deny", when={"force": True}).covers(ON_KERNEL, {})
    assert not Rule(tool="Shop.*", effect="deny", when={"force": True}).covers(ON_KERNEL, {})


@pytest.mark.parametrize("tool", ["delete_.*", "^delete", "refund|credit", r"pay\w+", ".*_order", "(pay)"])
def test_a_regular_expression_for_a_tool_is_pointed_out(tool):
    [problem] = miswritten(Rule(tool=tool, effect="deny"))
    assert "regular expression" in problem


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ("> 100", "amount = { gt = 100 }"),
        (">=1.5", "amount = { gte = 1.5 }"),
        (["a", "< -3"], "amount = { lt = -3 }"),
        ("!= 0", "amount = { ne = 0 }"),
        ("*@${DOMAIN}", "whole value"),
        *((text, "regular") for text in ("^prod", ".*@corp.example", r"A-\d+", "a|b", "rm .*", "[0-9]+", r"x\.com")),
        ({"not_in": ["prod-.+"]}, "regular"),
    ],
)
def test_a_condition_in_another_syntax_is_pointed_out(condition, advice):
    [problem] = miswritten(Grant(tool="refund", when={"amount": condition}))
    assert advice in problem


@pytest.mark.parametrize(
    "condition",
    ["*@corp.example", "report.*", "*.*", ".*", r"C:\data\*", "<script*", "$", "C++", "A-1[0-9]", "* | sh", 4],
)
def test_plain_conditions_and_those_marked_as_meant_are_not(condition):
    when = {"a": condition, "b": {"glob": "^.*"}, "c": {"eq": "> 1"}}
    assert miswritten(Rule(tool="Shop.*", effect="deny", when=when)) == []


class Order(BaseModel):
    total: float


class Refund(BaseModel):
    amount: float
    order: Order
    extras: dict


TOOLS = [KnownTool(("refund",), json.dumps(Refund.model_json_schema())), KnownTool(("read",), '{"properties": {}}')]


@pytest.mark.parametrize(
    ("tool", "argument", "expected"),
    [
        ("refnud", "amount", "matches none of this agent's tools. The nearest is 'refund'."),
        ("refund", "ammount", "which refund lacks. The nearest is 'amount'."),
        ("refund", "order.totl", "The nearest is 'order.total'."),
        ("re*", "sum", "none of its tools has"),
        ("read", "path", "Take the condition out."),
    ],
)
def test_what_no_tool_has_is_named_with_the_nearest(tool, argument, expected):
    [problem] = unmatched(Rule(tool=tool, effect="deny", when={argument: 1}), TOOLS)
    assert expected in problem


@pytest.mark.parametrize("argument", ["amount", "order.total", "extras.anything"])
def test_an_argument_that_one_of_its_tools_may_have_is_no_problem(argument):
    assert unmatched(Rule(tool="re*", effect="deny", when={argument: 1}), TOOLS) == []


@pytest.mark.parametrize("day", [date(2030, 1, 1), "2030-01-01"])
def test_a_grant_that_expires_on_a_date_ends_as_that_day_begins(day):
    assert Grant(tool="refund", expires=day).expires == datetime(2030, 1, 1, tzinfo=UTC)
