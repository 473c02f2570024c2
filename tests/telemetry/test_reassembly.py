import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onrecord.cli.commands.trace import _verdict
from onrecord.telemetry.fetch.reassembly import FetchedSpan, RebuiltText, rebuild
from onrecord.telemetry.spans import parts
from support import spans as samples
from support.spans import Caught

TEXT = "onrecord.part.text"


def fetched(summary, **options):
    caught = Caught(**options)
    caught.report("summarize", summary)
    return [
        FetchedSpan(span.name, {key: str(value) for key, value in span.attributes.items()}) for span in caught.spans
    ]


def delivered(spans):
    [text] = [text for text in rebuild(spans) if text.kind == "delivered"]
    return text


def part(spans, index):
    wanted = {"onrecord.part.kind": "delivered", "onrecord.part.index": str(index)}
    return next(span for span in spans if wanted.items() <= span.attributes.items())


@pytest.fixture
def summary():
    return samples.summary(samples.long_text(40_000))


@given(st.text(st.sampled_from("|a \n\x00é漢🧾")), st.integers(4, 30))
def test_parts_fit_and_add_up(text, size):
    pieces = [parts.unwrap(piece) for piece in parts.split(text, size)]
    assert "".join(pieces) == text
    assert max(len(piece.encode()) for piece in pieces) <= size


@given(st.text(st.sampled_from("aé漢🧾")), st.integers(4, 30))
def test_a_clipped_text_fits_and_says_so(text, size):
    clipped = parts.clip(text, size)
    assert len(clipped.encode()) <= size
    assert clipped == text if len(text.encode()) <= size else text.startswith(clipped[:-1]) and clipped[-1] == "…"


def test_order_and_repeats_do_not_matter(summary):
    spans = fetched(summary) * 2
    random.Random(1).shuffle(spans)
    texts = {text.id: (text.status, text.text) for text in rebuild(spans)}
    assert texts == {
        summary.draft_id: ("verified", summary.draft),
        summary.delivered_id: ("verified", summary.delivered),
    }


def test_an_empty_text_verifies(summary):
    text = delivered(fetched(replace(summary, delivered="")))
    assert (text.status, text.text) == ("verified", "")


def test_missing_and_cut_parts_are_named(summary):
    spans = fetched(summary)
    spans.remove(part(spans, 0))
    spans.remove(part(spans, 5))
    part(spans, 2).attributes[TEXT] = "|the start"

    text = delivered(spans)
    assert (text.status, text.parts, text.missing, text.cut) == ("incomplete", 6, (0, 5), (2,))
    assert "[part 5 is missing]" in text.text


def test_a_changed_part_fails_the_hash(summary):
    spans = fetched(summary)
    part(spans, 1).attributes[TEXT] = "|Refunds are approved.|"
    assert delivered(spans).status == "mismatch"


def test_parts_verify_without_their_head_and_a_head_misses_its_parts(summary):
    *children, head = fetched(summary)
    assert delivered(children).status == "verified"
    assert delivered([head]).missing == (0, 1, 2, 3, 4, 5)


def test_text_that_was_not_captured_is_not_called_missing(summary):
    text = delivered(fetched(summary, capture_text=False))
    assert (text.status, text.missing) == ("not_captured", ())


@pytest.mark.parametrize("count", ["many", "-1", "9" * 30])
def test_a_damaged_count_is_not_believed(summary, count):
    *_, head = fetched(summary)
    head.attributes["onrecord.summary.parts"] = count
    assert delivered([head]).missing == (0,)


def test_ranges():
    text = RebuiltText("id", "draft", "", "incomplete", "", 10, (0, 3, 4, 5, 9), (), False, "")
    assert "missing: 0, 3-5, 9)" in _verdict(text)
