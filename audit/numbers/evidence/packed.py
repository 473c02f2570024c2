"""Containers that hold many small values in few objects, which saves memory and the garbage collector's time."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from ....record.pacing import give_way
from ..read.stretches import batches

Numbers: TypeAlias = "array[int]"

_BLOCK = 128
_MAX_RUN = 16_384
"""Sorting this many keys holds the interpreter for a few milliseconds."""


def numbers(initial: Iterable[int] = ()) -> Numbers:
    return array("i", initial)


class Strings:
    """A list of strings that only grows, kept as one string for each block. Reading in order is fastest."""

    def __init__(self) -> None:
        self._blocks: list[str | list[str]] = []
        self._newest: list[str] = []
        self._read_at, self._read = 0, self._newest
        self.size = 0
        """About how many bytes it holds."""

    def append(self, text: str) -> None:
        newest = self._newest
        newest.append(text)
        if len(newest) == _BLOCK:
            joined = "\0".join(newest)
            self._blocks.append(joined if joined.count("\0") < _BLOCK else newest)
            self._newest = []
            self.size += joined.__sizeof__()
            give_way()

    def __getitem__(self, number: int) -> str:
        at = number // _BLOCK
        return (self._read if at == self._read_at else self._block(at))[number % _BLOCK]

    def take(self, wanted: Iterable[int]) -> list[str]:
        found, start, end, block = [], 0, 0, self._newest
        for number in wanted:
            if not start <= number < end:
                start = number - number % _BLOCK
                end, block = start + _BLOCK, self._block(number // _BLOCK)
            found.append(block[number - start])
        return found

    def _block(self, at: int) -> list[str]:
        if at != self._read_at:
            block = self._blocks[at] if at < len(self._blocks) else self._newest
            self._read_at, self._read = at, block.split("\0") if isinstance(block, str) else block
        return self._read


class SortedRuns:
    """Numbers by a key of an array's type, in sorted runs. Numbers with the same key stay in the order of adding."""

    def __init__(self, typecode: str) -> None:
        self._typecode = typecode
        self._runs: list[tuple[array[Any], Numbers]] = []
        self._keys: list[float] = []
        self._numbers: list[int] = []
        self.size = 0

    def extend(self, keys: Sequence[float], filed: Sequence[int]) -> None:
        """Add a number for each key. They are found once `sort` has been called."""
        self._keys += keys
        self._numbers += filed
        self.size += (4 + array(self._typecode).itemsize) * len(keys)
        if len(self._keys) >= _MAX_RUN:
            self.sort()

    def sort(self) -> None:
        keys, filed = self._keys, self._numbers
        # Joining runs of like length keeps them few, however small the additions are.
        while self._runs and len(self._runs[-1][0]) <= min(2 * len(keys), _MAX_RUN - len(keys)):
            keys[:0], filed[:0] = self._runs.pop()
        if keys:
            order = sorted(range(len(keys)), key=keys.__getitem__)
            give_way()
            self._runs.append((array(self._typecode, [keys[at] for at in order]), numbers([filed[at] for at in order])))
            self._keys, self._numbers = [], []

    def newest(self, key: float, count: int) -> list[int]:
        """The last `count` numbers with a key, in order."""
        found: list[int] = []
        for keys, filed in reversed(self._runs):
            end = bisect_right(keys, key)
            if end and keys[end - 1] == key:
                found[:0] = filed[bisect_left(keys, key, max(0, end - count + len(found)), end) : end]
                if len(found) == count:
                    break
        return found

    def between(self, low: float, high: float, count: int) -> list[float]:
        """The first `count` different keys in a closed interval."""
        found = set()
        for keys, _ in self._runs:
            at = bisect_left(keys, low)
            for _step in range(count):
                if at == len(keys) or keys[at] > high:
                    break
                found.add(keys[at])
                at = bisect_right(keys, keys[at], at)
        return sorted(found)[:count]


class KeyIndex:
    """Finds those of some `members` whose text has a key. Keys are only worked out when a look-up needs them.

    Only each key's 64-bit hash is kept.
    """

    def __init__(self, members: Numbers, texts: Strings, keys_of: Callable[[str], Iterable[str]]) -> None:
        self._members, self._texts, self._keys_of, self._done = members, texts, keys_of, 0
        self.runs = SortedRuns("q")

    def newest(self, key: str, count: int) -> list[int]:
        if self._done < len(self._members):
            for batch in batches(self._members[self._done :]):
                hashes, owners = [], []
                for member, text in zip(batch, self._texts.take(batch), strict=True):
                    for each in self._keys_of(text):
                        hashes.append(hash(each))
                        owners.append(member)
                self.runs.extend(hashes, owners)
                self._done += len(batch)
            self.runs.sort()
        return self.runs.newest(hash(key), count)

    def __contains__(self, key: str) -> bool:
        return bool(self.newest(key, 1))
