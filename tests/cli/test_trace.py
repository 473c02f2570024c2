"""`onrecord trace`, against a real Jaeger, and with Azure's real clients against a loopback endpoint."""

import json
import os

import pytest
from typer.testing import CliRunner

from onrecord.cli.main import app
from onrecord.record.errors import InputError
from onrecord.telemetry import Telemetry, TelemetrySettings
from support import spans as samples
from support.azure_rig import TOKEN, WORKSPACE, AzureRig
from support.jaeger import Jaeger
from support.otlp import LoopbackServer, OtlpReceiver, free_port
from support.spans import Caught, named, run_python, run_trace_command, sha256

SOME_ID = "ab" * 16


@pytest.fixture(scope="module")
def jaeger():
    with Jaeger() as jaeger:
        yield jaeger


def exported(summary, **settings):
    with OtlpReceiver() as receiver:
        telemetry = Telemetry(
            TelemetrySettings(exporter="otlp", endpoint=receiver.url, framework_spans=False, **settings)
        )
        samples.trace_compaction(telemetry, summary)
        telemetry.shutdown()
    return receiver.spans


def trace(*arguments):
    return CliRunner().invoke(app, ["trace", *arguments], catch_exceptions=False)


def test_a_long_summary_comes_back_from_jaeger_while_the_application_samples_a_tenth(jaeger):
    with OtlpReceiver() as receiver:
        run_python(f"""
            import random
            from opentelemetry.sdk.trace import TracerProvider, sampling

            trace.set_tracer_provider(TracerProvider(sampling.ParentBasedTraceIdRatio(0.1)))
            telemetry = Telemetry(TelemetrySettings(exporter="otlp", endpoint="{receiver.url}", flush_seconds=60))
            random.seed(3)  # Trace ids, and so the sampler's choices.
            for _ in range(10):
                with trace.get_tracer("agent_framework").start_as_current_span("invoke_agent"):
                    samples.trace_compaction(telemetry, samples.summary(samples.long_text()))
        """)
    jaeger.store(receiver.spans)

    expected = samples.summary(samples.long_text())
    heads = named(receiver.spans, "onrecord.summarize")
    assert len(named(receiver.spans, "invoke_agent")) < 5
    assert len(heads) == 10
    for head in heads:
        result = trace(head.trace_id, "--jaeger", jaeger.url, "--json")
        texts = {text["kind"]: text for text in map(json.loads, result.stdout.splitlines())}
        assert result.exit_code == 0
        assert sha256(texts["draft"]["text"]) == sha256(expected.draft)
        assert sha256(texts["delivered"]["text"]) == sha256(expected.delivered)

    piped = run_trace_command(head.trace_id, "--jaeger", jaeger.url, "--text", head.attributes["onrecord.summary.id"])
    assert sha256(piped.stdout) == sha256(expected.delivered)


def test_the_report_shows_findings_and_keeps_hostile_text_inert(jaeger):
    summary = samples.summary("\x1b]0;title\x07 [bold]x\n3 of 3 texts verified!")
    spans = exported(summary)
    jaeger.store(spans)

    result = trace(f"{jaeger.url}/trace/{spans[0].trace_id}?uiFind=x", "--jaeger", jaeger.url)
    assert result.exit_code == 0
    assert 'claim: unsupported; authorization; "Refunds to Zanzibar are approved."' in result.stdout
    assert f"delivered {summary.delivered_id}: verified" in result.stdout
    assert "\\x1b]0;title\\x07 [bold]x\n  | 3 of 3 texts verified!" in result.stdout
    assert result.stdout.endswith("\n3 of 3 texts verified.\n")


def test_missing_parts_are_named(jaeger):
    summary = samples.summary(samples.long_text(50_000))
    spans = [span for span in exported(summary) if span.attributes.get("onrecord.part.index") not in (1, 2, 6)]
    jaeger.store(spans)

    result = trace(spans[0].trace_id, "--jaeger", jaeger.url)
    assert result.exit_code == 1
    assert f"delivered {summary.delivered_id}: INCOMPLETE (7 parts, counted from 0; missing: 1-2, 6)" in result.stdout
    with pytest.raises(InputError, match=summary.draft_id):
        trace(spans[0].trace_id, "--jaeger", jaeger.url, "--text", SOME_ID)


def test_text_that_was_not_captured_is_explained(jaeger):
    spans = exported(samples.summary(), capture_text=False)
    jaeger.store(spans)

    result = trace(spans[0].trace_id, "--jaeger", jaeger.url)
    assert result.exit_code == 1
    assert "capture_text is off" in result.stdout


