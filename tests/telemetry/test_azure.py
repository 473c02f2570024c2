"""Azure's real exporter, against a loopback endpoint."""

import json
from dataclasses import replace

import pytest

from onrecord.record.errors import ConfigurationError
from onrecord.record.findings import Citation, Vote
from onrecord.telemetry import Telemetry, TelemetrySettings
from support import spans as samples
from support.azure_rig import KEY, TOKEN, AzureRig, FakeCredential
from support.spans import named, run_python, sha256, text_by_contract


@pytest.fixture
def azure(tmp_path, monkeypatch):
    with AzureRig(tmp_path) as rig:
        for name, value in rig.variables.items():
            monkeypatch.setenv(name, value)
        yield rig


def exporting(connection_string, credential=None):
    settings = TelemetrySettings(
        exporter="azure_monitor", connection_string=connection_string, framework_spans=False, flush_seconds=30
    )
    return Telemetry(settings, credential=credential)


def test_every_long_summary_arrives_whole_while_the_application_samples_a_tenth(azure):
    run_python(
        f"""
        import random
        from azure.monitor.opentelemetry import configure_azure_monitor
        from support.azure_rig import FakeCredential

        configure_azure_monitor(
            connection_string="{azure.connection_string}", credential=FakeCredential(), sampling_ratio=0.1,
            disable_offline_storage=True, enable_live_metrics=False, enable_performance_counters=False,
        )
        settings = TelemetrySettings(
            exporter="azure_monitor", connection_string="{azure.connection_string}", flush_seconds=60
        )
        telemetry = Telemetry(settings, credential=FakeCredential())
        random.seed(3)  # Trace ids, and so the sampler's choices.
        for _ in range(20):
            with trace.get_tracer("agent_framework").start_as_current_span("invoke_agent"):
                samples.trace_compaction(telemetry, samples.summary(samples.long_text()))
        """,
        OTEL_LOGS_EXPORTER="none",
        OTEL_METRICS_EXPORTER="none",
    )

    spans, expected = azure.spans, samples.summary(samples.long_text()).delivered
    heads = named(spans, "onrecord.summarize")
    assert len(expected.encode()) > 200_000
    assert len(heads) == 20
    for head in heads:
        assert sha256(text_by_contract(spans, head.attributes["onrecord.summary.id"])) == sha256(expected)
        assert head.attributes["onrecord.summary.sha256"] == sha256(expected)
    sampled = named(spans, "invoke_agent")
    assert 0 < len(sampled) < 10
    assert {span.id for span in sampled} <= {span.parent for span in named(spans, "onrecord.compact")}
    assert len({span.id for span in spans}) == len(spans)
    assert not azure.too_large


@pytest.mark.parametrize("character", ["🧾", "\x01"])
def test_no_item_is_too_large_whatever_the_text(azure, character):
    huge, summary, credential = character * 50_000, samples.summary(character * 50_000), FakeCredential()
    claim = replace(
        summary.claims[1],
        text=huge,
        reason=huge,
        evidence=(Citation("user", huge),) * 3,
        first_said=Citation("assistant", huge),
        votes=(Vote("small", "unsupported", huge, huge),),
    )
    telemetry = exporting(azure.connection_string, credential)
    samples.trace_compaction(telemetry, replace(summary, claims=(claim,), warnings=(huge,), omitted_rules=(huge,)))
    with telemetry.span("gate", huge) as span:
        span.report(samples.decision().model_copy(update={"reason": huge}))
    assert telemetry.flush()
    telemetry.shutdown()

    assert not azure.too_large
    assert text_by_contract(azure.spans, summary.delivered_id) == summary.delivered
    assert named(azure.spans, "onrecord.finding")[0].attributes["onrecord.finding.verdict"] == "unsupported"
    assert named(azure.spans, "onrecord.gate")[0].failed
    assert "onrecord.audit.claims" in azure.metric_names
    assert credential.scopes == {"https://monitor.azure.com//.default"}
    assert TOKEN not in json.dumps(azure.items)


def test_a_verdict_arrives_as_a_row_of_app_traces_in_its_trace(azure):
    telemetry = exporting(azure.connection_string, FakeCredential())
    samples.trace_compaction(telemetry, samples.summary())
    telemetry.shutdown()

    [event], [head] = azure.events, named(azure.spans, "onrecord.summarize")
    assert (event.name, event.trace_id, event.parent) == ("gen_ai.evaluation.result", head.trace_id, head.id)
    assert event.attributes["gen_ai.evaluation.score.label"] == "fail"


def test_a_refusal_is_logged_and_leaves_no_text_on_disk(azure, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("APPLICATIONINSIGHTS_CONNECTION_STRING", azure.connection_string)
    telemetry = exporting(None)
    samples.trace_everything(telemetry)
    assert not telemetry.flush()
    telemetry.shutdown()

    assert "spans were not delivered to Azure Monitor" in caplog.text
    assert KEY not in caplog.text
    assert [path.name for path in tmp_path.rglob("*")] == ["loopback.pem"]


class AsyncCredential:
    async def get_token(self, *scopes):
        raise NotImplementedError


@pytest.mark.parametrize(
    ("connection_string", "credential", "message"),
    [
        (None, None, "needs the connection string"),
        ("sk-secret", None, "is not valid"),
        ("InstrumentationKey=sk-secret", None, "is not valid"),
        (f"InstrumentationKey={KEY};IngestionEndpoint=http://127.0.0.1:1", FakeCredential(), "plain HTTP"),
        (f"InstrumentationKey={KEY};IngestionEndpoint=https://127.0.0.1:1", AsyncCredential(), "synchronous"),
    ],
)
def test_a_set_up_that_would_send_nothing_is_refused(azure, connection_string, credential, message):
    with pytest.raises(ConfigurationError, match=message) as raised:
        exporting(connection_string, credential)
    assert "sk-secret" not in str(raised.value)
