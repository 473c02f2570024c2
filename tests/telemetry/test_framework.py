"""The framework's own spans. Each test has its own process, as the global provider can be set only once."""

import json
import subprocess
import sys

import pytest

from support.otlp import LoopbackServer, OtlpReceiver
from support.spans import PRIVATE, named, run_python

AGENT = """
import asyncio, sys
from agent_framework import Agent, chat_middleware
from agent_framework.openai import OpenAIChatCompletionClient
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

model_url, endpoint = sys.argv[1:]

def exporting(redact=None, **settings):
    return Telemetry(TelemetrySettings(exporter="otlp", endpoint=endpoint, flush_seconds=60, **settings), redact=redact)

def set_provider(url):
    trace.set_tracer_provider(provider := TracerProvider())
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url + "/v1/traces")))

def run_agent(telemetry):
    @chat_middleware
    async def compact(context, call_next):
        samples.trace_compaction(telemetry, samples.summary())
        await call_next()

    client = OpenAIChatCompletionClient(model="scripted", api_key="none", base_url=model_url)
    with trace.get_tracer("shop").start_as_current_span("request"):
        asyncio.run(Agent(client, name="clerk", middleware=[compact]).run(f"Is {samples.PRIVATE} far?"))
"""
FRAMEWORK = ["chat scripted", "invoke_agent clerk"]


def scripted_reply(*_):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": f"{PRIVATE} is far."}}
    reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted", "choices": [choice]}
    return 200, "application/json", json.dumps(reply).encode()


@pytest.fixture
def run():
    with LoopbackServer(scripted_reply) as model, OtlpReceiver() as receiver:

        def run(source, **variables):
            run_python(AGENT + source, model.url, receiver.url, **variables)
            assert len(named(receiver.spans, "onrecord.compact")) == 1
            assert len({span.trace_id for span in receiver.spans}) == 1
            return receiver.spans

        yield run


def others(spans):
    return sorted(span.name for span in spans if not span.name.startswith("onrecord."))


def test_with_no_provider_the_whole_trace_arrives_once_however_many_packs_there_are(run):
    spans = run("exporting(); exporting(metrics=False); run_agent(exporting())")

    assert others(spans) == [*FRAMEWORK, "request"]
    assert named(spans, "onrecord.compact")[0].parent == named(spans, "invoke_agent clerk")[0].id


def test_an_application_that_exports_elsewhere_shares_only_the_frameworks_spans(run):
    with OtlpReceiver() as theirs:
        spans = run(f"set_provider('{theirs.url}'); run_agent(exporting())")

    assert others(spans) == FRAMEWORK
    assert sorted(span.name for span in theirs.spans) == [*FRAMEWORK, "request"]


def test_an_application_that_exports_to_the_same_place_gets_no_span_twice(run):
    assert others(run("set_provider(endpoint); run_agent(exporting())")) == [*FRAMEWORK, "request"]


def test_the_global_provider_may_be_set_after_the_pack_is_built_and_used(run):
    spans = run(
        "telemetry = Telemetry(); samples.trace_everything(telemetry); set_provider(endpoint); run_agent(telemetry)\n"
        "assert telemetry.flush(); import os; os._exit(0)"
    )
    assert named(spans, "onrecord.compact")[0].parent == named(spans, "invoke_agent clerk")[0].id


@pytest.mark.parametrize(
    ("options", "shown"),
    [("", PRIVATE), ("capture_text=False", None), (f"lambda text: text.replace('{PRIVATE}', '[place]')", "[place]")],
)
def test_the_frameworks_text_obeys_the_packs_switch_and_hook(run, options, shown):
    spans = run(f"run_agent(exporting({options}))", ENABLE_SENSITIVE_DATA="true")

    chat = named(spans, "chat scripted")[0].attributes
    assert f"Is {shown} far?" in chat["gen_ai.input.messages"] if shown else "gen_ai.input.messages" not in chat
    assert (PRIVATE in repr(spans)) == (shown == PRIVATE)


def test_the_package_loads_no_sdk_until_an_exporter_needs_it():
    # A bare interpreter, as the test rigs import the SDK themselves.
    source = "import sys, onrecord.telemetry as t; t.Telemetry(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stdout.split()
    assert not [name for name in loaded if name.startswith(("opentelemetry.sdk", "azure", "agent_framework"))]
