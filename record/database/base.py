"""What both databases share: the schema check, bounded retries, and errors that give nothing away."""

import os
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, create_engine, inspect
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.pool import QueuePool
from tenacity import Retrying, retry_if_exception, wait_exponential

from ..errors import StoreError
from .schema import SCHEMA_VERSION, VERSION_TABLE, create_tables

TIMEOUT_SECONDS = 30.0
"""The longest wait for a lock or a statement, with the wait for a thread before it."""
CONNECTIONS, _IDLE_CONNECTIONS = 15, 5
RETRY_SECONDS = 20.0
"""How long an operation is tried again after a failure that may pass. PgBouncer takes 15 s to reconnect."""

T = TypeVar("T")

_in_use: "weakref.WeakSet[Database]" = weakref.WeakSet()
_waited = ContextVar("onrecord_waited", default=0.0)


@contextmanager
def waiting_since(began: float) -> Iterator[None]:
    """Count a wait in a queue against the timeout of the operation in this block."""
    token = _waited.set(_waited.get() + time.monotonic() - began)
    try:
        yield
    finally:
        _waited.reset(token)


def patience() -> float:
    """How many seconds the present operation may still wait."""
    return max(0.0, TIMEOUT_SECONDS - _waited.get())


class Database(ABC):
    """A database that holds a record. It connects on first use."""

    location: str
    """Where it is, without any secret."""
    begin_write: str
    begin_snapshot: str
    """Starts a transaction in which all reads see one state."""
    set_up = ""
    """Run once the schema is known to be ours, outside any transaction."""

    def __init__(self, engine: Engine, *, create: bool) -> None:
        self._engine = engine
        self._create = create
        self._ready = False
        self._opening = threading.Lock()
        weakref.finalize(self, engine.dispose)
        _in_use.add(self)

    def read(self, work: Callable[[Connection], T]) -> T:
        """Run `work`, again if the connection is lost."""
        return self._run(work, "read")

    def write(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in one transaction. It may run again after a commit that went through unacknowledged."""

        def transaction(connection: Connection) -> T:
            connection.exec_driver_sql(self.begin_write)
            result = work(connection)
            connection.commit()
            return result

        return self._run(transaction, "written")

    def close(self) -> None:
        self._ready = False
        self._engine.dispose()

    @abstractmethod
    def scrub(self) -> None:
        """Remove what deleted rows have left in the database's files, as far as a client can."""

    @abstractmethod
    def _begin_migration(self, connection: Connection) -> None:
        """Start a transaction that no other process can migrate in."""

    @abstractmethod
    def _may_pass(self, error: SQLAlchemyError) -> bool:
        """Whether trying again may help."""

    @abstractmethod
    def _explain(self, error: BaseException) -> tuple[str, str]:
        """The cause and the remedy for an error of the driver."""

    def _limit_waits(self, connection: Connection) -> None:  # noqa: B027
        """Keep the connection's waits within `patience`, unless each transaction does."""

    def _before_fork(self) -> None:  # noqa: B027
        """Close whatever must not be open in a forked process."""

    def _after_fork(self) -> None:
        """Leave the parent's connections and locks to the parent."""
        self._opening = threading.Lock()
        self._engine.dispose(close=False)

    def _run(self, work: Callable[[Connection], T], verb: str) -> T:
        def attempt() -> T:
            with self._engine.connect() as connection:
                self._limit_waits(connection)
                if not self._ready:
                    self._open(connection)
                return work(connection)

        first_failure = cache(time.monotonic)
        try:
            return Retrying(
                retry=retry_if_exception(lambda error: isinstance(error, DBAPIError) and self._may_pass(error)),
                stop=lambda _: first_failure() + RETRY_SECONDS <= time.monotonic(),
                wait=wait_exponential(0.005, max=0.5),
                reraise=True,
            )(attempt)
        except PoolTimeout:
            cause, remedy = "every connection stayed busy", "Check the load on the database."
        except SQLAlchemyError as error:
            cause, remedy = self._explain(getattr(error, "orig", None) or error)
        # Raised outside `except`, so that it has no context: a driver's error can quote a row or a password.
        raise StoreError(f"The record at {self.location} could not be {verb}: {cause}. {remedy}")

    def _open(self, connection: Connection) -> None:
        with self._opening:
            if not self._ready and not self._is_current(connection):
                self._begin_migration(connection)
                if not inspect(connection).has_table(VERSION_TABLE):
                    create_tables(connection)
                elif not self._is_current(connection):
                    from .migrations import upgrade  # Alembic is large, and only an older record needs it.

                    upgrade(connection)
                connection.commit()
            if self._create and self.set_up:
                connection.exec_driver_sql(self.set_up).all()
            self._ready = True

    def _is_current(self, connection: Connection) -> bool:
        version = None
        if inspect(connection).has_table(VERSION_TABLE):
            version = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
        if version == SCHEMA_VERSION:
            return True
        if version is not None and not (str(version).isdigit() and str(version) < SCHEMA_VERSION):
            raise StoreError(
                f"The record at {self.location} was made by a newer onrecord (schema {version!r}; "
                f"this version knows {SCHEMA_VERSION!r}). Upgrade onrecord. The record was not changed."
            )
        if version is None and not self._create:
            raise StoreError(f"{self.location} holds no record. Check the address, or run an agent on it first.")
        # A command that only opens a record leaves its schema alone, since older workers may still be using it.
        return not self._create


def pooled_engine(url: Any, connections: int = CONNECTIONS, **options: Any) -> Engine:
    """An engine whose transactions are begun explicitly, so that a read of one statement is one round trip."""
    return create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        hide_parameters=True,
        poolclass=QueuePool,
        pool_size=min(_IDLE_CONNECTIONS, connections),
        max_overflow=max(0, connections - _IDLE_CONNECTIONS),
        pool_timeout=TIMEOUT_SECONDS,
        pool_use_lifo=True,
        **options,
    )


def _before_fork() -> None:
    for database in list(_in_use):
        database._before_fork()


def _after_fork() -> None:
    for database in list(_in_use):
        database._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
