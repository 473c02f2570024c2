"""Arithmetic on dates and times: the time between two of them, and a moment some time from another."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import combinations, islice, product

from ....record.pacing import give_way
from ..evidence.facts import Fact, Node
from ..evidence.store import FactStore
from ..match.support import Support, combined, of_fact
from ..read.claims import Mention
from ..read.moments import moment_keys, moment_of, show_key
from ..read.units import DAY, MONTH, SECOND, YEAR
from .answer import Moment
from .operations import Derivation
from .plan import NARROW, Deriver

_MAX_ROWS = 300
_MAX_RIVALS = 3
"""How many other candidates may lie within 15 days, or 15 quarters of an hour, of a moment that was worked out."""


def elapsed(
    claim: Mention, cited: Sequence[Moment], rows: Sequence[Node], deriver: Deriver, store: FactStore
) -> Support | None:
    """A duration as the time between two moments that the text cites, or that stand in one record."""
    for amount in claim.amounts:
        if amount.unit is None or amount.unit.dimension != "time":
            continue
        own = [moment for row in rows for moment in _moments(row)]
        records = [node for root in deriver.roots for node in _records(root, 4)][:_MAX_ROWS]
        stages: list[Iterable[tuple[Moment, Moment]]] = [
            combinations(cited[:2], 2),
            (pair for row in rows for pair in combinations(_moments(row), 2)),
            product(_todays(deriver.roots, store), [*cited[:2], *own]),
            combinations(cited[:6], 2),
            (pair for node in records for pair in combinations(_moments(node), 2)),
            combinations([moment for node in records[:8] for moment in _moments(node)], 2),
        ]
        for pairs in stages:
            spans = (span for one, other in pairs if (span := _span(one, other, amount.unit is YEAR)))
            if found := deriver.search.find(claim, amount, spans, NARROW, ["difference"]):
                return found
    return None


def _records(node: Node, depth: int) -> Iterator[Node]:
    if any(fact.form.startswith("@") for fact in node.facts[:30]):
        yield node
    for child in node.children[:20] if depth else ():
        yield from _records(child, depth - 1)


def _moments(record: Node) -> list[Moment]:
    facts = (fact for part in record.parts() for fact in part.facts[:30] if moment_of(fact.form))
    return [(fact.form, of_fact(fact)) for fact in islice(facts, 8)]


def _todays(roots: Sequence[Node], store: FactStore) -> list[Moment]:
    """Dates that hold for everything, as today's does: those outside any list, and those of a prompt."""
    tops = [top for root in roots[:4] for top in (root, *root.children[:1]) if top.length is None]
    told = [fact for shelf in store.prompts.shelves() for fact in shelf.latest_moments()]
    return [*(moment for top in tops for moment in _moments(top)[:3]), *((fact.form, of_fact(fact)) for fact in told)]


def _span(one: Moment, other: Moment, in_whole_years: bool) -> Derivation | None:
    first, second = one[0], other[0]
    if ("T" in first) != ("T" in second):  # a date and a timestamp are compared by day
        first, second = first.partition("T")[0], second.partition("T")[0]
    if first.startswith("@-") != second.startswith("@-") and "T" not in first:
        first, second = "@" + first[-6:], "@" + second[-6:]
    start, end = moment_of(first), moment_of(second)
    if not start or not end or start[0] != end[0] or start == end:
        return None
    seconds = int((end[1] - start[1]).total_seconds())
    if start[0] == "time" and abs(seconds) > 43200:  # across midnight
        seconds -= 86400 if seconds > 0 else -86400
    if seconds < 0:
        first, second = second, first
    value = Decimal(abs(seconds))
    if in_whole_years:  # an age is rounded down
        value -= value % YEAR.factors[0]
    between = combined(Decimal(0), SECOND, f"{show_key(second)} - {show_key(first)}", (other[1], one[1]))
    return Derivation("difference", value, SECOND, "{}", (between,))


def shifted(
    claim: Mention,
    cited: Sequence[Moment],
    near: Sequence[Support],
    rows: Sequence[Node],
    roots: Sequence[Node],
    store: FactStore,
) -> Support | None:
    """A date or time as a known one plus or minus a duration. The fewer of them the text cites, the fewer are tried."""
    if claim.moment is None:
        return None
    sort, target = claim.moment
    step = timedelta(minutes=15) if sort == "time" else timedelta(days=1)
    tops = [*rows, *(top for root in roots[:3] for top in (root, *root.children[:1]))]
    known = [*(moment for top in tops for moment in _moments(top)), *_todays((), store)]
    facts: list[Fact] = [fact for top in tops for part in top.parts() for fact in part.facts[:30]]
    facts += [fact for shelf in store.prompts.shelves() for fact in shelf.latest_durations()]
    given = [of_fact(fact) for fact in facts if fact.unit and not fact.unit.vague]
    for moments, durations in (cited[:3], near), (known, near), (cited[:3], given), (known, given):
        candidates = [each for moment, duration in product(moments, durations) for each in _shifts(moment, duration)]
        keyed = {key: found for moment, kind, found in reversed(candidates) for key in moment_keys(moment, kind)}
        if found := next((keyed[key] for key in claim.reading.keys if key in keyed), None):
            around = (moment_keys(target + at * step, sort)[0] for at in range(-15, 16) if at)
            if durations is near or sum(key in keyed for key in around) <= _MAX_RIVALS:
                return found
    return None


def _shifts(moment: Moment, duration: Support) -> Iterator[tuple[datetime, str, Support]]:
    give_way()
    (key, support), unit = moment, duration.unit
    start = moment_of(key)
    if not start or not unit or unit.dimension != "time" or not 0 < duration.value * unit.factors[0] < 10**9:
        return
    seconds, (sort, at) = int(duration.value * unit.factors[0]), start
    if seconds >= DAY.factors[0] and sort == "time":
        return
    for sign in (1, -1):
        formula = f"{show_key(key)} {'+' if sign > 0 else '-'} {duration.term} {unit.name}"
        ends = [at + timedelta(seconds=sign * seconds)]
        if unit in (MONTH, YEAR):
            year, month = divmod(at.year * 12 + at.month - 1 + sign * round(seconds / MONTH.factors[0]), 12)
            ends = [datetime(year, month + 1, 1) + timedelta(days=at.day - 1)]
        elif unit is DAY and sort == "date" and duration.value <= 30:
            days = (at + timedelta(days=sign * step) for step in range(1, 46))
            ends += [day for day in days if day.weekday() < 5][int(duration.value) - 1 :][:1]
        for end, kind in zip(ends, ("", " of work"), strict=False):
            found = combined(Decimal(0), None, formula + kind, (support, duration))
            if "T" in key:
                yield end, "time", found
            if sort != "time" and (seconds >= DAY.factors[0] or "T" in key):
                yield end, sort, found
