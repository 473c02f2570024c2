"""A private PostgreSQL server on a loopback port, and `store_url`, which runs a test on each kind of record.

A test module uses them with `from support.postgres import postgres, store_url  # noqa: F401`.
"""

import atexit
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

from . import require_module, unavailable
from .pgbouncer import pooled

USER = "onrecord"
PASSWORD = "pw-7f3a9c-secret"


def _programs():
    on_path = shutil.which("initdb")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    for initdb in [*([Path(on_path).resolve()] if on_path else []), *reversed(debian)]:
        if shutil.which("pg_ctl", path=initdb.parent):
            return initdb.parent
    return unavailable("PostgreSQL's initdb and pg_ctl are not installed")


class Server:
    """Takes passwords only, as Azure Database for PostgreSQL does."""

    def __init__(self, programs):
        self._programs = programs
        self._folder = Path(tempfile.mkdtemp(prefix="onrecord-postgres-"))
        self._numbers = itertools.count()
        self._owner = {}
        if os.name == "posix" and os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            import pwd

            nobody = pwd.getpwnam("nobody")
            self._owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (self._folder / "password").write_text(PASSWORD)
        (self._folder / "password").chmod(0o644)
        self._run("initdb", "-U", USER, "--pwfile=password", "-A", "password", "-E", "UTF8", "--no-locale", "--no-sync")
        with (self._folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n")
            settings.write("fsync = off\n")  # The tests kill processes, not the machine.

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log")

    def stop(self, mode="fast"):
        """`mode="immediate"` is a crash, with recovery at the next start."""
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def url(self, database="postgres"):
        return f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"test_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def remove(self, owner_pid):
        if os.getpid() != owner_pid:  # A forked worker is exiting.
            return
        if (self._folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self._folder)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, timeout=120, **self._owner)
        assert done.returncode == 0, done.stdout + done.stderr


@cache
def server():
    """One server for the whole run. A session fixture would start one for each module that imports it."""
    require_module("psycopg")
    started = Server(_programs())
    atexit.register(started.remove, os.getpid())
    started.start()
    return started


@pytest.fixture
def postgres():
    return server()


@pytest.fixture(params=["sqlite", "postgresql", "pgbouncer"])
def store_url(request, tmp_path):
    """The URL of an empty record."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path / 'record.db'}"
    elif request.param == "postgresql":
        yield server().new_database()
    else:
        with pooled(server().new_database()) as url:
            yield url
