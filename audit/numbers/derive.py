"""Decides where to search for arithmetic that the text does not write out: narrow places first, wide ones last."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import chain, islice

from . import operations as ops
from . import vocabulary as cues
from .claims import Claim
from .facts import Fact, Node
from .groups import MIXED, Group, Pool, across_results, groups_of, named_parts, rows_of
from .operations import Operation
from .quantities import FRACTION_STEP, is_percent
from .readings import Amount
from .search import Attempt, Search
from .store import Store
from .support import Support
from .units import Unit, conversions

NARROW = Decimal("0.1")
"""The highest chance of an accidental hit that is accepted where the text points to the operands and the operation."""
WIDE = Decimal("0.015")
"""The same, where it does not."""

_WHOLE_POOL = (ops.TOTAL, ops.WEIGHTED_TOTAL, ops.MEAN, ops.SHARES_OF_TOTAL)


class Deriver:
    """Searches on behalf of one text. `cited` are the facts that the text quotes directly."""

    def __init__(self, store: Store, cited: Sequence[Fact]) -> None:
        self.store = store
        self.cited = [fact for fact in cited if fact.node.source.verdict == "tool"]
        self.search = Search()
        self._question = cues.terms(store.question)

    @cached_property
    def roots(self) -> list[Node]:
        """The results that are searched: those that the text cites, then the latest."""
        quoted = list(dict.fromkeys(list(fact.node.lineage())[-1] for fact in self.cited[:200]))
        return list(dict.fromkeys([*quoted[:12], *reversed(self.store.recent)]))

    @cached_property
    def _groups(self) -> list[Group]:
        rows = dict.fromkeys(fact.node for fact in self.cited[:40] if len(fact.node.facts) < 50)
        within = [group for root in self.roots for group in groups_of(root, self.store)]
        return [*(group for row in rows for group in rows_of(row)), *within, *across_results(self.roots)]

    def derive(
        self, claim: Claim, before: Sequence[Support], after: Sequence[Support], only_cited: bool = False
    ) -> Support | None:
        """`before` and `after` are the supported quantities around the claim, in the order of the text."""
        for amount in claim.amounts:
            for attempts, max_chance in islice(self._plan(claim, amount, before, after), 2 if only_cited else None):
                if found := self.search.find(claim, amount, attempts, max_chance):
                    return found
        return None

    def _plan(
        self, claim: Claim, amount: Amount, before: Sequence[Support], after: Sequence[Support]
    ) -> Iterator[tuple[Iterable[Attempt], Decimal]]:
        asked = _operations(self.store.question.lower(), amount)
        cued = list(dict.fromkeys(_operations(claim.sentence.lower(), amount) + asked))
        operations = cued or _uncued(amount)
        narrow = NARROW if cued else WIDE
        if not cued and abs(amount.value) < 10 * amount.step:
            return
        if ops.TOTAL in operations or ops.MEAN in operations or ops.SHARES_OF_TOTAL in operations:
            yield _attempts(_runs(amount, before, after), [op for op in operations if op in _WHOLE_POOL]), narrow
        for reach in (2, 4, 8):
            yield _attempts(_nearest(amount, [*before[-reach:], *after[: max(2, reach // 2)]]), operations), narrow
        yield _attempts(self._cited_records(), operations), narrow

        said = claim.terms | self._question
        ranked = sorted(((group.fit(said), group) for group in self._groups), key=lambda pair: -pair[0])
        named = [group for fit, group in ranked if fit >= 0.5]
        others = [group for _, group in ranked[:40] if group.field]
        yield _attempts((part for group in named[:6] for part in named_parts(group, said)), operations), narrow
        yield _attempts(named[:3], operations), narrow
        yield _attempts((part for group in others[:12] for part in named_parts(group, said)), operations), narrow
        whole = [operation for operation in _WHOLE_POOL if operation in (*cued, *_uncued(amount))]
        yield _attempts((group for _, group in ranked if group.field), whole), WIDE * 3
        if ops.CHANGES in cued and before:
            alike = [support for support in before[-2::-1] if support.unit is before[-1].unit]
            yield [(Pool([before[-1], *alike], before[-1].unit), ops.CHANGES_OF_FIRST)], NARROW
        if ops.DIFFERENCES in operations and cued:
            yield self._against_evidence(amount, [*before[-2:], *after[:1]]), WIDE * 2
        yield _attempts((group for _, group in ranked), operations), WIDE
        if cued:
            yield _attempts(named[:6], [op for op in _uncued(amount) if op not in cued]), WIDE / 3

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
                facts = [fact for root in self.roots for fact in _shallow(root) if conversions(support.unit, fact.unit)]
                typed = [fact for fact in facts if fact.unit and conversions(support.unit, fact.unit) == (1,)]
                yield Pool([support, *typed[:100]], support.unit), ops.DIFFERENCES_FROM_FIRST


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
