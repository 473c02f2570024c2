"""The record in PostgreSQL, for many workers. Importing this needs the `postgres` extra.

A pooler such as PgBouncer may give each transaction another session, which other clients share. So nothing here
outlasts a transaction: no setting, lock or prepared statement.
"""

import inspect
import os
import time
from collections.abc import Generator
from functools import partial
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import URL, Connection, event
from sqlalchemy.exc import SQLAlchemyError

from ..errors import ConfigurationError, StoreError
from . import base

ENTRA_SCOPE = "https://ossrdbms-aad.database.windows.net/.default"

_MIGRATION_LOCK = int.from_bytes(b"onrecord")
_CONNECTION_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "application_name": "onrecord"}
# Lost connections, serialization failures, deadlocks, shutdowns, idle sessions that were ended, too many connections.
_PASSING_STATES = ("08", "40001", "40P01", "57P01", "57P02", "57P03", "57P05", "25P03", "53300")
_PASSING_WORDS = (
    *("starting up", "shutting down", "recovery mode", "not yet accepting"),
    *("too many", "connection slots", "no more connections"),
)
_REFUSAL_WORDS = ("authentication failed", "password", "does not exist", "pg_hba.conf", "permission denied")
_REMEDIES = {
    "42501": "Grant the role rights on the onrecord tables, and CREATE on the schema for the first run.",
    "3F000": "Grant the role CREATE on a schema in its search path.",
    "25006": "Point the URL at the primary server.",
    "53100": "Free some disk space on the server.",
    "57014": "The server is overloaded or another session holds a lock; see pg_stat_activity.",
    "23505": "Its rows have been changed. Run `onrecord verify`.",
}


class PostgresDatabase(base.Database):
    # Named, so that a server's stricter default cannot turn a lost race into an error.
    begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED"
    begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def __init__(self, url: URL, *, credential: object | None, create: bool) -> None:
        get_token = getattr(credential, "get_token", None)
        if credential is not None and (not callable(get_token) or inspect.iscoroutinefunction(get_token)):
            raise ConfigurationError(
                "The record's credential needs a synchronous get_token method. "
                "Use one from azure.identity, not azure.identity.aio."
            )
        self.location = URL.create(
            "postgresql", url.username, None, url.host, url.port, url.database
        ).render_as_string()
        self._secrets = [str(url.password or ""), *(str(v) for key, v in url.query.items() if "password" in key)]
        engine = base.pooled_engine(url.set(drivername="postgresql+psycopg"), use_native_hstore=False)
        event.listen(engine, "do_connect", partial(_connect, credential))
        event.listen(engine, "do_execute", _execute_with_settings)
        super().__init__(engine, create=create)

    def scrub(self) -> None:
        """Left to autovacuum and to the retention of WAL and backups, which are the server's own."""

    def _begin_migration(self, connection: Connection) -> None:
        connection.exec_driver_sql(self.begin_write)
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")

    def _may_pass(self, error: SQLAlchemyError) -> bool:
        cause = getattr(error, "orig", None)
        if state := getattr(cause, "sqlstate", None):
            return bool(state.startswith(_PASSING_STATES))
        # psycopg raises InternalError for a commit on a connection that the server has just ended.
        is_lost = isinstance(cause, psycopg.OperationalError) or getattr(error, "connection_invalidated", False)
        if not is_lost or any(word in str(cause) for word in _REFUSAL_WORDS):
            return False
        # A failure to connect has no SQLSTATE. A server that has never answered is more likely misnamed than down.
        return self._ready or any(word in str(cause) for word in _PASSING_WORDS)

    def _explain(self, error: BaseException) -> tuple[str, str]:
        remedy = "Check that the server is running, and the host, database, user and password in the URL."
        if not isinstance(error, psycopg.Error):
            return type(error).__name__, remedy
        # Only the first line: the details that follow can quote a row.
        cause = (error.diag.message_primary or str(error)).partition("\n")[0]
        for secret in filter(None, self._secrets):
            cause = cause.replace(secret, "***")
        if "unsupported startup parameter" in cause:
            remedy = "The pooler refuses this option. Take it out of the URL or PGOPTIONS, and set it with ALTER ROLE."
        elif error.sqlstate and not error.sqlstate.startswith(_PASSING_STATES):
            remedy = _REMEDIES.get(error.sqlstate, f"See SQLSTATE {error.sqlstate} in the server's log.")
        return " ".join(cause.split()).rstrip("."), remedy


class _WatchedConnection(psycopg.Connection[Any]):
    """Gives up on a server that has gone silent, which neither its own timeouts nor TCP keepalives would catch."""

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().wait(_until_silent(gen), *args, **kwargs)
        except TimeoutError:
            self.pgconn.finish()
            raise psycopg.OperationalError("the server stopped answering") from None


def _until_silent(steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """Pass on psycopg's steps. From 3.2.12 on, it reports ten times a second whether the socket is ready."""
    patience = base.TIMEOUT_SECONDS * 1.2  # The server's own timeout comes first, with a better message.
    heard = time.monotonic()
    try:
        waiting_for = next(steps)
        while True:
            if ready := (yield waiting_for):
                heard = time.monotonic()
            elif time.monotonic() - heard > patience:
                raise TimeoutError
            waiting_for = steps.send(ready)
    except StopIteration as finished:
        return finished.value


def _connect(credential: Any, _dialect: Any, _record: Any, args: Any, given: dict[str, Any]) -> Any:
    options: dict[str, Any] = {**_CONNECTION_DEFAULTS, **given, "client_encoding": "utf8", "autocommit": True}
    if credential is not None:
        options["password"] = _token_from(credential)
        if options.get("host") not in ("localhost", "127.0.0.1", "::1") and "PGSSLMODE" not in os.environ:
            options.setdefault("sslmode", "require")
    return _WatchedConnection.connect(*args, **options, prepare_threshold=None)


def _execute_with_settings(cursor: psycopg.Cursor[Any], statement: str, parameters: Any, _context: Any) -> bool:
    """Send the settings along with a statement that opens a transaction. False leaves any other to SQLAlchemy."""
    connection = cursor.connection
    if connection.info.transaction_status != TransactionStatus.IDLE:
        return False
    if statement.startswith("BEGIN"):
        cursor.execute(f"{statement}; {_transaction_settings()}")
    else:
        with connection.pipeline():  # One transaction, and one round trip.
            connection.execute(_transaction_settings())
            cursor.execute(statement, parameters)
    return True


def _transaction_settings() -> str:
    timeout, idle = int(base.patience() * 1000) or 1, int(base.TIMEOUT_SECONDS * 1000) * 2 // 3
    return (
        f"SELECT set_config('statement_timeout', '{timeout}', true), "
        # A writer that vanishes in mid-append must release its lock before those waiting for it give up.
        f"set_config('idle_in_transaction_session_timeout', '{idle}', true), "
        "CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
    )


def _token_from(credential: Any) -> str:
    try:
        return str(credential.get_token(ENTRA_SCOPE).token)
    except Exception as error:
        cause = type(error).__name__  # Its message may quote a request, with the secret in it.
    raise StoreError(
        f"The credential gave no Entra token for the record ({cause}). "
        "Check that this process has a managed identity or is signed in."
    )