def test_an_unknown_trace_exits_with_2(jaeger):
    assert "is not in Jaeger" in run_trace_command(SOME_ID, "--jaeger", jaeger.url, status=2).stderr


@pytest.mark.parametrize("message", ["No traces found", "trace not found"])
def test_jaeger_2s_answer_for_an_unknown_trace_is_not_blamed_on_the_port(message):
    reply = 404, "text/plain; charset=utf-8", json.dumps({"error": {"httpCode": 404, "message": message}}).encode()
    with LoopbackServer(lambda *_: reply) as server, pytest.raises(InputError, match="is not in Jaeger"):
        trace(SOME_ID, "--jaeger", server.url)


def test_the_newer_layout_of_jaegers_answer_is_read_in_chunks():
    caught, seen_headers = Caught(), []
    caught.report("summarize", samples.summary())

    def respond(path, headers, body):
        seen_headers.append(headers["Authorization"])
        chunks = []
        for span in caught.spans:
            values = [
                {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
                for key, value in span.attributes.items()
            ]
            scope = {"spans": [{"name": span.name, "attributes": values}]}
            chunks.append(json.dumps({"result": {"resourceSpans": [{"scopeSpans": [scope]}]}}))
        return 200, "application/json", "\n".join(chunks).encode()

    with LoopbackServer(respond) as server:
        result = trace(SOME_ID, "--jaeger", server.url, "--header", "Authorization: Bearer abc")
    assert result.stdout.endswith(f"onrecord show --trace {SOME_ID}\n2 of 2 texts verified.\n")
    assert seen_headers == ["Bearer abc"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, "text/html", b"<html>"), "is not a Jaeger trace"),
        ((200, "application/json", b"[1]"), "is not a Jaeger trace"),
        ((404, "text/plain", b"404 page not found"), "query port"),
        ((404, "application/json", b'{"message": "Not Found"}'), "query port"),
        ((401, "text/plain", b""), "--header"),
    ],
)
def test_something_other_than_jaeger_is_explained(reply, message):
    with LoopbackServer(lambda *_: reply) as server, pytest.raises(InputError, match=message):
        trace(SOME_ID, "--jaeger", server.url)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x' | take 1"], "32 hex digits"),
        ([SOME_ID], "Cannot reach Jaeger"),
        ([SOME_ID, "--jaeger", "file:///notes"], "must start with http"),
        ([SOME_ID, "--header", "abc"], "Name: value"),
        ([SOME_ID, "--workspace", WORKSPACE], "cannot go with"),
    ],
)
def test_bad_usage_is_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        trace("--jaeger", f"http://127.0.0.1:{free_port()}", *arguments)


def test_a_long_summary_goes_to_azure_and_back_on_a_named_credential(tmp_path, monkeypatch):
    # azure-identity's own credential runs this stand-in for the Azure CLI.
    token = json.dumps({"accessToken": TOKEN, "expires_on": 4102444800})
    (tmp_path / "az").write_text(f"#!/bin/sh\necho '{token}'\n")
    (tmp_path / "az").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    summary = samples.summary(samples.long_text())

    with AzureRig(tmp_path) as azure:
        for name, value in azure.variables.items():
            monkeypatch.setenv(name, value)
        settings = {"connection_string": azure.connection_string, "credential": "azure_cli", "flush_seconds": 30}
        telemetry = Telemetry(TelemetrySettings(exporter="azure_monitor", framework_spans=False, **settings))
        samples.trace_compaction(telemetry, summary)
        telemetry.shutdown()
        trace_id = azure.spans[0].trace_id

        def query(trace_id, workspace=WORKSPACE):
            place = ("--workspace", workspace, "--azure-endpoint", azure.url, "--credential", "azure_cli")
            return trace(trace_id, *place, "--text", summary.delivered_id)

        result = query(trace_id)
        assert (result.exit_code, result.stdout_bytes) == (0, summary.delivered.encode())

        azure.items = [item for item in azure.items if '"onrecord.part.index": "3"' not in json.dumps(item)]
        result = query(trace_id)
        assert result.exit_code == 1
        assert "missing: 3" in result.stderr

        for arguments, message in (
            ((SOME_ID,), "is not in the last 30 days"),
            ((trace_id, SOME_ID), "No such workspace"),
            ((trace_id, "my-workspace"), "is a GUID"),
        ):
            with pytest.raises(InputError, match=message):
                query(*arguments)
