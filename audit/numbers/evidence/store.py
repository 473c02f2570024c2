"""Holds the facts of a conversation, so that every look-up takes a time that does not grow with its length."""

from collections import defaultdict, deque
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from cachetools import LRUCache
from sortedcontainers import SortedList

from ..read.identifiers import partial_keys, shapes_of
from ..read.locales import Conventions
from ..read.moments import implied_keys
from ..read.units import Unit
from .documents import Document
from .facts import Fact, Needs, Node, Source

NEWEST_FACTS = 24
"""How many places with the same value are compared to choose a source."""
_CACHED_RESULTS = 64
_RECENT_RESULTS = 12
_NEWEST_LISTS = 12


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
    """Facts of one standing, by value and by key."""

    def __init__(self) -> None:
        self.quantities: dict[Unit | None, SortedValues] = {}
        self.by_key: dict[str, list[Fact]] = {}
        self.by_part: dict[str, list[Fact]] = {}
        self.shapes: set[str] = set()

    def add(self, document: Document) -> None:
        for fact, keys, written in document.entries:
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


class FactStore:
    """What a check reads. `doubted` holds calculator results whose operands had no support.

    `prompts` has a shelf for each kind of source other than tools. `arguments` holds what the calls carried.
    """

    def __init__(self, locale: Conventions) -> None:
        self.locale = locale
        self.tools, self.doubted, self.arguments = Shelf(), Shelf(), Shelf()
        self.prompts: dict[Needs, Shelf] = defaultdict(Shelf)
        self.question = ""
        self.answers: deque[str] = deque(maxlen=4)
        self.recent: deque[Node] = deque(maxlen=_RECENT_RESULTS)
        self.derived = LRUCache[Source, Any](_CACHED_RESULTS)
        """What the search for arithmetic has worked out about the latest results that it looked at."""
        self._lists: dict[str, list[Node]] = {}

    def add(self, document: Document) -> None:
        source = document.root.source
        if source.verdict == "prompt":
            self.prompts[source.needs].add(document)
        else:
            (self.doubted if source.verdict == "unsupported" else self.tools).add(document)
        if source.verdict != "tool":
            return
        self.recent.append(document.root)
        for node in reversed(document.lists):
            for term in node.title():
                self._lists.setdefault(term, []).append(node)

    def lists_named(self, term: str) -> Iterator[Node]:
        """The newest lists whose name has a term."""
        return reversed(self._lists.get(term, [])[-_NEWEST_LISTS:])
