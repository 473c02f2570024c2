"""Finds the values that belong together: one record, one column, or one field of several results."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ....record.pacing import giving_way
from ..evidence.entries import value_in
from ..evidence.facts import Fact, Node, Reader, telling_terms
from ..evidence.packed import Numbers, numbers
from ..evidence.store import FactStore
from ..evidence.tree import Tree
from ..read.moments import may_be_year
from ..read.stretches import in_batches
from ..read.vocabulary import label_terms
from .series import StoredSeries

_MAX_NODES = 200
"""How many rows and lists of one result are searched. A column is always taken whole."""


class FactGroup(NamedTuple):
    """`names` are the ways in which a sentence can name it."""

    members: Sequence[Fact]
    names: tuple[frozenset[str], ...]
    is_column: bool


def best_fit(names: Iterable[frozenset[str]], said: frozenset[str]) -> float:
    """How well the best of some names is mentioned: the share of its terms, with a little extra for a longer name."""
    return max((shared / len(name) + shared / 20 for name in names if (shared := len(name & said))), default=0)


def names_of(row: Node) -> tuple[frozenset[str], ...]:
    return (telling_terms(row.key), *(label_terms(name) for _, name in row.names))


def quantities_of(record: Node) -> list[Fact]:
    tree = record.reader.tree
    return record.reader.facts(at for part in record.parts() for at in _quantities(tree, part.facts.numbers[:40]))


def _quantities(tree: Tree, entries: Sequence[int]) -> Iterator[int]:
    """Those of some entries that can be calculated with: no year, and no number inside a name."""
    for entry in in_batches(entries):
        field = tree.fields[entry]
        if field.role != "quantity" or not field.is_listed or (field.slot and not field.unit and field.key != ""):
            continue
        is_bare = not field.unit and (field.slot or field.label.lower() in ("", "year"))
        if not (is_bare and may_be_year(value_in(tree.texts[entry]))):
            yield entry


def groups_of(root: Node, store: FactStore) -> list[FactGroup]:
    """The groups of one result, outermost first. They are found once and kept for the latest results asked about."""
    if root.source not in store.derived:
        store.derived[root.source] = list(_find_groups(root))
    return list(store.derived[root.source])


def _find_groups(root: Node) -> Iterator[FactGroup]:
    queue = deque([root])
    for visited in range(_MAX_NODES):
        if not queue:
            return
        node = queue.popleft()
        queue.extend(node.children[: max(0, _MAX_NODES - visited - len(queue))])
        if len(row := numbers(_quantities(node.reader.tree, node.facts.numbers))) > 1:
            names = names_of(node) if node.is_row else (*names_of(node), node.title())
            yield FactGroup(StoredSeries(node.reader, row), names, node.length is not None)
        if len(node.children) > 1:
            yield from columns_of(node.reader, node.children.numbers)


def columns_of(reader: Reader, rows: Sequence[int]) -> Iterator[FactGroup]:
    tree = reader.tree
    columns: dict[tuple[object, ...], Numbers] = defaultdict(numbers)
    for row in giving_way(rows):
        _collect(tree, row, (), columns, 4)
    for entries in giving_way(columns.values()):
        if len(entries) > 1:
            first = reader.fact(entries[0])
            names = telling_terms(first.label), first.node.title()
            yield FactGroup(StoredSeries(reader, entries), names, is_column=True)


def _collect(
    tree: Tree, node: int, path: tuple[object, ...], columns: dict[tuple[object, ...], Numbers], depth: int
) -> None:
    for entry in _quantities(tree, tree.entries(node)):
        columns[path, tree.fields[entry].key or tree.key(entry) or tree.column(entry)].append(entry)
    for child in tree.children(node) if depth and tree.has_children(node) else ():
        _collect(tree, child, path if tree.lengths[node] > 0 else (*path, tree.node_key(child)), columns, depth - 1)


def named_part(group: FactGroup, said: frozenset[str]) -> list[Fact]:
    """The members that some words pick out, by their item's name or status, or by their field."""
    names = (names_of(fact.node) if group.is_column else (label_terms(fact.label),) for fact in group.members[:200])
    fits = [(best_fit(each, said), at) for at, each in enumerate(names)]
    ranked = sorted(((fit, at) for fit, at in fits if fit >= 0.5 or (fit and not group.is_column)), reverse=True)
    best = sorted(at for place, (fit, at) in enumerate(ranked) if place < 4 or fit == ranked[0][0])
    return [group.members[at] for at in best] if len(best) < len(group.members) else []
