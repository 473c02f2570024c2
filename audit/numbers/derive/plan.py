"""Decides where to search for arithmetic that the text does not write out: narrow places first, wide ones last."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import chain, islice

from ..evidence.facts import Fact, Node
from ..evidence.store import FactStore
from ..match.precision import interval, is_coarse
from ..match.support import Support
from ..read import vocabulary as cues
from ..read.claims import Mention
from ..read.quantities import FRACTION_STEP, is_percent
from ..read.readings import Amount
from ..read.units import ONE, PERCENT, Unit, conversions
from . import operations as ops
from .groups import MIXED, FactGroup, Pool, across_results, groups_of, named_parts, rows_of
from .operations import Operation
from .search import Attempt, Search

NARROW = Decimal("0.1")
"""The highest chance of an accidental hit that is accepted where the text points to the operands and the operation."""
WIDE = Decimal("0.015")
"""The same, where it does not."""

Stage = tuple[Iterable[Attempt], Decimal]
"""What to try, and the highest chance of an accidental hit at which to accept."""

_AFTER_ITS_PART = re.compile(r"[0-9](?: out)? of(?: the)?$")
_THE_REST = cues.cue(r"free\b left\b remain rest\b other\b unused idle available")
_WHOLE_POOL = (ops.TOTAL, ops.WEIGHTED_TOTAL, ops.MEAN, ops.SHARES_OF_TOTAL)


class Deriver:
    """Searches on behalf of one text. `cited` are the facts that the text quotes directly.

    The user's question says which operation and operands are meant, but only for a brief answer.
    """

    def __init__(self, store: FactStore, cited: Sequence[Fact], is_brief: bool) -> None:
        self.store = store
        self.cited = [fact for fact in cited if fact.node.source.verdict == "tool"]
        self.search = Search()
        quoted = list(dict.fromkeys(fact.node.root() for fact in self.cited[:200]))
        self.roots = list(dict.fromkeys([*quoted[:12], *reversed(store.recent)]))
        """The results that are searched: those that the text cites, then the latest."""
        self._question = store.question if is_brief else ""

    @cached_property
    def _groups(self) -> list[FactGroup]:
        rows = dict.fromkeys(fact.node for fact in self.cited[:40] if len(fact.node.facts) < 50)
        within = [group for root in self.roots for group in groups_of(root, self.store)]
        return [*(group for row in rows for group in rows_of(row)), *within, *across_results(self.roots)]

    def derive(
        self, claim: Mention, before: Sequence[Support], after: Sequence[Support], only_cited: bool = False
    ) -> Support | None:
        """`before` and `after` are the supported quantities around the claim, in the order of the text."""
        for amount in claim.amounts:
            for attempts, max_chance in self._plan(claim, amount, before, after, only_cited):
                if found := self.search.find(claim, amount, attempts, max_chance):
                    return found
        return None

    def _plan(
        self, claim: Mention, amount: Amount, before: Sequence[Support], after: Sequence[Support], only_cited: bool
    ) -> Iterator[Stage]:
        asked = [] if claim.label and len(before) + len(after) > 2 else _operations(self._question.lower(), amount)
        is_multiple = claim.written.endswith(("x", "fold"))
        cued = [ops.RATIOS] if is_multiple else list(dict.fromkeys(_operations(claim.sentence.lower(), amount) + asked))
        if before and before[-1].fact and _AFTER_ITS_PART.search(claim.before):
            yield _attempts(_with_its_siblings(before[-1].fact), [ops.SUMS_WITH_FIRST]), NARROW
        if amount.unit is PERCENT and _THE_REST.search(claim.sentence.lower()):
            shares = [fact for root in self.roots[:2] for fact in _shallow(root) if fact.unit is PERCENT]
            yield _attempts([Pool(shares, PERCENT)] if 0 < len(shares) <= 3 else [], [ops.COMPLEMENTS]), NARROW
        if claim.reading.in_range or (not cued and is_coarse(amount, interval(amount, claim.hedge))):
            return
        operations, limit = cued or _uncued(amount), NARROW if cued else WIDE
        yield _attempts(_runs(amount, before, after), [each for each in operations if each in _WHOLE_POOL]), limit
        if ops.SHARES in cued:
            yield _attempts(_nearest(amount, before[-2:]), [ops.SHARES]), limit
        for reach in (2, 4, 8):
            yield _attempts(_nearest(amount, [*before[-reach:], *after[: max(2, reach // 2)]]), operations), limit
        if ops.CHANGES in cued and before:
            alike = [support for support in before[-2::-1] if support.unit is before[-1].unit]
            yield [(Pool([before[-1], *alike], before[-1].unit), ops.CHANGES_OF_FIRST)], limit
        if only_cited:
            return
        yield _attempts(self._cited_records(), operations), limit
        if ops.DIFFERENCES in cued:
            yield self._against_evidence(amount, [*before[-2:], *after[:1]]), WIDE * 2
        # A total that follows its parts is checked against those alone: another sum would match only by chance.
        elif ops.TOTAL in cued and _follows_parts(amount, before, after):
            limit = WIDE
        yield from self._plan_in_evidence(claim, amount, cued, limit)

    def _plan_in_evidence(
        self, claim: Mention, amount: Amount, cued: list[Operation], limit: Decimal
    ) -> Iterator[Stage]:
        said, operations = claim.terms | cues.terms(self._question), cued or _uncued(amount)
        groups = chain(self._groups, self._older_groups(said))
        ranked = sorted(((group.fit(said), group) for group in groups), key=lambda pair: -pair[0])
        named = [group for fit, group in ranked if fit >= 0.5]
        columns = [group for _, group in ranked if group.field]
        for best in ([group for group in named if not group.field], [group for group in named if group.field]):
            yield _attempts((part for group in best[:2] for part in named_parts(group, said)), operations), limit
            yield _attempts(best[:2], operations), limit
        yield _attempts(named[:8], operations), limit / 2
        yield _attempts((part for group in columns[:12] for part in named_parts(group, said)), operations), limit
        yield _attempts(columns, [each for each in _WHOLE_POOL if each in (*cued, *_uncued(amount))]), WIDE * 3
        is_scant = sum(len(group.members) for _, group in ranked[:20]) <= 12
        yield _attempts((group for _, group in ranked), operations), limit if is_scant else WIDE
        if cued:
            yield _attempts(named[:6], [each for each in _uncued(amount) if each not in cued]), WIDE / 3

    def _older_groups(self, said: frozenset[str]) -> Iterator[FactGroup]:
        """Those of older results that hold a list which the sentence names."""
        lists = (node for term in sorted(said) for node in islice(self.store.lists_named(term), 2))
        older = [root for root in dict.fromkeys(node.root() for node in lists) if root not in self.roots]
        return (group for root in older[:4] for group in groups_of(root, self.store))

    def _cited_records(self) -> Iterator[Pool]:
        """One field of the items that the text names by identifier, such as the price of each flight."""
        fields: dict[tuple[str, Unit | None], list[Fact]] = {}
        rows = dict.fromkeys(fact.node for fact in self.cited if fact.form and not fact.form.startswith("@"))
        for row in list(rows)[:20]:
            for node in (row, *(child for child in row.children[:6] if child.length is None)):
                for fact in node.facts[:20]:
                    if not fact.form:
                        fields.setdefault((fact.label, fact.unit), []).append(fact)
        return (Pool(facts, unit) for (_, unit), facts in fields.items() if len(facts) > 1)

    def _against_evidence(self, amount: Amount, cited: Sequence[Support]) -> Iterator[Attempt]:
        """A cited number against one that the text leaves out, as in "the new fare is $243, so you get $2,544 back"."""
        for support in cited:
            if support.unit and conversions(amount.unit, support.unit):
                smallest_first = sorted((list(_shallow(root)) for root in self.roots), key=len)
                facts = [fact for result in smallest_first for fact in result]
                typed = [fact for fact in facts if fact.unit and conversions(support.unit, fact.unit) == (ONE,)]
                yield Pool([support, *typed[:100]], support.unit), ops.DIFFERENCES_FROM_FIRST


def _with_its_siblings(part: Fact) -> Iterator[Pool]:
    """The whole in "42 of 45 passed" is the part plus other counts of its record, such as the failed ones."""
    others = [fact for fact in part.node.facts if fact is not part and fact.unit is part.unit and not fact.form]
    counts = [fact for fact in others if fact.value > 0 and fact.value % 1 == 0]
    if 0 < len(counts) <= 4:
        yield Pool([part, *counts], part.unit)


def _follows_parts(amount: Amount, before: Sequence[Support], after: Sequence[Support]) -> bool:
    parts = [each for each in (before or after)[-4:] if each.unit is amount.unit and each.value < amount.value]
    return len(parts) > 1


def _shallow(node: Node, depth: int = 4) -> Iterator[Fact]:
    yield from (fact for fact in node.facts[:20] if not fact.form)
    for child in node.children[:6] if depth else ():
        yield from _shallow(child, depth - 1)


def _is_ratio(amount: Amount) -> bool:
    return is_percent(amount) or (amount.unit is None and amount.step == FRACTION_STEP and amount.value * 100 % 1 != 0)


def _operations(words: str, amount: Amount) -> list[Operation]:
    """The operations that the words call for. A percentage is itself a cue."""
    found: list[Operation] = []
    is_difference = cues.DIFFERENCE.search(words)
    if cues.MEAN.search(words):
        found += (ops.MEAN, ops.PARTIAL_MEANS)
    if _is_ratio(amount):
        if is_difference:
            found += (ops.CHANGES, ops.DIFFERENCES)
        if cues.SHARE.search(words):
            found += (ops.SHARES, ops.SHARES_OF_TOTAL) if amount.value < 100 else (ops.RATIOS,)
        return found
    if is_difference:
        found += (ops.DIFFERENCES, ops.REMAINDER)
    if cues.SUM.search(words):
        found += (ops.TOTAL, ops.WEIGHTED_TOTAL, ops.PARTIAL_SUMS)
    if cues.PRODUCT.search(words):
        found.append(ops.PRODUCTS)
    if cues.RATIO.search(words):
        found.append(ops.QUOTIENTS)
    return found


def _uncued(amount: Amount) -> list[Operation]:
    if _is_ratio(amount):
        return [ops.CHANGES, ops.SHARES, ops.SHARES_OF_TOTAL, ops.DIFFERENCES]
    if abs(amount.value) < 1000 * amount.step:
        return [ops.TOTAL, ops.WEIGHTED_TOTAL]
    return [ops.TOTAL, ops.WEIGHTED_TOTAL, ops.PARTIAL_SUMS, ops.DIFFERENCES, ops.PRODUCTS]


def _attempts(pools: Iterable[Pool], operations: Sequence[Operation]) -> Iterator[Attempt]:
    return ((pool, operation) for pool in (pools if operations else ()) for operation in operations)


def _in_one_unit(amount: Amount, supports: Sequence[Support]) -> Iterator[Pool]:
    """Cited numbers by dimension. Within one, 1.5 hours and 20 minutes are brought to the same unit."""
    pools: list[tuple[Unit | None, list[Support]]] = []
    for support in supports:
        for unit, members in pools:
            if (unit is None) == (support.unit is None) and (factors := conversions(unit, support.unit)):
                members.append(support if factors[0] == 1 else replace(support, value=support.value * factors[0]))
                break
        else:
            pools.append((support.unit, [support]))
    # A number without a unit is no operand for a sum of money, nor the reverse.
    is_free = _is_ratio(amount)
    return (Pool(members, unit) for unit, members in pools if is_free or unit is not None or amount.unit is None)


def _nearest(amount: Amount, supports: Sequence[Support]) -> Iterator[Pool]:
    distinct = list({(support.value, support.places): support for support in supports}.values())
    pools = list(_in_one_unit(amount, distinct))
    yield from (pool for pool in pools if len(pool.members) > 1)
    if len({support.unit for support in distinct}) > 1:
        yield Pool(distinct, MIXED)


def _runs(amount: Amount, before: Sequence[Support], after: Sequence[Support]) -> Iterator[Pool]:
    """The numbers that lead up to the claim or follow it, as in a bill: all, those of one field, or the subtotals."""
    for side in (before[::-1], after):
        by_field: dict[str | None, list[Support]] = {}
        for support in side:
            by_field.setdefault(support.fact.label if support.fact else None, []).append(support)
        quoted = [support for support in side if support.fact]
        for series in chain([side], [quoted] if len(quoted) < len(side) else [], list(by_field.values())[:4]):
            for pool in _in_one_unit(amount, series):
                size = len(pool.members)
                for length in sorted({*range(2, min(size, 8)), size} - {1}):
                    yield Pool(pool.members[:length][:: 1 if side is after else -1], pool.unit)
