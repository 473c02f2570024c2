"""`capture_text` and the redaction hook."""

import re

import pytest

from onrecord.record.events import AnswerChecked
from onrecord.record.findings import TracedNumber
from support import spans as samples
from support.spans import PRIVATE, Caught, named, sha256, text_by_contract


def texts_of(caught):
    return [value for span in caught.spans for value in span.attributes.values() if isinstance(value, str)]


def test_with_capture_off_no_text_leaves_and_the_verdicts_do():
    on, off = Caught(), Caught(capture_text=False)
    samples.trace_everything(on.telemetry)
    samples.trace_everything(off.telemetry)

    assert PRIVATE in repr(on.spans)
    assert "977" in texts_of(on)
    assert PRIVATE not in repr(off.spans)
    assert "977" not in texts_of(off)
    outline = [(span.name, span.failed) for span in on.spans if not span.name.endswith(".part")]
    assert [(span.name, span.failed) for span in off.spans] == outline
    assert named(off.spans, "onrecord.finding")[0].attributes["onrecord.finding.sources"] == "user message 2"


def test_with_capture_off_the_head_still_identifies_the_text_in_the_record():
    summary = samples.summary()
    head = Caught(capture_text=False).report("summarize", summary).attributes
    assert (head["onrecord.summary.sha256"], head["onrecord.summary.parts"]) == (sha256(summary.delivered), 0)


def test_the_hook_sees_every_text():
    caught = Caught(redact=lambda text: text.replace(PRIVATE, "[place]"))
    samples.trace_everything(caught.telemetry)

    assert PRIVATE not in repr(caught.spans)
    assert "Refunds to [place] are approved." in texts_of(caught)


def test_a_secret_across_a_part_boundary_is_redacted_and_the_hash_fits_what_was_sent():
    caught = Caught(redact=lambda text: re.sub(r"<secret>.*</secret>", "[gone]", text))
    summary = samples.summary("x" * 7000 + "<secret>" + "hush " * 1000 + "</secret>")
    head = caught.report("summarize", summary).attributes

    text = text_by_contract(caught.spans, summary.delivered_id)
    assert text.endswith("x[gone]")
    assert (head["onrecord.summary.sha256"], head["onrecord.capture"]) == (sha256(text), "redacted")
    assert "hush" not in repr(caught.spans)


def test_a_number_that_the_hook_removed_from_the_answer_does_not_leave_by_itself():
    numbers = (TracedNumber(4, 8, "8642", "derived", "8640 + 2"), TracedNumber(15, 17, "31", "tool", "call-1 $.n"))
    caught = Caught(redact=lambda text: re.sub(r"PIN \d+", "PIN ####", text))
    caught.report("ground", AnswerChecked(text="PIN 8642, room 31", numbers=numbers, outcome="passed"))

    assert not any("864" in text for text in texts_of(caught))
    assert "31" in texts_of(caught)


def raises(text):
    raise ValueError(text)


@pytest.mark.parametrize("hook", [raises, lambda text: None])
def test_a_failing_hook_lets_no_text_out_and_fails_nothing(hook, caplog):
    caught = Caught(redact=hook)
    samples.trace_everything(caught.telemetry)

    assert PRIVATE not in repr(caught.spans) + caplog.text
    assert named(caught.spans, "onrecord.summarize")[0].attributes["onrecord.capture"] == "redaction_failed"
    assert len(caplog.records) == 1


def test_a_hook_that_fails_late_takes_back_the_earlier_texts_of_that_report():
    caught = Caught(redact=lambda text: raises(text) if text.startswith("[Summary]") else text)
    caught.report("summarize", samples.summary())
    assert PRIVATE not in repr(caught.spans)
