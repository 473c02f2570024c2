"""Tries derivations against a claim, and accepts a hit only if chance is unlikely to have produced it.

The chance is estimated from the search itself: the more of its other candidates lie near the claimed value, and the
fewer digits the claim states, the more likely it is that an invented number would have hit one too.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from decimal import Decimal
from itertools import islice

from ....record.pacing import giving_way
from ..evidence.facts import Fact
from ..match.precision import Interval, digits_stated, grain, interval, is_coarse
from ..match.support import Support, combined, of_fact
from ..read.claims import Mention
from ..read.quantities import is_percent
from ..read.readings import Amount, show
from ..read.units import COUNT, ONE, conversions, convert
from .operations import Derivation, Kind, fact_of
from .series import Operand

_MAX_CANDIDATES = 1500
_SHOWN_OPERANDS = 12
_CLOSE = 25
_OTHER_KIND = 0.3
"""How much less is accepted of an operation when the words call for another."""


class Search:
    """Searches for the claims of one text, which can bear each other out."""

    def __init__(self) -> None:
        self.patterns: dict[object, dict[Decimal, int]] = defaultdict(dict)
        """For each formula over certain fields, the values that it gave in one column or phrase, and their lines."""

    def find(
        self, claim: Mention, amount: Amount, candidates: Iterable[Derivation], limit: float, cued: Collection[Kind]
    ) -> Support | None:
        """`limit` is the highest chance of an accidental hit to accept. The words call for the kinds in `cued`."""
        within, centre = interval(amount, claim.hedge), abs(amount.value)
        reach = max(centre / 2, 5 * (within.high - within.low))
        budget = min(_MAX_CANDIDATES, 60 * 5 ** (digits_stated(amount, within) - 1))
        hits: list[tuple[bool, Decimal, Derivation, Decimal]] = []
        near: dict[Decimal, bool] = {}
        for candidate in giving_way(islice(candidates, budget)):
            if candidate.kind == "mean" and "mean" not in cued and (cued or len(candidate.operands) < 3):
                continue
            for factor in _factors(claim, amount, candidate):
                value = abs(convert(candidate.value, factor))
                if abs(value - centre) > reach or not _sign_agrees(claim, candidate):
                    continue
                if not within.holds(value):
                    near[value] = near.get(value) or candidate.kind in cued
                elif _is_credible(claim, amount, candidate, factor, within):
                    hits.append((candidate.kind not in cued, abs(value - centre), candidate, factor))
        for is_uncued, error, candidate, factor in sorted(hits, key=lambda hit: hit[:2]):
            rivals = [value for value, is_cued in near.items() if is_cued or is_uncued]
            chance = _chance(amount, within, rivals, reach, is_uncued, not error)
            if self._is_repeated(claim, candidate) or chance <= limit * (_OTHER_KIND if cued and is_uncued else 1):
                found = _support(amount, candidate, factor)
                return replace(found, strength="strong" if chance < 0.01 else "medium" if chance < 0.05 else "weak")
        return None

    def _is_repeated(self, claim: Mention, candidate: Derivation) -> bool:
        """Whether the same formula over the same fields gives a like number on another line, which chance would not."""
        facts = list(map(fact_of, candidate.operands[:3]))
        fields = tuple(fact and fact.column for fact in facts)
        values = self.patterns[claim.header or claim.word_before, candidate.formula, fields] if any(facts) else {}
        values[candidate.value] = claim.line
        return len(set(values.values())) > 1


def _chance(amount: Amount, within: Interval, rivals: list[Decimal], reach: Decimal, extra: int, exact: bool) -> float:
    """An exact hit has only exact rivals. Invented numbers are often round, so a round one needs stronger evidence."""
    width, round_step = within.high - within.low, grain(amount, within)
    if exact and (width := amount.step):
        rivals = [rival for rival in rivals if not rival % width]
        spread = max((len(rivals) + extra) * width, sum(not rival % round_step for rival in rivals) * round_step / 2)
    else:
        spread = (len(rivals) + extra) * (width := max(width, round_step / 3))
    # Candidates cluster, as when small values are added to a large one, so the close ones are counted again.
    close = sum(abs(rival - abs(amount.value)) <= _CLOSE * width for rival in rivals)
    return max(float(spread / reach / 2), (close - 1) / (2 * _CLOSE))


def _factors(claim: Mention, amount: Amount, candidate: Derivation) -> Iterable[Decimal]:
    """What a candidate must be multiplied by to be in the claim's terms. Nothing if the types disagree."""
    if candidate.kind in ("change", "share"):
        return (1 / amount.unit.factors[0] if amount.unit and is_percent(amount) else ONE,)
    factors = conversions(amount.unit, candidate.unit)
    if candidate.kind in ("product", "quotient"):
        return {ONE, *factors}
    if claim.counted and not claim.label and candidate.unit not in (None, COUNT):
        return ()
    first = candidate.operands[0]
    if ONE not in factors or not isinstance(first, Fact):
        return factors[:1] if is_percent(amount) else factors
    # A table of figures often leaves its scale to a caption that the tool did not return.
    is_uncaptioned = amount.scale > 1 and first.node.is_row
    return (*factors, *(first.node.source.scales or ([amount.scale] if is_uncaptioned else ())))


def _is_credible(claim: Mention, amount: Amount, candidate: Derivation, factor: Decimal, within: Interval) -> bool:
    """Not if the result is just one of its terms at this precision, nor if a small bare number had to be rounded."""
    if any(within.holds(operand.value * factor) for operand in candidate.operands[:_SHOWN_OPERANDS]):
        return candidate.kind in ("change", "share", "quotient") or not amount.value
    is_bare = not claim.hedge and not is_percent(amount) and is_coarse(amount, within)
    is_exact = abs(convert(candidate.value, factor)) == abs(amount.value)
    return is_exact or not (is_bare and (claim.counted or grain(amount, within) > amount.step))


def _sign_agrees(claim: Mention, candidate: Derivation) -> bool:
    if candidate.kind == "difference" or (claim.reading.sign != "-" and candidate.kind != "change"):
        return True
    return claim.direction * candidate.value >= 0 or candidate.kind == "product"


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
    cited = [operand for operand in candidate.operands[len(shown) : 200] if isinstance(operand, Support)]
    operands = [*shown, *cited, _as_support(candidate.operands[-1])]
    return combined((candidate.value * factor).copy_sign(amount.value), amount.unit, formula, operands)


def as_operand(candidate: Derivation) -> Support:
    return _support(Amount(candidate.value, ONE, candidate.unit), candidate, ONE)


def _as_support(operand: Operand) -> Support:
    return of_fact(operand) if isinstance(operand, Fact) else operand
