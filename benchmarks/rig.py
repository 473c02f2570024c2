"""What the agent benchmarks share: a scripted model in its own process, a history, and the pack's settings."""

import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from multiprocessing.connection import Connection
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from onrecord.plugins import Settings
from onrecord.plugins.testing import Call, ModelRequest, ScriptedModel
from onrecord.record.messages import Message, ToolCall, ToolResult

INSTRUCTIONS = "You answer questions about orders. Never cancel an order."
QUESTION = "What is the total of the latest order?"
QUESTION_FOR_TOOL = "Look the latest order up again."
LOOK_UP_AND_SAY = "Look the order up, and say: "
ANSWER = "The latest order comes to $1,249.50."


def get_order(order: str) -> str:
    """Look up an order."""
    return f'{{"order": "{order}", "total": 1249.5, "items": 7, "status": "shipped", "carrier": "Northern Freight"}}'


def history(length: int) -> list[Message]:
    """Question, call, result and answer, repeated, at 100 to 200 characters each."""
    messages = []
    for turn in range(length // 4):
        order = f"A-{10_000 + turn}"
        total = 1249.5 if turn == length // 4 - 1 else 20 + turn * 7.25
        result = get_order(order).replace("1249.5", str(total))
        messages += [
            Message("user", f"What is the total of order {order}, how many items does it have, and who carries it?"),
            Message("assistant", calls=(ToolCall(f"past_{turn}", "get_order", f'{{"order": "{order}"}}'),)),
            Message("tool", results=(ToolResult(f"past_{turn}", result),)),
            Message("assistant", f"Order {order} comes to ${total:,.2f} for 7 items, and has left with the carrier."),
        ]
    return messages


def everything_on(folder: Path) -> Settings:
    return Settings.model_validate(
        {
            "record": {"url": f"sqlite:///{folder / 'record.db'}"},
            "compaction": {},
            "grounding": {},
            "permissions": {
                "rules": [
                    {"tool": "get_*", "effect": "deny", "when": {"order": "X-*"}},
                    {"tool": "get_order", "effect": "ask", "when": {"order": "B-*"}},
                ]
            },
        }
    )


def export_spans_to(url: str) -> TracerProvider:
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint=url)))
    trace.set_tracer_provider(provider)
    return provider


class _SpanSink(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def _serve(pipe: Connection) -> None:
    def reply(request: ModelRequest) -> str | Call:
        model.requests.clear()
        asked = next(message["content"] for message in reversed(request.messages) if message["role"] == "user")
        _, dictated, answer = asked.rpartition(LOOK_UP_AND_SAY)
        if request.last["role"] == "user" and (dictated or asked.endswith(QUESTION_FOR_TOOL)):
            return Call(request.body["tools"][0]["function"]["name"], {"order": "A-1"})
        return answer if dictated else ANSWER

    model = ScriptedModel(then=reply, summary="Orders were looked up one by one. Orders must not be cancelled.")
    sink = HTTPServer(("127.0.0.1", 0), _SpanSink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    with model.serve() as url:
        pipe.send((url, f"http://127.0.0.1:{sink.server_port}/v1/traces"))
        pipe.recv()


@contextmanager
def servers() -> Iterator[tuple[str, str]]:
    """The URLs of the model and of an OTLP sink. Their CPU time is not this process's."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,), daemon=True)
    process.start()
    try:
        yield ours.recv()
    finally:
        ours.send(None)
        process.join()
