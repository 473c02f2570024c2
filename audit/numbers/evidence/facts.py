"""The shape of evidence: each result is a tree of nodes, and each value in it a fact that knows where it stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from ....record.findings import NumberSource, NumberVerdict
from ..read.readings import show
from ..read.units import PERCENT, Unit
from ..read.vocabulary import label_terms, terms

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


def any_of(*sources: NumberSource) -> Needs:
    return frozenset(frozenset({source}) for source in sources)


@dataclass(slots=True, eq=False)
class Source:
    """A tool result or a prompt. A calculator's result has its operands' verdict and a `formula`."""

    call_id: str
    tool: str
    sequence: int
    verdict: NumberVerdict = "tool"
    needs: Needs = NO_NEEDS
    formula: str = ""
    operand_calls: tuple[str, ...] = ()
    scales: frozenset[Decimal] = frozenset()
    """What it says its figures are in, as in "amounts in millions"."""
    size: int = 0
    """How many facts it holds."""


@dataclass(slots=True, eq=False)
class Node:
    """A list, an object, a table row or a line of text. `names` are its short text fields, as (field, text)."""

    source: Source
    parent: "Node | None" = None
    key: str | int = ""
    children: Sequence["Node"] = ()
    facts: Sequence["Fact"] = ()
    names: tuple[tuple[str, str], ...] = ()
    length: int | None = None
    """The number of items, if it is a list of things."""
    is_table: bool = False
    is_object: bool = False
    has_twin: bool = False
    """Whether its parent has another object with the same fields, as with `home` and `away`."""

    def lineage(self) -> Iterator["Node"]:
        node: Node | None = self
        while node is not None:
            yield node
            node = node.parent

    def root(self) -> "Node":
        return list(self.lineage())[-1]

    def parts(self) -> Iterator["Node"]:
        """Itself and the objects that describe it, such as its `address`. Items of a collection are records apart."""
        yield self
        for child in self.children[:12] if self.length is None and self.is_object else ():
            if child.length is None and not child.has_twin:
                yield from child.parts()

    def record(self) -> "Node":
        """The object that it is a part of, or itself."""
        is_part = self.is_object and self.parent is not None and self.parent.is_object and self.parent.length is None
        return self.parent.record() if self.parent and is_part and not self.has_twin else self

    def identifier(self) -> "Fact | None":
        return next((fact for fact in self.facts[:30] if fact.form and fact.form[0] != "@"), None)

    def facts_within(self, depth: int) -> Iterator["Fact"]:
        yield from self.facts[:30]
        for child in self.children[:20] if depth else ():
            yield from child.facts_within(depth - 1)

    def path(self) -> str:
        return "".join(_step(node.key) for node in reversed(list(self.lineage())))

    def title(self) -> frozenset[str]:
        """What the list or object is called: its nearest telling key, or else its tool's name."""
        node: Node | None = self
        while node is not None:
            if named := telling_terms(node.key):
                return named
            node = node.parent
        return telling_terms(self.source.tool)

    def where(self, key: str | int = "") -> str:
        path = (self.path() + _step(key)).lstrip(".")[-160:]
        return f"{self.source.call_id}: {path}" if path else self.source.call_id


@dataclass(slots=True, eq=False)
class Fact:
    """A quantity, or else a date, time or identifier, given by its `form`.

    `label` is the field's name, the column's header or, in prose, the neighbouring words.
    """

    node: Node
    key: str | int
    label: str
    value: Decimal = Decimal(0)
    unit: Unit | None = None
    form: str = ""
    in_prose: bool = False
    sign_unsure: bool = False
    slot: str = ""

    @property
    def column(self) -> object:
        """The same for the values of one field in all records. In prose, the words on either side stand for a field."""
        # A table may mark the currency in its first row only, and a small percentage is filed without its unit.
        is_unmarked = (self.node.parent and self.node.parent.is_table) or (self.unit is PERCENT and not self.slot)
        return self.slot or self.label or self.key, None if is_unmarked else self.unit, self.form[:1] == "@"

    def surroundings(self) -> list[Node]:
        """Its record, and its whole result if that is small."""
        return [self.node.record(), *[self.node.root()] * (self.node.source.size <= SMALL_RESULT)]

    def shown(self) -> str:
        return self.form.lstrip("@T-") or show(self.value)

    def where(self) -> str:
        place = self.node.where(self.key)
        if isinstance(self.key, int) and self.node.parent and self.node.parent.is_table:
            names = [name for _, name in self.node.names[:1]] + [self.label]
            return f"{place} ({', '.join(name[:60] for name in names if name)})" if any(names) else place
        return place

    def context(self) -> frozenset[str]:
        """Every term by which a sentence could refer to this value."""
        return _name_terms(self.node.names).union(label_terms(self.label), self.node.title())


@lru_cache(maxsize=4096)
def telling_terms(key: str | int) -> frozenset[str]:
    """The terms of a key that say something. An index, a line number or "results" says nothing."""
    return frozenset() if isinstance(key, int) or key.startswith("line ") else label_terms(key) - GENERIC_TERMS


@lru_cache(maxsize=1024)
def _name_terms(names: tuple[tuple[str, str], ...]) -> frozenset[str]:
    return frozenset().union(*(label_terms(name) for _, name in names))


def _step(key: str | int) -> str:
    return f"[{key}]" if isinstance(key, int) else f".{key}" if key else ""
