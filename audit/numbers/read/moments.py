"""Reads dates, times and durations. A date or time becomes keys that are the same in any spelling.

The keys are "@2024-05-20", "@-05-20" (no year), "@2024-05", "@2024", "@T14:30", "@T14:30:05" and "@2024-05-20T14:30".
"""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache

from .locales import Conventions, any_of
from .readings import Amount, Reading
from .units import SECOND

_FIRST_YEAR, _LAST_YEAR = Decimal(1990), Decimal(2040)
_YEAR = r"(?:1[6-9]|2[01])[0-9]{2}"
_END = r"(?![0-9A-Za-z]|[.,][0-9])"
_ORDINAL = r"(?:st|nd|rd|th|er|º)?"
_TO = r"(?: ?- ?| to | and | & | bis | au? )"
_MERIDIEM = r" ?([ap])(?:m|\.m\.?)(?![a-z])"
_ISO = re.compile(
    rf"({_YEAR})([-/.])([0-9]{{1,2}})\2([0-9]{{1,2}})(?![0-9])"
    r"(?:T([0-9]{2}):([0-9]{2})(?::([0-9]{2})(?:[.,][0-9]{1,9})?)?(?:Z|[-+][0-9]{2}:?[0-9]{2})?)?"
)
_YEAR_MONTH = re.compile(rf"({_YEAR})-(0[1-9]|1[0-2]){_END}(?!-)|(0[1-9]|1[0-2])/({_YEAR}){_END}")
_NUMERIC = re.compile(rf"([0-9]{{1,2}})([-/.])([0-9]{{1,2}})\2({_YEAR}|[0-9]{{2}}){_END}")
_CJK_DATE = re.compile(r"(?:([0-9]{4}) ?[年년] ?)?([0-9]{1,2}) ?[月월](?: ?([0-9]{1,2}) ?[日号號일])?|([0-9]{4})[年년]")
_CLOCK = re.compile(
    r"([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9])(?:[.,][0-9]{1,9})?)?(?![0-9]|:[0-9])"
    rf"(?:{_MERIDIEM}|Z\b|(?<=:..:..)\+[01][0-9]:?[03]0|\+[12](?![0-9:])| Uhr)?",
    re.IGNORECASE,
)
_HOUR = re.compile(rf"([0-9]{{1,2}})(?:\.([0-5][0-9]))?(?:{_MERIDIEM}| o['’]clock| Uhr\b)", re.IGNORECASE)
_LOCAL_CLOCK = re.compile(
    rf"([0-9]{{1,2}})(?: ?h ?([0-5][0-9]){_END}(?! ?m)|[点點時시](?![間间간])(?: ?([0-9]{{1,2}})[分분]|(半))?)"
)
_LATER_MERIDIEM = re.compile(rf"{_TO}[0-9]{{1,2}}(?::[0-5][0-9])?{_MERIDIEM}", re.IGNORECASE)
_SMALL = re.compile("[0-9]{1,2}")
# Most numbers are no date or time. Every pattern above starts like one of these, which spares trying each.
_DATE_START = re.compile(r"[0-9]{1,4}+(?:[-/]|\.[0-9]{1,2}\.| ?[年년月월])")
_TIME_START = re.compile(r"[0-9]{1,2}+(?:\.[0-5][0-9])?(?: ?[-:&hap点點時시]| [obut])", re.IGNORECASE)
_COMPACT_DURATION = re.compile(
    r"(?:([0-9]{1,4})dT?)?(?:([0-9]{1,4})h)?(?:([0-9]{1,4})m(?:in)?)?(?:([0-9]{1,4}(?:\.[0-9]{1,9})?)s)?(?![a-z0-9])",
    re.IGNORECASE,
)


@lru_cache(maxsize=32)
def _named_month_patterns(locale: Conventions) -> tuple[re.Pattern[str], re.Pattern[str]]:
    months = any_of(locale.months)
    day_first = (
        rf"([0-9]{{1,2}}){_ORDINAL}\.?(?:{_TO}([0-9]{{1,2}}){_ORDINAL}\.?)?(?: of | de |[ /-])?({months})(?![^\W\d])"
        rf"(?:\.?(?:,? {{1,2}}| de |[/-])?({_YEAR})(?![0-9]))?"
    )
    month_reversed = rf"(?: eht)?(?:[ -]{{1,2}}| ed | fo ),?\.?({any_of(m[::-1] for m in locale.months)})(?!\w)"
    return re.compile(day_first, re.IGNORECASE), re.compile(month_reversed, re.IGNORECASE)


_AFTER_MONTH = re.compile(
    rf"({_YEAR}){_END}|([0-9]{{1,2}}){_ORDINAL}(?![0-9A-Za-z%]|[:.][0-9]|,[0-9]{{3}}(?![0-9]))"
    rf"(?:{_TO}([0-9]{{1,2}}){_ORDINAL}(?=,? {_YEAR}|[.,;:)*!?]?(?:\n|$)|[.,;:)*]+\s| \("
    r"| (?:in|at|for|and|with|is|was)\b))?"
    rf"(?:(?:, {{0,2}}| {{1,2}})({_YEAR}){_END})?"
)


