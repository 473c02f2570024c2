"""A loopback server for replies that `ScriptedModel` cannot give: other providers', and streams that stall."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def as_events(events):
    return (f"event: {event.get('type', 'message')}\ndata: {json.dumps(event)}\n\n".encode() for event in events)


@contextmanager
def serving(answer):
    """`answer` takes a request's path and body. It gives a JSON object, or the bytes of a stream piece by piece."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            reply = answer(self.path, json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.send_header("content-type", "application/json" if isinstance(reply, dict) else "text/event-stream")
            self.end_headers()
            for piece in [json.dumps(reply).encode()] if isinstance(reply, dict) else reply:
                self.wfile.write(piece)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
