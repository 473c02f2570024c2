"""Properties of the reader, with Babel and `datetime` as the independent writers."""

import json
from datetime import date
from decimal import Decimal

from babel.dates import format_date
from babel.numbers import format_compact_decimal, format_currency, format_decimal, format_percent
from hypothesis import example, given, settings
from hypothesis import strategies as st

from onrecord.audit.numbers import trace_numbers
from onrecord.audit.numbers.read.locales import conventions
from onrecord.audit.numbers.read.scan import normalise, read_numbers
from onrecord.record.messages import Message
from support.numbers import evidence_from, exchange, index_of

LOCALES = st.sampled_from(["en", "en_IN", "en_GB", "de", "fr", "es", "it", "pt_BR", "nl", "sv", "ja", "zh"])
VALUES = st.decimals(-(10**12), 10**12, places=2)
FRAGMENTS = st.sampled_from(
    [
        *"0 1 2 12 31 60 100 999 2024 0.5 1,000 1e5 ٣ ５ ½ 万 亿 三 十 月 年 点".split(),  # noqa: SIM905
        *"$€%-+/*=()[]{},.:|#xT",
        *"k m M B h s am May one two hundred million half a third of to and total average days °F v A- İ ſ K".split(),  # noqa: SIM905
        *(" ", " ", "\n", '"', "\\", "\ud800", "\x00", "```", "http://"),
    ]
)
TEXTS = st.lists(FRAGMENTS, max_size=25).map("".join) | st.text(max_size=40)
ONES = ["", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
ONES += ["thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
TENS = ["", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]


def read(text, locale=None):
    return read_numbers(normalise(text), conventions(locale))


def values(text, locale=None):
    return [reading.amounts[0].value for reading in read(text, locale)]


def in_words(number):
    for size, name in ((10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred")):
        if number >= size:
            return f"{in_words(number // size)} {name} {in_words(number % size)}".strip()
    return ONES[number] if number < 20 else f"{TENS[number // 10]}-{ONES[number % 10]}".rstrip("-")


@given(VALUES, LOCALES)
def test_a_formatted_number_is_read_back(value, locale):
    assert values(f"Sum: {format_decimal(value, locale=locale)}.", locale) == [value]


@given(VALUES.map(abs), LOCALES, st.sampled_from(["EUR", "USD", "GBP"]))
def test_a_formatted_price_is_read_back_with_its_currency(value, locale, currency):
    (reading,) = read(format_currency(value, currency, locale=locale), locale)
    assert (reading.amounts[0].value, reading.amounts[0].unit.dimension) == (value, "money")


@given(st.integers(10_000, 10**12), st.sampled_from(["en", "de", "fr", "es", "it", "pt", "ja", "zh"]))
def test_a_compact_number_matches_the_value_that_it_rounds(value, locale):
    text = format_compact_decimal(value, format_type="long", fraction_digits=1, locale=locale)
    assert [n.verdict for n in trace_numbers(text, evidence_from({"value": value}, locale=locale))] == ["tool"]
    assert [n.verdict for n in trace_numbers(text, evidence_from({"value": value * 3}, locale=locale))] == [
        "unsupported"
    ]


@given(st.decimals("0.02", 1, places=4), LOCALES)
def test_a_percentage_matches_its_ratio(ratio, locale):
    evidence = evidence_from(f'{{"value": {ratio}}}', locale=locale)
    assert [n.verdict for n in trace_numbers(format_percent(ratio, locale=locale), evidence)] == ["tool"]


@given(st.integers(1, 10**11))
def test_english_words_are_read_back(number):
    assert values(in_words(number)) == [number]


@given(st.integers(0, 10**9), st.sampled_from("٠۰०০๐０"))
def test_digits_of_any_script_are_read(number, zero):
    assert values("".join(chr(ord(zero) + int(digit)) for digit in str(number))) == [number]


@given(st.dates(date(1950, 1, 1), date(2049, 12, 31)), LOCALES, st.sampled_from(["medium", "long"]))
def test_a_date_is_one_item_in_any_spelling(day, locale, width):
    (reading,) = read(format_date(day, width, locale=locale), locale)
    assert reading.keys[0] == f"@{day}"


@given(st.lists(st.integers(0, 10**6) | VALUES.map(float), min_size=1, max_size=6), LOCALES)
def test_a_json_array_is_never_read_by_locale(numbers, locale):
    text = json.dumps({"v": numbers}, separators=(",", ":"))
    traced = trace_numbers(text, evidence_from(text, locale=locale))
    assert [(number.text, number.verdict) for number in traced] == [(json.dumps(each), "tool") for each in numbers]


@given(st.decimals(100, 10**7, places=2), st.integers(1, 9), st.integers(0, 4))
def test_a_changed_digit_is_refused(value, change, place):
    evidence = evidence_from(f'{{"price": {value}}}')
    altered = value + Decimal(change).scaleb(place - 2)
    assert [n.verdict for n in trace_numbers(f"It is ${value:,}.", evidence)] == ["tool"]
    assert [n.verdict for n in trace_numbers(f"It is ${altered:,}.", evidence)] == ["unsupported"]


@settings(max_examples=300)
@given(TEXTS, TEXTS, st.sampled_from([None, "de", "zh"]))
@example("0/0 = 0%", "0", None)
@example("İNR 500, ONE FİFTH", "two and a thırd, one ſixth", None)
def test_any_text_gives_ordered_spans_that_quote_it(text, result, locale):
    calculation = exchange(result, tool="calculate", arguments={"expression": text})
    evidence = index_of(Message("user", result), *exchange(result, arguments={"q": text}), *calculation, locale=locale)
    end = 0
    for number in trace_numbers(text, evidence):
        assert end <= number.start < number.end
        assert text[number.start : number.end] == number.text
        end = number.end


@settings(max_examples=300)
@given(TEXTS)
def test_without_evidence_no_number_has_a_call(text):
    assert all(number.verdict != "tool" and not number.call_ids for number in trace_numbers(text, index_of()))
