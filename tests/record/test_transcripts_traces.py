"""The traces that the real frameworks emit are read back as the conversation that ran."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from onrecord.cli.main import app
from onrecord.record.transcripts import read_cases
from support import require_module
from support.spans import run_python

# Three turns. With the pack, the first one's long result is summarized away before the last answer quotes it.
RUN = """
import asyncio, base64, contextlib, json, sys
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider, export
from onrecord.compaction import AuditedSummarizer
from onrecord.plugins.testing import Call, ScriptedModel
from support.hosts import Host


class FileExporter(export.SpanExporter):
    def export(self, spans):
        batch = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
        [span] = batch["resourceSpans"][0]["scopeSpans"][0]["spans"]
        span |= {key: base64.b64decode(span[key]).hex() for key in ("traceId", "spanId", "parentSpanId") if key in span}
        with open("traces.jsonl", "a") as file:
            print(json.dumps(batch), file=file)


def stock(part: str) -> str:
    if part == "gear":
        raise KeyError("none")
    return json.dumps({"left": 312, "remarks": "shelved " * 500})


def guarded(builder):
    return builder.use_compaction(AuditedSummarizer(max_input_tokens=9000), max_tokens=2500).use_grounding("report")


async def main(name, pack):
    model = ScriptedModel(summary="The stock was read. It costs 455 dollars.")
    model.add(Call("stock", {"part": "bolt"}), "Shall I go on?", Call("stock", {"part": "gear"}), "And now?")
    model.add("There are 312 bolts left. They cost 455 dollars.")
    with model.serve() as url:
        chat = Host(name, model, url).chat(guarded if pack else None, tools=[stock])
        for words in ("Count the bolts.", "yes", "yes " + "please " * 900):
            await chat.say(words)


trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(FileExporter()))
with trace.get_tracer("app").start_as_current_span("app") if sys.argv[3] else contextlib.nullcontext():
    asyncio.run(main(sys.argv[1], sys.argv[2]))
"""


@pytest.mark.parametrize(
    ("host", "pack", "one_trace"),
    [
        ("af-chat", "", ""),
        ("af-responses-stream", "pack", ""),
        ("sk", "pack", ""),
        ("sk-stream", "", "one trace"),
    ],
)
def test_a_traced_conversation_is_read_once_and_in_order(host, pack, one_trace):
    if host.startswith("sk"):
        require_module("semantic_kernel")
    content = ("ENABLE_SENSITIVE_DATA", "SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE")
    run_python(RUN, host, pack, one_trace, **dict.fromkeys(content, "true"))
    assert ("onrecord.summarize" in Path("traces.jsonl").read_text()) == bool(pack)

    [case] = read_cases(Path("traces.jsonl"))
    told = [(m.role, m.text[:9]) for m in case.messages if m.text and not m.origin and m.role != "system"]
    assert told == [
        ("user", "Count the"),
        ("assistant", "Shall I g"),
        ("user", "yes"),
        ("assistant", "And now?"),
        ("user", "yes pleas"),
        ("assistant", "There are"),
    ]
    assert [result.is_error for message in case.messages for result in message.results] == [False, True]
    assert [m.text for m in case.messages if m.role == "system"] == ([] if host.startswith("sk") else ["You help."])
    assert (case.id == "ticket-1") == bool(pack)
    assert [tool.name.removeprefix("Office-") for tool in case.tools][:1] == ["stock"]

    grounded = json.loads(CliRunner().invoke(app, ["ground", "traces.jsonl", "--json"]).stdout)
    assert [number["verdict"] for number in grounded["numbers"]] == ["tool", "unsupported"]
