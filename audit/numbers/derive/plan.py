"""Decides where to search for arithmetic that the text does not write out: narrow places first, wide ones last."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, combinations, islice

from boltons.cacheutils import cachedproperty

from ..evidence.facts import Fact, Node
from ..evidence.store import FactStore
from ..match.support import Support
from ..read.claims import Mention
from ..read.naming import name_tokens
from ..read.quantities import FRACTION_STEP, is_percent
from ..read.units import PERCENT
from ..read.vocabulary import REST, terms
from .answer import AnswerTrace
from .groups import FactGroup, best_fit, columns_of, groups_of, named_part, quantities_of
from .operations import Derivation, against, called_for, of_pairs, of_series, weighted_total
from .search import Search, as_operand
from .series import Operand

NARROW, NEAR, WIDE = 0.16, 0.07, 0.015
"""The highest chance of an accidental hit to accept where the text points to all operands, to some, or to none."""
_DOUBTED = 0.125
"""How much less is accepted for a number that looks like a quotation."""
_PERIODS = [Support("derived", Decimal(size)) for size in (7, 12, 24, 30, 52, 365)]
_WHOLE = Support("derived", Decimal(100), PERCENT)
_each = chain.from_iterable

Stage = tuple[Iterable[Derivation], float]


class Deriver:
    """Searches on behalf of one text. The user's question says what is meant too, but only for a brief answer."""

    def __init__(self, answer: AnswerTrace, store: FactStore) -> None:
        self._answer, self._store, self.search = answer, store, Search()
        cited = (support.fact for support in answer.supports.values())
        quoted = dict.fromkeys(fact.node.root() for fact in cited if fact and fact.node.source.verdict == "tool")
        self.roots = list(dict.fromkeys([*islice(quoted, 12), *map(store.root_of, reversed(store.recent))]))
        """The results that are searched: those that the text cites, then the latest."""
        self._question = store.question if len(answer.claims) <= 12 else ""

    @cachedproperty
    def _groups(self) -> list[FactGroup]:
        small = sorted((root for root in self.roots if root.source.size <= 120), key=lambda root: root.source.sequence)
        columns = columns_of(self._store.tools.reader, [root.number for root in small])
        across = (group for group in columns if len({fact.node.source for fact in group.members}) > 1)
        return [*(group for root in self.roots for group in groups_of(root, self._store)), *across]

    @cachedproperty
    def _totals(self) -> list[Support]:
        columns = (group.members for group in self._groups[:20] if group.is_column)
        return [as_operand(each) for column in columns for each in of_series(column, False) if each.kind == "sum"]

    def records_of(self, claim: Mention) -> list[Node]:
        """The records that a claim is said of, and those that its line quotes."""
        answer = self._answer
        facts = (found.fact for at, found in answer.supports.items() if answer.claims[at].line == claim.line)
        rows = (fact.node.record() for group in self._groups[:30] if group.is_column for fact in group.members[:40])
        nearest = answer.matcher.subjects.nearest(claim, (row.number for row in rows))
        named = map(self._store.tools.reader.node, nearest[:2])
        return list(dict.fromkeys([*named, *(fact.node.record() for fact in facts if fact)]))[:3]

    def derive(self, index: int, before: list[Support], after: list[Support]) -> Support | None:
        """A number that a prompt or another record has, or that a field's name labels, is likelier a quotation."""
        answer, claim = self._answer, self._answer.claims[index]
        objection = answer.refuted.get(index)
        is_field = bool(claim.label) and name_tokens(claim.label) in self._store.tools.fields
        is_doubted = objection or is_field or index in answer.prompted
        for amount in () if claim.reading.in_range else claim.amounts:
            is_fraction = not amount.unit and amount.step == FRACTION_STEP and amount.value * 100 % 1 != 0
            ratio = is_percent(amount) or is_fraction
            cued = called_for(f"{claim.sentence} {'' if claim.label else self._question}", ratio)
            wider = chain(self._in_records(index, before, ratio), self._in_groups(claim, ratio))
            stages = chain(self._in_text(index, before, after, ratio), wider if cued or not is_doubted else ())
            for candidates, limit in stages:
                found = self.search.find(claim, amount, candidates, limit * (_DOUBTED if is_doubted else 1), cued)
                # Another record's value is not to be rebuilt out of itself.
                if found and not (objection and set(objection.places) & set(found.places)):
                    return found
        return None

    def _in_text(self, index: int, before: list[Support], after: list[Support], ratio: bool) -> Iterator[Stage]:
        """Among the numbers that the text and the question give."""
        yield _each(of_series(cells, ratio) for cells in self._answer.columns_above(index)), NARROW
        yield of_pairs(self._answer.operands_beside(index)[::-1], ratio), NARROW
        yield of_pairs(_distinct([*before[-2:], *after[:2]]), ratio), NARROW
        yield _each(of_series(run, ratio, run[:1]) for run in _runs(before[::-1], after)), NARROW
        yield of_pairs(_distinct([*before[-4:], *after[:2]]), ratio), NEAR
        yield of_pairs(_distinct([*before[-8:], *after[:4]]), ratio), NEAR
        yield against([*before[-1:], *after[:1]], _distinct(before), ratio), 2 * WIDE
        # A price for the nights or hours that the user asked about, or what is left of their budget.
        given = self._store.asked()
        records = self.records_of(self._answer.claims[index])[:1] if given and not ratio else []
        asked = against(given, [*before[-2:], *_each(map(quantities_of, records))], False)
        yield (each for each in asked if each.kind in ("product", "difference") and not ratio), NEAR

    def _in_records(self, index: int, before: list[Support], ratio: bool) -> Iterator[Stage]:
        """Between the numbers beside a claim, the records that it is said of, and the columns that they stand in."""
        claim = self._answer.claims[index]
        close = self._answer.operands_beside(index)[:3] or before[-2:]
        records = [quantities_of(record) for record in self.records_of(claim)]
        yield against(close, list(_each(records[:2])), ratio), NARROW
        twins = _each(_in_same_column(one, other) for one, other in combinations(records, 2))
        yield _each(of_pairs(pair, ratio) for pair in twins), NARROW
        anchors = [*(each.fact for each in close if each.fact), *_each(records[:1])]
        columns = [group.members for group in self._groups[:30] if group.is_column]
        own = ((fact, column) for fact in anchors for column in columns if fact in column[:200])
        yield _each(of_series(column, ratio, [fact]) for fact, column in own), NEAR
        yield _each(chain(of_series(row, ratio, row), of_pairs(row, ratio)) for row in records), NEAR
        yield against(self._totals if close else (), close, ratio), WIDE
        prices = [each for each in close if each.unit and each.unit.dimension == "money"]
        yield (each for each in against(prices, _PERIODS, ratio) if each.kind in ("product", "quotient")), WIDE
        shares: list[Operand] = [*close]
        shares += _each(root.facts_within(2) for root in self.roots[:2] if REST.search(claim.sentence))
        yield against([_WHOLE], [each for each in shares if each.unit is PERCENT][:3], ratio), NEAR

    def _in_groups(self, claim: Mention, ratio: bool) -> Iterator[Stage]:
        """Within one row or column, the best named first."""
        said = claim.terms | terms(self._question)
        lists = (node for term in sorted(said) for node in islice(self._store.lists_named(term), 2))
        older = [root for root in dict.fromkeys(node.root() for node in lists) if root not in self.roots]
        groups = [*self._groups, *_each(groups_of(root, self._store) for root in older[:4])]
        groups.sort(key=lambda group: -best_fit(group.names, said))
        named = [group for group in groups if best_fit(group.names, said) >= 0.5]
        for is_column in False, True:
            best = [group for group in named if group.is_column == is_column][:2]
            yield _each(_within(named_part(group, said), group, ratio) for group in best), NARROW
            yield _each(of_series(group.members, ratio) for group in best), NARROW
            yield _each(_within(group.members, group, ratio) for group in best), NEAR
        columns = [group for group in groups if group.is_column]
        yield _each(_within(named_part(group, said), group, ratio) for group in columns[:12]), NEAR
        yield _each(of_series(group.members, ratio) for group in columns), 2 * WIDE
        yield _each(weighted_total(a.members, b.members) for a, b in combinations(columns[:8], 2) if not ratio), WIDE
        sections = (group.members[at : at + size] for group in columns[:3] for size in (3, 4, 5) for at in range(12))
        yield _each(of_series(section, False) for section in sections if not ratio), WIDE / 3
        yield _each(_within(group.members, group, ratio) for group in groups), WIDE


