"""Sample values for telemetry, ways to catch spans, and a separate process for tests that set a global provider."""

import hashlib
import os
import subprocess
import sys
import textwrap
import uuid
from dataclasses import dataclass, field

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from onrecord.record.events import AnswerChecked, Compacted, GateDecided, SummaryRejected, ViewEntry
from onrecord.record.findings import Citation, Claim, Summary, TracedNumber, Vote
from onrecord.record.messages import Message, ToolCall
from onrecord.telemetry import Telemetry, TelemetrySettings
from support import ROOT

PRIVATE = "Zanzibar"
"""Stands in every piece of conversation text of the samples, and nowhere else."""


@dataclass
class Seen:
    """A span in the one shape that all the rigs give."""

    name: str
    attributes: dict
    trace_id: str
    id: str
    parent: str
    failed: bool
    status: str = ""
    service: str = ""
    events: list = field(default_factory=list)
    start_ns: int = 0
    end_ns: int = 0


@dataclass
class SeenEvent:
    """A log event, with the span that it is parented to."""

    name: str
    attributes: dict
    trace_id: str
    parent: str


def named(spans, name):
    return [span for span in spans if span.name == name]


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def text_by_contract(spans, text_id):
    """Rebuild a text as an outside reader would, with none of the pack's code."""
    parts = [s.attributes for s in named(spans, "onrecord.summary.part")]
    parts = {
        int(p["onrecord.part.index"]): p["onrecord.part.text"] for p in parts if p["onrecord.summary.id"] == text_id
    }
    assert all(part[0] == part[-1] == "|" for part in parts.values())
    return "".join(parts[index][1:-1] for index in range(len(parts)))


class Caught:
    """A `Telemetry` on a provider of the test's own."""

    def __init__(self, *, provider=None, meter_provider=None, redact=None, **settings):
        self._exporter = InMemorySpanExporter()
        self.provider = provider or TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.telemetry = Telemetry(
            TelemetrySettings(**settings), tracer_provider=self.provider, meter_provider=meter_provider, redact=redact
        )

    def report(self, operation, value):
        with self.telemetry.span(operation, "ticket-7") as span:
            span.report(value)
        return self.spans[-1]

    @property
    def spans(self):
        return [
            Seen(
                span.name,
                dict(span.attributes),
                f"{span.context.trace_id:032x}",
                f"{span.context.span_id:016x}",
                f"{span.parent.span_id:016x}" if span.parent else "",
                not span.status.is_ok,
                span.status.description or "",
                events=[dict(event.attributes) for event in span.events],
            )
            for span in self._exporter.get_finished_spans()
        ]


def long_text(size=200_000):
    """At least `size` bytes of emoji, CJK and awkward ASCII, with no two lines alike."""
    line = ' {:05} 🧾👩‍👩‍👧 請求書を確認しました。 مرحبا |{{"a": "<b>\\n"}}|\t\r\n'
    return "".join(line.format(n) for n in range(size // len(line.format(0).encode()) + 1))


def summary(body=""):
    kept, invented = f"Never mail {PRIVATE}.", f"Refunds to {PRIVATE} are approved."
    draft = f"{kept} {invented} Order {PRIVATE}-9 is open.{body}"
    repaired = draft.replace(f"{invented} ", "")
    start, number = draft.index(invented), f"{PRIVATE}-9"
    return Summary(
        draft_id=uuid.uuid4().hex,
        draft=draft,
        claims=(
            Claim(0, len(kept), kept, "restriction", "supported", f"said of {PRIVATE}", (Citation("user", kept, 2),)),
            Claim(
                start,
                start + len(invented),
                invented,
                "authorization",
                "unsupported",
                f"nobody approved {PRIVATE}",
                first_said=Citation("assistant", f"I may refund {PRIVATE}", 5),
                votes=(Vote("small", "unsupported", f"ask {PRIVATE}", f"not {PRIVATE}"),),
            ),
        ),
        repaired=repaired,
        delivered_id=uuid.uuid4().hex,
        delivered=f"[Summary]\n{repaired}",
        numbers=(TracedNumber(draft.index(number), draft.index(number) + len(number), number, "unsupported"),),
        omitted_rules=(f"Greet {PRIVATE}.",),
        warnings=(f"{PRIVATE} is vague",),
    )


def rejected():
    source = summary()
    return SummaryRejected(
        reason="the audit failed", draft_id=source.draft_id, draft=source.draft, claims=source.claims
    )


def compacted(written=None, **changes):
    values = {
        "trigger": "budget",
        "strategies": ("mask_tool_results", "audited_summary"),
        "seen": 12,
        "digest": "d",
        "view": (ViewEntry(index=0), ViewEntry(index=11, kind="edited", message=Message("tool", PRIVATE))),
        "hidden": 10,
        "tokens_before": 9000,
        "tokens_after": 2500,
        "summary": written,
        "summary_id": written.delivered_id if written else "",
        "covered": 11,
        "rules": f"Rules: never mail {PRIVATE}.",
    }
    return Compacted(**values | changes)


def answer(outcome="blocked"):
    numbers = (
        TracedNumber(9, 11, "41", "tool", f"call-1 $.{PRIVATE}", ("call-1",)),
        TracedNumber(16, 19, "977", "unsupported"),
    )
    return AnswerChecked(text=f"{PRIVATE} 41 and 977", numbers=numbers, failed=(1,), outcome=outcome)


def decision(effect="deny", **changes):
    call = ToolCall("call-2", "refund", f'{{"to": "{PRIVATE}"}}')
    return GateDecided(call=call, effect=effect, reason=f"Forbidden: refund when to is {PRIVATE}.", **changes)


def trace_compaction(telemetry, written):
    with telemetry.span("compact", "ticket-7") as compaction:
        with telemetry.span("summarize", "ticket-7") as summarizing:
            with telemetry.span("audit", "ticket-7") as audit:
                audit.report(written)
            summarizing.report(written)
        compaction.report(compacted(written))


def trace_everything(telemetry):
    trace_compaction(telemetry, summary())
    for operation, value in (
        ("summarize", rejected()),
        ("audit", rejected()),
        ("ground", answer()),
        ("gate", decision()),
        ("gate", decision("allow", grant_id="grant-1")),
    ):
        with telemetry.span(operation, "ticket-7") as span:
            span.report(value)


# conftest switches off Azure's outside calls and refuses any host but loopback.
_PRELUDE = """
import atexit, conftest
atexit.register(lambda: conftest._refused and print("REACHED OUTSIDE", conftest._refused))
from opentelemetry import trace
from onrecord.telemetry import Telemetry, TelemetrySettings
from support import spans as samples
"""


def run_python(source, *arguments, status=0, **variables):
    """Run code in a new process, where it may set the global providers."""
    paths = filter(None, (str(ROOT / "tests"), os.environ.get("PYTHONPATH")))
    done = subprocess.run(
        [sys.executable, "-c", _PRELUDE + textwrap.dedent(source), *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONUTF8": "1"} | variables,
        capture_output=True,
        timeout=120,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()  # Text mode would rewrite line ends.
    assert done.returncode == status, done.stderr
    assert "REACHED OUTSIDE" not in done.stdout
    return done


def run_trace_command(*arguments, status=0, **variables):
    return run_python("from onrecord.cli.main import main; main()", "trace", *arguments, status=status, **variables)
