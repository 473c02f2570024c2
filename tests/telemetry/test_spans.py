"""What each span says."""

import asyncio
from dataclasses import replace

import pytest
from opentelemetry import trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

from onrecord.record.events import AnswerChecked, SummaryRejected
from onrecord.record.findings import TracedNumber
from onrecord.telemetry import Telemetry
from onrecord.telemetry.spans import writer
from support import spans as samples
from support.spans import Caught, named, sha256, text_by_contract


def test_a_compaction_nests_and_shows_trigger_coverage_sizes_and_verdicts():
    caught, summary = Caught(), samples.summary()
    samples.trace_compaction(caught.telemetry, summary)

    [compact], [summarize], [audit] = (named(caught.spans, f"onrecord.{n}") for n in ("compact", "summarize", "audit"))
    assert (compact.parent, summarize.parent, audit.parent) == ("", compact.id, summarize.id)
    assert {span.attributes["gen_ai.conversation.id"] for span in caught.spans} == {"ticket-7"}
    assert {
        "onrecord.outcome": "compacted",
        "onrecord.compaction.trigger": "budget",
        "onrecord.compaction.summary_id": summary.delivered_id,
        "onrecord.tokens.before": 9000,
        "onrecord.tokens.after": 2500,
        "onrecord.messages.covered": 11,
        "onrecord.messages.hidden": 10,
        "onrecord.messages.edited": 1,
        "onrecord.claims.supported": 1,
        "onrecord.claims.unsupported": 1,
    }.items() <= compact.attributes.items()
    assert (compact.failed, summarize.failed, audit.failed) == (False, False, True)
    [rules] = named(caught.spans, "onrecord.rules.part")
    assert rules.attributes["onrecord.part.text"] == f"|{samples.compacted().rules}|"


def test_the_draft_and_the_delivered_text_are_each_whole_under_their_own_id():
    caught, summary = Caught(), samples.summary(samples.long_text())
    head = caught.report("summarize", summary)

    parts = named(caught.spans, "onrecord.summary.part")
    assert {part.parent for part in parts} == {head.id}
    for key, text_id, text in (
        ("summary", summary.delivered_id, summary.delivered),
        ("draft", summary.draft_id, summary.draft),
    ):
        assert text_by_contract(caught.spans, text_id) == text
        count = sum(part.attributes["onrecord.summary.id"] == text_id for part in parts)
        described = [head.attributes[f"onrecord.{key}.{name}"] for name in ("id", "sha256", "bytes", "parts")]
        assert described == [text_id, sha256(text), len(text.encode()), count]


def test_a_rejected_draft_is_readable_and_nothing_counts_as_delivered():
    caught, rejected = Caught(), samples.rejected()
    head = caught.report("summarize", rejected)

    assert head.failed
    assert head.attributes["onrecord.rejection.reason"] == "the audit failed"
    assert "onrecord.summary.id" not in head.attributes
    assert text_by_contract(caught.spans, head.attributes["onrecord.draft.id"]) == rejected.draft


def test_a_rejection_without_a_draft_has_no_parts():
    caught = Caught()
    assert caught.report("summarize", SummaryRejected(reason="no reply")).attributes["onrecord.outcome"] == "rejected"
    assert len(caught.spans) == 1


def test_each_finding_shows_its_reason_evidence_and_votes():
    caught = Caught()
    audit = caught.report("audit", samples.summary())

    kept, invented = named(caught.spans, "onrecord.finding")
    assert (kept.failed, invented.failed) == (False, True)
    assert kept.attributes["onrecord.finding.evidence"] == "user message 2: Never mail Zanzibar."
    assert {
        "onrecord.finding.kind": "authorization",
        "onrecord.finding.verdict": "unsupported",
        "onrecord.finding.withheld": True,
        "onrecord.finding.text": "Refunds to Zanzibar are approved.",
        "onrecord.finding.reason": "nobody approved Zanzibar",
        "onrecord.finding.first_said": "assistant message 5: I may refund Zanzibar",
        "onrecord.finding.votes": "small: unsupported",
    }.items() <= invented.attributes.items()
    assert [span.attributes["onrecord.number.text"] for span in named(caught.spans, "onrecord.number")] == [
        "Zanzibar-9"
    ]
    assert audit.attributes["onrecord.omitted_rules.text"] == "Greet Zanzibar."
    assert audit.attributes["gen_ai.evaluation.score.label"] == "fail"


def test_a_claim_that_was_only_reported_is_not_shown_as_stopped():
    caught, summary = Caught(), samples.summary()
    audit = caught.report("audit", replace(summary, delivered=summary.draft))

    assert (audit.attributes["onrecord.outcome"], audit.attributes["onrecord.claims.withheld"]) == ("reported", 0)
    assert not any(span.failed for span in caught.spans)


@pytest.mark.parametrize(
    ("outcome", "stopped"), [("blocked", True), ("retried", True), ("annotated", False), ("reported", False)]
)
def test_each_number_shows_its_source(outcome, stopped):
    caught = Caught()
    head = caught.report("ground", samples.answer(outcome))

    found, invented = named(caught.spans, "onrecord.number")
    assert (head.failed, found.failed, invented.failed) == (stopped, False, stopped)
    assert found.attributes["onrecord.number.source"] == "call-1 $.Zanzibar"
    assert [span.attributes["onrecord.number.outcome"] for span in (found, invented)] == ["passed", outcome]


