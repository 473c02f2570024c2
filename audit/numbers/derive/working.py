"""Verifies arithmetic that the text writes out, such as "(120 - 100) / 100 = 20%" or "$199 ($100 + $99)"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from ....record.errors import InputError
from ....record.pacing import giving_way
from ..calculator import evaluate
from ..match.precision import interval
from ..read.claims import Mention
from ..read.quantities import is_percent
from ..read.readings import Amount, show
from ..read.units import ONE

_MAX_TERMS = 60
_ASIDE = re.compile(r"\([^\W\d][^()]*\)|\*\*|`|\\(?:left|right|text)|\\?\$|[{}~]|/[a-z]+\b|\\(?=[()\[\]%])")
_OPERATORS = {
    "*": r"[×·∗]|\\times|\\cdot|\b(?:x|times|multiplied by)\b",
    "/": r"÷|\\div|\bdivided by\b",
    "+": r"\bplus\b",
    "-": r"\bminus\b",
    "=": r"≈|\\approx|\b(?:equals|gives|makes)\b",
    "(": r"\[",
    ")": r"\]",
}
_OPERATOR_WORDS = [(re.compile(pattern), operator) for operator, pattern in _OPERATORS.items()]
_WORDS = re.compile(r"[^\W\d]+")
_JOINT = re.compile(r"(\)*)([-+*/^=]|(?=\())([-(]*)")
_OPENING = re.compile(r"-?\([-( ]*$")
_CLOSING = re.compile(r"[) ]*")
_PERIOD_FACTORS = {Decimal(factor) for factor in (4, 7, 12, 24, 30, 52, 60, 365, 3600, 86400)}
_PERIOD_WORDS = re.compile(r"second|minute|hour|da(?:y|ily)|week|month|quarter|year|annual", re.IGNORECASE)
_UNIT_FACTORS = {Decimal(factor) for factor in (100, 1000, 1024, 10**6, 1024**2, 10**9, 1024**3)}


@dataclass(frozen=True, slots=True)
class Expression:
    """Claims by their index, and the operators and brackets around them: one more of those than of these."""

    operands: tuple[int, ...]
    marks: tuple[str, ...]

    def written(self, terms: Sequence[str]) -> str:
        spaced = [re.sub(r"^(\)*)([-+*/^])", r"\1 \2 ", mark) for mark in self.marks[1:]]
        text = self.marks[0] + "".join(term + mark for term, mark in zip(terms, spaced, strict=True))
        # A bracket may have been taken for part of a number, or belong to the sentence.
        depths = [0]
        for char in text:
            depths.append(depths[-1] + (char == "(") - (char == ")"))
        return "(" * -min(depths) + text + ")" * (depths[-1] - min(depths))


@dataclass(frozen=True, slots=True)
class Working:
    """An expression and the claim that is given as its result. Unless it `is_equation`, it may be no working at all."""

    expression: Expression
    result: int | None
    is_equation: bool


def find_workings(text: str, claims: Sequence[Mention]) -> Iterator[Working]:
    """Every expression in the text, each with the lone number that it is equated to, if any."""
    chain: list[int] = []
    joints: list[str] = []
    for index, claim in enumerate(giving_way(claims)):
        if claim.reading.kind != "number" or (claim.reading.optional and chain):
            continue
        joint = _joint(text, claims[chain[-1]], claim) if chain and len(chain) < _MAX_TERMS else None
        if joint is None:
            yield from _split(text, claims, chain, joints)
            chain, joints = [index], []
        else:
            chain.append(index)
            joints.append(joint)
    yield from _split(text, claims, chain, joints)


def _joint(text: str, left: Mention, right: Mention) -> str | None:
    if right.reading.start - left.reading.end > 80:
        return None
    gap = text[left.reading.end : right.reading.start]
    if left.line != right.line and not gap.strip().startswith(("=", "≈")):
        return None
    gap = _ASIDE.sub(" ", gap)
    for pattern, operator in _OPERATOR_WORDS:
        gap = pattern.sub(operator, gap)
    gap, words = _WORDS.subn("", gap)
    gap = "".join(gap.split())
    found = _JOINT.fullmatch(gap)
    return gap if found and words <= 5 and gap else None


def _split(text: str, claims: Sequence[Mention], chain: list[int], joints: list[str]) -> Iterator[Working]:
    if len(chain) < 2:
        return
    first, last = claims[chain[0]].reading, claims[chain[-1]].reading
    opening = _OPENING.search(text[max(0, first.start - 8) : first.start])
    closing = _CLOSING.match(text[last.end : last.end + 8])
    sides: list[tuple[list[int], list[str]]] = [([chain[0]], [opening[0].replace(" ", "") if opening else ""])]
    for index, joint in zip(chain[1:], joints, strict=True):
        found = _JOINT.fullmatch(joint)
        if found and found[2] in ("=", ""):
            sides[-1][1].append(found[1])
            sides.append(([index], [found[3]]))
        else:
            sides[-1][0].append(index)
            sides[-1][1].append(joint)
    sides[-1][1].append(closing[0].replace(" ", "") if closing else "")
    lone = [position for position, (operands, _) in enumerate(sides) if len(operands) == 1]
    for position, (operands, marks) in enumerate(sides):
        if len(operands) > 1:
            nearest = min(lone, key=lambda other: (other < position, abs(other - position)), default=None)
            result = None if nearest is None else sides[nearest][0][0]
            # "$199 ($100 + $99)" states an equation, but "$199 ($100 - $250)" may give a range.
            is_equation = any("=" in joint for joint in joints) or (result is not None and _is_bracketed_sum(marks))
            yield Working(Expression(tuple(operands), tuple(marks)), result, is_equation)


def _is_bracketed_sum(marks: Sequence[str]) -> bool:
    return marks[0] == "(" and marks[-1] == ")" and set(marks[1:-1]) == {"+"}


def verify(expression: Expression, result: Mention, claims: Sequence[Mention]) -> tuple[Decimal, bool] | None:
    """The expression's value in the result's terms, and whether the result is right. None if it has no value."""
    values, within = list(_values(expression, claims, result.amounts[0])), interval(result.amounts[0], result.hedge)
    for value in values:
        if within.holds(value) and (not value or result.reading.sign != ("+" if value < 0 else "-")):
            return value, True
    return (values[0], False) if values else None


def _values(expression: Expression, claims: Sequence[Mention], result: Amount) -> Iterator[Decimal]:
    """The expression's value under each usual way to read its units: 20% as 0.2 or 20, "5 million" as 5 or in full."""
    amounts = [claims[index].amounts[0] for index in expression.operands]
    target = result.unit.factors[0] if result.unit else ONE
    in_base_units = [amount.value * (amount.unit.factors[0] if amount.unit else ONE) for amount in amounts]
    as_ratios = [
        base if is_percent(amount) else amount.value for amount, base in zip(amounts, in_base_units, strict=True)
    ]
    as_written = [amount.value / amount.scale for amount in amounts]
    is_scaled_by_hand = any(amount.value == 100 for amount in amounts)
    divides = any("/" in mark for mark in expression.marks) or any(map(is_percent, amounts))
    readings = [(as_ratios, 1 / target if is_percent(result) and divides else ONE), (in_base_units, 1 / target)]
    if not is_percent(result) or is_scaled_by_hand or not any("/" in mark for mark in expression.marks):
        readings += [(as_written, result.scale), (as_ratios, ONE)]
    if expression.marks[1:-1] in (("+",), ("-",)) and is_percent(amounts[1]) and not is_percent(amounts[0]):
        readings.insert(0, ([as_ratios[0], as_ratios[0] * as_ratios[1]], ONE))  # $80 - 15%
    known: dict[str, Decimal] = {}
    for values, factor in readings:
        text = expression.written([f"({value:f})" for value in values])
        try:
            known[text] = known.get(text) or evaluate(text)
        except InputError:
            continue
        yield known[text] * factor


def is_constant(expression: Expression, position: int, claims: Sequence[Mention]) -> bool:
    """Whether an operand is part of the method: the 100 of a percentage, the 1 of a rate, the n of a mean."""
    claim = claims[expression.operands[position]]
    value = claim.amounts[0].value
    before, after = expression.marks[position].strip("()"), expression.marks[position + 1].strip("()")
    marks = "".join(expression.marks)
    if value == 1 and not claim.amounts[0].unit:
        return bool({"*", "/"}.intersection(marks)) and bool({before, after} & {"+", "-"})
    if before == "^":
        return value in (2, 3, Decimal("0.5"))
    if before not in ("*", "/") and after != "*":
        return False
    unit = claim.amounts[0].unit
    if unit is not None and unit.dimension == "money":
        return False
    if before == "/" and value > 1 and value in (position, "".join(expression.marks[1:position]).count("+") + 1):
        return True
    return value in _UNIT_FACTORS or (value in _PERIOD_FACTORS and bool(_PERIOD_WORDS.search(claim.sentence)))


def explain_wrong(expression: Expression, claims: Sequence[Mention], value: Decimal) -> str:
    return f"{expression.written([claims[index].written for index in expression.operands])[:200]} is {show(value)}"
