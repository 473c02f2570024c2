"""Verdicts as the GenAI conventions' `gen_ai.evaluation.result` event."""

import pytest

from onrecord.compaction import AuditedSummarizer
from onrecord.plugins.testing import Call
from onrecord.record.messages import Message
from onrecord.telemetry import Telemetry, TelemetrySettings
from support import spans as samples
from support.hosts import only
from support.office import BUDGET, Office, past_turns
from support.otlp import OtlpReceiver
from support.spans import PRIVATE, named, run_python


@pytest.fixture
def receiver():
    with OtlpReceiver() as receiver:
        yield receiver


def exporting(receiver, redact=None, **settings):
    defaults = {"exporter": "otlp", "endpoint": receiver.url, "framework_spans": False, "flush_seconds": 30}
    return Telemetry(TelemetrySettings(**defaults | settings), redact=redact)


def verdicts(events):
    keys = ("gen_ai.evaluation.name", "gen_ai.evaluation.score.label", "gen_ai.evaluation.score.value")
    return [(*(event.attributes[key] for key in keys), event.attributes["onrecord.outcome"]) for event in events]


@only("af-chat", "sk")
@pytest.mark.parametrize("capture_text", [True, False])
async def test_each_audit_and_answer_check_of_a_run_is_an_event_without_its_text(host, model, receiver, capture_text):
    telemetry = exporting(receiver, capture_text=capture_text)
    model.summary = f"The records were read. The user approved emailing {PRIVATE}."
    model.add(Call("delete_record", {"key": PRIVATE}), f"{PRIVATE} owes 977 dollars.", "I could not find it.")
    chat = host.chat(
        lambda builder: (
            builder.use_compaction(AuditedSummarizer(max_input_tokens=100_000), max_tokens=BUDGET)
            .use_permissions({"rules": [{"tool": "delete_*", "effect": "deny"}]})
            .use_grounding("retry")
            .use_telemetry(telemetry)
        ),
        tools=Office().tools,
    )
    chat.load([Message("user", f"Never email {PRIVATE}."), *past_turns(14)])
    await chat.say("Go on.")
    telemetry.shutdown()

    assert verdicts(receiver.events) == [
        ("onrecord.summary_policy", "fail", 0, "withheld"),
        ("onrecord.number_grounding", "fail", 0, "retried"),
        ("onrecord.number_grounding", "pass", 1, "passed"),
    ]
    audit, failed, _ = receiver.events
    assert {event.name for event in receiver.events} == {"gen_ai.evaluation.result"}
    assert {event.attributes["gen_ai.conversation.id"] for event in receiver.events} == {"ticket-1"}
    assert audit.parent == named(receiver.spans, "onrecord.summarize")[0].id
    assert failed.trace_id == named(receiver.spans, "onrecord.ground")[0].trace_id
    assert failed.attributes["gen_ai.evaluation.explanation"] == "1 of 1 numbers have no accepted source"
    exported = repr([event.attributes | {"onrecord.draft.id": ""} for event in receiver.events])
    assert (PRIVATE in exported, "977" in exported) == (False, False)


def test_a_check_that_raised_is_an_event_with_the_errors_type_and_no_verdict(receiver):
    telemetry = exporting(receiver)
    with pytest.raises(KeyError), telemetry.span("ground", None):
        raise KeyError("sk-secret")
    telemetry.shutdown()

    [event] = receiver.events
    assert event.parent == receiver.spans[0].id
    assert event.attributes == {
        "gen_ai.evaluation.name": "onrecord.number_grounding",
        "error.type": "KeyError",
        "onrecord.outcome": "failed",
    }


def test_events_go_to_the_applications_logger_provider_even_with_no_tracer():
    done = run_python("""
        from opentelemetry import _logs
        from opentelemetry.sdk._logs import LoggerProvider, export

        on, off, caught = Telemetry(), Telemetry(TelemetrySettings(events=False)), export.InMemoryLogRecordExporter()
        _logs.set_logger_provider(provider := LoggerProvider())
        provider.add_log_record_processor(export.BatchLogRecordProcessor(caught, schedule_delay_millis=600_000))
        for telemetry in (on, off):
            samples.trace_everything(telemetry)
        on.shutdown()
        samples.trace_everything(on)
        for log in caught.get_finished_logs():
            assert samples.PRIVATE not in log.to_json()
            print(log.log_record.event_name, log.log_record.attributes["onrecord.outcome"])
    """)
    outcomes = ("withheld", "rejected", "blocked")
    assert done.stdout.splitlines() == [f"gen_ai.evaluation.result {outcome}" for outcome in outcomes]


@pytest.mark.parametrize(
    ("settings", "sent"), [({"events": False}, 0), ({"metrics": False}, 0), ({"metrics": False, "events": True}, 3)]
)
def test_a_back_end_that_is_set_up_for_spans_only_is_sent_no_events(receiver, settings, sent):
    telemetry = exporting(receiver, **settings)
    samples.trace_everything(telemetry)
    telemetry.shutdown()
    assert len(receiver.events) == sent


def test_a_back_end_that_refuses_events_still_gets_every_span_and_the_warning_names_the_switch(caplog):
    with OtlpReceiver(signals=("traces", "metrics")) as receiver:
        telemetry = exporting(receiver)
        samples.trace_everything(telemetry)
        assert telemetry.flush()
        telemetry.shutdown()
    assert "events = false" in caplog.text
    assert "spans were not delivered" not in caplog.text