def date_key(year: int | str | None, month: int | str, day: int | str | None) -> str:
    return f"@{year or ''}-{int(month):02}" + (f"-{int(day):02}" if day else "")


def time_key(hour: int, minute: int | str | None, second: str | None = None) -> str:
    return f"@T{hour % 24:02}:{int(minute or 0):02}" + (f":{second}" if second and second != "00" else "")


def show_key(key: str) -> str:
    """A key without the marks that open it, for a person to read."""
    return key.lstrip("@T-")


def may_be_year(value: Decimal) -> bool:
    """Whether a bare number in a result is likelier a year than a quantity."""
    return _FIRST_YEAR <= value <= _LAST_YEAR


def implied_keys(key: str) -> tuple[str, ...]:
    """A key and the coarser ones that it vouches for: a timestamp gives its date, month, year and time."""
    day, _, clock = key.partition("T")
    if not clock:
        return _implied_by_day(key) or (key,)
    clocks = ("T" + clock, "T" + clock[:5]) if len(clock) > 5 else ("T" + clock,)
    if day == "@":
        return tuple(day + each for each in clocks)
    return *[start + each for start in (day, "@") for each in clocks], *_implied_by_day(day)


@lru_cache(maxsize=1024)
def _implied_by_day(key: str) -> tuple[str, ...]:
    keys = (key, key[:8], key[:5], f"@{key[5:]}" if len(key) == 11 else key)
    return tuple(dict.fromkeys(keys)) if key[1:2].isdigit() else ()


def moment_of(key: str) -> tuple[str, datetime] | None:
    """The point in time that a key names, with its sort: only moments of one sort can be subtracted."""
    if not key.startswith("@"):
        return None
    day, _, clock = key[1:].partition("T")
    sort = "time" if not day else "day" if day.startswith("-") else "date"
    day = {"time": "2000-01-01", "day": f"2001{day}", "date": day}[sort]
    # Arithmetic on a placeholder such as 9999-12-31 would overflow.
    if len(day) != 10 or not "0100" <= day < "9900":
        return None
    try:
        return sort, datetime.fromisoformat(f"{day}T{clock or '00:00'}")
    except ValueError:
        return None


def moment_keys(moment: datetime, sort: str) -> tuple[str, ...]:
    """The keys of a moment of some sort, the fullest last."""
    if sort == "time":
        return (f"@T{moment:%H:%M}",)
    return (f"@-{moment:%m-%d}", f"@{moment:%Y-%m-%d}") if sort == "date" else (f"@-{moment:%m-%d}",)


def epoch_key(value: Decimal) -> str | None:
    """The key, in UTC, of a Unix time in seconds or milliseconds between 2001 and 2049."""
    seconds = value / 1000 if value > 10**11 else value
    if not 10**9 <= seconds < 25 * 10**8:
        return None
    return f"@{datetime(1970, 1, 1) + timedelta(seconds=int(seconds)):%Y-%m-%dT%H:%M:%S}".removesuffix(":00")


def read_moment(text: str, at: int, floor: int, locale: Conventions) -> list[Reading]:
    """The date or time whose first digit is at `at`. A range of days gives two readings."""
    found = _numeric_date(text, at, locale) if _DATE_START.match(text, at) else []
    found = found or (_time(text, at, floor) if _TIME_START.match(text, at) else [])
    return found or _named_date(text, at, floor, locale)


def _valid(month: str | int, day: str | None) -> bool:
    return 1 <= int(month) <= 12 and (day is None or 1 <= int(day) <= 31)


def _numeric_date(text: str, at: int, locale: Conventions) -> list[Reading]:
    keys: list[str] = []
    if (found := _ISO.match(text, at)) and _valid(found[3], found[4]):
        clock = time_key(int(found[5]), found[6], found[7])[1:] if found[5] else ""
        keys = [date_key(found[1], found[3], found[4]) + clock]
    elif found := _NUMERIC.match(text, at):
        # With two-digit years, 1.12.10 is a version and 10-11-12 a code, unless the locale writes dates that way.
        if len(found[4]) == 4 or found[2] == "/" or (locale.day_first and len(found[0]) == 8):
            year = found[4] if len(found[4]) == 4 else ("20" if found[4] < "50" else "19") + found[4]
            keys = day_month_keys(found[1], found[3], year, found[2] == "." or locale.day_first)
    elif found := _YEAR_MONTH.match(text, at):
        keys = [date_key(found[1] or found[4], found[2] or found[3], None)]
    elif (found := _CJK_DATE.match(text, at)) and (found[4] or _valid(found[2], found[3])):
        keys = [f"@{found[4]}" if found[4] else date_key(found[1], found[2], found[3])]
        return [Reading(at, found.end(), "date", keys=tuple(keys), optional=not any(found.group(1, 3, 4)))]
    return [Reading(at, found.end(), "date", keys=tuple(keys))] if found and keys else []


