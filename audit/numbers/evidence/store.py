"""Holds the evidence of a conversation, on a shelf for each standing that it can have."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from cachetools import LRUCache

from ....record.pacing import give_way
from ..read.locales import Conventions
from .documents import Document
from .facts import SMALL_RESULT, Fact, Node, Source, title_of
from .prompts import Prompts
from .shelf import Shelf

_CACHED_RESULTS = 64
_RECENT_RESULTS = 12
_NEWEST_LISTS = 12


class FactStore:
    """What a check reads. `doubted` holds calculator results whose operands had no support."""

    def __init__(self, locale: Conventions) -> None:
        self.locale = locale
        self.tools, self.doubted, self.prompts = Shelf(), Shelf(), Prompts(locale)
        self.question = ""
        self.last_request: Source | None = None
        self.asked_at = self._turn_start = 0
        """Where in the conversation the user last spoke, and where the latest turn with a result began."""
        self.answers: deque[str] = deque(maxlen=4)
        self.recent: deque[Source] = deque(maxlen=_RECENT_RESULTS)
        self.derived = LRUCache[Source, Any](_CACHED_RESULTS)
        """What the search for arithmetic has worked out about the latest results that it looked at."""
        self._lists: dict[str, list[int]] = {}

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        derived = sum(4 * source.size + 150 * min(source.size, 1000) for source in list(self.derived))
        return self.tools.size + self.doubted.size + self.prompts.size + 250 * len(self._lists) + derived

    def add_result(
        self, source: Source, locale: Conventions, echoes: frozenset[object], aliases: Iterable[tuple[str, str]]
    ) -> None:
        shelf = self.shelf_of(source)
        document = Document(shelf.tree, source.text, locale, echoes, aliases)
        shelf.add(document, source)
        if source.verdict == "prompt":
            self.prompts.mark_filled(source)
        if source.verdict != "tool":
            return
        self.recent.append(source)
        self._turn_start = self.asked_at
        for node in reversed(document.lists):
            give_way()
            for term in title_of(shelf.tree, node, source):
                named = self._lists.setdefault(term, [])
                named[:] = *named[1 - _NEWEST_LISTS :], node

    def shelf_of(self, source: Source) -> Shelf:
        if source.verdict == "prompt":
            return self.prompts.shelf_of(source)
        return self.doubted if source.verdict == "unsupported" else self.tools

    def root_of(self, source: Source) -> Node:
        reader = self.shelf_of(source).reader
        return reader.node(source.root)

    def asked(self) -> list[Fact]:
        """The first quantities in the question."""
        facts = self.root_of(self.last_request).facts_within(2) if self.last_request else ()
        return [fact for fact in facts if not fact.form][:4]

    def is_recent(self, source: Source) -> bool:
        """Whether it is a prompt, a result of the latest turn, or so close before it that little lies between."""
        if source.verdict != "tool" or source.sequence >= self._turn_start:
            return True
        since = [each for each in self.recent if each.sequence >= source.sequence]
        return source in since and sum(each.size for each in since) <= SMALL_RESULT

    def lists_named(self, term: str) -> Iterator[Node]:
        """The newest lists whose name has a term."""
        return map(self.tools.reader.node, reversed(self._lists.get(term, ())))

    def release(self) -> None:
        """Let go of the objects that a check has made."""
        self.tools.reader.release()
        self.doubted.reader.release()
        self.prompts.release()
