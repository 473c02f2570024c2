"""The OTLP protocol variables, against a real gRPC server."""

import os
import sys

import pytest

from onrecord.record.errors import MissingExtraError
from onrecord.telemetry import Telemetry, TelemetrySettings
from support import spans as samples
from support.otlp import GrpcReceiver, OtlpReceiver
from support.spans import named, run_python, text_by_contract


@pytest.fixture
def grpc():
    with GrpcReceiver() as receiver:
        yield receiver


@pytest.fixture
def http():
    with OtlpReceiver() as receiver:
        yield receiver


@pytest.fixture
def no_grpc_exporter(monkeypatch):
    for module in ("trace_exporter", "metric_exporter", "_log_exporter"):
        monkeypatch.setitem(sys.modules, f"opentelemetry.exporter.otlp.proto.grpc.{module}", None)


def export(summary=None, **settings):
    telemetry = Telemetry(TelemetrySettings(exporter="otlp", framework_spans=False, flush_seconds=20, **settings))
    samples.trace_compaction(telemetry, summary or samples.summary())
    arrived = telemetry.flush()
    telemetry.shutdown()
    return arrived


def signals_at(receiver):
    held = {"TRACES": receiver.spans, "METRICS": receiver.metrics, "LOGS": receiver.events}
    return {signal for signal, items in held.items() if items}


def test_a_summary_larger_than_a_grpc_request_arrives_whole_with_its_headers(grpc, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    summary = samples.summary(samples.long_text(2_500_000))
    assert export(summary, endpoint=grpc.url, headers={"Authorization": "Bearer abc"})

    assert text_by_contract(grpc.spans, summary.delivered_id) == summary.delivered
    assert signals_at(grpc) == {"TRACES", "METRICS", "LOGS"}
    assert {headers["authorization"] for headers in grpc.headers} == {"Bearer abc"}


@pytest.mark.parametrize("signal", ["TRACES", "METRICS", "LOGS"])
@pytest.mark.parametrize("general", ["grpc", "http/protobuf"])
def test_a_signals_own_variables_come_before_the_general_ones(grpc, http, monkeypatch, signal, general):
    rest, one = (grpc, http) if general == "grpc" else (http, grpc)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", general)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", rest.url)
    monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{signal}_PROTOCOL", " GRPC " if one is grpc else "http/protobuf")
    path = "" if one is grpc else f"/v1/{signal.lower()}"
    monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT", one.url + path)
    assert export()

    assert (signals_at(one), signals_at(rest)) == ({signal}, {"TRACES", "METRICS", "LOGS"} - {signal})


def test_spans_are_sent_once_and_at_exit_when_the_application_exports_to_the_same_place(grpc):
    done = run_python(
        """
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider, export

        trace.set_tracer_provider(provider := TracerProvider())
        provider.add_span_processor(export.SimpleSpanProcessor(OTLPSpanExporter()))
        telemetry = Telemetry(TelemetrySettings(exporter="otlp", flush_seconds=30))
        with trace.get_tracer("agent_framework").start_as_current_span("invoke_agent"):
            samples.trace_compaction(telemetry, samples.summary())
        """,
        OTEL_EXPORTER_OTLP_PROTOCOL="grpc",
        OTEL_EXPORTER_OTLP_ENDPOINT=grpc.url,
    )
    assert [len(named(grpc.spans, name)) for name in ("invoke_agent", "onrecord.compact")] == [1, 1]
    assert "Exception ignored" not in done.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_sends_over_grpc_too(grpc):
    run_python(
        """
        import os
        telemetry = Telemetry(TelemetrySettings(exporter="otlp", flush_seconds=20))
        with telemetry.span("gate", "parent"):
            pass
        telemetry.flush()
        if os.fork():
            os.wait()
        else:
            with telemetry.span("gate", "child"):
                pass
        """,
        OTEL_EXPORTER_OTLP_PROTOCOL="grpc",
        OTEL_EXPORTER_OTLP_ENDPOINT=grpc.url,
    )
    assert [span.attributes["gen_ai.conversation.id"] for span in grpc.spans] == ["parent", "child"]


@pytest.mark.usefixtures("no_grpc_exporter")
def test_without_the_grpc_exporter_the_error_names_the_extra(http, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_METRICS_PROTOCOL", "grpc")
    with pytest.raises(MissingExtraError, match=r"OTEL_EXPORTER_OTLP_METRICS_PROTOCOL.*onrecord\[grpc\]"):
        export(endpoint=http.url)
    assert export(endpoint=http.url, metrics=False)


@pytest.mark.usefixtures("no_grpc_exporter")
@pytest.mark.parametrize("endpoint", ["http://127.0.0.1:4318", "http://127.0.0.1:1/otlp"])
def test_an_endpoint_setting_that_can_only_be_http_stays_http(endpoint, monkeypatch):
    from onrecord.telemetry.export.exporters import backend_for

    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    backend = backend_for(TelemetrySettings(exporter="otlp", endpoint=endpoint), None, None)
    assert ".http." in type(backend.span_exporter()).__module__


def test_another_protocol_is_warned_of_and_http_is_used(http, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/json")
    assert export(endpoint=http.url)
    assert "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL must be grpc or http/protobuf" in caplog.text
