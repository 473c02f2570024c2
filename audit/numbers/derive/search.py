"""Tries a set of operations against a claim, and accepts a hit only if chance is unlikely to have produced it.

The chance is estimated from the search itself: the more of its other candidates lie near the claimed value, and the
fewer digits the claim states, the more likely it is that an invented number would have hit one too.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from decimal import Decimal

from ..evidence.facts import Fact
from ..match.precision import Interval, digits_stated, grain, interval, is_coarse
from ..match.support import Support, combined, of_fact
from ..read.claims import Mention
from ..read.quantities import is_percent
from ..read.readings import Amount, show
from ..read.units import COUNT, ONE, conversions, convert
from .groups import MIXED, FactGroup, Pool
from .operations import CHANGES, CHANGES_OF_FIRST, WEIGHTED_TOTAL, Derivation, Operation

Attempt = tuple[Pool, Operation]

_MAX_CANDIDATES = 800
_SHOWN_OPERANDS = 12
_CLOSE = 25


class Search:
    """Keeps the candidates of each attempt, sorted by magnitude, for all the claims of one text."""

    def __init__(self) -> None:
        self._tables: dict[Attempt, tuple[list[Decimal], list[Derivation]]] = {}

    def find(self, claim: Mention, amount: Amount, attempts: Iterable[Attempt], max_chance: Decimal) -> Support | None:
        within, centre = interval(amount, claim.hedge), abs(amount.value)
        # Invented numbers are often round, so a round one needs stronger evidence.
        width = max(within.high - within.low, grain(amount, within) / 3)
        reach = max(centre / 2, 5 * (within.high - within.low))
        budget = min(_MAX_CANDIDATES, 12 * 10 ** min(4, digits_stated(amount, within) - 1))
        floor = centre - reach
        hits: list[tuple[Decimal, Derivation, Decimal]] = []
        rivals: set[Decimal] = set()
        for pool, operation in attempts:
            for factor in _factors(amount, pool, operation, claim):
                if operation.gives == "same" and operation is not WEIGHTED_TOTAL and pool.ceiling * factor < floor:
                    continue
                magnitudes, candidates = self._table(pool, operation)
                budget -= len(magnitudes)
                first = bisect_left(magnitudes, floor / factor)
                for index in range(first, bisect_right(magnitudes, (centre + reach) / factor)):
                    value, candidate = convert(magnitudes[index], factor), candidates[index]
                    if not _sign_agrees(claim, candidate, operation):
                        continue
                    if not within.holds(value):
                        rivals.add(value)
                    elif operation.gives != "same" or not _is_one_operand(candidate, factor, within):
                        hits.append((abs(value - centre), candidate, factor))
            if len(rivals) > max_chance * 2 * reach / width:
                return None
            if budget <= 0:
                break
        # Candidates cluster, as when small values are added to a large one, so the close ones are counted again.
        close = sum(abs(rival - centre) <= _CLOSE * width for rival in rivals)
        if not hits or close > max(ONE, max_chance * 2 * _CLOSE):
            return None
        error, candidate, factor = min(hits, key=lambda hit: hit[0])
        is_bare = not claim.hedge and not is_percent(amount) and is_coarse(amount, within)
        if error and is_bare and (claim.counted or (rivals and grain(amount, within) > amount.step)):
            return None
        return _support(amount, candidate, factor)

    def _table(self, pool: Pool, operation: Operation) -> tuple[list[Decimal], list[Derivation]]:
        if (table := self._tables.get((pool, operation))) is None:
            candidates = sorted(operation.apply(pool), key=lambda candidate: abs(candidate.value))
            table = self._tables[pool, operation] = [abs(candidate.value) for candidate in candidates], candidates
        return table


def _factors(amount: Amount, pool: Pool, operation: Operation, claim: Mention) -> Iterator[Decimal]:
    """What an operation's results must be multiplied by to be in the claim's terms. None if the types disagree."""
    if operation.gives == "any":
        yield ONE
    elif pool.unit is MIXED:
        return
    elif operation.gives == "ratio":
        yield 1 / amount.unit.factors[0] if amount.unit and is_percent(amount) else ONE
    elif _may_share_unit(claim, amount, pool):
        factors = conversions(amount.unit, pool.unit)
        yield from factors
        first = pool.members[0]
        if ONE in factors and isinstance(first, Fact):
            yield from first.node.source.scales
            # A table of figures often leaves its scale to a caption that the tool did not return.
            if amount.scale > 1 and not first.node.source.scales and first.node.parent and first.node.parent.is_table:
                yield amount.scale


def _may_share_unit(claim: Mention, amount: Amount, pool: Pool) -> bool:
    if pool.unit is None and amount.unit and amount.unit.dimension not in ("money", "ratio"):
        return not isinstance(pool, FactGroup) or pool.fit(claim.terms) > 0
    return not claim.counted or bool(claim.label) or pool.unit in (None, COUNT)


def _is_one_operand(candidate: Derivation, factor: Decimal, within: Interval) -> bool:
    """Whether a sum is, at the precision stated, just one of its terms. The direct match has already refused that."""
    is_sum = "/" not in candidate.formula and len(candidate.operands) > 1
    return is_sum and any(within.holds(operand.value * factor) for operand in candidate.operands[:_SHOWN_OPERANDS])


def _sign_agrees(claim: Mention, candidate: Derivation, operation: Operation) -> bool:
    if not operation.is_signed or (claim.reading.sign != "-" and operation not in (CHANGES, CHANGES_OF_FIRST)):
        return True
    return claim.direction * candidate.value >= 0


def _support(amount: Amount, candidate: Derivation, factor: Decimal) -> Support:
    slots = candidate.formula.count("{}")
    shown = [_as_support(operand) for operand in candidate.operands[: slots + _SHOWN_OPERANDS]]
    summed = [operand.term for operand in shown[slots:]]
    if len(candidate.operands) > len(shown):
        summed[3:] = ["…"]
    formula = candidate.formula.format(*(operand.term for operand in shown[:slots]), all=" + ".join(summed))
    if candidate.formula == "{}":
        formula = shown[0].formula
    elif factor != 1 and factor.normalize().as_tuple().digits == (1,):
        formula = f"({formula}) * {show(factor)}" if factor > 1 else f"({formula}) / {show(1 / factor)}"
    elif factor != 1 and amount.unit:
        formula = f"{formula}, in {amount.unit.name}"
    value = candidate.value * factor
    last = _as_support(candidate.operands[-1])
    cited = [operand for operand in candidate.operands[len(shown) : 200] if isinstance(operand, Support)]
    return combined(value.copy_sign(amount.value), amount.unit, formula, [*shown, *cited, last])


def _as_support(operand: Fact | Support) -> Support:
    return of_fact(operand) if isinstance(operand, Fact) else operand
