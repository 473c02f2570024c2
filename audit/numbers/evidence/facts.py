"""Evidence as a check sees it: each result is a tree of nodes, and each value a fact that knows where it stands."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from typing import TypeVar, overload

from ....record.findings import NumberSource, NumberVerdict
from ....record.pacing import give_way
from ..read.moments import show_key
from ..read.readings import show
from ..read.stretches import in_batches
from ..read.vocabulary import label_terms, terms
from .entries import Column, form_in, label_of, value_in
from .packed import numbers
from .scales import declared_scales
from .tree import HEADER, NONE, OBJECT, TABLE, TWIN, Tree

_T = TypeVar("_T")
_ZERO = Decimal(0)
_KEPT_NODES, _KEPT_FACTS = 400, 1200

GENERIC_TERMS = terms(
    "value values result results data items rows records entries hits matches list content text output response "
    "answer table get search find fetch query look up lookup read tool call execute run structured"
)
"""Names that say nothing about what a field or a list holds."""

SMALL_RESULT = 150
"""How many values a result may have for one of them to be an unlikely coincidence."""

Needs = frozenset[frozenset[NumberSource]]
"""Each choice of sources, besides tools, with which a value would pass."""
NO_NEEDS: Needs = frozenset({frozenset()})


@cache
def needing(*sources: NumberSource) -> Needs:
    """The needs of a value that passes with any one of `sources`."""
    return frozenset(frozenset({source}) for source in sources)


@dataclass(slots=True, eq=False)
class Source:
    """A tool result or a prompt. A calculator's result has its operands' verdict and a `formula`."""

    call_id: str
    tool: str
    sequence: int
    text: str
    verdict: NumberVerdict = "tool"
    needs: Needs = NO_NEEDS
    formula: str = ""
    operand_calls: tuple[str, ...] = ()
    size: int = 0
    """How many facts it holds."""
    root: int = NONE
    """The number of its outermost node."""
    _scales: frozenset[Decimal] | None = None

    @property
    def scales(self) -> frozenset[Decimal]:
        """What it says its figures are in, as in "amounts in millions"."""
        if self._scales is None:
            self._scales = declared_scales(self.text)
        return self._scales


class Reader:
    """Makes the nodes and facts of a tree as a check asks for them, and gives the same object until `release`."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.sources: dict[int, Source] = {}
        """By the number of their root."""
        self._nodes: dict[int, Node] = {}
        self._facts: dict[int, Fact] = {}

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        return 300 * len(self.sources) + 500 * len(self._nodes) + 300 * len(self._facts)

    def node(self, number: int) -> "Node":
        if (node := self._nodes.get(number)) is None:
            give_way()
            node = self._nodes[number] = Node(self, number)
        return node

    def fact(self, entry: int) -> "Fact":
        if (fact := self._facts.get(entry)) is None:
            give_way()
            fact = self._facts[entry] = Fact(self.node(self.tree.owner(entry)), entry)
        return fact

    def facts(self, entries: Iterable[int]) -> list["Fact"]:
        return [self.fact(entry) for entry in entries]

    def release(self) -> None:
        """Call this between checks. A few objects are kept, since the next check is likely to need the same."""
        if len(self._nodes) > _KEPT_NODES or len(self._facts) > _KEPT_FACTS:
            self._nodes.clear()
            self._facts.clear()


class OnDemand(Sequence[_T]):
    """The nodes or facts with some `numbers`. Only those that are looked at are made."""

    __slots__ = ("_make", "numbers")

    def __init__(self, make: Callable[[int], _T], numbers: Sequence[int]) -> None:
        self._make, self.numbers = make, numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[_T]:
        return map(self._make, self.numbers)

    @overload
    def __getitem__(self, at: int) -> _T: ...
    @overload
    def __getitem__(self, at: slice) -> list[_T]: ...
    def __getitem__(self, at: int | slice) -> _T | list[_T]:
        return list(map(self._make, self.numbers[at])) if isinstance(at, slice) else self._make(self.numbers[at])


