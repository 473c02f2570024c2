"""Reads numbers written as words: in German, French or Spanish by locale, or else in English, and in CJK numerals."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

from .locales import Conventions, any_of
from .quantities import FRACTION_STEP, VULGAR, read_suffix
from .readings import Amount, Reading
from .stretches import matches, search
from .units import ONE, PERCENT

_VALUES = (*range(20), *range(20, 101, 10))
# One entry for each of _VALUES, with variants joined by "/"; then the words that do not fit that series.
_LANGUAGES = {
    "en": (
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
        "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred",
        {},
    ),
    "de": (
        "null ein/eins/eine zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn "
        "sechzehn siebzehn achtzehn neunzehn zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig hundert",
        {"dutzend": 12},
    ),
    "fr": (
        "zéro un/une deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize dix-sept "
        "dix-huit dix-neuf vingt trente quarante cinquante soixante septante quatre-vingt/quatre-vingts nonante "
        "cent/cents",
        {},
    ),
    "es": (
        "cero un/uno/una dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince dieciséis "
        "diecisiete dieciocho diecinueve veinte/veinti treinta cuarenta cincuenta sesenta setenta ochenta noventa "
        "cien/ciento/cientos/cientas",
        {"dós": 2, "trés": 3, "séis": 6, "quinientos": 500, "setecientos": 700, "novecientos": 900},
    ),
}
_JOINERS = {"en": "and", "de": "und", "fr": "et", "es": "y"}
_DENOMINATORS = {"half": 2, "halves": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "seventh": 7}
_DENOMINATORS |= {"eighth": 8, "ninth": 9, "tenth": 10, "hundredth": 100}
# Without (?a:), a Turkish İ would match an i, and the word would not be in the table.
_FRACTION = re.compile(rf"[ -]((?a:{any_of(_DENOMINATORS)}))s?\b(?!-)", re.IGNORECASE)
_AND_A_FRACTION = re.compile(r" and (?:a|one)[ -]((?a:half|quarter|third))\b", re.IGNORECASE)
_POINT = re.compile(r" point((?: (?:zero|one|two|three|four|five|six|seven|eight|nine)\b){1,9})", re.IGNORECASE)
_ARTICLE = re.compile(r"\b(half )?an? $|\b(minus|negative) $", re.IGNORECASE)
_ORDINAL_TAIL = re.compile(r"-(?:first|second|third|[a-z]{3,5}th)\b")
_ARTICLE_FRACTION = re.compile(rf"\b(?:a (third|quarter|fifth|tenth)(?= of\b))|(?<![0-9])([{''.join(VULGAR)}])")

_CJK_DIGITS = {char: value for value, chars in enumerate(("零〇", "一", "二两兩", *"三四五六七八九")) for char in chars}
_CJK_PLACES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_CJK_NUMERAL = "[{}]".format("".join(_CJK_DIGITS | _CJK_PLACES))
_CJK = re.compile(
    rf"([负負]?(?:{_CJK_NUMERAL}{{1,4}}分之)?)(?<![第0-9])({_CJK_NUMERAL}{{1,24}}+)(?:点([{''.join(_CJK_DIGITS)}]{{1,9}}))?"
)
CJK_COUNTERS = "个個件人名位张張台次条條份家笔筆项項本只辆"


@lru_cache(maxsize=32)
def _grammar(locale: Conventions) -> tuple[dict[str, int], re.Pattern[str], re.Pattern[str]]:
    language = locale.language if locale.language in _LANGUAGES else "en"
    series, extra = _LANGUAGES[language]
    values = {word: value for value, words in zip(_VALUES, series.split(), strict=True) for word in words.split("/")}
    scales = {word: int(scale) for word, scale in locale.scales.items() if word.isalpha() and _is_spelled_out(word)}
    values = scales | extra | values
    word, gap = f"(?:{any_of(values)})", "[ -]" if language in ("en", "fr") else "[ -]?"
    initials = "".join(sorted({spelling[0] for spelling in values}))
    phrase = rf"\b(?=[{initials}]){word}(?:{gap}(?:{_JOINERS[language]}{gap})?{word}){{0,24}}\b"
    return values, re.compile(phrase, re.IGNORECASE), re.compile(word, re.IGNORECASE)


def _is_spelled_out(scale: str) -> bool:
    return scale == "mil" or (len(scale) > 3 and scale not in ("thousands", "lakhs", "crores"))


def read_words(text: str, locale: Conventions) -> Iterator[Reading]:
    """Every number in words, not in order. The caller drops those that are part of one in digits."""
    values, phrase, word = _grammar(locale)
    position = 0
    while found := search(phrase, text, position):
        words = list(word.finditer(text, *found.span()))
        spelled = [each[0].lower() for each in words]
        count, value, scale = _combine(spelled, values, locale.language)
        position = words[count - 1].end()
        if reading := _finish(text, found.start(), position, value, scale, values.get(spelled[0], 0), locale):
            position = reading.end
            yield reading
    for found in matches(_ARTICLE_FRACTION, text):
        above, below = VULGAR[found[2]] if found[2] else (1, _DENOMINATORS[found[1]])
        end, amounts = read_suffix(text, found.end(), Amount(Decimal(above) / below, FRACTION_STEP), locale)
        yield Reading(found.start(), end, amounts=amounts)
    if not text.isascii():
        yield from _read_cjk(text, locale)


def _combine(words: list[str], values: dict[str, int], language: str) -> tuple[int, int, int]:
    """How many of the words make one number, its value, and the scale that it ends in. "two three" is two numbers."""
    total = group = last = 0
    for index, word in enumerate(words):
        value = values.get(word, 0)
        if value >= 1000:
            total, group = (
                ((total + group) * value, 0) if total and total < value else (total + (group or 1) * value, 0)
            )
        elif value == 100 and group < 100:
            group = (group or 1) * 100
        elif word == "dozen" and index and last < 100:
            group *= 12
        elif not index or last >= 100 or _may_follow(last, value, language):
            group += value
        else:
            return index, total + group, 1
        last = value
    return len(words), total + group, last if last >= 1000 else 1


def _may_follow(last: int, value: int, language: str) -> bool:
    if language == "de":
        return last < 10 and 20 <= value < 100
    return last >= 20 and 0 < value < (20 if language == "fr" else 10)


def _finish(text: str, start: int, end: int, whole: int, scale: int, first: int, locale: Conventions) -> Reading | None:
    value, step = Decimal(whole), Decimal(scale if scale > 1000 else 1)
    before = _ARTICLE.search(text[max(0, start - 9) : start])
    needs_article = first >= 1000 or (locale.language == "en" and (first == 100 or text[start] in "dD"))
    if needs_article and not before and text[start:end].lower() not in ("mil", "mille") and " " not in text[start:end]:
        return None  # "in millions", "per thousand"
    if before and (needs_article or before[2]):
        start -= len(before[0])
        value, step = (value / 2, step / 10) if before[1] else (-value if before[2] else value, step)
    others: tuple[Amount, ...] = ()
    if more := _AND_A_FRACTION.match(text, end):
        value, step = value + Decimal(scale) / _DENOMINATORS[more[1].lower()], FRACTION_STEP * scale
    elif more := _POINT.match(text, end):
        digits = "".join(str(_grammar(locale)[0].get(word, 0)) for word in more[1].lower().split())
        value, step = value + Decimal(f"0.{digits}"), ONE.scaleb(-len(digits))
    elif (more := _FRACTION.match(text, end)) and (whole < _DENOMINATORS[more[1].lower()] or more[1].endswith("th")):
        others = (Amount(value, step),) if more[1] == "quarter" else ()
        value, step = value / _DENOMINATORS[more[1].lower()], FRACTION_STEP
    elif _ORDINAL_TAIL.match(text, end):
        return None
    else:
        more = None
    last = more.end() if more else end
    end, amounts = read_suffix(text, last, Amount(value, step, None, Decimal(scale)), locale)
    # "One" is mostly a pronoun or an article, and "two-factor" an adjective.
    is_word = (value in (0, 1) and (end == last or locale.language != "en")) or text[last : last + 1] == "-"
    optional = is_word and text.strip(" .\n") != text[start:end] if len(text) < 40 else is_word
    return Reading(start, end, amounts=amounts + others, sign="-" if value < 0 else "", optional=optional)


def _read_cjk(text: str, locale: Conventions) -> Iterator[Reading]:
    for found in matches(_CJK, text):
        prefix, numeral, decimals = found.groups("")
        denominator = prefix.lstrip("负負").removesuffix("分之")
        if numeral[0] in "百千万萬亿億" and not denominator:
            continue
        amount = Amount(
            Decimal(_cjk_value(numeral)), Decimal(_CJK_PLACES[numeral[-1]] if numeral[-1] in "万萬亿億" else 1)
        )
        if decimals:
            step = ONE.scaleb(-len(decimals))
            amount = Amount(amount.value + _cjk_value(decimals) * step, step)
        if denominator == "百":
            amount = amount._replace(unit=PERCENT)
        elif denominator:
            amount = Amount(amount.value / (_cjk_value(denominator) or 1), FRACTION_STEP)
        is_negative = prefix.startswith(("负", "負"))
        end, amounts = read_suffix(
            text, found.end(), amount._replace(value=-amount.value) if is_negative else amount, locale
        )
        is_counted = end > found.end() or text.startswith(tuple(CJK_COUNTERS), end)
        # A lone numeral is mostly part of a word: 一些, 十分, 星期三.
        if len(found[0]) > 1 or (is_counted and numeral != "一") or len(text) == 1:
            yield Reading(found.start(), end, amounts=amounts, sign="-" if is_negative else "")


def _cjk_value(numeral: str) -> int:
    total = group = digit = 0
    for char in numeral:
        place = _CJK_PLACES.get(char)
        if place is None:
            digit = digit * 10 + _CJK_DIGITS[char]
        elif place < 10**4:
            group, digit = group + (digit or 1) * place, 0
        else:
            total = (total + group + digit) * place if total < place else total + (group + digit) * place
            group = digit = 0
    # 三万五 is short for 三万五千.
    short = _CJK_PLACES.get(numeral[-2:-1], 10) // 10
    return total + group + digit * short
