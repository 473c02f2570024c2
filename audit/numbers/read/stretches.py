"""Works through a long text or list in stretches, since one call over all of it would hold the interpreter."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from ....record.pacing import give_way, giving_way

_T = TypeVar("_T")

STRETCH = 1 << 14
_BATCH = 200
_LONGEST_MATCH = 1000


def search(pattern: re.Pattern[str], text: str, start: int, end: int = sys.maxsize) -> re.Match[str] | None:
    """What `pattern.search` gives, for a pattern whose matches are short."""
    give_way()
    while (stop := start + STRETCH) < len(text) and stop + _LONGEST_MATCH < end:
        if (found := pattern.search(text, start, stop + _LONGEST_MATCH)) and found.start() < stop:
            return found
        start = stop
        give_way()
    return pattern.search(text, start, end)


def matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    position = 0
    while found := search(pattern, text, position):
        position = found.end()
        yield found


def stretches(text: str) -> Iterator[str]:
    return (text[start : start + STRETCH] for start in giving_way(range(0, len(text), STRETCH)))


def lines_of(text: str) -> list[str]:
    """What `str.splitlines` gives."""
    lines, start = list[str](), 0
    while start < len(text):
        give_way()
        end = text.find("\n", start + STRETCH) + 1 or len(text)
        lines += text[start:end].splitlines()
        start = end
    return lines


def batches(items: Sequence[_T]) -> Iterator[Sequence[_T]]:
    for start in range(0, len(items), _BATCH):
        give_way()
        yield items[start : start + _BATCH]


def in_batches(items: Sequence[_T]) -> Iterable[_T]:
    """Like `giving_way`, but cheaper, for items that each take very little time."""
    return items if len(items) <= _BATCH else chain.from_iterable(batches(items))
