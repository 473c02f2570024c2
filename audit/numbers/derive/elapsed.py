"""Arithmetic on dates and times: the time between two of them, and a date some days from another."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import combinations, product

from ..evidence.facts import Fact, Node
from ..match.support import Support, combined, of_fact
from ..read.claims import Mention
from ..read.moments import moment_of
from ..read.units import DAY, SECOND, YEAR
from .answer import Moment
from .groups import Pool
from .operations import Derivation, Operation
from .plan import NARROW, Deriver

_MAX_ROWS = 300


def elapsed(claim: Mention, cited: Sequence[Moment], deriver: Deriver) -> Support | None:
    """A duration as the time between two moments that the text cites, or that stand in one record."""
    for amount in claim.amounts:
        if amount.unit is None or amount.unit.dimension != "time":
            continue
        rows = list(dict.fromkeys(fact.node for fact in deriver.cited))[:20]
        records = [node for root in deriver.roots for node in _records(root, 4)][:_MAX_ROWS]
        # A result with a single date, such as today's, is compared with the dates that the text cites.
        lone = [moments[0] for node in records[:40] if len(moments := _moments(node)) == 1 and _is_outermost(node)]
        named = [node for node in records if any(name in claim.sentence for _, name in node.names if len(name) > 2)]
        stages: list[list[Sequence[Moment]]] = [
            [cited[-2:]],
            [cited, *(_moments(row) for row in rows)],
            [(one, other) for one in lone[:3] for other in (*cited, *(m for row in rows for m in _moments(row)))],
            [_moments(node) for node in named],
            [[moment for node in records for moment in _moments(node)]] if len(records) < 8 else [],
            [_moments(node) for node in records],
        ]
        for stage in stages:
            spans = [span for moments in stage for span in _spans(moments[:8], amount.unit is YEAR)]
            attempt = Pool(spans, SECOND), _AS_IS
            if spans and (found := deriver.search.find(claim, amount, [attempt], NARROW)):
                return found
    return None


def _as_is(pool: Pool) -> Iterator[Derivation]:
    return (Derivation(member.value, "{}", (member,)) for member in pool.members)


_AS_IS = Operation(_as_is, "same", is_signed=False)


def _records(node: Node, depth: int) -> Iterator[Node]:
    if any(fact.form.startswith("@") for fact in node.facts[:30]):
        yield node
    for child in node.children[:20] if depth else ():
        yield from _records(child, depth - 1)


def _is_outermost(node: Node) -> bool:
    return all(not isinstance(each.key, int) for each in node.lineage())


def _moments(node: Node) -> list[Moment]:
    facts: Sequence[Fact] = node.facts[:30]
    return [(fact.form, of_fact(fact)) for fact in facts if fact.form.startswith("@")]


def _spans(moments: Sequence[Moment], in_whole_years: bool) -> Iterator[Support]:
    for (first, one), (second, other) in combinations(moments, 2):
        if ("T" in first) != ("T" in second):  # a date and a timestamp are compared by day
            first, second = first.partition("T")[0], second.partition("T")[0]
        if first.startswith("@-") != second.startswith("@-") and "T" not in first:
            first, second = "@" + first[-6:], "@" + second[-6:]
        start, end = moment_of(first), moment_of(second)
        if not start or not end or start[0] != end[0] or start == end:
            continue
        seconds = int((end[1] - start[1]).total_seconds())
        if start[0] == "time":
            seconds %= 86400
        elif seconds < 0:
            first, second, seconds = second, first, -seconds
        value = Decimal(seconds)
        if in_whole_years:  # an age is rounded down
            value -= value % YEAR.factors[0]
        yield combined(value, SECOND, f"{second.lstrip('@T-')} - {first.lstrip('@T-')}", (other, one))


def shifted(claim: Mention, cited: Sequence[Moment], quantities: Sequence[Support]) -> Support | None:
    """A date or time as a cited one plus or minus a cited duration."""
    durations = [(each, each.unit) for each in quantities if each.unit and each.unit.dimension == "time"]
    for (key, moment), (duration, unit), sign in product(cited[-3:], durations[-2:], (1, -1)):
        start, seconds = moment_of(key), duration.value * unit.factors[0]
        if not start or not 0 < seconds < 10**9 or (seconds >= DAY.factors[0]) == (start[0] == "time"):
            continue
        if not set(claim.reading.keys).isdisjoint(_keys(start[1] + timedelta(seconds=sign * int(seconds)), start[0])):
            formula = f"{key.lstrip('@T-')} {'+' if sign > 0 else '-'} {duration.term} {unit.name}"
            return combined(Decimal(0), None, formula, (moment, duration))
    return None


def _keys(moment: datetime, sort: str) -> tuple[str, ...]:
    if sort == "time":
        return (f"@T{moment:%H:%M}",)
    return (f"@-{moment:%m-%d}", f"@{moment:%Y-%m-%d}") if sort == "date" else (f"@-{moment:%m-%d}",)
