"""A private PgBouncer in transaction mode on a loopback port, in front of the tests' PostgreSQL server."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from . import unavailable


def _program():
    found = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    return found or unavailable("pgbouncer is not installed")


def _version(program):
    banner = subprocess.check_output([program, "--version"], text=True)
    return tuple(map(int, re.search(r"(\d+)\.(\d+)", banner).groups()))


@contextmanager
def pooled(url, **settings):
    """The same database through a new PgBouncer. Every setting that is not given keeps its default."""
    program, server = _program(), urlsplit(url)
    if settings.get("max_prepared_statements") == 0 and _version(program) < (1, 21):
        del settings["max_prepared_statements"]  # These know no such setting, and behave as with 0.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings |= {"pool_mode": "transaction", "auth_file": "users"}
    settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": ""}
    if os.name == "posix" and os.geteuid() == 0:  # PgBouncer refuses to run as root.
        settings["user"] = "nobody"
    lines = ["[databases]", f"* = host={server.hostname} port={server.port}", "[pgbouncer]"]
    lines += [f"{name} = {value}" for name, value in settings.items()]

    with tempfile.TemporaryDirectory(prefix="onrecord-pgbouncer-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        (folder / "users").write_text(f'"{server.username}" "{server.password}"\n')
        (folder / "users").chmod(0o644)
        with (folder / "log").open("w") as log:
            process = subprocess.Popen([program, "pgbouncer.ini"], cwd=folder, stdout=log, stderr=log)
        try:
            _wait_until_up(process, folder / "log")
            yield url.replace(f":{server.port}/", f":{port}/")
        finally:
            process.kill()
            process.wait()


def _wait_until_up(process, log):
    deadline = time.monotonic() + 60
    while "process up" not in (written := log.read_text()):
        assert process.poll() is None, written
        assert time.monotonic() < deadline, written
        time.sleep(0.01)
