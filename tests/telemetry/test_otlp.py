"""The pack's own exporter, against an OTLP receiver."""

import os
import threading

import pytest
from pydantic import ValidationError

from onrecord.record.errors import ConfigurationError
from onrecord.telemetry import Telemetry, TelemetrySettings
from onrecord.telemetry.export import delivery
from support import spans as samples
from support.otlp import OtlpReceiver, free_port
from support.spans import named, run_python, text_by_contract


@pytest.fixture
def receiver():
    with OtlpReceiver() as receiver:
        yield receiver


@pytest.fixture
def exporting(receiver):
    made = []

    def make(**settings):
        # With framework spans on, this process would get a global provider.
        defaults = {"exporter": "otlp", "endpoint": receiver.url, "framework_spans": False, "flush_seconds": 30}
        made.append(Telemetry(TelemetrySettings(**defaults | settings)))
        return made[-1]

    yield make
    receiver.answering.set()
    for telemetry in made:
        telemetry.shutdown()


def our_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("onrecord-")}


def test_a_long_summary_survives_the_applications_sampler_and_limits(receiver, exporting, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "always_off")
    for limit in ("ATTRIBUTE_VALUE_LENGTH", "SPAN_ATTRIBUTE_VALUE_LENGTH", "ATTRIBUTE_COUNT", "SPAN_ATTRIBUTE_COUNT"):
        monkeypatch.setenv(f"OTEL_{limit}_LIMIT", "3")
    telemetry = exporting(headers={"Authorization": "Bearer abc\n"}, service_name="helpdesk")
    summary = samples.summary(samples.long_text())
    samples.trace_compaction(telemetry, summary)

    assert telemetry.flush()
    assert text_by_contract(receiver.spans, summary.delivered_id) == summary.delivered
    assert {span.service for span in receiver.spans} == {"helpdesk"}
    assert {headers["Authorization"] for headers in receiver.headers} == {"Bearer abc"}
    assert "onrecord.audit.claims" in receiver.metrics


def test_the_standard_variables_and_a_full_traces_address_both_work(receiver, exporting, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    for endpoint in (None, f" {receiver.url}/v1/traces/"):
        telemetry = exporting(endpoint=endpoint, metrics=False)
        samples.trace_compaction(telemetry, samples.summary())
        assert telemetry.flush()
    assert len(named(receiver.spans, "onrecord.compact")) == 2
    assert not receiver.metrics


def test_packs_with_the_same_settings_share_threads_until_the_last_one_stops(receiver, exporting):
    before = our_threads()
    first = exporting()
    started = our_threads() - before
    second = exporting(capture_text=False)
    assert our_threads() - before == started

    first.shutdown()
    first.shutdown()
    for telemetry in (first, second):
        samples.trace_compaction(telemetry, samples.summary())
    second.shutdown()

    assert len(named(receiver.spans, "onrecord.compact")) == 1
    for thread in started:
        thread.join(30)
    assert started
    assert not started & our_threads()


def test_a_refusal_is_logged_once_without_the_secret_and_delivery_recovers(receiver, exporting, caplog):
    telemetry = exporting(headers={"x-key": "sk-secret"})
    receiver.status = 403
    for _ in range(3):
        samples.trace_compaction(telemetry, samples.summary())
        assert not telemetry.flush()
    assert caplog.text.count(f"spans were not delivered to {receiver.url}") == 1
    assert "sk-secret" not in caplog.text + repr(telemetry.settings)

    receiver.status = 200
    samples.trace_compaction(telemetry, samples.summary())
    assert telemetry.flush()


def test_a_run_goes_on_while_the_back_end_hangs_and_the_queue_is_bounded(receiver, exporting, monkeypatch, caplog):
    monkeypatch.setattr(delivery, "QUEUE_SPANS", 20)
    receiver.answering.clear()
    telemetry = exporting(flush_seconds=0.05)
    samples.trace_everything(telemetry)
    assert not telemetry.flush()
    samples.trace_everything(telemetry)
    samples.trace_everything(telemetry)

    assert not receiver.spans
    assert "the queue is full" in caplog.text


def test_spans_are_sent_at_exit(receiver):
    run_python(f"""
        samples.trace_everything(Telemetry(TelemetrySettings(exporter="otlp", endpoint="{receiver.url}")))
    """)
    assert len(named(receiver.spans, "onrecord.gate")) == 2
    assert "onrecord.gate.decisions" in receiver.metrics


@pytest.mark.parametrize("state", ["hanging", "down"])
def test_the_process_exits_without_its_back_end_and_says_what_was_lost(receiver, state):
    receiver.answering.clear()
    url = receiver.url if state == "hanging" else f"http://127.0.0.1:{free_port()}"
    done = run_python(
        f"""
        samples.trace_everything(Telemetry(TelemetrySettings(exporter="otlp", endpoint="{url}", flush_seconds=0.2)))
        """,
        OTEL_EXPORTER_OTLP_TIMEOUT="3600",  # Waiting for the exporter would outlast the test's own limit.
    )
    assert f"spans were not delivered to {url}" in done.stderr
    assert "Exception ignored" not in done.stderr  # How Python reports an exit handler that raised.


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_sends_its_own_spans_and_not_its_parents(receiver):
    run_python(f"""
        import os
        telemetry = Telemetry(TelemetrySettings(exporter="otlp", endpoint="{receiver.url}"))
        with telemetry.span("gate", "parent"):
            pass
        if os.fork():
            os.wait()
        else:
            with telemetry.span("gate", "child"):
                pass
    """)
    assert sorted(span.attributes["gen_ai.conversation.id"] for span in receiver.spans) == ["child", "parent"]


def test_the_console_exporter_prints_spans(capsys):
    telemetry = Telemetry(TelemetrySettings(exporter="console", framework_spans=False))
    samples.trace_everything(telemetry)
    telemetry.shutdown()
    assert '"name": "onrecord.summary.part"' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"endpoint": "localhost:4318"}, "must start with http"),
        ({"endpoint": "http://localhost:port"}, "valid port"),
        ({"endpoint": "https://me:sk-secret@example.com"}, "send them as headers"),
        ({"headers": {"x-key": "sk-secret\nx"}}, "one line of ASCII"),
        ({"headers": {"x-key: sk-secret": ""}}, "one word"),
        ({"client_id": "abc"}, "managed_identity"),
    ],
)
def test_bad_settings_are_explained_without_their_secrets(settings, message):
    with pytest.raises(ValidationError, match=message) as raised:
        TelemetrySettings(**settings)
    assert "sk-secret" not in str(raised.value)


@pytest.mark.parametrize("option", ["credential", "redact"])
def test_an_option_that_could_not_work_is_refused(option):
    with pytest.raises(ConfigurationError, match=option):
        Telemetry(**{option: object()})
