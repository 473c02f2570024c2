"""Reads a quantity written in digits, with its sign, currency, scale and unit."""

import re
from decimal import Decimal
from functools import lru_cache

from .locales import Conventions, any_of
from .readings import Amount, Reading, Sign
from .units import BYTE, METRE, MINUTE, ONE, PERCENT, SPELLINGS, Unit

MAX_DIGITS = 40

_END = r"(?![0-9])"
_POINT_DECIMAL = (
    rf"[1-9][0-9]{{0,2}}(?:(?:,[0-9]{{3}}){{1,12}}|(?:['’_][0-9]{{3}}){{1,12}}){_END}(?!,[0-9])(?:\.[0-9]++)?"
    rf"|[1-9][0-9]?(?:,[0-9]{{2}}){{1,8}},[0-9]{{3}}{_END}(?:\.[0-9]++)?"
)
_SPACED = rf"[1-9][0-9]{{0,2}}(?: [0-9]{{3}}){{1,12}}{_END}"
_DOTTED = r"[1-9][0-9]{0,2}(?:\.[0-9]{3})"
_PLAIN = r"[0-9]++(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++(?![A-Za-z]))?"
# By whether the locale has a decimal comma. Group 1 has a decimal comma, group 2 a decimal point.
# What only one convention allows is read in any locale.
_DIGITS = {
    False: re.compile(
        rf"({_DOTTED}{{1,12}},[0-9]++|{_DOTTED}{{2,12}}(?!\.?[0-9])|{_SPACED},[0-9]{{1,2}}{_END}"
        rf"|[0-9]++,[0-9]{{1,2}}(?= ?€)|0,[0-9]++(?= ?%))"
        rf"|({_POINT_DECIMAL}|{_SPACED}(?:\.[0-9]++)?|{_PLAIN})"
    ),
    True: re.compile(
        rf"((?:{_DOTTED}{{1,12}}(?!\.?[0-9])|{_SPACED})(?:,[0-9]++)?"
        rf"|(?<![0-9],)[0-9]++,[0-9]++(?![.,][0-9])(?:[eE][-+]?[0-9]++)?)"
        rf"|({_POINT_DECIMAL}|{_PLAIN})"
    ),
}
_UNGROUPED = re.compile(_PLAIN)
_SEPARATORS = str.maketrans("", "", ",'’_ ")
_ARRAY_REST = re.compile(r"[-0-9.,]{0,400}\]")
_NOT_LETTER = r"(?:(?<![a-zß-ÿ])|(?![a-zß-ÿ0-9_]))"
_BEFORE_UNIT = r"(?: de | d['’]| (?:more|extra|additional|full) (?=[a-z]{3})| ?|-(?=[a-z]))"
_UNIT = re.compile(rf"{_BEFORE_UNIT}({any_of(SPELLINGS)}){_NOT_LETTER}(?![²³])(?<![$€£¥](?=[0-9]))", re.IGNORECASE)
_CURRENCY_REVERSED = re.compile(
    " {{0,2}}({})(?:(?<![a-z])|(?![a-z]))".format(
        any_of(
            spelling[::-1]
            for spelling, units in SPELLINGS.items()
            if units[-1].family and (spelling == units[-1].name.lower() or "$" in spelling or spelling == "rmb")
            if spelling != "francs"
        )
    ),
    re.IGNORECASE,
)
_LETTER_SCALE = re.compile(r"(?: ?(MM|M|B|m)|(mm|b|T|t|G))(?![A-Za-zß-ÿ0-9_/²³])")
_NO_SUFFIX = re.compile(r"[.,;:)|]|\Z")
_TIMES = re.compile(r"x(?![A-Za-z])|-?fold\b")
_MIXED_FRACTION = re.compile(r" ([1-9])/([2-9]|16)(?![0-9/])| ?([½⅓⅔¼¾⅕⅛⅜⅝⅞])")
VULGAR = dict(
    zip("½⅓⅔¼¾⅕⅛⅜⅝⅞", ((1, 2), (1, 3), (2, 3), (1, 4), (3, 4), (1, 5), (1, 8), (3, 8), (5, 8), (7, 8)), strict=True)
)
FRACTION_STEP = Decimal("0.01")


