"""The arithmetic that is searched for. Each operation lists what it can make of a pool of operands."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import combinations, permutations
from typing import Literal, NamedTuple

from ..evidence.facts import Fact
from ..match.support import Support
from .groups import FactGroup, Part, Pool

_MAX_PAIRED = 24
_MAX_RUNS = 16


class Derivation(NamedTuple):
    """A value, and how it comes about. `formula` has a {} for each operand, or one {all} for their sum."""

    value: Decimal
    formula: str
    operands: Sequence[Fact | Support]


class Operation(NamedTuple):
    """`gives` is the type of the result: the operands' unit, a ratio, or whatever the claim says."""

    apply: Callable[[Pool], Iterator[Derivation]]
    gives: Literal["same", "ratio", "any"]
    is_signed: bool = True


def _pairs(pool: Pool, ordered: bool = False) -> Iterator[tuple[Fact | Support, Fact | Support]]:
    members = pool.members
    if len(members) > _MAX_PAIRED:  # a long series is compared end to end, and at its latest step
        ends = [(members[0], members[-1]), (members[-2], members[-1]), (members[0], members[1])]
        return iter(ends + [(b, a) for a, b in ends] * ordered)
    return permutations(members, 2) if ordered else combinations(members, 2)


def _runs(pool: Pool) -> Iterator[tuple[Decimal, Sequence[Fact | Support]]]:
    """Neighbours, three or more, short of the whole pool."""
    size = len(pool.members)
    for start in range(size - 2) if size <= _MAX_RUNS else ():
        total = pool.values[start] + pool.values[start + 1]
        for end in range(start + 3, size + (start > 0)):
            total += pool.values[end - 1]
            yield total, pool.members[start:end]


def _total(pool: Pool) -> Iterator[Derivation]:
    if len(pool.members) > 1:
        yield Derivation(pool.total, "{all}", pool.members)


def _mean(pool: Pool) -> Iterator[Derivation]:
    if (size := len(pool.members)) > 1:
        yield Derivation(pool.total / size, f"({{all}}) / {size}", pool.members)


def _partial_sums(pool: Pool) -> Iterator[Derivation]:
    yield from (Derivation(a.value + b.value, "{} + {}", (a, b)) for a, b in _pairs(pool))
    yield from (Derivation(total, "{all}", members) for total, members in _runs(pool))


def _sums_with_first(pool: Pool) -> Iterator[Derivation]:
    first, *others = pool.members
    for size in (1, 2, 3):
        for parts in combinations(others, size):
            yield Derivation(sum((part.value for part in parts), first.value), "{all}", (first, *parts))


def _partial_means(pool: Pool) -> Iterator[Derivation]:
    for total, _, members in _partial_sums(pool):
        yield Derivation(total / len(members), f"({{all}}) / {len(members)}", members)


def _differences(pool: Pool) -> Iterator[Derivation]:
    for a, b in _pairs(pool):
        yield Derivation(abs(a.value - b.value), "{} - {}", (a, b) if a.value > b.value else (b, a))


def _differences_from_first(pool: Pool) -> Iterator[Derivation]:
    for other in pool.members[1:]:
        yield from _differences(Pool((pool.members[0], other), pool.unit))


def _remainder(pool: Pool) -> Iterator[Derivation]:
    """What is left of the largest after all the others."""
    if 2 < len(pool.members) <= 8 and min(pool.values) > 0 and 2 * max(pool.values) > pool.total:
        largest, *others = sorted(pool.members, key=lambda member: -member.value)
        yield Derivation(2 * largest.value - pool.total, " - ".join(["{}"] * len(pool.members)), (largest, *others))


def _changes(pool: Pool) -> Iterator[Derivation]:
    for old, new in _pairs(pool, ordered=True):
        if old.value:
            yield Derivation((new.value - old.value) / old.value, "({} - {}) / {}", (new, old, old))
            if old.value < 0:
                yield Derivation((old.value - new.value) / old.value, "({} - {}) / -{}", (new, old, old))


