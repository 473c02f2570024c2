"""Which exact values a stated number can stand for."""

from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from ..evidence.facts import Fact
from ..read.claims import Hedge, Mention
from ..read.moments import implied_keys
from ..read.quantities import step_of
from ..read.readings import Amount
from ..read.units import ONE, PERCENT, conversions
from .support import Support

_ABOUT = Decimal("0.05")
_BOUND = Decimal("0.15")


class Interval(NamedTuple):
    """Magnitudes from `low` to `high`, both included."""

    low: Decimal
    high: Decimal

    def holds(self, value: Decimal) -> bool:
        return self.low <= abs(value) <= self.high


@lru_cache(maxsize=256)
def interval(amount: Amount, hedge: Hedge) -> Interval:
    """62.4 stands for 62.35 to 62.45. Trailing zeros are rounding after "about", and in a number like 94,000."""
    magnitude, step = abs(amount.value), amount.step
    below = above = step / 2
    if not magnitude:
        return Interval(magnitude, above if step < 1 else magnitude)
    round_step = step_of(magnitude.normalize()) if step >= amount.scale else step
    if hedge == "over":
        above = max(above, min(round_step, magnitude * _BOUND))
    elif hedge == "under":
        below = max(below, min(round_step, magnitude * _BOUND))
    elif hedge == "about" or (round_step >= 1000 * step and magnitude >= 10 * round_step):
        below = above = max(above, min(round_step / 2, magnitude * _ABOUT))
    return Interval(magnitude - below, magnitude + above)


def digits_stated(amount: Amount, within: Interval) -> int:
    """How many digits of the number carry information."""
    width = within.high - within.low
    return max(1, (abs(amount.value) / width).adjusted() + 1) if width and amount.value else 1


def grain(amount: Amount, within: Interval) -> Decimal:
    """How far apart the numbers are that would be written like this one. Invented numbers tend to be round."""
    return max(within.high - within.low, step_of(amount.value.normalize()) if amount.value else ONE)


def is_coarse(amount: Amount, within: Interval) -> bool:
    """Whether it has at most two telling digits, and so can match by accident."""
    return abs(amount.value) < 100 * grain(amount, within)


def is_comparable(claim: Mention, fact: Fact) -> bool:
    if fact.form:
        return fact.form.startswith("@") and claim.reading.kind == ("time" if fact.form[1] == "T" else "date")
    return (
        claim.reading.kind == "number"
        and (claim.amounts[0].unit is PERCENT) == (fact.unit is PERCENT)
        and bool(conversions(claim.amounts[0].unit, fact.unit))
    )


def states(claim: Mention, fact: Fact) -> bool:
    """Whether a claim gives a fact's value, whatever it is said of."""
    if fact.form:
        return not set(claim.reading.keys).isdisjoint(implied_keys(fact.form) if fact.form[0] == "@" else [fact.form])
    return any(
        interval(amount, claim.hedge).holds(fact.value * factor)
        for amount in claim.amounts
        for factor in (*conversions(amount.unit, fact.unit), *fact.node.source.scales)
    )


def restates(claim: Mention, support: Support) -> bool:
    """Whether a claim says again, perhaps rounded, a value that was already derived."""
    amount = claim.amounts[0]
    within = interval(amount, claim.hedge)
    if amount.unit is not support.unit or not within.holds(support.value) or amount.value < 0 < support.value:
        return False
    return digits_stated(amount, within) > 1 or amount.unit is not None