@lru_cache(maxsize=32)
def _scale_pattern(locale: Conventions) -> re.Pattern[str]:
    return re.compile(rf"[ -]?({any_of(locale.scales)}){_NOT_LETTER}(?:\.(?= ?(?:€|\$|eur|usd)))?", re.IGNORECASE)


def currency_before(text: str, at: int, floor: int) -> tuple[int, Unit | None]:
    """The currency written before the digits at `at`, and where it starts."""
    length, currency = _currency_ending(text[max(floor, at - 6) : at])
    return at - length, currency


@lru_cache(maxsize=512)
def _currency_ending(before: str) -> tuple[int, Unit | None]:
    found = _CURRENCY_REVERSED.match(before[::-1])
    units = SPELLINGS.get(found[1][::-1].casefold()) if found else None  # The pattern takes a Turkish İ for an I.
    return (found.end(), units[-1]) if found and units else (0, None)


def read_quantity(text: str, at: int, floor: int, locale: Conventions) -> Reading | None:
    """The quantity whose first digit is at `at`. Nothing before `floor` is part of it. None if it is absurdly large."""
    start, end, digits = _digits(text, at, floor, locale)
    mantissa, _, exponent = digits.lower().partition("e")
    if len(mantissa) > MAX_DIGITS or len(exponent.lstrip("+-")) > 3:
        return None
    value = Decimal(digits)
    step = step_of(value) if exponent else _power_of_ten(-len(mantissa.partition(".")[2]))
    if step == 1 and (fraction := _MIXED_FRACTION.match(text, end)):
        above, below = VULGAR[fraction[3]] if fraction[3] else (int(fraction[1]), int(fraction[2]))
        value, step, end = value + Decimal(above) / below, FRACTION_STEP, fraction.end()

    start, sign, currency = _prefix(text, start, floor)
    for mark in ("百分之", "%") if locale.language == "tr" else ("百分之",):
        if text.endswith(mark, floor, start):
            start, currency = start - len(mark), PERCENT
    end, amounts = read_suffix(text, end, Amount(value, step, currency), locale)
    if not sign and text[start - 1 : start] == "(" and text[end : end + 1] == ")":
        sign = "?"
    if sign == "?" and text[end : end + 1] == ")" and "(" in text[start:at]:
        end, amounts = read_suffix(text, end + 1, amounts[0], locale)
    if sign == "-":
        amounts = tuple(amount._replace(value=-amount.value) for amount in amounts)
    bare = text[start:end].replace(".", "").replace(" ", "").isdigit()
    return Reading(start, end, "number", amounts, (text[start:end].replace(" ", ""),) if bare else (), sign)


def step_of(value: Decimal) -> Decimal:
    """The place of the last digit that was written."""
    return _power_of_ten(int(value.as_tuple().exponent))


@lru_cache(maxsize=256)
def _power_of_ten(exponent: int) -> Decimal:
    return ONE.scaleb(exponent)


def _digits(text: str, at: int, floor: int, locale: Conventions) -> tuple[int, int, str]:
    found = _DIGITS[locale.decimal_comma].match(text, at)
    assert found is not None  # any digit matches the plain form
    before = text[max(0, at - 2) : at]
    in_array = before.endswith(("[", ",")) and _ARRAY_REST.match(text, at)
    in_list = before[-1:] == "," and before[:1].isdigit()
    if in_array or in_list or before.endswith("."):
        plain = _UNGROUPED.match(text, at)
        assert plain is not None
        if in_array or in_list:
            return at, plain.end(), plain[0]
        if at > floor and plain[0].isdigit() and before[:-1] in ("", " ", "$", "(", "-", "\n", "="):
            return at - 1, plain.end(), "0." + plain[0]
    written = found[1].replace(".", "").replace(",", ".") if found[1] else found[2]
    return at, found.end(), written if written.replace(".", "").isdigit() else written.translate(_SEPARATORS)