def _changes_of_first(pool: Pool) -> Iterator[Derivation]:
    for old in pool.members[1:]:
        yield from (change for change in _changes(Pool((old, pool.members[0]), pool.unit)) if change.operands[1] is old)


def _complements(pool: Pool) -> Iterator[Derivation]:
    return (Derivation(100 - share.value, "100 - {}", (share,)) for share in pool.members if 0 < share.value < 100)


def _quotients(pool: Pool) -> Iterator[Derivation]:
    yield from (
        Derivation(a.value / b.value, "{} / {}", (a, b))
        for a, b in _pairs(pool, ordered=True)
        if b.value not in (0, a.value)
    )


def _shares(pool: Pool) -> Iterator[Derivation]:
    yield from (candidate for candidate in _quotients(pool) if abs(candidate.value) < 1)


def _shares_of_total(pool: Pool) -> Iterator[Derivation]:
    whole = pool.whole if isinstance(pool, Part) and pool.whole else pool
    if not whole.total or len(pool.members) > _MAX_PAIRED:
        return
    for member in pool.members:
        yield Derivation(member.value / whole.total, "{} / ({all})", (member, *whole.members[:50]))
    if whole is not pool and len(pool.members) > 1:
        part = " + ".join(["{}"] * len(pool.members))
        yield Derivation(pool.total / whole.total, f"({part}) / ({{all}})", (*pool.members, *whole.members[:50]))


def _products(pool: Pool) -> Iterator[Derivation]:
    for a, b in _pairs(pool):
        if _dimension(a) == "ratio":
            a, b = b, a
        if _dimension(b) == "ratio" != _dimension(a) and b.unit:
            rate = b.value * b.unit.factors[0]
            percent = "{}%" if b.unit.name == "%" else f"{{}} {b.unit.name}"
            yield Derivation(a.value * rate, f"{{}} * {percent}", (a, b))
            yield Derivation(a.value * (1 + rate), f"{{}} * (1 + {percent})", (a, b))
            yield Derivation(a.value * (1 - rate), f"{{}} * (1 - {percent})", (a, b))
        elif (_dimension(a) != _dimension(b) or a.unit is None) and 1 not in (a.value, b.value):
            yield Derivation(a.value * b.value, "{} * {}", (a, b))


def _weighted_total(pool: Pool) -> Iterator[Derivation]:
    """The total of a column of prices, each times the quantity in its row."""
    if (
        not isinstance(pool, FactGroup)
        or not pool.field
        or _dimension(pool.members[0]) != "money"
        or len(pool.members) > 200
    ):
        return
    operands: list[Fact] = []
    for price in pool.members:
        quantity = next((fact for fact in price.node.facts[:50] if _dimension(fact) == "count"), None)
        if quantity is None:
            return
        operands += (price, quantity)
    total = sum((a.value * b.value for a, b in zip(operands[::2], operands[1::2], strict=True)), Decimal(0))
    yield Derivation(total, " + ".join(["{} * {}"] * len(pool.members)), operands)


def _dimension(operand: Fact | Support) -> str:
    return operand.unit.dimension if operand.unit else ""


TOTAL = Operation(_total, "same")
WEIGHTED_TOTAL = Operation(_weighted_total, "same")
PARTIAL_SUMS = Operation(_partial_sums, "same")
SUMS_WITH_FIRST = Operation(_sums_with_first, "same")
MEAN = Operation(_mean, "same")
PARTIAL_MEANS = Operation(_partial_means, "same")
DIFFERENCES = Operation(_differences, "same", is_signed=False)
DIFFERENCES_FROM_FIRST = Operation(_differences_from_first, "same", is_signed=False)
REMAINDER = Operation(_remainder, "same", is_signed=False)
CHANGES = Operation(_changes, "ratio")
CHANGES_OF_FIRST = Operation(_changes_of_first, "ratio")
COMPLEMENTS = Operation(_complements, "any")
SHARES = Operation(_shares, "ratio")
SHARES_OF_TOTAL = Operation(_shares_of_total, "ratio")
RATIOS = Operation(_quotients, "ratio")
QUOTIENTS = Operation(_quotients, "any")
PRODUCTS = Operation(_products, "any")