def _within(members: Sequence[Fact], group: FactGroup, ratio: bool) -> Iterator[Derivation]:
    """What some members of a group make among themselves, and as a share of it."""
    totals = [as_operand(each) for each in of_series(members, False) if ratio and each.kind == "sum"]
    yield from of_series(group.members, ratio, [*totals, *members[:16]]) if ratio else ()
    yield from chain(of_series(members, ratio), of_pairs(members, ratio))


def _in_same_column(ones: Sequence[Fact], others: Sequence[Fact]) -> Iterator[tuple[Fact, Fact]]:
    columns: dict[object, list[Fact]] = {}
    for other in others:
        columns.setdefault(other.column, []).append(other)
    return ((one, other) for one in ones for other in columns.get(one.column, ()))


def _distinct(supports: Sequence[Support]) -> list[Support]:
    return list({(support.value, support.places): support for support in supports}.values())


def _runs(*sides: Sequence[Support]) -> Iterator[Sequence[Support]]:
    """The numbers that lead up to a claim or follow it, as in a bill: all, those of one field, or the subtotals."""
    for side in sides:
        series: dict[object, list[Support]] = {}
        for support in side:
            for key in (), (not support.fact,), (support.fact and support.fact.label,):
                series.setdefault((support.unit, *key), []).append(support)
        for run in islice(series.values(), 9):
            yield from (run[:size] for size in sorted({*range(2, min(len(run), 8)), len(run)}))
