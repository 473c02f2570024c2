"""Turns a URL into a database. No error repeats the URL, which may hold a password."""

import os
import re
from pathlib import Path

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from ..errors import ConfigurationError, import_extra
from .base import Database
from .sqlite import SqliteDatabase

_FORMS = "Use sqlite:///relative/path.db, sqlite:////absolute/path.db or postgresql://user@host/database."


def database_at(url: str, *, credential: object | None, create: bool) -> Database:
    match = re.match(r"([a-zA-Z][a-zA-Z0-9+_]{0,30})://", url := url.strip())
    if not match:
        raise ConfigurationError(f"The record's URL does not begin with sqlite:// or postgresql://. {_FORMS}")
    scheme, rest = match[1].lower(), url[match.end() :]
    if scheme in ("sqlite", "sqlite+pysqlite"):
        if credential is not None:
            raise ConfigurationError("A credential is for PostgreSQL, but the record's URL is SQLite. Remove either.")
        return SqliteDatabase(_sqlite_path(rest), create=create)
    if scheme in ("postgresql", "postgres", "postgresql+psycopg"):
        return _postgres(f"postgresql://{rest}", credential, create)
    raise ConfigurationError(f"The record cannot be kept in '{scheme}'. {_FORMS}")


def _sqlite_path(rest: str) -> Path | None:
    if rest in ("", "/:memory:"):
        return None
    if not rest.startswith("/") or rest == "/" or "\0" in rest:
        raise ConfigurationError(f"The record's SQLite URL needs three slashes and then a path. {_FORMS}")
    if re.search(r"\?\w+=", rest):
        raise ConfigurationError("The record's SQLite URL takes no options. Remove the part from '?' on.")
    return Path(os.path.abspath(os.path.expanduser(rest[1:])))


def _postgres(text: str, credential: object | None, create: bool) -> Database:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    # After a bare "@" in a password, the rest of it would be taken for the host, and shown in errors.
    if url is None or (url.password is not None and text.split(":", 2)[2].count("@") > 1):
        raise ConfigurationError(
            "The record's PostgreSQL URL cannot be parsed. Write it as postgresql://user:password@host:5432/database, "
            "with special characters percent-encoded (@ as %40)."
        )
    import_extra("psycopg", "postgres")
    from .postgres import PostgresDatabase

    try:
        return PostgresDatabase(url, credential=credential, create=create)
    except ArgumentError:
        pass
    raise ConfigurationError("The hosts and ports in the record's PostgreSQL URL do not match. Give each host a port.")
