"""Finds the numbers, dates, times and identifiers in a text, in answers and results alike.

Reading starts at a digit, `at`, and may reach back as far as `floor`, where the last reading ended. A pattern cannot
run backwards, so those for what stands before a digit are written in reverse and matched against reversed text.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from decimal import Decimal

from .identifiers import is_term, key_of, read_digit_groups, read_token
from .locales import Conventions
from .moments import day_month_keys, read_compact_duration, read_moment
from .quantities import FRACTION_STEP, currency_before, read_quantity, read_suffix, scaled
from .readings import Amount, Reading
from .stretches import in_batches, search, stretches
from .units import CENT, SECOND
from .words import read_words

_LOOKALIKES = {"−‐‑‒–": "-", "\u00a0\u2009\u202f\u2007\u3000": " ", "٫": ".", "٬": "'", "٪": "%", "￥": "¥", "￡": "£"}
_PLAIN = {ord(char): plain for chars, plain in _LOOKALIKES.items() for char in chars}
_PLAIN |= {ord(char): unicodedata.normalize("NFKC", char) for char in "％＄．：＋－＝（）／"}
_FOREIGN_DIGIT = re.compile(r"[^\D0-9]")
_DIGIT = re.compile("[0-9]")
_LEAD_REVERSED = re.compile(r"(?:(?:-|_++)?[A-Za-z]++)(?:(?:[-.@]|_++)[A-Za-z]++)*+")
_URL = re.compile(r"https?://[^\s<>\"')\]\u3000-\uffff]++")
_URL_SEGMENT = re.compile(r"%[0-9A-Fa-f]{2}|([A-Za-z0-9]++(?:[-_.][A-Za-z0-9]++)*+)")
_ORDINAL = re.compile(r"(?:st|nd|rd|th|er|e|ème|º|ª)\b")
_GLUED = re.compile(r"[A-Za-z]|_[A-Za-z0-9]|-[A-Z]{1,5}-?[0-9]")
_SLASHED = re.compile(r"([0-9]{1,2})/([0-9]{1,2})(?![0-9/A-Za-z%]|[.,][0-9]|\)? ?[-+*×=≈] ?[0-9($])")
_RANGE = re.compile(r" ?[-~～〜至到] ?| (?:to|and|or|bis|à|a|und|et|y) ")


def normalise(text: str) -> str:
    """The text with ASCII digits, dashes and spaces. Offsets are unchanged."""
    if text.isascii():
        return text
    plain = (stretch.translate(_PLAIN) for stretch in stretches(text))
    return "".join(_FOREIGN_DIGIT.sub(lambda digit: str(int(digit[0])), stretch) for stretch in plain)


def read_numbers(text: str, locale: Conventions) -> list[Reading]:
    """Every reading in a normalised text, in order and without overlaps."""
    readings: list[Reading] = []
    position = 0
    for url in _URL.finditer(text) if "://" in text else ():
        readings += _read_digits(text, position, url.start(), locale)
        readings += _read_url(text, url)
        position = max(url.end(), readings[-1].end if readings else 0)
    readings += _read_digits(text, position, len(text), locale)
    if words := sorted(read_words(text, locale), key=lambda reading: reading.start):
        readings = _merge(readings, words)
    return _join_neighbours(text, readings)


def _read_url(text: str, url: re.Match[str]) -> Iterator[Reading]:
    for segment in _URL_SEGMENT.finditer(text, *url.span()):
        if segment[1] and _DIGIT.search(segment[1]):
            yield read_token(text, segment.start())


def _read_digits(text: str, position: int, end: int, locale: Conventions) -> Iterator[Reading]:
    while digit := search(_DIGIT, text, position, end):
        readings = _read_at(text, digit.start(), position, locale)
        position = readings[-1].end
        yield from readings


def _read_at(text: str, at: int, floor: int, locale: Conventions) -> list[Reading]:
    is_glued = text[at - 1 : at] not in " =$("
    letters = _LEAD_REVERSED.match(text[max(floor, at - 80) : at][::-1]) if is_glued else None
    lead = letters[0][::-1] if letters else ""
    if lead in ("x", "T") and at - 1 == floor > 0:  # 1920x1080
        lead = ""
    if duration := read_compact_duration(text, at, lead):
        return [duration]
    if lead and currency_before(text, at, floor)[0] != at - len(lead):
        dates = read_moment(text, at, floor, locale) if lead[-1] == "-" else []
        return dates if dates and dates[0].start < at else [read_token(text, at - len(lead))]
    if moments := read_moment(text, at, floor, locale):
        return moments
    quantity = read_quantity(text, at, floor, locale)
    groups = read_digit_groups(text, at)
    if groups and (quantity is None or quantity.end < groups.end + (text[groups.start] == "+")):
        return [groups]
    if quantity is None:
        return [read_token(text, at)]
    if slashed := _read_slashed(text, at, quantity, locale):
        return [slashed]
    return [_with_letters(text, at, quantity)]


def _with_letters(text: str, at: int, quantity: Reading) -> Reading:
    """Letters glued to a number that are no unit make it an ordinal or a code."""
    end = quantity.end
    if not text[end - 1].isdigit():
        if text[quantity.start : end].isalnum():  # 4K and 12W may be names too
            quantity.keys = (key_of(text[quantity.start : end]),)
        return quantity
    if ordinal := _ORDINAL.match(text, end):
        quantity.end, quantity.optional = ordinal.end(), True
    elif _GLUED.match(text, end):
        token = read_token(text, at)
        # With a separator or a decimal point it is a quantity in some unit that is not in the table.
        if token.end > end and quantity.start == at and text[at:end].replace("e", "").replace("E", "").isdigit():
            if text[end : token.end].isalpha() and text[end : token.end].islower() and token.end - end > 1:
                token.amounts, token.optional = quantity.amounts, is_term(token.keys[0])
            return token
    return quantity


def _read_slashed(text: str, at: int, first: Reading, locale: Conventions) -> Reading | None:
    """3/4 is a fraction, a date, or three out of four."""
    found = _SLASHED.match(text, at) if first.start == at else None
    second = found and read_quantity(text, found.start(2), found.start(2), locale)
    if not found or not second or not int(found[2]):
        return None
    end, amounts = read_suffix(text, found.end(), Amount(Decimal(found[1]) / int(found[2]), FRACTION_STEP), locale)
    keys = (found[0], *day_month_keys(found[1], found[2], None, locale.day_first))
    return Reading(at, end, amounts=amounts, keys=keys, parts=(first, second))


def _merge(digits: list[Reading], words: list[Reading]) -> list[Reading]:
    ends = [reading.end for reading in digits]
    kept: list[Reading] = []
    for word in in_batches(words):
        following = bisect_right(ends, word.start)
        if (following == len(digits) or word.end <= digits[following].start) and (
            not kept or kept[-1].end <= word.start
        ):
            kept.append(word)
    return sorted(digits + kept, key=lambda reading: reading.start)


def _join_neighbours(text: str, readings: list[Reading]) -> list[Reading]:
    """Make one number of "2 hours 30 minutes" and 1億2000万, and give both ends of "5-7 days" the unit."""
    joined: list[Reading] = []
    for reading in in_batches(readings):
        last = joined[-1] if joined else None
        if last and last.kind == reading.kind == "number" and reading.start - last.end <= 6:
            gap = text[last.end : reading.start]
            if whole := _compound(last, reading, gap):
                joined[-1] = Reading(last.start, reading.end, amounts=(whole,), sign=last.sign)
                continue
            if _RANGE.fullmatch(gap):
                is_list = gap in (" and ", " or ", " und ", " et ", " y ")
                _share_units(last, reading, is_list)
                if gap.strip() == gap and abs(last.amounts[0].value) < reading.amounts[0].value:
                    last.in_range = reading.in_range = True
        joined.append(reading)
    return joined


def _compound(first: Reading, second: Reading, gap: str) -> Amount | None:
    large = first.amounts[0]
    if (
        (not gap or (gap == " " and large.scale in (10**4, 10**8)))
        and large.scale >= 100
        and large.unit is None
        and 0 < second.amounts[0].value < large.scale
    ):
        small = second.amounts[0]
        return small._replace(value=large.value + small.value)
    if gap not in ("", " ", ". ", ", ", " and ", ", and ", " und ", " et ", " y ") or second.sign:
        return None
    whole, cents = first.amounts[-1], second.amounts[0]
    if whole.unit and whole.unit.family and whole.step == 1 and cents.unit is CENT and cents.value < 100:
        return Amount(whole.value + cents.value / 100, CENT.factors[0], whole.unit)
    times = [_in_seconds(reading) for reading in (first, second)]
    if times[0] and times[1] and times[1].value < times[0].step and times[0].step >= 60:
        return Amount(times[0].value + times[1].value, times[1].step, SECOND)
    return None


def _in_seconds(reading: Reading) -> Amount | None:
    for value, step, unit, _ in reading.amounts:
        if unit and unit.dimension == "time":
            return Amount(value * unit.factors[0], step * unit.factors[0], SECOND)
    return None


def _share_units(low: Reading, high: Reading, is_list: bool) -> None:
    first, second = low.amounts[0], high.amounts[0]
    if abs(first.value) > second.value / second.scale and first.scale == 1:
        return
    if (
        first.scale == 1
        and (None in (first.unit, second.unit) or first.unit is second.unit)
        and (second.unit or second.scale != 1)
    ):
        shared = tuple(scaled(first._replace(unit=each.unit or first.unit), each.scale) for each in high.amounts)
        # "3 and 5 million" may be two unrelated numbers.
        low.amounts, low.optional = shared + (low.amounts if is_list else ()), False
    elif second.unit is None and first.unit and first.unit.family and not is_list:
        high.amounts = (second._replace(unit=first.unit),)
