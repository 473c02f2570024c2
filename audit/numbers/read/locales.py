"""What a locale decides about reading, taken from Babel: the decimal mark, date order, month names and scale words."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, lru_cache

from babel import Locale, UnknownLocaleError

from ....record.errors import ConfigurationError

_SCALES = {
    word: Decimal(10) ** power
    for power, words in {
        2: "hundred 百",
        3: "k thousand thousands 千 천",
        4: "万 萬 만",
        5: "lakh lakhs lac",
        6: "mn mln mio million millions 百万",
        7: "crore crores 千万",
        8: "亿 億 억",
        9: "bn bln mrd billion billions milliard milliards",
        12: "tn trn trillion trillions 万亿 兆 조",
    }.items()
    for word in words.split()
} | {"dozen": Decimal(12)}

# Languages that write a decimal comma, and whose months are known in an answer without a locale.
_NEIGHBOURS = ("de", "es", "fr", "it", "nl", "pt")
_COMMA_CENTS = re.compile(r"(?<![0-9.,])(?<![0-9], )[0-9]++,[0-9]{2}(?![.,]?[0-9])")
_POINT_DECIMAL = re.compile(r"[0-9]\.[0-9]{1,2}(?![.0-9])")
_WORD_AFTER_DAY = re.compile(r"(?<![0-9])[0-9]{1,2}(?:\.|er|º)? (?:de )?([^\W\d_]{3,})")


@dataclass(frozen=True, slots=True, eq=False)
class Conventions:
    """`day_first` is None when no locale was given, so that 05/06/2024 is read both ways."""

    language: str
    decimal_comma: bool
    day_first: bool | None
    months: dict[str, int]
    scales: dict[str, Decimal]


def any_of(spellings: Iterable[str]) -> str:
    """A regular expression for the longest of some spellings."""
    by_initial = defaultdict(list)
    for spelling in sorted(spellings):
        by_initial[spelling[:1]].append(spelling[1:])
    # The engine tries alternatives one by one, so those that start alike share their start. The empty one goes last.
    branches = [f"{re.escape(initial)}(?:{any_of(rests)})" for initial, rests in by_initial.items() if initial]
    return "|".join(branches + [""] * ("" in by_initial))


@lru_cache(maxsize=32)
def conventions(name: str | None) -> Conventions:
    """The conventions of a locale such as "de" or "pt-BR". English months and scale words are always known too."""
    try:
        locale = Locale.parse((name or "en").replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise ConfigurationError(f"Unknown locale {name!r:.40}. Use a name such as en, de, fr_CH or pt-BR.") from None
    order = locale.date_formats["short"].pattern
    return Conventions(
        language=locale.language,
        decimal_comma=locale.number_symbols["latn"]["decimal"] == ",",
        day_first=order.find("d") < order.find("M") if name and name != "en" else None,
        months={"sept": 9} | _months(Locale("en")) | _months(locale),
        scales=_SCALES | _scales(locale),
    )


def as_written(text: str, given: Conventions) -> Conventions | None:
    """Conventions for a text that shows a decimal comma or a foreign month, where no locale says otherwise."""
    if given.day_first is not None:
        return None
    written = _widened(bool(_COMMA_CENTS.search(text)) and not _POINT_DECIMAL.search(text))
    months = (word for word in map(str.lower, _WORD_AFTER_DAY.findall(text)) if word not in given.months)
    return written if written.decimal_comma or any(word in written.months for word in months) else None


@cache
def _widened(decimal_comma: bool) -> Conventions:
    plain = conventions(None)
    months = {name: number for each in _NEIGHBOURS for name, number in _months(Locale(each), ("wide",)).items()}
    return replace(plain, decimal_comma=decimal_comma, months=months | plain.months)


def _months(locale: Locale, widths: Iterable[str] = ("wide", "abbreviated")) -> dict[str, int]:
    return {
        name.lower().rstrip("."): number
        for context in ("format", "stand-alone")
        for width in widths
        for number, name in locale.months[context][width].items()
        if name.rstrip(".").isalpha()
    }


def _scales(locale: Locale) -> dict[str, Decimal]:
    scales = {}
    for width in ("short", "long"):
        for patterns in locale.compact_decimal_formats.get(width, {}).values():
            for magnitude, pattern in patterns.items():
                word = " ".join(pattern.pattern.replace("'", "").lstrip("0").lower().split()).rstrip(".")
                # Single letters are also units, so the reader decides those from their neighbours.
                if pattern.pattern.startswith("0") and len(word) > 1:
                    scales[word] = Decimal(magnitude).scaleb(1 - pattern.pattern.count("0")).to_integral_value()
    return {word: Decimal(int(scale)) for word, scale in scales.items()}
