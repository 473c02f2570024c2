"""Finds the values that belong together: one record, one column, or one field of several results."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..evidence.facts import Fact, Node, telling_terms
from ..evidence.store import FactStore
from ..read.vocabulary import label_terms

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
    return [fact for part in record.parts() for fact in part.facts[:40] if is_quantity(fact)]


def is_quantity(fact: Fact) -> bool:
    is_year = fact.unit is None and 1990 <= fact.value <= 2040 and (fact.in_prose or fact.label.lower() in ("", "year"))
    is_in_a_name = fact.in_prose and fact.unit is None and fact.key != ""
    return not fact.form and not is_year and not is_in_a_name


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
        if len(row := [fact for fact in node.facts if is_quantity(fact)]) > 1:
            in_table = node.parent is not None and node.parent.is_table
            yield FactGroup(
                row, names_of(node) if in_table else (*names_of(node), node.title()), node.length is not None
            )
        if len(node.children) > 1:
            yield from columns_of(node.children)


def columns_of(rows: Sequence[Node]) -> Iterator[FactGroup]:
    columns: dict[tuple[object, ...], list[Fact]] = defaultdict(list)
    for row in rows:
        _collect(row, (), columns, 4)
    for facts in columns.values():
        if len(facts) > 1:
            yield FactGroup(facts, (telling_terms(facts[0].label), facts[0].node.title()), is_column=True)


def _collect(node: Node, path: tuple[object, ...], columns: dict[tuple[object, ...], list[Fact]], depth: int) -> None:
    for fact in node.facts:
        if is_quantity(fact):
            columns[*path, fact.key or fact.column].append(fact)
    for child in node.children if depth else ():
        _collect(child, path if node.length else (*path, child.key), columns, depth - 1)


def named_part(group: FactGroup, said: frozenset[str]) -> list[Fact]:
    """The members that some words pick out, by their item's name or status, or by their field."""
    names = (names_of(fact.node) if group.is_column else (label_terms(fact.label),) for fact in group.members[:200])
    fits = [(best_fit(each, said), at) for at, each in enumerate(names)]
    ranked = sorted(((fit, at) for fit, at in fits if fit >= 0.5 or (fit and not group.is_column)), reverse=True)
    best = sorted(at for place, (fit, at) in enumerate(ranked) if place < 4 or fit == ranked[0][0])
    return [group.members[at] for at in best] if len(best) < len(group.members) else []
