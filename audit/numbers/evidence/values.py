"""Turns one value of a result into entries: a number, a flag, or a line of text with all that is read in it."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

from ..read.identifiers import MAX_LENGTH, key_of
from ..read.locales import Conventions
from ..read.markers import without_markers
from ..read.moments import epoch_key
from ..read.quantities import MAX_DIGITS
from ..read.readings import Reading
from ..read.scan import normalise, read_numbers
from ..read.stretches import in_batches
from ..read.units import PERCENT, Unit, hinted_unit, unit_of_field
from .entries import Entry, Field, Role, keyed_text, shared_field
from .fields import is_identifier_field, is_name, slot_of, surroundings

NUMERAL = re.compile(r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]{1,3})?")
_NAME_LENGTH = 120
_MOMENT_FIELD = re.compile(r"time|date|created|updated|modified|expir|epoch|(?:^|_)(?:at|ts|dt)$|At$", re.IGNORECASE)
_NUMBER_IN_KEY = re.compile("[0-9]|(?:[Tt]wo|hree|our|ive|ix|even|[Tt]en|welve|ty)_?(?i:day|week|month|year)")
_KEY_WORD = re.compile("[A-Z]?[a-z]+|[0-9]+")
_TIMESTAMP = re.compile(
    r"((?:19|20)[0-9]{2}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01]))"
    r"(?:(T(?:[01][0-9]|2[0-3]):[0-9]{2})(?::00|(:[0-9]{2}))(?:\.[0-9]{1,9})?(?:Z|[-+][0-9]{2}:[0-9]{2})?)?"
)
_CODE = re.compile(r"([A-Za-z]{1,12})[-_][0-9]{1,20}")


class FieldPlace:
    """Where values stand, such as one column, with all that follows from that alone."""

    __slots__ = ("has_number_in_key", "in_table", "is_plain", "key", "label", "name", "quantity", "slot", "unit")

    def __init__(self, key: str | None, label: str, unit: Unit | None, in_table: bool, slot: str = "") -> None:
        self.key, self.label, self.unit, self.in_table, self.slot = key, label, unit, in_table, slot
        self.name = Field("name", "", label, is_listed=False, is_indexed=False)
        self.quantity = Field("quantity", key, label, unit, in_table, slot)
        self.is_plain = not (unit is PERCENT or hinted_unit(label) or is_identifier_field(label))
        """Whether a short number here is one entry, of the field `quantity`."""
        self.has_number_in_key = bool(key and _NUMBER_IN_KEY.search(key))


place_at = lru_cache(maxsize=4096)(FieldPlace)


def of_flag(place: FieldPlace, value: bool) -> list[Entry]:
    state = place.label.removeprefix("is_")
    return [(place.name, name) for name in ((state,) if value else (f"un{state}", f"in{state}"))]


def of_numeral(place: FieldPlace, written: str) -> list[Entry]:
    if len(written) > MAX_DIGITS or not NUMERAL.fullmatch(written) or is_identifier_field(place.label):
        return [_keyed(place, (written,), "", written)]
    value = Decimal(written)
    # A field named for a percentage often holds a ratio, so a value below 1 may be either.
    entries = _quantity(place, written, None if place.unit is PERCENT and abs(value) < 1 else place.unit)
    if len(written) >= 10 and _MOMENT_FIELD.search(place.label) and (moment := epoch_key(value)):
        entries.append(_keyed(place, (moment,)))
    return entries


def of_key(key: str, locale: Conventions) -> Iterator[Entry]:
    """Keys are data too when they are dates or identifiers."""
    if key.isdecimal() and len(key) < MAX_LENGTH:
        yield _keyed(place_at(key, "id", None, False), (key, f"@{key}") if len(key) == 4 else (key,), "", key)
        return
    for reading in _read_short(normalise(key[:MAX_LENGTH]), locale):
        if reading.kind != "number":
            yield from _of_reading(place_at(key, "", None, False), "", key, reading, locale)
    # Answers quote the number in a field's name, as in `sma_50` or `fiftyTwoWeekHigh`, so it is evidence.
    if key[0].isalpha() and not key[-4:].isdigit():
        for reading in _read_short(" ".join(_KEY_WORD.findall(key[:80])).lower(), locale):
            for value, _, unit, _ in reading.amounts[:1]:
                yield shared_field("quantity", key, key, unit, slot=key, is_listed=False), str(value)


def of_common_shape(place: FieldPlace, text: str, locale: Conventions) -> list[Entry] | None:
    """What `of_line` gives for a field that holds just an ISO date or a code like ORD-1042, without scanning it."""
    if not place.label:
        return None
    if found := _TIMESTAMP.fullmatch(text):
        return [(place.name, text), _keyed(place, ("@" + "".join(found.groups("")),))]
    if (found := _CODE.fullmatch(text)) and found[1].lower() not in locale.months:
        return [(place.name, text), _keyed(place, (key_of(text),), "", text)]
    return None


def of_line(place: FieldPlace, text: str, locale: Conventions) -> Iterator[Entry]:
    text = normalise(text.strip())
    readings = (_read_short if len(text) < 40 else _read)(text, locale)
    is_whole = len(readings) == 1 and len(text) - (readings[0].end - readings[0].start) <= 2
    if text and not (is_whole and readings[0].kind == "number"):
        yield place.name, text[:_NAME_LENGTH]
    if is_whole and place.label:
        yield from _of_reading(place, "", text, readings[0], locale)
        return
    for at, reading in enumerate(in_batches(readings)):
        words, field = surroundings(text, reading)
        if field:
            within = place_at(place.key, field, unit_of_field(field), place.in_table)
        else:
            slot = f"{place.label} {at}/{len(readings)} {slot_of(text, reading)}"
            within = place_at(place.key, place.label, None, place.in_table, slot)
        yield from _of_reading(within, words, text, reading, locale)


def _of_reading(place: FieldPlace, words: str, text: str, reading: Reading, locale: Conventions) -> Iterator[Entry]:
    written = text[reading.start : reading.end]
    named = written.isdigit() and is_name(text, reading, "" if place.slot else place.label)
    if reading.kind != "number" or named or (reading.keys and not written.replace(".", "", 1).isdigit()):
        yield _keyed(place, reading.keys, words, "" if reading.kind in ("date", "time") or reading.parts else written)
    if named or (reading.kind == "time" and not (place.unit and place.unit.dimension == "time")):
        return
    if reading.optional and reading.kind == "number" and not written[0].isdigit():
        return
    amounts = [*reading.amounts]
    for part in reading.parts:
        amounts += part.amounts[:1]
    # Output in columns, such as "862 502", looks like one number with spaces between its thousands.
    for group in written.split() if " " in written and written.replace(" ", "").isdigit() else ():
        amounts += (amount for part in _read_short(group, locale) for amount in part.amounts[:1])
    for amount in amounts:
        # In a table, (55) is a negative number; in a sentence it may be an aside.
        unsure = reading.sign == "?"
        value = -amount.value if unsure and not place.slot else amount.value
        yield from _quantity(place, f"{value}\n{words}", amount.unit or place.unit, unsure)


def _quantity(place: FieldPlace, text: str, unit: Unit | None, unsure: bool = False) -> list[Entry]:
    key, label, in_table, slot = place.key, place.label, place.in_table, place.slot
    is_usual = unit is place.unit and not unsure
    entries = [
        (place.quantity if is_usual else shared_field("quantity", key, label, unit, in_table, slot, unsure), text)
    ]
    if not slot and (hinted := hinted_unit(label)) and hinted is not unit:
        entries.append((shared_field("quantity", key, label, hinted, in_table, slot, unsure, is_listed=False), text))
    return entries


def _keyed(place: FieldPlace, keys: tuple[str, ...], words: str = "", written: str = "") -> Entry:
    field = _keyed_field(
        place, "moment" if keys[0][0] == "@" else "code", keys[-1][0] == "@", len(written) <= MAX_LENGTH
    )
    return field, keyed_text(keys, words, written)


@lru_cache(maxsize=4096)
def _keyed_field(place: FieldPlace, role: Role, has_moment: bool, is_indexed: bool) -> Field:
    return Field(
        role, place.key, place.label, None, place.in_table, place.slot, is_indexed=is_indexed, has_moment=has_moment
    )


def _read(text: str, locale: Conventions) -> list[Reading]:
    readings = read_numbers(text, locale)
    return without_markers(text, readings) if len(text) > 8 else readings


_read_short = lru_cache(maxsize=512)(_read)
