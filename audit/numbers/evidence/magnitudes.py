"""Finds quantities by their magnitude, exactly, though nearly all are kept as floats."""

from decimal import Decimal
from itertools import islice

from sortedcontainers import SortedDict

from ..read.stretches import batches
from .packed import SortedRuns, numbers
from .tree import Tree


class Magnitudes:
    """The quantities of one unit. Entries that are put in `waiting` are sorted in at the next look-up."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.waiting = numbers()
        self._floats = SortedRuns("d")
        self._precise = SortedDict()
        """The entries of each magnitude that a float would change."""

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        return 4 * len(self.waiting) + self._floats.size + 260 * len(self._precise)

    def between(self, low: Decimal, high: Decimal, limit: int) -> list[Decimal]:
        """The first `limit` magnitudes in a closed interval."""
        self._sort()
        # The first float may stand for a magnitude just below the interval.
        near = map(_decimal, self._floats.between(float(low), float(high), limit + 1))
        found = [magnitude for magnitude in near if low <= magnitude <= high]
        if self._precise:
            found = sorted([*found, *islice(self._precise.irange(low, high), limit)])
        return found[:limit]

    def newest(self, magnitude: Decimal, count: int) -> list[int]:
        """The last `count` entries that have a magnitude."""
        self._sort()
        rounded = float(magnitude)
        found = self._floats.newest(rounded, count)
        if found and _decimal(rounded) == magnitude:
            return found
        return list(self._precise.get(magnitude, ())[-count:]) if self._precise else []

    def _sort(self) -> None:
        if not self.waiting:
            return
        texts = self._tree.texts
        for batch in batches(self.waiting):
            keys, entries = [], []
            for entry, text in zip(batch, texts.take(batch), strict=True):
                digits = text.partition("\n")[0]
                rounded = abs(float(digits))
                if (len(digits) <= 15 and 1e-300 < rounded < 1e300) or _decimal(rounded) == abs(Decimal(digits)):
                    keys.append(rounded)
                    entries.append(entry)
                else:
                    self._precise.setdefault(abs(Decimal(digits)), []).append(entry)
            self._floats.extend(keys, entries)
        del self.waiting[:]
        self._floats.sort()


def _decimal(rounded: float) -> Decimal:
    return Decimal(repr(rounded))
