"""Decides which record a number is said of, by comparing how the text names a value's record and those like it.

A value's twins are the values of the same field in other records. A token is said if the answer, the question or one
of the last two answers has it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from boltons.cacheutils import cachedproperty

from ....record.pacing import give_way, giving_way
from ..evidence.entries import Column
from ..evidence.facts import Fact, Node, OnDemand, Source
from ..evidence.shelf import Shelf
from ..evidence.store import FactStore
from ..read.claims import AnswerLayout, Mention
from ..read.naming import name_tokens
from ..read.scopes import AS_NAME, AS_WORD, NameScope, Outline
from ..read.stretches import in_batches
from .precision import states
from .said import Grouping, Name, Names, SaidNames, said_in

_PROPER_NAME = re.compile(r"[A-ZÀ-Þ][a-zß-ÿ]+(?: [A-ZÀ-Þ][a-zß-ÿ]+){1,3}")
_CODE = re.compile(r"[#A-Za-z_-]*[0-9]{3,}")
_MAX_BEARERS = 30
"""A name that more records bear picks none of them out."""
_EARLIER, _UNNAMED = 100, 101
"""Further off than any scope: named elsewhere in the last turns, and not named at all."""


class Rival(NamedTuple):
    """The record that the text names instead: by which name, and its values for the same field."""

    name: Name
    facts: Sequence[Fact]


class Twins(NamedTuple):
    """The values of one column in all records, with those records grouped by how the text names them."""

    values: OnDemand[Fact]
    records: Grouping

    def facts(self, names: Names) -> Sequence[Fact]:
        return OnDemand(self.values.__getitem__, self.records.groups[names])


class Subjects:
    """What one text says its numbers are about."""

    def __init__(self, layout: AnswerLayout, claims: Sequence[Mention], store: FactStore) -> None:
        self._layout, self._claims, self._store = layout, claims, store
        self.outline = Outline(layout, claims, store.locale)
        self._named: dict[Shelf, SaidNames] = {}
        self._cited: dict[Shelf, dict[Column, list[int]]] = {}
        self._fields: dict[Node, dict[str, str]] = {}
        self._twins: dict[tuple[Column, Source], Twins] = {}

    @cachedproperty
    def _said(self) -> frozenset[str]:
        earlier = [self._store.question, *(text[-2000:] for text in list(self._store.answers)[-2:])]
        return self.outline.tokens.union(*map(name_tokens, earlier))

    def _named_on(self, shelf: Shelf) -> SaidNames:
        if shelf not in self._named:
            self._named[shelf] = SaidNames(shelf, self._said)
        return self._named[shelf]

    def names(self, node: Node) -> Names:
        """Those of the names of a node, and of all that it lies in, that were said."""
        return self._named_on(self._store.shelf_of(node.source))[node.number]

    def fields(self, node: Node) -> dict[str, str]:
        """For each field that names a node or what it lies in, the nearest such name, said or not."""
        if node not in self._fields:
            shelf = self._store.shelf_of(node.source)
            names = [name for each in node.lineage() for name in shelf.names_in(each.number)]
            self._fields[node] = {field: text for field, text, _ in reversed(names)}
        return self._fields[node]

    def twins(self, fact: Fact) -> Twins:
        column, source = fact.column, fact.node.source
        if (column, source) not in self._twins:
            shelf = self._store.shelf_of(source)
            cited = self._cited_on(shelf).get(column, ())
            entries = list(dict.fromkeys([*cited, *shelf.column_around(column, source)]))
            records = self._named_on(shelf).grouping(tuple(map(shelf.tree.owner, in_batches(entries))))
            self._twins[column, source] = Twins(OnDemand(shelf.reader.fact, entries), records)
        return self._twins[column, source]

    def _cited_on(self, shelf: Shelf) -> dict[Column, list[int]]:
        """The entries, by column, of the records whose identifiers the text gives, however old."""
        if shelf not in self._cited:
            readings = (claim.reading for claim in self._claims[:200] if claim.reading.kind != "date")
            keys = dict.fromkeys(key for reading in readings for key in reading.keys)
            columns = self._cited.setdefault(shelf, defaultdict(list))
            for row in (fact.node for key in keys for fact in shelf.with_key(key, 3)):
                for fact in row.facts_within(2):
                    columns[fact.column].append(fact.entry)
        return self._cited[shelf]

    def nearness(self, claim: Mention, names: Names, others: Names = frozenset()) -> int:
        """The place of the nearest scope with a token that tells `names` from `others`."""
        give_way()
        return self._place_of(claim, said_in(names - others) - said_in(others - names))

    def _place_of(self, claim: Mention, telling: frozenset[str]) -> int:
        for at, scope in enumerate(self.outline.scopes(claim) if telling else ()):
            if not scope.tokens.keys().isdisjoint(telling):
                return at
        return _UNNAMED - bool(telling)

    def link(self, claim: Mention, fact: Fact) -> tuple[bool, Iterator[Fact]]:
        """Whether a name of the fact's record was said, and the twins that the text could mean just as well."""
        own = frozenset(name for name in self.names(fact.node) if name.field != str(fact.key))  # not by itself
        is_item = bool(fact.node.parent and fact.node.parent.length)
        is_named = any(is_item or not name.field.startswith("in ") for name in own if name.field)
        twins, mine = self.twins(fact), said_in(own)
        near = (token for scope in self.outline.scopes(claim) for token in mine if token in scope.tokens)
        others = min((twins.records.bearers[token] for token in near), key=len, default=None) or twins.records.groups
        fit = (names for names in others if self.nearness(claim, names, own) <= self.nearness(claim, own, names))
        return is_named, chain.from_iterable(map(twins.facts, fit))

    def nearest(self, claim: Mention, records: Iterable[int]) -> list[int]:
        """Those of some nodes of the tools' results that the text around a claim names most closely, by own names."""
        said = self._named_on(self._store.tools)
        named = {record: said[record] for record in records}
        bearers = Counter(chain.from_iterable(giving_way(named.values())))
        rank, most = cache(partial(self._place_of, claim)), max(2, len(named)) // 2
        ranks = {name: rank(name.said) for name, count in giving_way(bearers.items()) if count <= most}
        if (best := min(ranks.values(), default=_UNNAMED)) >= _EARLIER:
            return []
        closest = {name for name, at in ranks.items() if at == best}
        return [record for record, names in named.items() if not closest.isdisjoint(names)]

    def rival(self, claim: Mention, fact: Fact) -> Rival | None:
        """The record that the text names more closely than the fact's own, and gives no value of its own."""
        # A number in a line of text with no unit or word beside it, as in a numbered listing, is no field of a record.
        is_bare = fact.in_prose and (fact.form or not (fact.unit or any(map(str.isalpha, fact.field.slot))))
        if is_bare or fact is fact.node.identifier():
            return None
        mine, twins = said_in(self.names(fact.node)), self.twins(fact)
        bearers = twins.records.bearers
        for at, scope in enumerate(self.outline.scopes(claim)):
            # Lines of prose are only loosely alike, so a name must stand in the number's own line to count for them.
            is_near = scope.extent and not (fact.in_prose and scope.extent[0] < self._layout.line_span(claim.line)[0])
            tokens = sorted(scope.tokens.keys() - mine) if is_near else ()
            named = {names: 0 for token in tokens if len(bearers[token]) <= _MAX_BEARERS for names in bearers[token]}
            for names in sorted(named, key=lambda names: -len(said_in(names)))[:_MAX_BEARERS]:
                if name := self._outnames(claim, fact, names, at):
                    return Rival(name, twins.facts(names))
            if any(len(bearers[token]) == 1 for token in mine if token in scope.tokens):
                break
        return None

    def _outnames(self, claim: Mention, fact: Fact, names: Names, at: int) -> Name | None:
        """The name by which one scope points to another record, if that record is still without its number."""
        own, scope, column = self.names(fact.node), self.outline.scopes(claim)[at], self.twins(fact)
        nearness, twins = self.nearness(claim, own, names), column.facts(names)
        fields = self.fields(fact.node).keys() - {fact.label}
        is_kin = not fact.form and twins[-1].node.source.tool == fact.node.source.tool
        for name in sorted(names - own) if scope.extent and at <= nearness else ():
            # Where both records are described, an identifier settles it.
            is_code = _CODE.fullmatch(name.text) and all(name.field != each.field for each in own)
            # Dates and identifiers are shared by many records, so only a proper name of one record counts for them.
            is_proper = name.field in fields and (not fact.form or (len(twins) == 1 and name.text[0].isalpha()))
            if is_proper and (at < nearness or is_code) and _is_named(name, scope, own, is_kin):
                # A name further off is spent once any record that bears it has got its number.
                alike = (
                    each for token in name.said - said_in(own) for each in column.records.bearers[token][-_MAX_BEARERS:]
                )
                spent = [twin for each in alike for twin in column.facts(each)[-3:]] if at else twins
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


def _is_named(name: Name, scope: NameScope, own: Names, is_kin: bool) -> bool:
    """Whether a scope has a telling part of a name. Among the results of one tool, a short name needs no capital."""
    is_flag = name.text.endswith(name.field.removeprefix("is_") or " ")
    is_short = is_kin and len(name_tokens(name.text)) <= 2 and not is_flag
    return any(scope.tokens.get(token, 0) >= (AS_WORD if is_short else AS_NAME) for token in name.said - said_in(own))
