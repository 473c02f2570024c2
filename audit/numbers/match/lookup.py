"""Looks a claim up in the evidence: at the precision stated, in any unit that converts, and only if the types agree."""

import re
from collections.abc import Iterator
from decimal import Decimal

from ...text.words import stem
from ..evidence.facts import Fact
from ..evidence.shelf import NEWEST_FACTS, Shelf
from ..evidence.store import FactStore
from ..read.claims import Mention
from ..read.readings import Amount, show
from ..read.units import CELSIUS, FAHRENHEIT, ONE, Unit, conversions, convert
from .agreement import Hit, is_said_to_be_a_quantity, sign_agrees, type_agrees
from .precision import interval

_LARGE_SCALES = [ONE.scaleb(power) for power in (3, 6, 9)]
_MONEY_SCALES = [ONE.scaleb(-2), ONE.scaleb(-6)]
_ENDING = re.compile(r"(?:end(?:ing|s)?(?: in| with)?|last (?:four|4)(?: digits)?|\.\.|[x•…]):?$")
_ONE_NUMBER = re.compile(r"[A-Za-z]+-([0-9]+)|(?:[vVM]|FY)([0-9]+(?:\.[0-9]+)?)")


def hits_of(claim: Mention, shelf: Shelf, store: FactStore) -> list[Hit]:
    keyed = [Hit(fact) for fact in _by_key(claim, shelf, store)]
    if keyed and (claim.reading.kind != "number" or claim.is_introduced_as_name):
        return keyed
    return [hit for amount in _amounts(claim, shelf) for hit in _by_value(claim, amount, shelf, store)] or keyed


def _by_key(claim: Mention, shelf: Shelf, store: FactStore) -> list[Fact]:
    reading = claim.reading
    if reading.kind == "number" and not reading.parts:
        return _by_digits(claim, shelf)
    for key in reading.keys:
        if facts := shelf.with_key(key) or (key[0] != "@" and shelf.with_part(key)):
            return facts
        # "May 20" in a result supports "May 20, 2024" if that year is known too.
        if reading.kind == "date" and len(key) == 11 and _is_known_year(key[:5], store):
            yearless = f"@{key[5:]}"
            return [fact for fact in shelf.with_key(yearless) if fact.form == yearless]
    return []


def _is_known_year(key: str, store: FactStore) -> bool:
    return store.tools.has_key(key) or any(shelf.has_key(key) for shelf in store.prompts.shelves())


def _by_digits(claim: Mention, shelf: Shelf) -> list[Fact]:
    """A bare number may be a year or an identifier, but the digits of an identifier never support a count."""
    if claim.is_year and (dates := shelf.with_key(f"@{claim.written}")):
        return dates
    # A day of any month, as in "on the 14th".
    if (claim.reading.optional and claim.before.endswith("the")) or claim.after.startswith(("日", "일", "号")):
        days = (f"@-{month:02}-{claim.amounts[0].value:02}" for month in range(1, 13))
        return [fact for day in days for fact in shelf.with_key(day, 1)]
    if not claim.reading.keys:
        return []
    key = claim.reading.keys[0]
    if claim.counted and not claim.is_introduced_as_name and key.isdigit():
        return []
    facts = shelf.with_key(key) + shelf.with_part(key)
    if _ENDING.search(claim.before) or claim.after.startswith(")"):
        return facts + shelf.with_part(f"*{key}")
    if claim.is_introduced_as_name or (len(key) >= 5 or not key.isdigit()) or key.startswith("0"):
        return facts
    word = stem(claim.word_before)
    is_quantity = is_said_to_be_a_quantity(claim)
    return [fact for fact in facts if not is_quantity and (len(key) == 4 or word in fact.context() or not word)]


def _amounts(claim: Mention, shelf: Shelf) -> tuple[Amount, ...]:
    """A code such as SCP-173 may be a plain number in a result, unless the results hold codes of that series."""
    found = _ONE_NUMBER.fullmatch(claim.written) if claim.reading.kind == "identifier" else None
    if found and len(claim.written) < 30 and not shelf.has_series_of(claim.reading.keys[0]):
        return (Amount(Decimal(found[1] or found[2]), Decimal(0)),)
    return claim.amounts


def _by_value(claim: Mention, amount: Amount, shelf: Shelf, store: FactStore) -> Iterator[Hit]:
    within = interval(amount, claim.hedge)
    for unit, values in shelf.quantities.items():
        for factor, offset, scale in _conversions_to(amount, unit):
            low, high = sorted(abs((edge.copy_sign(amount.value) - offset) / factor) for edge in within)
            centre = abs((amount.value - offset) / factor)
            near = values.between(low, high, 16)
            if len(near) == 16:  # The list was cut short, perhaps before the exact value.
                near = values.between(centre, high, 8) + near[:8]
            for magnitude in near:
                count = NEWEST_FACTS // (1 if magnitude == centre else 4)
                for fact in shelf.reader.facts(values.newest(magnitude, count)):
                    if scale != 1 and scale not in fact.node.source.scales:
                        continue
                    how = f"in units of {show(scale)}" if scale != 1 else "converted" if factor != 1 else ""
                    hit = Hit(fact, amount, convert(fact.value, factor) + offset, how)
                    if sign_agrees(claim, amount, hit) and type_agrees(claim, amount, hit, store):
                        yield hit


def _conversions_to(amount: Amount, unit: Unit | None) -> Iterator[tuple[Decimal, Decimal, Decimal]]:
    """Each (factor, offset, declared scale) by which a value in `unit` could become the amount."""
    if (amount.unit, unit) == (FAHRENHEIT, CELSIUS):
        yield Decimal("1.8"), Decimal(32), ONE
    elif (amount.unit, unit) == (CELSIUS, FAHRENHEIT):
        yield Decimal(5) / 9, Decimal(-160) / 9, ONE
    else:
        large = _LARGE_SCALES if abs(amount.value) >= 1000 else ()
        small = _MONEY_SCALES if amount.unit and amount.unit.dimension == "money" else ()
        for factor in conversions(amount.unit, unit):
            yield factor, Decimal(0), ONE
            for scale in (*large, *small) if factor == 1 else ():
                yield scale, Decimal(0), scale
