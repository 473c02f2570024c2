"""The look-up tables over the facts of one standing. Most are filled only when a check first needs them."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator, MutableSequence, Sequence
from functools import lru_cache, partial

from ....record.pacing import give_way
from ..read.identifiers import partial_keys, shapes_of
from ..read.moments import implied_keys
from ..read.naming import name_tokens, tokens_of
from ..read.stretches import batches, in_batches
from ..read.units import Unit
from .documents import Document
from .entries import Column, Field, form_in, keys_in, label_of, written_in
from .facts import Fact, Reader, Source
from .magnitudes import Magnitudes
from .names import names_in
from .packed import KeyIndex, Numbers, SortedRuns, numbers
from .tree import Tree

NEWEST_FACTS = 24
"""How many places with the same value are compared to choose a source."""
_NEWEST_ROWS = 60
_MAX_ROWS = 5000
_CACHED_RECORDS = 128


class Shelf:
    """Facts by value, key and column. `fields` has the columns for each label's tokens."""

    def __init__(self) -> None:
        self.tree = tree = Tree()
        self.reader = Reader(tree)
        self.names_in = lru_cache(_CACHED_RECORDS)(partial(names_in, tree))
        self.quantities: dict[Unit | None, Magnitudes] = {}
        self.fields: dict[frozenset[str], list[Column]] = {}
        self._columns: dict[Column, Numbers] = {}
        self._codes, self._dated, self._unlabelled = numbers(), numbers(), numbers()
        self._moments: deque[int] = deque(maxlen=3)
        self._durations: deque[int] = deque(maxlen=12)
        self._filed_in: dict[Field, Sequence[MutableSequence[int]]] = {}
        self._words: set[str] = set()
        self._worded = 0

        self._by_code = KeyIndex(self._codes, tree.texts, _codes)
        self._by_day = KeyIndex(self._dated, tree.texts, _days)
        self._by_clock = KeyIndex(self._dated, tree.texts, _clocks)
        self._by_part = KeyIndex(self._codes, tree.texts, _parts)
        self._by_shape = KeyIndex(self._codes, tree.texts, _shapes)
        self._by_position = SortedRuns("i")

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        keyed = (self._by_code, self._by_day, self._by_clock, self._by_part, self._by_shape)
        tables = sum(index.runs.size for index in keyed) + self._by_position.size
        tables += sum(values.size for values in list(self.quantities.values()))
        labels = 350 * len(self._filed_in) + 250 * len(self._columns) + 500 * len(self.fields) + 100 * len(self._words)
        named = 1200 * self.names_in.cache_info().currsize
        return self.tree.size + self.reader.size + 4 * len(self.tree.fields) + tables + labels + named

    def add(self, document: Document, source: Source) -> None:
        """File what was just written into `tree`."""
        source.root, self.reader.sources[document.root] = document.root, source
        fields, filed_in = self.tree.fields, self._filed_in
        for entry in in_batches(document.entries):
            if (field := fields[entry]).is_indexed:
                source.size += 1
                for entries in filed_in.get(field) or self._admit(field):
                    entries.append(entry)

    def _admit(self, field: Field) -> Sequence[MutableSequence[int]]:
        """The lists that a field's entries go into."""
        give_way()
        column = field.column(0)
        if column not in self._columns:
            self._columns[column] = numbers()
            if not field.slot:
                self.fields.setdefault(name_tokens(field.label), []).append(column)
        # Each position in an unlabelled list is a column of its own, which is too many to give a list to each.
        lists: list[MutableSequence[int]] = [self._unlabelled if column[0] == 0 else self._columns[column]]
        if field.role != "quantity":
            lists.append(self._moments if field.role == "moment" else self._codes)
            lists += [self._dated] if field.has_moment else []
        else:
            if field.unit not in self.quantities:
                self.quantities[field.unit] = Magnitudes(self.tree)
            lists.append(self.quantities[field.unit].waiting)
            lists += [self._durations] if field.unit and field.unit.dimension == "time" else []
        self._filed_in[field] = lists
        return lists

    def with_key(self, key: str, count: int = NEWEST_FACTS) -> list[Fact]:
        """The newest dates, times or identifiers that vouch for a key."""
        return self.reader.facts(self._index_for(key).newest(key, count))

    def has_key(self, key: str) -> bool:
        return key in self._index_for(key)

    def _index_for(self, key: str) -> KeyIndex:
        return self._by_code if key[:1] != "@" else self._by_clock if "T" in key else self._by_day

    def with_part(self, key: str) -> list[Fact]:
        """The newest identifiers that a key is short for."""
        return self.reader.facts(self._by_part.newest(key, NEWEST_FACTS))

    def has_series_of(self, key: str) -> bool:
        """Whether it holds an identifier of the same shape."""
        return any(shape in self._by_shape for shape in shapes_of(key))

    def latest_moments(self) -> list[Fact]:
        return self.reader.facts(self._moments)

    def latest_durations(self) -> list[Fact]:
        return self.reader.facts(self._durations)

    def latest_in(self, column: Column) -> Fact:
        return self.reader.fact(self._entries_in(column)[-1])

    def column_around(self, column: Column, source: Source) -> list[int]:
        """The newest entries of a column, and those in one result."""
        entries = self._entries_in(column)
        first = bisect_left(entries, source.sequence, key=self._sequence)
        last = min(bisect_right(entries, source.sequence, first, key=self._sequence), first + _MAX_ROWS)
        return [*entries[first:last], *entries[-_NEWEST_ROWS:]]

    def _entries_in(self, column: Column) -> Sequence[int]:
        if isinstance(column[0], str):
            return self._columns.get(column, ())
        tree = self.tree
        for batch in batches(self._unlabelled):
            self._by_position.extend([tree.positions[entry] for entry in batch], batch)
        del self._unlabelled[:]
        self._by_position.sort()
        at_position = self._by_position.newest(column[0], len(tree.fields))
        return [entry for entry in in_batches(at_position) if tree.column(entry) == column]

    def _sequence(self, entry: int) -> int:
        node, parents = self.tree.owner(entry), self.tree.parents
        while node not in self.reader.sources:
            node = parents[node]
        return self.reader.sources[node].sequence

    def words(self) -> set[str]:
        """The tokens of all labels and names."""
        tree, tokens = self.tree, self._words
        for entry in in_batches(range(self._worded, len(tree.fields))):
            if (field := tree.fields[entry]).role == "name":
                tokens.update(filter(str.isalpha, tokens_of(tree.texts[entry])))
            elif field.is_indexed:
                tokens.update(filter(str.isalpha, tokens_of(label_of(field, tree.texts[entry]))))
        self._worded = len(tree.fields)
        return self._words


def _codes(text: str) -> list[str]:
    keys = keys_in(text)
    if keys[0] == written_in(text):  # A number keeps its form as written, as in 1E5.
        keys[0] = keys[0].lower()
    return keys


def _days(text: str) -> Iterator[str]:
    for key in keys_in(text):
        if key[0] == "@":
            yield from implied_keys(key.partition("T")[0])


def _clocks(text: str) -> list[str]:
    keys = keys_in(text)
    return [clock for key in keys if key[0] == "@" and "T" in key for clock in implied_keys(key) if "T" in clock]


def _parts(text: str) -> list[str]:
    if not (written := written_in(text)):
        return []
    whole = form_in(text).lower()
    return [part for part in partial_keys(written) if part != whole]


def _shapes(text: str) -> set[str]:
    if not (written := written_in(text)):
        return set()
    parts = (part for part in partial_keys(written) if not part.isdigit() and part.isalnum() and len(written) < 40)
    return {shape for key in (form_in(text).lower(), *parts) for shape in shapes_of(key)}
