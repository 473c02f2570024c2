"""OTLP receivers on loopback, for HTTP and gRPC, that decode with the official protobuf classes."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from support import require_module
from support.spans import Seen, SeenEvent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class LoopbackServer:
    """Answers each request with `respond(path, headers, body)`, which gives a status, a content type and a body."""

    def __init__(self, respond, tls=None):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, content_type, reply = respond(self.path, self.headers, body)
                self.send_response(status)
                self.send_header("Content-Type", content_type)
                self.send_header("Content-Length", str(len(reply)))
                self.end_headers()
                self.wfile.write(reply)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class OtlpInbox:
    def __init__(self):
        self.spans, self.metrics, self.events, self.headers = [], {}, [], []

    def take(self, signal, body):
        if signal == "traces":
            self.spans += _decoded(ExportTraceServiceRequest.FromString(body))
        elif signal == "metrics":
            for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics:
                self.metrics |= {metric.name: metric for scope in resource.scope_metrics for metric in scope.metrics}
        else:
            for resource in ExportLogsServiceRequest.FromString(body).resource_logs:
                self.events += [
                    SeenEvent(log.event_name, _values(log.attributes), log.trace_id.hex(), log.span_id.hex())
                    for scope in resource.scope_logs
                    for log in scope.log_records
                ]


class GrpcReceiver(OtlpInbox):
    """A real gRPC server with its default limits, such as 4 MiB for a request."""

    def __enter__(self):
        require_module("opentelemetry.exporter.otlp.proto.grpc")
        import grpc

        self._server = grpc.server(ThreadPoolExecutor(2))
        services = {"traces": "trace.v1.Trace", "metrics": "metrics.v1.Metrics", "logs": "logs.v1.Logs"}
        for signal, service in services.items():

            def export(body, context, signal=signal):
                self.headers.append(dict(context.invocation_metadata()))
                self.take(signal, body)
                return b""

            name = f"opentelemetry.proto.collector.{service}Service"
            methods = {"Export": grpc.unary_unary_rpc_method_handler(export)}
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, methods)])
        self.url = f"http://127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0).wait()


class OtlpReceiver(LoopbackServer, OtlpInbox):
    """Set `status` to refuse requests, and clear `answering` to leave them hanging. Other `signals` get a 404."""

    def __init__(self, signals=("traces", "metrics", "logs")):
        LoopbackServer.__init__(self, self._respond)
        OtlpInbox.__init__(self)
        self._signals = signals
        self.status = 200
        self.answering = threading.Event()
        self.answering.set()

    def __exit__(self, *_):
        self.answering.set()
        super().__exit__()

    def _respond(self, path, headers, body):
        self.answering.wait()
        self.headers.append(headers)
        signal = path.removeprefix("/v1/")
        status = self.status if signal in self._signals else 404
        if status == 200:
            self.take(signal, body)
        return status, "application/x-protobuf", b""


def _values(attributes):
    return {item.key: getattr(item.value, item.value.WhichOneof("value")) for item in attributes}


def _decoded(request):
    for resource in request.resource_spans:
        for span in (span for scope in resource.scope_spans for span in scope.spans):
            yield Seen(
                span.name,
                _values(span.attributes),
                span.trace_id.hex(),
                span.span_id.hex(),
                span.parent_span_id.hex(),
                span.status.code == Status.STATUS_CODE_ERROR,
                span.status.message,
                _values(resource.resource.attributes)["service.name"],
                [_values(event.attributes) for event in span.events],
                span.start_time_unix_nano,
                span.end_time_unix_nano,
            )
