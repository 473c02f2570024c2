"""A real Jaeger on loopback.

conda-forge's Jaeger is older than Jaeger's OTLP receiver. So the pack exports to `OtlpReceiver`, and `store` hands
the decoded spans, unchanged, to Jaeger's Zipkin port.
"""

import json
import os
import subprocess
import time
from collections import Counter
from urllib.request import Request, urlopen

from support import require_program
from support.otlp import free_port

_LISTENERS = (
    "collector.zipkin.host-port",
    "admin.http.host-port",
    "query.http-server.host-port",
    "query.grpc-server.host-port",
    "http-server.host-port",
    "collector.grpc-server.host-port",
    "collector.http-server.host-port",
    "processor.zipkin-compact.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.jaeger-binary.server-host-port",
)


class Jaeger:
    def __enter__(self):
        program = require_program("jaeger-all-in-one")
        ports = set()
        while len(ports) < len(_LISTENERS):
            ports.add(free_port())
        hosts = {flag: f"127.0.0.1:{port}" for flag, port in zip(_LISTENERS, ports, strict=True)}
        self._process = subprocess.Popen(
            [program, *(f"--{flag}={host}" for flag, host in hosts.items())],
            env=os.environ | {"JAEGER_DISABLED": "true"},  # It would trace itself, to a fixed port.
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.url = f"http://{hosts['query.http-server.host-port']}"
        self._zipkin = f"http://{hosts['collector.zipkin.host-port']}/api/v2/spans"
        try:
            _wait_for(lambda: _get(f"http://{hosts['admin.http.host-port']}/") and _get(f"{self.url}/api/v3/services"))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def store(self, spans):
        """Returns once Jaeger serves them all."""
        body = json.dumps([_zipkin(span) for span in spans]).encode()
        _get(Request(self._zipkin, body, {"Content-Type": "application/json"}))
        for trace_id, count in Counter(span.trace_id for span in spans).items():
            url = f"{self.url}/api/traces/{trace_id}"
            _wait_for(lambda url=url, count=count: len(json.loads(_get(url))["data"][0]["spans"]) >= count)


def _zipkin(span):
    tags = {key: str(value) for key, value in span.attributes.items()}
    return {
        "traceId": span.trace_id,
        "id": span.id,
        **({"parentId": span.parent} if span.parent else {}),
        "name": span.name,
        "timestamp": span.start_ns // 1000,
        "duration": max(1, (span.end_ns - span.start_ns) // 1000),
        "localEndpoint": {"serviceName": span.service},
        "tags": tags | ({"error": span.status or "true"} if span.failed else {}),
    }


def _get(request):
    with urlopen(request, timeout=30) as response:
        return response.read()


def _wait_for(condition):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        try:
            if condition():
                return
        except OSError:
            pass
        time.sleep(0.05)
    raise TimeoutError("Jaeger did not answer in time")
