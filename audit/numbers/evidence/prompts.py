"""Holds instructions, context, the user's words and the arguments of calls, unread until a check needs them."""

from collections import defaultdict, deque
from collections.abc import Iterable
from decimal import Decimal

from ....record.pacing import giving_way
from ..read.locales import Conventions
from ..read.moments import implied_keys
from .documents import Document
from .entries import form_in, value_in
from .facts import Needs, Source, needing
from .shelf import Shelf
from .tree import Tree


class Prompts:
    """A shelf for each kind of source other than tools. An answer that only quotes results never has them read."""

    def __init__(self, locale: Conventions) -> None:
        self._locale = locale
        self._unread: deque[Source | str] = deque()
        self._all: dict[Needs, Shelf] = defaultdict(Shelf)
        self._filled: dict[Needs, Shelf] = {}
        self._unread_arguments: deque[str] = deque()
        self._arguments: set[object] = set()

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        unread = 80 * len(self._unread) + 8 * len(self._unread_arguments)
        return unread + 130 * len(self._arguments) + sum(shelf.size for shelf in list(self._all.values()))

    def add(self, prompt: Source) -> None:
        self._unread.append(prompt)

    def mark_filled(self, source: Source) -> None:
        """Have a source's shelf searched from now on."""
        self._filled.setdefault(source.needs, self._all[source.needs])

    def add_arguments(self, arguments: str) -> None:
        self._unread.append(arguments)

    def shelves(self) -> Iterable[Shelf]:
        """Those that have a value."""
        self._read()
        return self._filled.values()

    def shelf_of(self, prompt: Source) -> Shelf:
        self._read()
        return self._all[prompt.needs]

    def arguments(self) -> set[object]:
        """The values that calls carried, since the user first gave one."""
        self._read()
        while self._unread_arguments:
            carried = carried_by(self._unread_arguments.popleft(), self._locale)
            self._arguments.update(carried, *(implied_keys(each) for each in map(str, carried) if each[:1] == "@"))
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
            elif needing("user") in self._filled:
                self._unread_arguments.append(item)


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
