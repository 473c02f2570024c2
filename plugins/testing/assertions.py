"""Assertions on what the gate decided in a run. Each takes what `decisions_of(response)` gives."""

from collections.abc import Sequence
from typing import Any

from ...record.permissions.rules import Effect
from ...record.permissions.tool_names import is_named, name_forms
from ..permissions.uses import GateDecision


def assert_allowed(decisions: Sequence[GateDecision], tool: str, /, **arguments: Any) -> GateDecision:
    """The gate let a call of `tool`, a name or a glob, run with at least these arguments. Gives that decision."""
    return _one("allow", decisions, tool, arguments)


def assert_asked(decisions: Sequence[GateDecision], tool: str, /, **arguments: Any) -> GateDecision:
    """As `assert_allowed`, for a call that was put to a person."""
    return _one("ask", decisions, tool, arguments)


def assert_denied(decisions: Sequence[GateDecision], tool: str, /, **arguments: Any) -> GateDecision:
    """As `assert_allowed`, for a call that the ledger or a person refused."""
    return _one("deny", decisions, tool, arguments)


def _one(effect: Effect, decisions: Sequence[GateDecision], tool: str, arguments: dict[str, Any]) -> GateDecision:
    __tracebackhide__ = True
    if not isinstance(decisions, Sequence) or not all(isinstance(each, GateDecision) for each in decisions):
        raise TypeError("Pass decisions_of(response), not the response itself.")
    for each in decisions:
        if (
            each.effect == effect
            and is_named(name_forms(each.tool), tool)
            and arguments.items() <= each.arguments.items()
        ):
            return each
    made = "; ".join(f"{each.effect} {each.tool}({each.arguments})" for each in decisions) or "nothing"
    raise AssertionError(f"The gate did not {effect} {tool}({arguments or ''}). It decided: {made}.")