def _prefix(text: str, start: int, floor: int) -> tuple[int, Sign, Unit | None]:
    """Take in a currency and a sign, in either order: -$5, $-5, $(5)."""
    if start > floor + 1 and text[start - 1] in "-(":
        outer, currency = currency_before(text, start - 1, floor)
        if currency and (text[start - 2] != " " if text[start - 1] == "-" else _closes(text, start)):
            return outer, "-" if text[start - 1] == "-" else "?", currency
    start, currency = currency_before(text, start, floor)
    mark, before = text[max(floor, start - 1) : start], text[max(0, start - 2) : max(0, start - 1)]
    if mark in ("-", "+") and not ((before.isascii() and before.isalnum()) or before in (")", "%", "-", "+", "/")):
        if mark == "-" and before == "\n":
            return start, "?", currency
        return start - 1, "-" if mark == "-" else "+", currency
    return start, "", currency


def _closes(text: str, at: int) -> bool:
    digits, bracket, _ = text[at : at + MAX_DIGITS].partition(")")
    return bool(bracket) and not digits.strip("0123456789.,")


def read_suffix(text: str, end: int, amount: Amount, locale: Conventions) -> tuple[int, tuple[Amount, ...]]:
    """Apply the scale words and the unit that follow a number, and return where they end."""
    if _NO_SUFFIX.match(text, end):
        return end, (amount,)
    for _ in range(2):
        if not (word := _scale_pattern(locale).match(text, end)) or word[1].lower() not in locale.scales:
            break
        if (unit := _UNIT.match(text, end)) and unit.end() > word.end():
            break
        if word[0] == " K" and amount.unit is None:  # or kelvin
            return word.end(), (scaled(amount, Decimal(1000)), amount)
        amount, end = scaled(amount, locale.scales[word[1].lower()]), word.end()
    amounts: tuple[Amount, ...] = (amount,)
    if amount.scale == 1 and (letter := _LETTER_SCALE.match(text, end)):
        amounts = _letter_readings(letter[1] or letter[2], amount)
        if amounts != (amount,):
            end = letter.end()
    if (unit := _UNIT.match(text, end)) and (units := _units_of(unit, amount.unit)):
        value, step, _, scale = amounts[0]
        return unit.end(), tuple(Amount(value, step, each, scale) for each in units)
    if times := _TIMES.match(text, end):
        end = times.end()
    return end, amounts


def _units_of(found: re.Match[str], currency: Unit | None) -> tuple[Unit, ...]:
    units = SPELLINGS.get("mib" if found[1] == "Mi" else found[1].lower(), ())
    if len(found[1]) == 1 and found[1].isascii() and found[1].isalpha():
        # "5 V" and "5s" are units, but "3D", "5G" and the "l'" of French are not.
        usual = found[1].isupper() == (found[1] in "VWvw") or found[1] == "L"
        if not usual or found.string[found.end() : found.end() + 1] in ("'", "’") or found[0].startswith("-"):
            return ()
    return tuple(unit for unit in units if currency is None or unit.family == currency.family)


def _letter_readings(letter: str, amount: Amount) -> tuple[Amount, ...]:
    """The meanings of an ambiguous letter: 5m is metres, minutes or millions, but $5m is only millions."""
    large = scaled(amount, Decimal(1000) ** {"m": 2, "b": 3, "g": 3, "t": 4}[letter[0].lower()])
    if amount.unit is not None:
        return (large,)
    if letter == "m":
        return amount._replace(unit=METRE), amount._replace(unit=MINUTE), large
    if letter == "B":
        return large, amount._replace(unit=BYTE)
    if letter in ("M", "G", "T"):
        size = amount._replace(unit=SPELLINGS[f"{letter.lower()}b"][0])
        return (size,) if letter == "G" else (large, size)
    return (large,) if letter in ("MM", "b") else (amount,)


def scaled(amount: Amount, scale: Decimal) -> Amount:
    step = amount.step if scale == 12 else amount.step * scale  # "3 dozen" is exactly 36.
    return Amount(amount.value * scale, step, amount.unit, amount.scale * scale)


def is_percent(amount: Amount) -> bool:
    return amount.unit is not None and amount.unit.dimension == PERCENT.dimension
