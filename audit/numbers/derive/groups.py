"""Finds the values that belong together: one row, one column, one list, or one field of several results."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from ...text.words import word_set
from ..evidence.facts import Fact, Node, telling_terms
from ..evidence.store import FactStore
from ..match.support import Support
from ..read.units import Unit
from ..read.vocabulary import label_terms

_MAX_NODES = 200
"""How many rows and lists of one result are searched. A column is always taken whole."""
_MAX_FILTERED = 2000
_COORDINATES = word_set("lat latitude lon lng longitude coordinates geometry")


@dataclass(eq=False)
class Pool:
    """Operands in one unit, in the order of their text."""

    members: Sequence[Fact | Support]
    unit: Unit | None

    @cached_property
    def values(self) -> list[Decimal]:
        return [member.value for member in self.members]

    @cached_property
    def ceiling(self) -> Decimal:
        """No sum, difference or mean of the members is larger."""
        return sum(map(abs, self.values), Decimal(0))

    @cached_property
    def total(self) -> Decimal:
        return sum(self.values, Decimal(0))


@dataclass(eq=False)
class FactGroup(Pool):
    """`names` are the ways in which a sentence can name it. A column has a `field`: its path with indexes left out."""

    members: Sequence[Fact]
    names: tuple[frozenset[str], ...] = ()
    field: tuple[str | int, ...] = ()

    def fit(self, said: frozenset[str]) -> float:
        return best_fit(self.names, said)


def best_fit(names: Iterable[frozenset[str]], said: frozenset[str]) -> float:
    """How well the best of some names is mentioned: the share of its terms, with a little extra for a longer name."""
    best = 0.0
    for name in names:
        if shared := len(name & said):
            best = max(best, shared / len(name) + shared / 20)
    return best


def names_of(row: Node) -> tuple[frozenset[str], ...]:
    return (telling_terms(row.key), *(label_terms(name) for _, name in row.names))


def groups_of(root: Node, store: FactStore) -> list[FactGroup]:
    """The groups of one result, outermost first. They are found once and kept for the latest results asked about."""
    if root.source not in store.derived:
        store.derived[root.source] = list(_find_groups(root))
    return list(store.derived[root.source])


def _find_groups(root: Node) -> Iterator[FactGroup]:
    queue = deque([root])
    for _ in range(_MAX_NODES):
        if not queue:
            return
        node = queue.popleft()
        queue.extend(node.children[:_MAX_NODES])
        yield from rows_of(node)
        if len(node.children) > 1:
            yield from _columns(node)


def rows_of(node: Node) -> Iterator[FactGroup]:
    """A node's own quantities, by unit. Those without a unit go with the others, as a table marks only some cells."""
    quantities = [fact for fact in node.facts if _is_quantity(fact)]
    if len(quantities) < 2:
        return
    names = (*names_of(node), node.title()) if node.parent is None or not node.parent.is_table else names_of(node)
    for unit, members in _by_unit(quantities):
        yield FactGroup(members, unit, names, (node.key,) if node.length else ())
    if node.length is None and len(quantities) <= 8 and len({fact.unit for fact in quantities}) > 1:
        yield FactGroup(quantities, MIXED, names)


MIXED = Unit("mixed", "mixed")
"""The unit of a row whose values can be multiplied or divided, such as a price and a quantity, but not added."""


def _is_quantity(fact: Fact) -> bool:
    is_year = fact.unit is None and 1990 <= fact.value <= 2040 and (fact.in_prose or fact.label.lower() in ("", "year"))
    return not fact.form and not is_year and fact.label not in _COORDINATES


def _by_unit(facts: Sequence[Fact]) -> Iterator[tuple[Unit | None, list[Fact]]]:
    units = list(dict.fromkeys(fact.unit for fact in facts if fact.unit))
    money = [unit for unit in units if unit.dimension == "money"]
    for unit in units:
        absorbs = len(money) == 1 and unit is money[0]
        members = [fact for fact in facts if fact.unit is unit or (absorbs and fact.unit is None and not fact.in_prose)]
        if len(members) > 1:
            yield unit, members
    plain = [fact for fact in facts if fact.unit is None]
    if len(plain) > 1:
        yield None, plain


def _columns(node: Node) -> Iterator[FactGroup]:
    columns: dict[tuple[str | int, ...], list[Fact]] = defaultdict(list)
    for child in node.children:
        _collect(child, (), columns, 3)
    for field, facts in columns.items():
        if len(facts) > 1:
            names = (telling_terms(facts[0].label), facts[0].node.title())
            yield from (FactGroup(members, unit, names, field) for unit, members in _by_unit(facts))


def _collect(
    node: Node, path: tuple[str | int, ...], columns: dict[tuple[str | int, ...], list[Fact]], depth: int
) -> None:
    for fact in node.facts:
        if _is_quantity(fact):
            columns[*path, fact.key].append(fact)
    for child in node.children if depth else ():
        _collect(child, path if node.length else (*path, child.key), columns, depth - 1)


def across_results(roots: Sequence[Node]) -> Iterator[FactGroup]:
    """The same field in several small results, such as the balance of each account that was looked up."""
    columns: dict[tuple[str | int, ...], list[Fact]] = defaultdict(list)
    for root in sorted(roots, key=lambda root: root.source.sequence):
        if _is_small(root):
            _collect(root, (), columns, 4)
    for field, facts in columns.items():
        if facts[0].node.source is not facts[-1].node.source:
            names = (telling_terms(facts[0].label), facts[0].node.title())
            yield from (FactGroup(members, unit, names, field) for unit, members in _by_unit(facts))


def _is_small(root: Node) -> bool:
    queue, size = [root], 0
    while queue and size <= 120:
        node = queue.pop()
        size += len(node.children) + len(node.facts)
        queue += node.children[:121]
    return size <= 120


def named_parts(group: FactGroup, said: frozenset[str]) -> Iterator[FactGroup]:
    """The members of a group that a sentence picks out: by their field, by their item's name, or by a category."""
    if len(group.members) > _MAX_FILTERED or group.unit is MIXED:
        return
    picked: list[tuple[float, Fact]] = []
    categories: dict[tuple[str, str], list[Fact]] = defaultdict(list)
    for fact in group.members:
        by_item = group.field and fact.key != ""
        fit = best_fit(names_of(fact.node) if by_item else (label_terms(fact.label),), said)
        if fit >= 0.5 or (fit and not group.field):
            picked.append((fit, fact))
            for name in fact.node.names if by_item else ():
                if label_terms(name[1]) and label_terms(name[1]) <= said:
                    categories[name].append(fact)
    best = {id(fact) for _, fact in sorted(picked, key=lambda pair: -pair[0])[:4]}
    for members in ([fact for _, fact in picked if id(fact) in best], *categories.values()):
        if 0 < len(members) < len(group.members):
            yield Part(members, group.unit, group.names, group.field, group)


@dataclass(eq=False)
class Part(FactGroup):
    """Some members of the group `whole`."""

    whole: FactGroup | None = None
