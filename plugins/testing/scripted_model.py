"""Answers OpenAI requests from a script, in process or on a loopback port."""

import asyncio
import importlib
import json
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from openai import AsyncOpenAI, DefaultAsyncHttpxClient

from ...audit.policy.reader.reading import DECLINED
from . import wire
from .script import Call, ModelRequest, Reply

Step = str | Call | Reply | Callable[[ModelRequest], "Step"]

_KEEPS_NO_HISTORY = (
    "ScriptedModel keeps no history for previous_response_id to refer to. "
    "Give the agent default_options=dict(store=False), or use OpenAIChatCompletionClient."
)


class ScriptedModel:
    """Gives `steps` in order, then `then` for every further request. Summarizer requests get `summary`.

    A reader's requests get `reading`, which by default declines, so that the rules judge each summary.
    A step is a text, a `Call`, a `Reply`, or a function from the request to one of these.
    """

    def __init__(
        self, *steps: Step, then: Step | None = None, summary: Step = "Work is under way.", reading: Step = DECLINED
    ) -> None:
        self.then = then
        self.summary = summary
        self.reading = reading
        self.requests: list[ModelRequest] = []
        """The agent's requests."""
        self.summary_requests: list[ModelRequest] = []
        self.reader_requests: list[ModelRequest] = []
        self._steps = deque(steps)
        self._calls = 0
        self._replies = 0
        self._guard = threading.Lock()

    def add(self, *steps: Step) -> None:
        """Put `steps` at the end of the script."""
        self._steps.extend(steps)

    def openai_client(self) -> AsyncOpenAI:
        """A real client whose requests come here without a socket. Both frameworks take it as `async_client`."""
        # The `openai` library has changed HTTP packages before, so use whichever it is built on.
        http = importlib.import_module(DefaultAsyncHttpxClient.__mro__[1].__module__.partition(".")[0])

        async def handle(request: Any) -> Any:
            reply, content_type, body = self._answer(request.url.path, request.content)
            await asyncio.sleep(reply.delay)
            return http.Response(reply.status, headers={"content-type": content_type}, content=body)

        client = http.AsyncClient(transport=http.MockTransport(handle), trust_env=False)
        return AsyncOpenAI(api_key="scripted", base_url="http://127.0.0.1/v1", http_client=client, max_retries=0)

    @contextmanager
    def serve(self) -> Iterator[str]:
        """Serve on a free loopback port, and give the base URL."""
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self) -> None:
                reply, content_type, body = answer(self.path, self.rfile.read(int(self.headers["content-length"])))
                time.sleep(reply.delay)
                with suppress(ConnectionError):
                    self.send_response(reply.status)
                    self.send_header("content-type", content_type)
                    self.send_header("content-length", str(len(body)))
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *_: Any) -> None:
                pass

        with _Server(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/v1"
            finally:
                server.shutdown()

    def _take(self, request: ModelRequest) -> tuple[Reply, int]:
        """Note a request, and give its reply and that reply's number."""
        with self._guard:
            aside = self.summary_requests if request.is_summary else self.reader_requests
            (aside if request.is_summary or request.is_reading else self.requests).append(request)
            reply = self._next_reply(request)
            self._replies += 1
            return reply, self._replies

    def _answer(self, path: str, body: bytes) -> tuple[Reply, str, bytes]:
        request = ModelRequest(path.partition("?")[0], json.loads(body))
        reply, number = self._take(request)
        if reply.status != 200:
            return reply, "application/json", json.dumps({"error": {"message": reply.text or "scripted"}}).encode()
        return reply, *wire.encode(request, reply, number)

    def _next_reply(self, request: ModelRequest) -> Reply:
        if call_id := wire.unpaired_call(request):
            remedy = f" {_KEEPS_NO_HISTORY}" if request.body.get("previous_response_id") else ""
            return Reply(f"The tool call {call_id} and its result are not both in the request.{remedy}", status=400)
        step: Step | None = self.summary if request.is_summary else self.reading
        if not (request.is_summary or request.is_reading):
            step = self._steps.popleft() if self._steps else self.then
        while callable(step):
            step = step(request)
        if step is None:
            return Reply("The script has no step left. Add one, or set `then`.", status=400)
        reply = Reply(step) if isinstance(step, str) else Reply(calls=[step]) if isinstance(step, Call) else step
        first, self._calls = self._calls + 1, self._calls + len(reply.calls)
        calls = [replace(call, id=call.id or f"call_{number}") for number, call in enumerate(reply.calls, first)]
        return replace(reply, calls=calls)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Ignore a client that hangs up, but show an error in a script.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)
