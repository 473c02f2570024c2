"""Decides which record a number is said of, by comparing how the text names a value's record and those like it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

from ....record.pacing import give_way, giving_way
from ..evidence.entries import Column
from ..evidence.facts import Fact, Node
from ..evidence.names import names_in
from ..evidence.shelf import Shelf
from ..evidence.store import FactStore
from ..read.claims import AnswerLayout, Mention
from ..read.naming import name_tokens
from ..read.scopes import AS_NAME, AS_WORD, NameScope, Outline
from .precision import states

_PROPER_NAME = re.compile(r"[A-ZÀ-Þ][a-zß-ÿ]+(?: [A-ZÀ-Þ][a-zß-ÿ]+){1,3}")
_CODE = re.compile(r"[#A-Za-z_-]*[0-9]{3,}")
_MAX_BEARERS = 30
"""A name that more records bear picks none of them out."""
_EARLIER, _UNNAMED = 100, 101
"""Further off than any scope: named elsewhere in the last turns, and not named at all."""


class Name(NamedTuple):
    """One name of a record, with those of its tokens that were said in the last turns."""

    depth: int
    field: str
    text: str
    said: frozenset[str]


Names = frozenset[Name]


class Rival(NamedTuple):
    """The record that the text names instead: by which name, and its values for the same field."""

    name: Name
    facts: Sequence[Fact]


class Twins(NamedTuple):
    """The values of one field in all records, by how the text names the record. `bearers` finds names by token."""

    groups: dict[Names, list[Fact]]
    bearers: dict[str, list[Names]]


class Subjects:
    """What one text says its numbers are about."""

    def __init__(self, layout: AnswerLayout, claims: Sequence[Mention], store: FactStore) -> None:
        self._layout, self._claims, self._store = layout, claims, store
        self.outline = Outline(layout, claims, store.locale)
        self.names, self._twins, self._cited = cache(self._names), cache(self._find_twins), cache(self._find_cited)
        self.fields = cache(self._find_fields)

    @cached_property
    def _said(self) -> frozenset[str]:
        earlier = [self._store.question, *(text[-2000:] for text in list(self._store.answers)[-2:])]
        return self.outline.tokens.union(*map(name_tokens, earlier))

    def _names(self, node: Node) -> Names:
        """Those of the names of a node, and of all that it lies in, that were said."""
        give_way()
        said = self._said
        own = [(field, text, tokens & said) for field, text, tokens in names_in(node) if tokens & said]
        above = self.names(node.parent) if node.parent else frozenset()
        return above.union(Name(node.depth, *name) for name in own) if own else above

    def _find_fields(self, node: Node) -> dict[str, str]:
        """For each field that names a node or what it lies in, the nearest such name, said or not."""
        names = [name for each in node.lineage() for name in names_in(each)]
        return {field: text for field, text, _ in reversed(names)}

    def twins(self, fact: Fact) -> Twins:
        return self._twins(self._store.shelf_of(fact.node.source), fact.column, fact.node.root())

    def _find_cited(self, shelf: Shelf) -> dict[Column, list[Fact]]:
        """The values, by column, of the records whose identifiers the text gives, however old."""
        keys = {key: 0 for claim in self._claims[:200] if claim.reading.kind != "date" for key in claim.reading.keys}
        rows, columns = (fact.node for key in keys for fact in shelf.with_key(key, 3)), defaultdict(list)
        for fact in (fact for row in rows for fact in row.facts_within(2)):
            columns[fact.column].append(fact)
        return columns

    def _find_twins(self, shelf: Shelf, column: Column, root: Node) -> Twins:
        groups, bearers = defaultdict(list), defaultdict(list)
        for fact in dict.fromkeys([*self._cited(shelf).get(column, ()), *shelf.column_around(column, root.source)]):
            groups[self.names(fact.node)].append(fact)
        for names in giving_way(groups):
            for token in said_in(names):
                bearers[token].append(names)
        return Twins(groups, bearers)

    def nearness(self, claim: Mention, names: Names, others: Names = frozenset()) -> int:
        """The place of the nearest scope with a token that tells `names` from `others`."""
        give_way()
        telling = said_in(names - others) - said_in(others - names)
        for at, scope in enumerate(self.outline.scopes(claim) if telling else ()):
            if not scope.tokens.keys().isdisjoint(telling):
                return at
        return _UNNAMED - bool(telling)

    def link(self, claim: Mention, fact: Fact) -> tuple[bool, Iterator[Fact]]:
        """Whether a name of the fact's record was said, and the twins that the text could mean just as well."""
        own = frozenset(name for name in self.names(fact.node) if name.field != str(fact.key))  # not by itself
        is_item = bool(fact.node.parent and fact.node.parent.length)
        is_named = any(is_item or not name.field.startswith("in ") for name in own if name.field)
        groups, bearers = self.twins(fact)
        near = (token for scope in self.outline.scopes(claim) for token in said_in(own) if token in scope.tokens)
        others = min((bearers[token] for token in near), key=len, default=None) or groups
        fit = (names for names in others if self.nearness(claim, names, own) <= self.nearness(claim, own, names))
        return is_named, chain.from_iterable(groups[names] for names in fit)

    def nearest(self, claim: Mention, records: Iterable[Node]) -> list[Node]:
        """Those of some records that the text around a claim names most closely, by a name of their own."""
        named = {record: self.names(record) for record in records}
        bearers = Counter(name for names in named.values() for name in names)
        common = frozenset(name for name, count in bearers.items() if 2 * count > max(2, len(named)))
        ranks = {record: self.nearness(claim, names - common) for record, names in named.items()}
        best = min(ranks.values(), default=0)
        return [record for record, rank in ranks.items() if rank == best < _EARLIER]

    def rival(self, claim: Mention, fact: Fact) -> Rival | None:
        """The record that the text names more closely than the fact's own, and gives no value of its own."""
        # A number in a line of text with no unit or word beside it, as in a numbered listing, is no field of a record.
        is_bare = fact.in_prose and (fact.form or not (fact.unit or any(map(str.isalpha, fact.field.slot))))
        if is_bare or fact is fact.node.identifier():
            return None
        mine, (groups, bearers) = said_in(self.names(fact.node)), self.twins(fact)
        for at, scope in enumerate(self.outline.scopes(claim)):
            # Lines of prose are only loosely alike, so a name must stand in the number's own line to count for them.
            is_near = scope.extent and not (fact.in_prose and scope.extent[0] < self._layout.line_span(claim.line)[0])
            tokens = sorted(scope.tokens.keys() - mine) if is_near else ()
            named = {names: 0 for token in tokens if len(bearers[token]) <= _MAX_BEARERS for names in bearers[token]}
            for names in sorted(named, key=lambda names: -len(said_in(names)))[:_MAX_BEARERS]:
                if name := self._outnames(claim, fact, names, at):
                    return Rival(name, groups[names])
            if any(len(bearers[token]) == 1 for token in mine if token in scope.tokens):
                break
        return None

    def _outnames(self, claim: Mention, fact: Fact, names: Names, at: int) -> Name | None:
        """The name by which one scope points to another record, if that record is still without its number."""
        own, scope, (groups, bearers) = self.names(fact.node), self.outline.scopes(claim)[at], self.twins(fact)
        nearness, twins = self.nearness(claim, own, names), groups[names]
        fields = self.fields(fact.node).keys() - {fact.label}
        is_kin = not fact.form and twins[-1].node.source.tool == fact.node.source.tool
        for name in sorted(names - own) if scope.extent and at <= nearness else ():
            # Where both records are described, an identifier settles it.
            is_code = _CODE.fullmatch(name.text) and all(name.field != each.field for each in own)
            # Dates and identifiers are shared by many records, so only a proper name of one record counts for them.
            is_proper = name.field in fields and (not fact.form or (len(twins) == 1 and name.text[0].isalpha()))
            if is_proper and (at < nearness or is_code) and _is_named(name, scope, own, is_kin):
                # A name further off is spent once any record that bears it has got its number.
                alike = (each for token in name.said - said_in(own) for each in bearers[token][-_MAX_BEARERS:])
                spent = [twin for each in alike for twin in groups[each][-3:]] if at else twins
                # In "Leeds and Cardiff hold 1,730 and 412", a name's number may follow in the next clause.
                start, end = scope.extent or (0, 0)
                end = max(end, 0 if at or nearness == 1 else claim.sentence_end)
                return None if self.is_stated(claim, spent, (start, end)) else name
        return None

    def stranger(self, claim: Mention, fact: Fact) -> tuple[str, str] | None:
        """A name from the question that opens the sentence but is not the record's, and the record's own names."""
        subject = _PROPER_NAME.match(claim.lead.lstrip("*- ").removeprefix("The "))
        owners = ", ".join(text for _, text in fact.node.names if _PROPER_NAME.fullmatch(text))
        if not subject or not owners or subject[0] not in self._store.question or fact.in_prose:
            return None
        is_known = any(name.text[0].isupper() or name.said & name_tokens(subject[0]) for name in self.names(fact.node))
        return None if is_known else (subject[0], owners)

    def is_stated(self, claim: Mention, facts: Sequence[Fact], extent: tuple[int, int]) -> bool:
        """Whether another number in a stretch of the text gives one of some values."""
        others = [
            other for other in self.outline.claims_in(extent)[-200:] if other.reading.start != claim.reading.start
        ]
        return any(states(other, fact) for fact in facts[-30:] for other in others)


@lru_cache(maxsize=256)
def said_in(names: Names) -> frozenset[str]:
    return frozenset(token for name in names for token in name.said)


def _is_named(name: Name, scope: NameScope, own: Names, is_kin: bool) -> bool:
    """Whether a scope has a telling part of a name. Among the results of one tool, a short name needs no capital."""
    is_flag = name.text.endswith(name.field.removeprefix("is_") or " ")
    is_short = is_kin and len(name_tokens(name.text)) <= 2 and not is_flag
    return any(scope.tokens.get(token, 0) >= (AS_WORD if is_short else AS_NAME) for token in name.said - said_in(own))
