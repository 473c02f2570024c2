"""Each fast way to read or look up gives what the plain way gives."""

import re
from decimal import Decimal
from random import Random

import pytest

from onrecord.audit.numbers.evidence.packed import SortedRuns, Strings
from onrecord.audit.numbers.evidence.scales import declared_scales
from onrecord.audit.numbers.evidence.values import FieldPlace, of_common_shape, of_line
from onrecord.audit.numbers.read.locales import any_of, conventions
from onrecord.audit.numbers.read.naming import tokens_at, tokens_of
from onrecord.audit.numbers.read.stretches import STRETCH, lines_of, matches
from onrecord.audit.numbers.read.units import SPELLINGS


@pytest.mark.parametrize("name", [None, "de", "fr", "es", "tr"])
def test_dates_and_codes_are_read_as_the_scanner_reads_them(name):
    draw, locale, place = Random(0), conventions(name), FieldPlace("field", "field", None, False)
    words = [*SPELLINGS, *locale.months, *locale.scales, "ORD", "v", "x", "T", "P", "PT", "one", "ten", "a", "Step"]
    texts = [
        f"{case(word)}{mark}{draw.choice([1, 12, '007', 2024, 123456])}"
        for word in words
        for case in (str, str.upper)
        for mark in "-_"
    ]
    for _ in range(500):
        day = f"{draw.randint(1890, 2110)}-{draw.randint(0, 13):02}-{draw.randint(0, 32):02}"
        clock = f"T{draw.randint(0, 25):02}:{draw.randint(0, 61):02}:{draw.choice(['00', '07', '00.5', '59.123'])}"
        texts += [day, day + clock + draw.choice(["", "Z", "+02:00", "-05:30"])]
    quick = {text: entries for text in texts if (entries := of_common_shape(place, text, locale))}
    assert len(quick) > 1000
    assert quick == {text: list(of_line(place, text, locale)) for text in quick}


def test_a_name_has_the_tokens_that_a_text_would_give_it():
    draw = Random(0)
    pieces = [*"aCxT-_.#:`/   ", "the", "Line", "ORD", "orders", "é", "0", "7", "12", "2025", "123456"]
    for _ in range(3000):
        name = "".join(draw.choices(pieces, k=draw.randint(0, 8)))
        assert set(tokens_of(name)) == {token for _, _, token, _ in tokens_at(name)}


def test_the_longest_spelling_is_tried_first():
    pattern = re.compile(f"({any_of(['m', 'min', 'mins', 'm/s', '$'])})(?![a-z])")
    assert pattern.findall("mins min m/s m/x $ mi") == ["mins", "min", "m/s", "m", "$"]


@pytest.mark.parametrize("offset", range(-45, 45, 4))
def test_the_edge_of_a_stretch_changes_nothing(offset):
    before, after = "." * (STRETCH + offset), "." * STRETCH
    assert declared_scales(f"{before}(in millions){after}") == {Decimal(10**6)}
    assert declared_scales(f"{before}5 million, millionaire, column{after}") == set()
    text = f"{before} seventeen\r\nseventeens{after}\n\nseven"
    assert [found[0] for found in matches(re.compile(r"\bseven(?:teen)?\b"), text)] == ["seventeen", "seven"]
    assert lines_of(text) == text.splitlines()


def test_strings_come_back_as_they_went_in():
    draw, strings, plain = Random(0), Strings(), []
    for _ in range(1000):
        plain.append("a\0b" if draw.random() < 0.005 else draw.choice(["", "é", "12.5", "\n"]))
        strings.append(plain[-1])
        assert strings[at := draw.randrange(len(plain))] == plain[at]
    assert strings.take(range(0, 1000, 7)) == plain[::7]


def test_sorted_runs_agree_with_a_list():
    draw, runs, keys = Random(0), SortedRuns("d"), []
    for size in (1, 3, 20_000, 1, 1, 40, 9000, 2):
        added = [draw.randrange(3000) / 4 for _ in range(size)]
        runs.extend(added, range(len(keys), len(keys) + size))
        runs.sort()
        keys += added
        key = added[0]
        for count in (1, 6, 24):
            assert runs.newest(key, count) == [at for at, each in enumerate(keys) if each == key][-count:]
            assert (
                runs.between(key, key + 3, count) == sorted({each for each in keys if key <= each <= key + 3})[:count]
            )