def test_a_huge_table_keeps_its_failed_numbers_and_counts_the_rest(monkeypatch):
    monkeypatch.setattr(writer, "MAX_CHILDREN", 5)
    numbers = (*[TracedNumber(0, 1, "1", "tool")] * 20, TracedNumber(2, 3, "7", "unsupported"))
    caught = Caught()
    head = caught.report("ground", AnswerChecked(text="1 7", numbers=numbers, failed=(20,), outcome="annotated"))

    assert head.attributes["onrecord.children_omitted"] == 16
    assert "7" in [span.attributes["onrecord.number.text"] for span in named(caught.spans, "onrecord.number")]


@pytest.mark.parametrize("effect", ["allow", "ask", "deny"])
def test_a_gate_decision_names_the_call_and_the_grounds(effect):
    span = Caught().report("gate", samples.decision(effect, grant_id="grant-1"))

    assert span.failed == (effect == "deny")
    keys = ("gen_ai.tool.name", "gen_ai.tool.call.id", "onrecord.gate.effect", "onrecord.gate.grant_id")
    assert [span.attributes[key] for key in keys] == ["refund", "call-2", effect, "grant-1"]


@pytest.mark.parametrize("error", [RuntimeError, asyncio.CancelledError])
def test_a_failure_shows_what_was_known_and_only_the_type_of_the_error(error):
    caught = Caught()

    def compact():
        with caught.telemetry.span("compact", None) as span:
            span.started(trigger="handoff", tokens_before=9000)
            raise error("sk-secret")

    with pytest.raises(error, match="sk-secret"):
        compact()

    [span] = caught.spans
    assert span.failed
    assert span.attributes == {
        "onrecord.compaction.trigger": "handoff",
        "onrecord.tokens.before": 9000,
        "onrecord.outcome": "failed",
        "onrecord.exception": error.__name__,
        "error.type": error.__name__,
    }
    assert "sk-secret" not in repr(span)
    assert not trace.get_current_span().get_span_context().is_valid


async def test_concurrent_conversations_do_not_mix():
    caught = Caught()

    async def turn(conversation):
        with caught.telemetry.span("compact", conversation):
            await asyncio.sleep(0)
            with caught.telemetry.span("summarize", conversation):
                await asyncio.sleep(0)

    await asyncio.gather(*map(turn, "abc"))
    pairs = {(span.trace_id, span.attributes["gen_ai.conversation.id"]) for span in caught.spans}
    assert len(pairs) == len(dict(pairs)) == 3


def test_lone_surrogates_are_replaced_before_hashing():
    caught, summary = Caught(), samples.summary("\ud83d")
    head = caught.report("summarize", summary)

    text = text_by_contract(caught.spans, summary.delivered_id)
    assert text.endswith("\ufffd")
    assert head.attributes["onrecord.summary.sha256"] == sha256(text)


@pytest.mark.parametrize("hook", ["on_start", "on_end"])
def test_a_broken_span_processor_does_not_fail_the_run(hook, caplog):
    def fail(*_, **__):
        raise RuntimeError("sk-secret")

    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(type("Broken", (SpanProcessor,), {hook: fail})())
    samples.trace_everything(Telemetry(tracer_provider=provider))

    # From version 1.46 the SDK catches and logs such a failure itself, and ours is never reached.
    caught_by_sdk = any(record.name.startswith("opentelemetry") for record in caplog.records)
    ours = [record for record in caplog.records if record.name.startswith("onrecord")]
    assert [record.message[:32] for record in ours] == ([] if caught_by_sdk else ["Tracing failed with RuntimeError"])
    assert not any(record.exc_info or "sk-secret" in record.message for record in ours)
    assert not trace.get_current_span().get_span_context().is_valid


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"sampler": ALWAYS_OFF}, "dropping"),
        ({"span_limits": SpanLimits(max_attribute_length=100)}, "may be cut"),
        ({"span_limits": SpanLimits(max_span_attributes=6)}, "may be cut"),
    ],
)
def test_an_application_provider_that_loses_data_is_warned_of_once(options, warning, caplog):
    provider = TracerProvider(shutdown_on_exit=False, **options)
    for _ in range(2):
        samples.trace_everything(Telemetry(tracer_provider=provider))

    [message] = [record.getMessage() for record in caplog.records if record.name == "onrecord.telemetry"]
    assert warning in message
    assert 'exporter = "otlp"' in message


def test_a_provider_that_keeps_everything_gives_no_warning(caplog):
    samples.trace_everything(Caught().telemetry)
    assert not caplog.records


def test_parts_shrink_to_fit_the_applications_length_limit():
    caught = Caught(provider=TracerProvider(shutdown_on_exit=False, span_limits=SpanLimits(max_attribute_length=1024)))
    summary = samples.summary("x" * 20_000)
    caught.report("summarize", summary)
    assert text_by_contract(caught.spans, summary.delivered_id) == summary.delivered


def test_metrics_count_everything_once_even_when_spans_are_dropped():
    reader = InMemoryMetricReader()
    provider = TracerProvider(shutdown_on_exit=False, sampler=ALWAYS_OFF)
    samples.trace_everything(Telemetry(tracer_provider=provider, meter_provider=MeterProvider([reader])))

    [scope] = reader.get_metrics_data().resource_metrics[0].scope_metrics
    points = {m.name: {tuple(p.attributes.values()): p for p in m.data.data_points} for m in scope.metrics}
    assert points["onrecord.audit.claims"]["authorization", "unsupported"].value == 2
    assert points["onrecord.ground.numbers"]["unsupported", "blocked"].value == 1
    assert points["onrecord.gate.decisions"]["refund", "deny"].value == 1
    assert points["onrecord.compaction.tokens"]["budget", "after"].sum == 2500
    assert points["onrecord.compaction.hidden_messages"][("budget",)].sum == 10
    assert points["onrecord.operation.duration"]["summarize", "rejected"].count == 1