def day_month_keys(first: str, second: str, year: str | None, day_first: bool | None) -> list[str]:
    """The dates that two numbers can be: the locale's order if that is valid, and both orders without a locale."""
    orders = [(second, first), (first, second)] if day_first else [(first, second), (second, first)]
    keys = [date_key(year, month, day) for month, day in orders if _valid(month, day)]
    return keys if day_first is None else keys[:1]


def _named_date(text: str, at: int, floor: int, locale: Conventions) -> list[Reading]:
    day_first, month_before = _named_month_patterns(locale)
    if (found := day_first.match(text, at)) and (month := _month(found[3], locale, bool(found[4]))):
        return _days(at, found, month, 1, found[4])
    before = month_before.match(text[max(floor, at - 20) : at][::-1])
    if before and (found := _AFTER_MONTH.match(text, at)):
        month, start = _month(before[1][::-1], locale, bool(found[1] or found[4])), at - before.end()
        if month and found[1]:
            return [Reading(start, found.end(), "date", keys=(date_key(found[1], month, None),))]
        if month and (found[4] or not locale.decimal_comma):
            return _days(start, found, month, 2, found[4])
    return []


def _month(name: str, locale: Conventions, has_year: bool) -> int | None:
    """In "these 3 may fail", the word is a verb."""
    is_verb = name in ("may", "march", "mar", "dec", "set", "out", "ago") and not has_year
    return None if is_verb else locale.months.get(name.lower())


def _days(start: int, found: re.Match[str], month: int, group: int, year: str | None) -> list[Reading]:
    first, last = found.group(group, group + 1)
    if not _valid(month, first) or not _valid(month, last):
        return []
    if not last:
        return [Reading(start, found.end(), "date", keys=(date_key(year, month, first),))]
    return [
        Reading(start, found.end(group), "date", keys=(date_key(year, month, first),)),
        Reading(found.start(group + 1), found.end(), "date", keys=(date_key(year, month, last),)),
    ]


def _time(text: str, at: int, floor: int) -> list[Reading]:
    second = meridiem = None
    amounts: tuple[Amount, ...] = ()
    if found := _CLOCK.match(text, at):
        hour, minute, second, meridiem = found.groups()
        amounts = () if meridiem else _clock_durations(int(hour), int(minute), second)
    elif found := _HOUR.match(text, at):
        hour, minute, meridiem = found.groups()
    elif found := _LOCAL_CLOCK.match(text, at):
        hour, minute = found[1], "30" if found[4] else found[2] or found[3]
        amounts = _clock_durations(int(hour), int(minute), None)[:1] if found[2] else ()
    elif (found := _SMALL.match(text, at)) and _LATER_MERIDIEM.match(text, found.end()) and int(found[0]) <= 12:
        hour, minute = found[0], None
    else:
        return []
    if text[max(floor, at - 2) : at] in ("下午", "晚上", "午後", "오후"):
        meridiem = "p"
    hours = [int(hour)]
    if meridiem and hours[0] <= 12:
        hours = [hours[0] % 12 + (12 if meridiem in "pP" else 0)]
    elif hours[0] < 12 and (len(hour) == 1 or _LATER_MERIDIEM.match(text, found.end())):
        hours.append(hours[0] + 12)
    keys = tuple(time_key(each, minute, second) for each in hours) if hours[0] <= 24 else (found[0],)
    return [Reading(at, found.end(), "time", amounts, keys)]


def _clock_durations(first: int, rest: int, second: str | None) -> tuple[Amount, ...]:
    """1:30 may also be a length of time, in hours and minutes or in minutes and seconds."""
    small = Decimal(first * 60 + rest)
    if second:
        return (Amount(small * 60 + int(second), Decimal(1), SECOND),)
    return Amount(small * 60, Decimal(60), SECOND), Amount(small, Decimal(1), SECOND)


def read_compact_duration(text: str, at: int, lead: str) -> Reading | None:
    """A duration such as 1h30m or PT45M. `lead` holds the letters before the first digit."""
    if lead not in ("", "P", "PT") or not (found := _COMPACT_DURATION.match(text, at)):
        return None
    parts = [(Decimal(part), size) for part, size in zip(found.groups(), (86400, 3600, 60, 1), strict=True) if part]
    if len(parts) < (1 if lead else 2) or not (lead or found[0].islower()):
        return None
    last, size = parts[-1]
    step = Decimal(size).scaleb(int(last.as_tuple().exponent))
    seconds = sum((part * size for part, size in parts), Decimal(0))
    return Reading(at - len(lead), found.end(), amounts=(Amount(seconds, step, SECOND),))
