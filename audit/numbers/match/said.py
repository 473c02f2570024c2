"""Which names of each record the conversation has lately used."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from boltons.cacheutils import cachedproperty

from ....record.pacing import give_way, giving_way
from ..evidence.shelf import Shelf
from ..evidence.tree import NONE
from ..read.stretches import in_batches

_FIELD = attrgetter("field")


class Name(NamedTuple):
    """One name of a record, with those of its tokens that were said in the last turns. `depth` is its node's."""

    depth: int
    field: str
    text: str
    said: frozenset[str]


Names = frozenset[Name]


class Grouping:
    """Some records, by their said names."""

    def __init__(self, records: Sequence[int], named: Mapping[int, Names]) -> None:
        self._records = records
        self.groups: dict[Names, list[int]] = defaultdict(list)
        """The positions of the records that have the same names."""
        self.bearers: dict[str, list[Names]] = defaultdict(list)
        """For each said token, the groups that have it."""
        for position, record in enumerate(in_batches(records)):
            self.groups[named[record]].append(position)
        for names in giving_way(self.groups):
            for token in said_in(names):
                self.bearers[token].append(names)

    @cachedproperty
    def lone(self) -> dict[int, int]:
        """The position of each record that its names pick out."""
        groups = giving_way(self.groups.items())
        return {self._records[at[0]]: at[0] for names, at in groups if len(at) == 1 and any(map(_FIELD, names))}


class SaidNames(dict[int, Names]):
    """For each node of a shelf, those of its names, and of all that it lies in, that have a token in `said`."""

    def __init__(self, shelf: Shelf, said: frozenset[str]) -> None:
        super().__init__({NONE: frozenset()})
        self._shelf, self._said = shelf, said
        self._shared: dict[frozenset[str], frozenset[str]] = {}
        """Most records have the same said tokens, so one set serves them all."""
        self._groupings: dict[tuple[int, ...], Grouping] = {}

    def __missing__(self, node: int) -> Names:
        give_way()
        tree, said = self._shelf.tree, self._said
        names = self[tree.parents[node]]
        if own := [name for name in self._shelf.names_in(node) if not said.isdisjoint(name[2])]:
            depth, share = tree.depth(node), self._shared.setdefault
            names = names.union(
                [
                    Name(depth, field, text, share(both := said.intersection(tokens), both))
                    for field, text, tokens in own
                ]
            )
        self[node] = names
        return names

    def grouping(self, records: tuple[int, ...]) -> Grouping:
        """The columns of one table have the same records, and so share this."""
        if records not in self._groupings:
            self._groupings[records] = Grouping(records, self)
        return self._groupings[records]


@lru_cache(maxsize=256)
def said_in(names: Names) -> frozenset[str]:
    return frozenset().union(*[name.said for name in names])