class Node:
    """A list, an object, a table row or a line of text. `length` is the number of items, if it is a list of things."""

    __slots__ = ("_children", "_own", "key", "kind", "length", "number", "parent", "reader", "source")

    def __init__(self, reader: Reader, number: int) -> None:
        tree = reader.tree
        parent, length = tree.parents[number], tree.lengths[number]
        self.reader, self.number, self.key, self.kind = reader, number, tree.node_key(number), tree.kinds[number]
        self.parent: Node | None = None if parent == NONE else reader.node(parent)
        self.source: Source = self.parent.source if self.parent else reader.sources[number]
        self.length = None if length == NONE else length
        self._children: OnDemand[Node] | None = None
        self._own: tuple[OnDemand[Fact], tuple[tuple[str, str], ...]] | None = None

    @property
    def children(self) -> OnDemand["Node"]:
        if self._children is None:
            self._children = OnDemand(self.reader.node, self.reader.tree.children(self.number))
        return self._children

    @property
    def facts(self) -> OnDemand["Fact"]:
        return (self._own or self._read_own())[0]

    @property
    def names(self) -> tuple[tuple[str, str], ...]:
        """Its short text fields, as (field, text)."""
        return (self._own or self._read_own())[1]

    def _read_own(self) -> tuple[OnDemand["Fact"], tuple[tuple[str, str], ...]]:
        tree, facts, names = self.reader.tree, numbers(), []
        for entry in in_batches(tree.entries(self.number)):
            field = tree.fields[entry]
            if field.is_listed:
                facts.append(entry)
            elif field.role != "quantity" and not self.kind & HEADER:
                names.append((field.label, tree.texts[entry]))
        self._own = OnDemand(self.reader.fact, facts), tuple(names)
        return self._own

    @property
    def is_row(self) -> bool:
        return self.parent is not None and bool(self.parent.kind & TABLE)

    def lineage(self) -> Iterator["Node"]:
        node: Node | None = self
        while node is not None:
            yield node
            node = node.parent

    def root(self) -> "Node":
        return self.reader.node(self.source.root)

    def parts(self) -> list["Node"]:
        return [self.reader.node(part) for part in self.reader.tree.parts(self.number)]

    def record(self) -> "Node":
        """The object that it is a part of, or itself."""
        parent = self.parent
        if parent and parent.kind & OBJECT and parent.length is None and self.kind & (OBJECT | TWIN) == OBJECT:
            return parent.record()
        return self

    def identifier(self) -> "Fact | None":
        return next((fact for fact in self.facts[:30] if fact.form and fact.form[0] != "@"), None)

    def facts_within(self, depth: int) -> Iterator["Fact"]:
        yield from self.facts[:30]
        for child in self.children[:20] if depth else ():
            yield from child.facts_within(depth - 1)

    def path(self) -> str:
        return "".join(_step(node.key) for node in reversed(list(self.lineage())))

    def title(self) -> frozenset[str]:
        return title_of(self.reader.tree, self.number, self.source)

    def where(self, key: str | int = "") -> str:
        path = (self.path() + _step(key)).lstrip(".")[-160:]
        return f"{self.source.call_id}: {path}" if path else self.source.call_id


class Fact:
    """A quantity, or else a date, time or identifier, given by its `form`.

    `label` is the field's name, the column's header or, in prose, the neighbouring words.
    """

    __slots__ = ("entry", "field", "form", "in_prose", "key", "label", "node", "unit", "value")

    def __init__(self, node: Node, entry: int) -> None:
        tree = node.reader.tree
        field, text = tree.fields[entry], tree.texts[entry]
        self.node, self.entry, self.field, self.unit, self.in_prose = node, entry, field, field.unit, bool(field.slot)
        self.key, self.label = tree.key(entry), label_of(field, text)
        self.value, self.form = (value_in(text), "") if field.role == "quantity" else (_ZERO, form_in(text))

    @property
    def column(self) -> Column:
        return self.node.reader.tree.column(self.entry)

    def surroundings(self) -> list[Node]:
        """Its record, and its whole result if that is small."""
        return [self.node.record(), *[self.node.root()] * (self.node.source.size <= SMALL_RESULT)]

    def shown(self) -> str:
        return show_key(self.form) or show(self.value)

    def where(self) -> str:
        place = self.node.where(self.key)
        if isinstance(self.key, int) and self.node.is_row:
            names = [name for _, name in self.node.names[:1]] + [self.label]
            return f"{place} ({', '.join(name[:60] for name in names if name)})" if any(names) else place
        return place

    def context(self) -> frozenset[str]:
        """Every term by which a sentence could refer to this value."""
        return _name_terms(self.node.names).union(label_terms(self.label), self.node.title())


def title_of(tree: Tree, node: int, source: Source) -> frozenset[str]:
    """What a list or object is called: its nearest telling key, or else its tool's name."""
    while node != NONE:
        if isinstance(key := tree.node_key(node), str) and (named := telling_terms(key)):
            return named
        node = tree.parents[node]
    return telling_terms(source.tool)


@lru_cache(maxsize=4096)
def telling_terms(key: str | int) -> frozenset[str]:
    """The terms of a key that say something. An index, a line number or "results" says nothing."""
    return frozenset() if isinstance(key, int) or key.startswith("line ") else label_terms(key) - GENERIC_TERMS


@lru_cache(maxsize=1024)
def _name_terms(names: tuple[tuple[str, str], ...]) -> frozenset[str]:
    return frozenset().union(*(label_terms(name) for _, name in names))


def _step(key: str | int) -> str:
    return f"[{key}]" if isinstance(key, int) else f".{key}" if key else ""
