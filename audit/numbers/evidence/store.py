"""Holds the evidence of a conversation, on a shelf for each standing that it can have."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from cachetools import LRUCache

from ....record.pacing import give_way, giving_way
from ..read.locales import Conventions
from ..read.moments import implied_keys
from .documents import Document
from .entries import form_in, value_in
from .facts import SMALL_RESULT, Fact, Needs, Node, Source, any_of, title_of
from .shelf import Shelf
from .tree import Tree

_CACHED_RESULTS = 64
_RECENT_RESULTS = 12
_NEWEST_LISTS = 12


class Prompts:
    """Instructions, context and the user's words. A check that the results satisfy never has them read."""

    def __init__(self, locale: Conventions) -> None:
        self._locale = locale
        self._unread: deque[Source | str] = deque()
        self._all: dict[Needs, Shelf] = defaultdict(Shelf)
        self._filled: dict[Needs, Shelf] = {}
        self._arguments: set[object] = set()

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        return 120 * len(self._unread) + 130 * len(self._arguments) + sum(shelf.size for shelf in self._all.values())

    def add(self, prompt: Source) -> None:
        self._unread.append(prompt)

    def mark_filled(self, source: Source) -> None:
        """Have a source's shelf searched from now on."""
        self._filled.setdefault(source.needs, self._all[source.needs])

    def add_arguments(self, arguments: str) -> None:
        self._unread.append(arguments)

    def shelves(self) -> Iterable[Shelf]:
        """A shelf for each kind of source that has given a value."""
        self._read()
        return self._filled.values()

    def shelf_of(self, prompt: Source) -> Shelf:
        self._read()
        return self._all[prompt.needs]

    def arguments(self) -> set[object]:
        """The values that calls carried, since the user first gave one."""
        self._read()
        return self._arguments

    def release(self) -> None:
        for shelf in self._all.values():
            shelf.reader.release()

    def _read(self) -> None:
        while self._unread:
            item = self._unread.popleft()
            if isinstance(item, Source):
                shelf = self._all[item.needs]
                shelf.add(Document(shelf.tree, item.text, self._locale), item)
                if item.size:
                    self.mark_filled(item)
            elif any_of("user") in self._filled:
                carried = carried_by(item, self._locale)
                self._arguments.update(carried, *(implied_keys(each) for each in map(str, carried) if each[:1] == "@"))


def carried_by(arguments: str, locale: Conventions) -> frozenset[object]:
    """The values in a call's arguments, as numbers and as forms."""
    tree, forms, values = Tree(), set[str](), set[Decimal]()
    for entry in giving_way(Document(tree, arguments, locale).entries):
        if (field := tree.fields[entry]).role == "quantity":
            values.add(value := abs(value_in(tree.texts[entry])))
            forms.add(str(value))
        elif field.is_indexed:
            forms.add(form_in(tree.texts[entry]))
    return frozenset(forms | values | {Decimal(form) for form in forms if form.isdecimal()})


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
        derived = sum(4 * source.size + 150 * min(source.size, 1000) for source in self.derived)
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
