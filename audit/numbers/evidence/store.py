"""Holds the facts of a conversation, so that every look-up takes a time that does not grow with its length."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any

from cachetools import LRUCache
from sortedcontainers import SortedList

from ..read.identifiers import partial_keys, shapes_of
from ..read.locales import Conventions
from ..read.moments import implied_keys
from ..read.naming import name_tokens
from ..read.units import Unit
from .documents import Document
from .facts import SMALL_RESULT, Fact, Needs, Node, Source
from .names import names_in

NEWEST_FACTS = 24
"""How many places with the same value are compared to choose a source."""
_CACHED_RESULTS = 64
_RECENT_RESULTS = 12
_NEWEST_LISTS = 12
_NEWEST_ROWS = 60
_CACHED_RECORDS = 512
_MAX_ROWS = 5000


class SortedValues:
    """Facts by magnitude."""

    def __init__(self) -> None:
        self.facts: dict[Decimal, list[Fact]] = {}
        self._magnitudes = SortedList()

    def add(self, fact: Fact) -> None:
        magnitude = fact.value if fact.value >= 0 else -fact.value
        if magnitude not in self.facts:
            self._magnitudes.add(magnitude)
        self.facts.setdefault(magnitude, []).append(fact)

    def between(self, low: Decimal, high: Decimal, limit: int) -> list[Decimal]:
        """The first `limit` magnitudes in a closed interval."""
        return list(islice(self._magnitudes.irange(low, high), limit))


class Shelf:
    """Facts of one standing, by value, key and column. `words` holds the tokens of their labels and names."""

    def __init__(self) -> None:
        self.quantities: dict[Unit | None, SortedValues] = {}
        self.by_key: dict[str, list[Fact]] = {}
        self.by_part: dict[str, list[Fact]] = {}
        self.shapes: set[str] = set()
        self.columns: dict[object, list[Fact]] = {}
        self.fields: dict[frozenset[str], list[object]] = {}
        self.words: set[str] = set()
        self.moments: deque[Fact] = deque(maxlen=3)
        self.durations: deque[Fact] = deque(maxlen=12)

    def add(self, document: Document) -> None:
        labels = {entry.fact.label for entry in document.entries}.union(text for _, text in document.names)
        self.words.update(token for label in labels for token in name_tokens(label) if token.isalpha())
        for fact, keys, written in document.entries:
            if (column := fact.column) not in self.columns and not fact.in_prose:
                self.fields.setdefault(name_tokens(fact.label), []).append(column)
            self.columns.setdefault(column, []).append(fact)
            if fact.form.startswith("@"):
                self.moments.append(fact)
            elif fact.unit and fact.unit.dimension == "time":
                self.durations.append(fact)
            if not keys:
                if (values := self.quantities.get(fact.unit)) is None:
                    values = self.quantities[fact.unit] = SortedValues()
                values.add(fact)
            for key in keys:
                for implied in implied_keys(key) if key.startswith("@") else (key,):
                    self.by_key.setdefault(implied, []).append(fact)
            if written:
                self.shapes.update(shapes_of(keys[0]))
                for part in partial_keys(written):
                    if not part.isdigit() and part.isalnum() and len(written) < 40:
                        self.shapes.update(shapes_of(part))
                    if part != keys[0]:
                        self.by_part.setdefault(part, []).append(fact)

    def column_around(self, column: object, source: Source) -> list[Fact]:
        """The newest values of a field, and those in one result."""
        facts = self.columns.get(column, [])
        first = bisect_left(facts, source.sequence, key=_sequence)
        last = min(bisect_right(facts, source.sequence, key=_sequence), first + _MAX_ROWS)
        return facts[first:last] + facts[-_NEWEST_ROWS:]


def _sequence(fact: Fact) -> int:
    return fact.node.source.sequence


class FactStore:
    """What a check reads. `doubted` holds calculator results whose operands had no support.

    `prompts` has a shelf for each kind of source other than tools. `arguments` has the values that calls carried.
    """

    def __init__(self, locale: Conventions) -> None:
        self.locale = locale
        self.tools, self.doubted = Shelf(), Shelf()
        self.arguments: set[object] = set()
        self.prompts: dict[Needs, Shelf] = defaultdict(Shelf)
        self.question = ""
        self.asked: list[Fact] = []
        """The first quantities in the question."""
        self.asked_at = self._turn_start = 0
        """Where in the conversation the user last spoke, and where the latest turn with a result began."""
        self.answers: deque[str] = deque(maxlen=4)
        self.recent: deque[Node] = deque(maxlen=_RECENT_RESULTS)
        self.derived = LRUCache[Source, Any](_CACHED_RESULTS)
        """What the search for arithmetic has worked out about the latest results that it looked at."""
        self.names_in = lru_cache(_CACHED_RECORDS)(lambda node: tuple(names_in(node)))
        self._lists: dict[str, list[Node]] = {}

    def add(self, document: Document) -> None:
        source = document.root.source
        self.shelf_of(source).add(document)
        if source.verdict != "tool":
            return
        self.recent.append(document.root)
        self._turn_start = self.asked_at
        for node in reversed(document.lists):
            for term in node.title():
                self._lists.setdefault(term, []).append(node)

    def shelf_of(self, source: Source) -> Shelf:
        if source.verdict == "prompt":
            return self.prompts[source.needs]
        return self.doubted if source.verdict == "unsupported" else self.tools

    def is_recent(self, source: Source) -> bool:
        """Whether it is a prompt, a result of the latest turn, or so close before it that little lies between."""
        if source.verdict != "tool" or source.sequence >= self._turn_start:
            return True
        since = [root.source for root in self.recent if root.source.sequence >= source.sequence]
        return source in since and sum(each.size for each in since) <= SMALL_RESULT

    def lists_named(self, term: str) -> Iterator[Node]:
        """The newest lists whose name has a term."""
        return reversed(self._lists.get(term, [])[-_NEWEST_LISTS:])
