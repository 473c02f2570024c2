"""Conditions on a call's arguments: by value, by glob and by comparison."""

import operator
import posixpath
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation
from fnmatch import fnmatchcase
from typing import Any

from .labels import Labels
from .tool_names import is_glob

_COMPARISONS: dict[str, tuple[Callable[[Decimal, Decimal], bool], str]] = {
    "gt": (operator.gt, "above"),
    "gte": (operator.ge, "at least"),
    "ge": (operator.ge, "at least"),
    "lt": (operator.lt, "below"),
    "lte": (operator.le, "at most"),
    "le": (operator.le, "at most"),
}
_MATCHERS = {"eq": "exactly", "ne": "not", "glob": "like", "in": "one of", "not_in": "none of"}
_WITH_LABEL = {"label": "eq", "not_label": "ne"}
_TRUTH = {"true": True, "t": True, "yes": True, "y": True, "on": True, "1": True}
_TRUTH |= {"false": False, "f": False, "no": False, "n": False, "off": False, "0": False}

MISSING: Any = object()


def validate(argument: str, condition: Any) -> None:
    """Raise ValueError if a condition could never be evaluated."""
    if not isinstance(condition, Mapping):
        return
    operators = [*_COMPARISONS, *_MATCHERS, *_WITH_LABEL]
    if not condition:
        raise ValueError(f"the condition on '{argument}' is empty; give a value or one of {', '.join(operators)}")
    for name, operand in condition.items():
        if name not in operators:
            raise ValueError(f"unknown operator '{name}' on '{argument}'; use one of {', '.join(operators)}")
        if name in _COMPARISONS and _number(operand) is None:
            raise ValueError(f"'{name}' on '{argument}' needs a number, not {operand!r}")
        if name in ("in", "not_in") and not isinstance(operand, list):
            raise ValueError(f"'{name}' on '{argument}' needs a list, not {operand!r}")
        if name in _WITH_LABEL and not (isinstance(operand, str) and operand):
            raise ValueError(f"'{name}' on '{argument}' needs the name of a label, not {operand!r}")


def is_about_a_label(condition: Any) -> bool:
    return isinstance(condition, Mapping) and condition.keys() <= _WITH_LABEL.keys()


def look_up(arguments: Mapping[str, Any], path: str) -> Any:
    """An argument by name, or by a dotted path into nested objects; MISSING if absent."""
    if path in arguments:
        return arguments[path]
    value: Any = arguments
    for step in path.split("."):
        if not isinstance(value, Mapping) or step not in value:
            return MISSING
        value = value[step]
    return value


def holds(condition: Any, value: Any, labels: Labels, *, in_doubt: bool) -> bool:
    """Whether a value meets a condition.

    Restrictions pass `in_doubt=True` and permissions `False`, so that a value which cannot be compared, differs
    only in case, is a list that matches in part, or needs a label that is missing, always gets the stricter outcome.
    """
    if isinstance(value, list | tuple):
        outcomes = [holds(condition, item, labels, in_doubt=in_doubt) for item in value]
        return any(outcomes) if in_doubt else bool(outcomes) and all(outcomes)
    if isinstance(condition, Mapping):
        return all(_applies(name, operand, value, labels, in_doubt) for name, operand in condition.items())
    if isinstance(condition, list):
        return any(holds(choice, value, labels, in_doubt=in_doubt) for choice in condition)
    return _matches(condition, value, in_doubt, glob=True)


def filled_in(condition: Any, labels: Labels) -> Any:
    """A condition with the value of each label that it names, where that label is there."""
    if not isinstance(condition, Mapping):
        return condition
    return dict(
        (_WITH_LABEL[name], labels[operand]) if name in _WITH_LABEL and operand in labels else (name, operand)
        for name, operand in condition.items()
    )


def describe(argument: str, condition: Any) -> str:
    """A condition in plain words."""
    if isinstance(condition, Mapping):
        words = _MATCHERS | {name: word for name, (_, word) in _COMPARISONS.items()}
        words |= {"label": "this conversation's", "not_label": "not this conversation's"}
        return " and ".join(f"{argument} is {words[name]} {_shown(operand)}" for name, operand in condition.items())
    if isinstance(condition, list):
        return f"{argument} is one of {_shown(condition)}"
    return f"{argument} is {'like ' if isinstance(condition, str) and is_glob(condition) else ''}{_shown(condition)}"


def _shown(operand: Any) -> str:
    if isinstance(operand, list):
        return ", ".join(map(_shown, operand))
    return f'"{operand}"' if isinstance(operand, str) else str(operand).lower()


def _applies(name: str, operand: Any, value: Any, labels: Labels, in_doubt: bool) -> bool:
    if name in _WITH_LABEL:
        return _applies(_WITH_LABEL[name], labels[operand], value, labels, in_doubt) if operand in labels else in_doubt
    if name in _COMPARISONS:
        left, right = _number(value), _number(operand)
        return in_doubt if left is None or right is None else _COMPARISONS[name][0](left, right)
    choices = operand if name in ("in", "not_in") else [operand]
    if name in ("ne", "not_in"):
        return not any(_matches(choice, value, not in_doubt, glob=name == "not_in") for choice in choices)
    return any(_matches(choice, value, in_doubt, glob=name != "eq") for choice in choices)


def _matches(expected: Any, value: Any, in_doubt: bool, *, glob: bool) -> bool:
    if expected is None or value is None:
        return expected is value
    if isinstance(value, Mapping):
        return in_doubt
    if isinstance(expected, bool):
        truth = _TRUTH.get(str(value).strip().lower())
        return in_doubt if truth is None else truth is expected
    if not isinstance(expected, str):
        number = _number(value)
        return in_doubt if number is None else number == _number(expected)
    text = str(value)
    compare: Callable[[str, str], bool] = fnmatchcase if glob else operator.eq
    if in_doubt:
        loose = text.strip().casefold()
        spellings = (loose, posixpath.normpath(loose.replace("\\", "/")))
        return text == expected or any(compare(spelling, expected.casefold()) for spelling in spellings)
    climbs_out = ".." in text.replace("\\", "/").split("/")
    return text == expected or (not climbs_out and compare(text, expected))


def _number(value: Any) -> Decimal | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str | Decimal):
        return None
    try:
        number = Decimal(value if isinstance(value, int) else str(value).strip())
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
