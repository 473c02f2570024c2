"""The arithmetic that is searched for: what can be made of two operands, and of a series."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import combinations
from typing import Literal, NamedTuple

from ..evidence.facts import Fact
from ..read import vocabulary as cues
from ..read.units import ONE, PERCENT, Unit, conversions
from .series import Operand, totals_of

Kind = Literal["sum", "mean", "difference", "change", "share", "product", "quotient"]

_MAX_PAIRED = 16
_CUES: dict[Kind, re.Pattern[str]] = {"sum": cues.SUM, "mean": cues.MEAN, "share": cues.SHARE, "product": cues.PRODUCT}
_CUES |= {"difference": cues.DIFFERENCE, "change": cues.DIFFERENCE, "quotient": cues.RATIO}


class Derivation(NamedTuple):
    """A value, and how it comes about. `formula` has a {} for each operand, or one {all} for their sum."""

    kind: Kind
    value: Decimal
    unit: Unit | None
    formula: str
    operands: Sequence[Operand]


def fact_of(operand: Operand) -> Fact | None:
    return operand if isinstance(operand, Fact) else operand.fact


def called_for(words: str, wants_ratio: bool) -> list[Kind]:
    """The operations that some words suggest. These are tried first, so words only help where they are known."""
    kinds = ("change", "share", "difference", "mean") if wants_ratio else _CUES.keys() - {"change", "share"}
    return [kind for kind, pattern in _CUES.items() if kind in kinds and pattern.search(words.lower())]


def of_pair(a: Operand, b: Operand, wants_ratio: bool) -> Iterator[Derivation]:
    factors = (ONE,) if a.unit is None or b.unit is None else conversions(a.unit, b.unit)
    unit, rates = a.unit or b.unit, _is_rate(a) + _is_rate(b)
    if factors and rates != 1 and _are_alike(a, b):
        x, y = a.value, b.value * factors[0]
        if not wants_ratio or rates or unit is None:
            yield Derivation("sum", x + y, unit, "{} + {}", (a, b))
            yield Derivation("difference", abs(x - y), unit, "{} - {}", (a, b) if x > y else (b, a))
        for (new, over), (old, under) in ((x, a), (y, b)), ((y, b), (x, a)):
            if wants_ratio and old and old != new:
                yield Derivation("change", (new - old) / abs(old), None, "({} - {}) / {}", (over, under, under))
                yield Derivation("share", new / old, None, "{} / {}", (over, under))
        if not wants_ratio:
            yield Derivation("mean", (x + y) / 2, unit, "({} + {}) / 2", (a, b))
    if wants_ratio or rates == 2 or not {a.value, b.value}.isdisjoint((0, 1)):
        return
    if rates:
        base, rate = (b, a) if _is_rate(a) else (a, b)
        part = base.value * rate.value * (rate.unit or PERCENT).factors[0]
        yield Derivation("product", part, base.unit, "{} * {}%", (base, rate))
        yield Derivation("product", base.value + part, base.unit, "{} * (1 + {}%)", (base, rate))
        yield Derivation("product", base.value - part, base.unit, "{} * (1 - {}%)", (base, rate))
        return
    if not factors or a.unit is None or b.unit is None:
        yield Derivation("product", a.value * b.value, unit if factors else None, "{} * {}", (a, b))
    for over, under in (a, b), (b, a):
        yield Derivation("quotient", over.value / under.value, None, "{} / {}", (over, under))


def of_pairs(members: Sequence[Operand], wants_ratio: bool) -> Iterator[Derivation]:
    """A long series is compared end to end, and at its latest step."""
    ends = [(members[0], members[-1]), (members[-2], members[-1])] if len(members) > _MAX_PAIRED else ()
    return (each for a, b in ends or combinations(members, 2) for each in of_pair(a, b, wants_ratio))


def against(ones: Iterable[Operand], others: Sequence[Operand], wants_ratio: bool) -> Iterator[Derivation]:
    pairs = ((one, other) for one in ones for other in others if other is not fact_of(one))
    return (each for a, b in pairs for each in of_pair(a, b, wants_ratio))


def of_series(members: Sequence[Operand], wants_ratio: bool, parts: Sequence[Operand] = ()) -> Iterator[Derivation]:
    """The total and mean of the members in each unit, what is left of the largest, and the shares of `parts`."""
    for unit, total, size, alike in totals_of(members):
        if size < 2:
            continue
        if not wants_ratio or _is_rate(alike[0]):
            yield Derivation("sum", total, unit, "{all}", alike)
            yield Derivation("mean", total / size, unit, f"({{all}}) / {size}", alike)
        if not wants_ratio and 2 < size <= 8:
            largest, *others = sorted(alike, key=lambda member: -member.value)
            if (left := 2 * largest.value - total) > 0:
                yield Derivation("difference", left, unit, "{} - ({all})", (largest, *others))
        for part in parts if wants_ratio and total else ():
            yield Derivation("share", part.value / total, None, "{} / ({all})", (part, *alike))


def weighted_total(prices: Sequence[Fact], weights: Sequence[Fact]) -> Iterator[Derivation]:
    """The total of one column, each value times that of another column in its row."""
    if 1 < len(prices) == len(weights) <= 200 and all(a.node is b.node for a, b in zip(prices, weights, strict=True)):
        operands = [fact for pair in zip(prices, weights, strict=True) for fact in pair]
        total = sum((a.value * b.value for a, b in zip(prices, weights, strict=True)), Decimal(0))
        yield Derivation("sum", total, prices[0].unit, " + ".join(["{} * {}"] * len(prices)), operands)


def _are_alike(a: Operand, b: Operand) -> bool:
    """Values without a unit are added or compared only within one field or record, or if the text cites both."""
    one, other = fact_of(a), fact_of(b)
    if not one or not other or (a.unit and b.unit) or (one is not a and other is not b):
        return True
    return one.column == other.column or one.node.record() is other.node.record()


def _is_rate(operand: Operand) -> bool:
    return operand.unit is not None and operand.unit.dimension == "ratio"
