"""Looks a claim up in the evidence: at the precision stated, in any unit that converts, and only if the types agree."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from ...text.words import stem
from ..evidence.facts import Fact, any_of
from ..evidence.store import NEWEST_FACTS, FactStore, Shelf, SortedValues
from ..read.claims import Mention
from ..read.identifiers import key_of, shapes_of
from ..read.readings import Amount, show
from ..read.units import CELSIUS, FAHRENHEIT, ONE, Unit, conversions, convert
from ..read.vocabulary import label_terms
from .agreement import CROWD, Hit, is_named, is_said_to_be_a_quantity, sign_agrees, type_agrees
from .attribution import misattribution
from .precision import grain, interval, is_coarse
from .support import Support, of_fact

_ENDING = re.compile(r"(?:end(?:ing|s)?(?: in| with)?|last (?:four|4)(?: digits)?|\.\.|[x•…]):?$")
_ONE_NUMBER = re.compile(r"[A-Za-z]+-([0-9]+)|[vV]([0-9]+(?:\.[0-9]+)?)")


def match(claim: Mention, store: FactStore) -> Support | None:
    """The best direct support for a claim. A tool's value wins, unless it is a loose fit for one in a prompt."""
    found = _match_on(claim, store.tools, store)
    if found and (found.fact is None or not _is_loose(claim, found, found.fact)):
        return found
    prompted = _match_prompts(claim, store)
    if found and not (prompted and prompted.fact and _fits_closely(claim, prompted.fact)):
        return found
    return prompted


def _match_prompts(claim: Mention, store: FactStore) -> Support | None:
    found = [each for shelf in store.prompts.values() if (each := _match_on(claim, shelf, store))]
    if not found:
        return None
    needs = frozenset(choice for each in found for choice in each.needs)
    if any_of("user") <= needs and _match_on(claim, store.arguments, store):
        needs |= any_of("arguments")
    return replace(max(found, key=lambda each: each.fact.node.source.sequence if each.fact else 0), needs=needs)


def match_doubted(claim: Mention, store: FactStore) -> Support | None:
    return _match_on(claim, store.doubted, store)


def _is_loose(claim: Mention, found: Support, fact: Fact) -> bool:
    if fact.form or not claim.amounts:
        return False
    if claim.hedge in ("over", "under") and abs(found.value) != abs(claim.amounts[0].value):
        return True
    return found.unit is not None and fact.unit is None and not is_named(claim, fact)


def _fits_closely(claim: Mention, fact: Fact) -> bool:
    return any(amount.value == fact.value and amount.unit is fact.unit for amount in claim.amounts)


def _match_on(claim: Mention, shelf: Shelf, store: FactStore) -> Support | None:
    keyed = _best(claim, _by_key(claim, shelf))
    if keyed and (claim.reading.kind != "number" or claim.is_introduced_as_name):
        return _keyed_support(claim, keyed)
    hits = [hit for amount in _amounts(claim, shelf) for hit in _by_value(claim, amount, shelf, store)]
    if not hits:
        return _keyed_support(claim, keyed) if keyed else None
    hits = [hit for hit in hits if abs(hit.value) == abs(hit.amount.value)] or hits
    best = max(hits, key=lambda hit: _rank(claim, hit.fact)) if len(hits) > 1 else hits[0]
    if abs(best.value) != abs(best.amount.value) or best.how:
        stated = (
            f"{show(best.fact.value)}{' ' + best.fact.unit.name if best.fact.unit and not best.fact.unit.vague else ''}"
        )
        how = ", ".join(
            filter(None, (stated, best.how, "" if abs(best.value) == abs(best.amount.value) else "rounded"))
        )
    else:
        how = f"read as {show(best.amount.value)}" if _has_decimal_comma(claim, store) else ""
    note = "; ".join(filter(None, (how, misattribution(claim, best.fact))))
    return of_fact(best.fact, best.value, best.amount.unit, note)


def _has_decimal_comma(claim: Mention, store: FactStore) -> bool:
    if store.locale.decimal_comma:
        return "," in claim.written or "." in claim.written
    return 0 < claim.written.find(".") < claim.written.find(",")


def _keyed_support(claim: Mention, fact: Fact) -> Support:
    value = claim.amounts[0].value if claim.amounts else Decimal(0)
    return of_fact(fact, value, None, misattribution(claim, fact))


def _rank(claim: Mention, fact: Fact) -> tuple[int, int]:
    fit = 2 * len(label_terms(fact.label) & claim.near) + len(fact.context() & claim.terms)
    return fit, fact.node.source.sequence


def _best(claim: Mention, facts: list[Fact]) -> Fact | None:
    return max(facts, key=lambda fact: _rank(claim, fact)) if len(facts) > 1 else next(iter(facts), None)


