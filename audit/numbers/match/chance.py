"""How likely a value is to be in the evidence by chance, and so how firm a link to the text it needs."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import chain, islice

from ....record.findings import MatchStrength
from ..evidence.shelf import Shelf
from ..evidence.store import FactStore
from ..read.claims import Mention
from ..read.moments import moment_keys
from ..read.units import ONE, conversions
from .agreement import Hit, is_named
from .attribution import Subjects
from .precision import grain, interval, is_coarse

_NEIGHBOURS = range(-20, 21)
_RARE = 3
"""A value is common if more than this many of the 40 that would be written like it are in the evidence too."""
_FEW = 8
"""The most records that a link may leave to choose from."""
_SMALL_TEXT = 60


def strength(claim: Mention, hit: Hit, store: FactStore, subjects: Subjects) -> MatchStrength | None:
    """None if the value is common and nothing ties it to what the text says."""
    fact, source = hit.fact, hit.fact.node.source
    has_field, is_recent = is_named(claim, fact), store.is_recent(source)
    is_small, (has_record, twins) = source.size <= _SMALL_TEXT, subjects.link(claim, fact)
    alike = list(islice(twins, _FEW + 1))
    has_record = has_record and len(alike) <= _FEW
    if has_record and has_field:
        return "strong"
    if (is_small or not _is_loose(claim, hit)) and _are_few(_neighbours(claim, hit, store.shelf_of(source)), _RARE):
        return "strong" if has_record or has_field else "medium" if is_recent else "weak"
    is_one_of_few = _are_few((store.is_recent(twin.node.source) or not is_recent for twin in chain(alike, twins)), _FEW)
    if has_record or (has_field and is_one_of_few):
        return "medium"
    stands_out = has_field or (is_one_of_few and (is_small or not fact.in_prose))
    return "weak" if is_recent and stands_out and (hit.is_exact or is_small) else None


def _are_few(found: Iterable[bool], most: int) -> bool:
    return not any(islice(filter(None, found), most, None))


def _is_loose(claim: Mention, hit: Hit) -> bool:
    """Whether a number of few digits had to be rounded, or given a unit, to fit."""
    fact, amount = hit.fact, hit.amount
    if amount is None or (hit.is_exact and not (amount.unit and fact.in_prose and not fact.unit)):
        return False
    return is_coarse(amount, interval(amount, claim.hedge))


def _neighbours(claim: Mention, hit: Hit, shelf: Shelf) -> Iterable[bool]:
    """For each of the numbers like the claim's, whether it would have been found just as well."""
    if hit.amount is None:
        if claim.moment is None:
            return ()
        sort, moment = claim.moment
        gap = timedelta(minutes=5 if moment.minute % 5 == 0 else 1) if sort == "time" else timedelta(days=1)
        return (shelf.has_key(moment_keys(moment + at * gap, sort)[-1]) for at in _NEIGHBOURS if at)
    within, centre = interval(hit.amount, claim.hedge), abs(hit.fact.value)
    scale = centre / abs(hit.value) if hit.value else ONE
    half = (within.high - within.low) * scale / 2
    columns = [values for unit, values in shelf.quantities.items() if conversions(hit.amount.unit, unit)]
    steps = {hit.amount.step * scale, grain(hit.amount, within) * scale}
    others = {centre + at * step for step in steps for at in _NEIGHBOURS if at}
    if hit.is_exact:
        return (any(values.newest(other, 1) for values in columns) for other in others)
    return (any(values.between(other - half, other + half, 1) for values in columns) for other in others)
