"""Adds up a series of operands by unit. A stored column is added up once, without making a fact of each value."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from ..evidence.entries import values_in
from ..evidence.facts import Fact, OnDemand, Reader
from ..evidence.packed import numbers
from ..match.support import Support
from ..read.stretches import batches, in_batches
from ..read.units import Unit

Operand = Fact | Support

_CITED = 20
"""How many of a long column's first values are kept as operands. It must be more than a formula shows."""


class Total(NamedTuple):
    """The sum of `size` operands. Of many stored values, `operands` has only the first few and the last."""

    unit: Unit | None
    value: Decimal
    size: int
    operands: Sequence[Operand]


class StoredSeries(OnDemand[Fact]):
    """The values of a row or a column."""

    __slots__ = ("_reader", "_totals")

    def __init__(self, reader: Reader, entries: Sequence[int]) -> None:
        super().__init__(reader.fact, entries)
        self._reader = reader
        self._totals: list[Total] | None = None

    def totals(self) -> list[Total]:
        if self._totals is None:
            self._totals = list(self._add_up())
        return self._totals

    def _add_up(self) -> Iterator[Total]:
        tree, entries = self._reader.tree, self.numbers
        units = [tree.fields[at].unit for at in in_batches(entries)]
        for unit in (distinct := dict.fromkeys(in_batches(units))):
            alike, column = entries, tree.column(entries[units.index(unit)])
            if len(distinct) > 1:
                pairs = zip(in_batches(entries), units, strict=True)
                alike = numbers(at for at, own in pairs if own is unit or (not own and tree.column(at) == column))
            total = Decimal(0)
            for batch in batches(alike):
                total = sum(values_in(tree.texts.take(batch)), total)
            yield Total(unit, total, len(alike), OnDemand(self._reader.fact, [*alike[:_CITED], *alike[_CITED:][-1:]]))


def totals_of(members: Sequence[Operand]) -> Iterator[Total]:
    """A table often has a currency sign only in its first and last rows, so a column's bare values count too."""
    if isinstance(members, StoredSeries):
        yield from members.totals()
        return
    for unit in dict.fromkeys(member.unit for member in members):
        column = next((each.column for each in members if each.unit is unit and isinstance(each, Fact)), None)
        alike = [
            each for each in members if each.unit is unit or (not each.unit and getattr(each, "column", 0) == column)
        ]
        yield Total(unit, sum((member.value for member in alike), Decimal(0)), len(alike), alike)