def _by_key(claim: Mention, shelf: Shelf) -> list[Fact]:
    reading = claim.reading
    if reading.kind == "number" and not reading.parts:
        return _by_digits(claim, shelf)
    for key in reading.keys:
        if facts := shelf.by_key.get(key) or shelf.by_part.get(key):
            return facts[-NEWEST_FACTS:]
        # "May 20" in a result supports "May 20, 2024" if that year is known too.
        if reading.kind == "date" and len(key) == 11 and key[:5] in shelf.by_key:
            yearless = f"@{key[5:]}"
            return [fact for fact in shelf.by_key.get(yearless, [])[-NEWEST_FACTS:] if fact.form == yearless]
    return []


def _by_digits(claim: Mention, shelf: Shelf) -> list[Fact]:
    """A bare number may be a year or an identifier, but the digits of an identifier never support a count."""
    if claim.is_year and (dates := shelf.by_key.get(f"@{claim.written}")):
        return dates[-NEWEST_FACTS:]
    if claim.reading.optional and claim.before.endswith("the") and claim.written[:-2].isdigit():
        days = (f"@-{month:02}-{claim.written[:-2].zfill(2)}" for month in range(1, 13))
        return [facts[-1] for day in days if (facts := shelf.by_key.get(day))]
    if not claim.reading.keys:
        return []
    key = claim.reading.keys[0]
    if joined := shelf.by_key.get(key_of(claim.word_before + key)) if claim.word_before else None:
        return joined[-NEWEST_FACTS:]
    if claim.counted and not claim.is_introduced_as_name and key.isdigit():
        return []
    facts = shelf.by_key.get(key, [])[-NEWEST_FACTS:] + shelf.by_part.get(key, [])[-NEWEST_FACTS:]
    if _ENDING.search(claim.before) or claim.after.startswith(")"):
        return facts + shelf.by_part.get(f"*{key}", [])[-NEWEST_FACTS:]
    if claim.is_introduced_as_name or (len(key) >= 5 or not key.isdigit()) or key.startswith("0"):
        return facts
    word = stem(claim.word_before)
    is_quantity = is_said_to_be_a_quantity(claim)
    return [fact for fact in facts if not is_quantity and (len(key) == 4 or word in fact.context() or not word)]


def _amounts(claim: Mention, shelf: Shelf) -> tuple[Amount, ...]:
    """A code such as SCP-173 may be a plain number in a result, unless the results hold codes of that series."""
    found = _ONE_NUMBER.fullmatch(claim.written) if claim.reading.kind == "identifier" else None
    if found and len(claim.written) < 30 and shelf.shapes.isdisjoint(shapes_of(claim.reading.keys[0])):
        return (Amount(Decimal(found[1] or found[2]), Decimal(0)),)
    return claim.amounts


def _by_value(claim: Mention, amount: Amount, shelf: Shelf, store: FactStore) -> Iterator[Hit]:
    within = interval(amount, claim.hedge)
    reach = 5 * (within.high - within.low if claim.hedge else grain(amount, within)) * is_coarse(amount, within)
    for unit, values in shelf.quantities.items():
        for factor, offset, scale in _readings_of(amount, unit):
            low, high = sorted(abs((edge.copy_sign(amount.value) - offset) / factor) for edge in within)
            centre = abs((amount.value - offset) / factor)
            near = values.between(low, high, 16)
            if len(near) == 16:
                near = values.between(centre, high, 8) + near[:8]
            crowd = _crowd(values, centre, reach / factor) if near and reach else []
            for magnitude in near:
                for fact in values.facts[magnitude][-NEWEST_FACTS // (1 if magnitude == centre else 4) :]:
                    if scale != 1 and scale not in fact.node.source.scales:
                        continue
                    how = f"in units of {show(scale)}" if scale != 1 else "converted" if factor != 1 else ""
                    hit = Hit(fact, amount, convert(fact.value, factor) + offset, how)
                    if sign_agrees(claim, hit) and type_agrees(claim, hit, crowd, store):
                        yield hit


def _readings_of(amount: Amount, unit: Unit | None) -> Iterator[tuple[Decimal, Decimal, Decimal]]:
    """Each (factor, offset, declared scale) by which a value in `unit` could become the amount."""
    if (amount.unit, unit) == (FAHRENHEIT, CELSIUS):
        yield Decimal("1.8"), Decimal(32), ONE
    elif (amount.unit, unit) == (CELSIUS, FAHRENHEIT):
        yield Decimal(5) / 9, Decimal(-160) / 9, ONE
    else:
        for factor in conversions(amount.unit, unit):
            yield factor, Decimal(0), ONE
            for power in (3, 6, 9) if factor == 1 and abs(amount.value) >= 1000 else ():
                yield ONE.scaleb(power), Decimal(0), ONE.scaleb(power)


def _crowd(values: SortedValues, centre: Decimal, reach: Decimal) -> list[Fact]:
    """The values close by, if there are so many that finding this one says little."""
    close = values.between(centre - reach, centre + reach, 4 * CROWD)
    return [values.facts[magnitude][-1] for magnitude in close] if len(close) >= CROWD else []
