"""A loopback server for replies that `ScriptedModel` cannot give: other providers', and streams that stall."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class HttpReply:
    """`body` is a JSON object, or the bytes of a stream piece by piece."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def as_events(events):
    return (f"event: {event.get('type', 'message')}\ndata: {json.dumps(event)}\n\n".encode() for event in events)


@contextmanager
def serving(answer):
    """`answer` takes a request's path and body. It gives an `HttpReply`, or only the body of one."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            reply = answer(self.path, json.loads(self.rfile.read(int(self.headers["content-length"]))))
            reply = reply if isinstance(reply, HttpReply) else HttpReply(reply)
            is_json = isinstance(reply.body, dict)
            self.send_response(reply.status)
            headers = {"content-type": "application/json" if is_json else "text/event-stream", **reply.headers}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [json.dumps(reply.body).encode()] if is_json else reply.body:
                self.wfile.write(piece)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
