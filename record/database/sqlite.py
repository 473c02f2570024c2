"""The record in a private SQLite file, or in memory."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from ..errors import StoreError
from . import base

T = TypeVar("T")

_REMEDIES = {
    "SQLITE_BUSY": "Another process holds it locked. End that process, or use PostgreSQL for many workers.",
    "SQLITE_FULL": "Free some disk space.",
    "SQLITE_NOTADB": "Check that the path names a record.",
    "SQLITE_CORRUPT": "Restore the file from a backup.",
    "SQLITE_ERROR": "Its tables have been changed. Restore the file from a backup.",
    "SQLITE_CONSTRAINT": "Its rows have been changed. Run `onrecord verify`.",
}

# Closing any descriptor of a file drops all of the process's locks on it, so none may connect while one is open.
_creating = threading.Lock()


class SqliteDatabase(base.Database):
    begin_write = "BEGIN IMMEDIATE"
    begin_snapshot = "BEGIN"
    set_up = "PRAGMA journal_mode = WAL"

    def __init__(self, path: Path | None, *, create: bool) -> None:
        self.location = str(path) if path else "sqlite://"
        self._path = path
        self._writing = threading.Lock()
        # A database in memory lives in its one connection, which threads take in turn.
        connections = base.CONNECTIONS if path else 1
        engine = base.pooled_engine("sqlite://", connections, creator=partial(_connect, path, create))
        super().__init__(engine, create=create)

    def write(self, work: Callable[[Connection], T]) -> T:
        # Threads queue here, because SQLite's own waiting is by sleeps of up to 100 ms.
        queued = time.monotonic()
        if not self._writing.acquire(timeout=base.patience()):
            raise StoreError(f"The record at {self.location} stayed locked. {_REMEDIES['SQLITE_BUSY']}")
        try:
            if self._path and self._ready and not os.path.exists(self._path):
                # SQLite would go on writing to the unlinked file, and all of it would be lost.
                raise StoreError(
                    f"The record at {self.location} was moved or deleted while in use. Put it back, or restart."
                )
            with base.waiting_since(queued):
                return super().write(work)
        finally:
            self._writing.release()

    def scrub(self) -> None:
        def rewrite(connection: Connection) -> bool:
            connection.exec_driver_sql("VACUUM")
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

        if not self._run(rewrite, "rewritten to erase what was deleted"):
            raise StoreError(
                f"The events are deleted, but a process that is reading {self.location} keeps their text in the "
                "file. Forget them again once it has finished."
            )

    def _limit_waits(self, connection: Connection) -> None:
        # Rounded, so that the usual short wait for a thread does not cost a statement.
        milliseconds = int(round(base.patience(), 1) * 1000) or int(base.patience() * 1000)
        if connection.info.get("busy_timeout") != milliseconds:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {milliseconds}").close()
            connection.info["busy_timeout"] = milliseconds

    def _begin_migration(self, connection: Connection) -> None:
        connection.exec_driver_sql(self.begin_write)

    def _may_pass(self, error: SQLAlchemyError) -> bool:
        # While a new file is being set up, SQLite reports some locks at once instead of waiting for them.
        return not self._ready and _code_of(getattr(error, "orig", None)) == "SQLITE_BUSY"

    def _explain(self, error: BaseException) -> tuple[str, str]:
        code = _code_of(error)
        remedy = _REMEDIES.get(code, "Check that the file and its folder can be written, and that the disk has room.")
        return (str(error) if code else type(error).__name__), remedy

    def _before_fork(self) -> None:
        # A child that inherits a connection believes that it holds the parent's file locks.
        if self._path:
            self._engine.dispose()

    def _after_fork(self) -> None:
        self._writing = threading.Lock()
        if self._path:
            super()._after_fork()


def _code_of(error: object) -> str:
    return "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])


def _connect(path: Path | None, create: bool) -> sqlite3.Connection:
    if path:
        _prepare(path, create)
    # mode=rw never creates the file, which SQLite would make readable by everyone.
    address = f"{path.as_uri()}?mode=rw" if path else ":memory:"
    connection = sqlite3.connect(address, uri=True, timeout=base.TIMEOUT_SECONDS, check_same_thread=False)
    # Text that was edited into invalid UTF-8 must fail its hash; the driver's own error would quote it.
    connection.text_factory = partial(str, encoding="utf-8", errors="surrogateescape")
    try:
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _prepare(path: Path, create: bool) -> None:
    """Make the file and its folders for the owner alone. SQLite gives its WAL files the same mode."""
    try:
        with _creating:
            if path.is_dir():
                raise StoreError(f"{path} is a folder. Name the record's file, such as {path / 'record.db'}.")
            if path.exists():
                return
            if not create:
                raise StoreError(
                    f"There is no record at {path}. Check the path, or run an agent first. "
                    "A relative path, even one in a settings file, starts from the current folder."
                )
            for folder in reversed(path.parents):
                if not folder.is_dir():
                    folder.mkdir(mode=0o700, exist_ok=True)
            with suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        cause = f"{error.filename} is a file" if isinstance(error, FileExistsError) else error.strerror
        raise StoreError(
            f"The record at {path} could not be opened: {cause}. Set the record's URL to a place that can be written."
        ) from None
