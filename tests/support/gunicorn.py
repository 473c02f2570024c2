"""Runs `shop_service` under `gunicorn --preload` on a loopback port, and sends it turns."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, IncompleteRead

from support import ROOT
from support.otlp import OtlpReceiver

_DIED = (ConnectionError, IncompleteRead)


class Service:
    def __init__(self, port, folder, record, workers, collector):
        self.port, self.folder, self.record, self.collector = port, folder, record, collector
        self._workers, self._lines = workers, {}

    @property
    def pids(self):
        """The workers, once all are up. Each then has a connection of its own."""
        if not self._lines:
            for line in (self._connection() for _ in range(self._workers)):
                self._lines[self._post(line, "/hold")["pid"]] = line
        return list(self._lines)

    def on(self, worker, plan=None, **turn):
        """One worker's answer, or None if it died."""
        pid = self.pids[worker]
        try:
            return self._post(self._lines[pid], "/turn", {**turn, "plan": plan or {}})
        except _DIED:
            self.hang_up()
            return None

    def on_each(self, turns, meet, meanwhile=lambda: None):
        """A turn for each worker. They wait for one another at the point `meet`."""
        with ThreadPoolExecutor(len(self.pids)) as pool:
            answers = [pool.submit(self.on, at, {"meet": meet}, **turn) for at, turn in enumerate(turns)]
            meanwhile()
            return [answer.result() for answer in answers]

    def on_any(self, **turn):
        """The answer of whichever worker accepts the connection, or None if it died."""
        with closing(self._connection()) as line, suppress(*_DIED):
            return self._post(line, "/turn", turn)

    def flush(self):
        for pid in self.pids:
            self._post(self._lines[pid], "/flush")

    def noted(self, journal, case):
        """What the workers noted of a case: `ran` for the tools, and `heard` for `on_event`."""
        lines = (self.folder / f"{journal}.jsonl").read_text().split("\n")[:-1]
        return [entry for entry in map(json.loads, lines) if entry["case"] == case]

    def hang_up(self):
        while self._lines:
            self._lines.popitem()[1].close()

    def _connection(self):
        return HTTPConnection("127.0.0.1", self.port, timeout=120)

    def _post(self, line, path, body=None):
        line.request("POST", path, json.dumps(body).encode())
        response = line.getresponse()
        assert response.status == 200, (self.folder / "log").read_text()[-5000:]
        return json.load(response)


@contextmanager
def preloaded(folder, record, hosts, workers):
    with OtlpReceiver() as collector, (folder / "log").open("w") as log:
        setup = {"record": record, "hosts": hosts, "workers": workers, "collector": collector.url}
        # Only gunicorn keeps the socket, so a request fails at once if it could not start.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            options = f"--preload --workers {workers} --worker-class uvicorn_worker.UvicornWorker --no-control-socket"
            options += f" --bind fd://{listener.fileno()} --keep-alive 3600 --timeout 120 --graceful-timeout 2"
            command = [sys.executable, "-m", "gunicorn", *options.split(), "--pythonpath", ROOT / "tests"]
            master = subprocess.Popen(
                [*command, "support.shop_service:app"],
                cwd=folder,
                env={**os.environ, "SHOP_SETUP": json.dumps(setup)},
                stderr=log,
                pass_fds=[listener.fileno()],
            )
            service = Service(listener.getsockname()[1], folder, record, workers, collector)
        try:
            try:
                assert len(service.pids) == workers
            except ConnectionError:
                raise AssertionError((folder / "log").read_text()[-5000:]) from None
            yield service
        finally:
            service.hang_up()
            master.terminate()
            master.wait()
