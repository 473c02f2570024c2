"""The stored format: what an earlier version wrote stays readable, and what a later one wrote is refused."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import get_args

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import column, table

from onrecord.record.database import base, chain, migrations, schema
from onrecord.record.errors import StoreError
from onrecord.record.events import Event, Labelled, WindowLearned
from onrecord.record.store import Head, Store
from support import ROOT
from support.postgres import store_url  # noqa: F401
from support.records import connected, every_event, head_of, onrecord, said, sql, using_shared

# ruff: noqa: F811

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1.sql"
RELEASED = ROOT / "tests/compatibility/releases/0.1.0/record.sql"


def test_the_stored_fixture_opens_whole_and_can_be_continued(store_url):
    with connected(store_url) as connection:
        for statement in FORMAT_1.read_text(encoding="utf-8").split(";\n")[:-1]:
            connection.exec_driver_sql(statement)
    with Store(store_url) as store:
        entries = store.read("shipment-7")
        assert [entry.event for entry in entries] == every_event()
        store.append("shipment-7", [said("more")], head_of(entries))
        assert store.verify().ok


def test_commands_read_a_released_record_as_it_is_and_a_worker_migrates_it_whole(store_url):
    with closing(sqlite3.connect(":memory:")) as released, connected(store_url) as connection:
        released.executescript(RELEASED.read_text(encoding="utf-8"))
        for name, creation in released.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall():
            connection.exec_driver_sql(creation)
            rows = released.execute(f"SELECT * FROM {name}")
            columns = [each[0] for each in rows.description]
            connection.execute(table(name, *map(column, columns)).insert().values(rows.fetchall()))
    every_row = "SELECT * FROM onrecord_events ORDER BY conversation, sequence"
    stored = sql(store_url, every_row)

    def results():
        commands = (["report", "--json"], ["show", "--outcome", "allowed", "--json"], ["pending"], ["verify"])
        done = [onrecord(*command, "--record", store_url) for command in commands]
        assert [each.returncode for each in done] == [0] * len(commands)
        return [each.stdout for each in done]

    before = results()
    assert json.loads(before[0])["counts"]["allowed"]["enforced"] > 0
    assert stored[0][0] in before[1]
    assert sql(store_url, "SELECT * FROM onrecord_version") == [("0001",)]
    with Store(store_url) as store:
        store.conversations()
        assert sql(store_url, "SELECT * FROM onrecord_version") == [(schema.SCHEMA_VERSION,)]
        assert sql(store_url, every_row) == stored
        assert results() == before
        store.append("new", [using_shared(1)], Head())
        assert store.verify().ok


SQLITE_TABLES = "SELECT name, sql FROM sqlite_master"
POSTGRES_TABLES = (
    "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'",
    "SELECT table_name, ordinal_position, column_name, data_type, is_nullable, column_default "
    "FROM information_schema.columns WHERE table_schema = 'public'",
)


def test_the_fixture_holds_every_event_type_of_its_release():
    assert {type(event) for event in every_event()} | {WindowLearned, Labelled} == set(get_args(get_args(Event)[0]))


def definitions(url):
    if url.startswith("sqlite"):
        return sorted((name, (text or "").split()) for name, text in sql(url, SQLITE_TABLES))
    return [sorted(sql(url, query)) for query in POSTGRES_TABLES]


def test_the_migrations_build_the_declared_schema_as_a_new_record_has_it(store_url, monkeypatch):
    with Store(store_url) as store:
        store.conversations()
    created = definitions(store_url)
    for name in (*schema.metadata.tables, schema.VERSION_TABLE):
        sql(store_url, f"DROP TABLE {name}")
    monkeypatch.setattr(base, "create_tables", migrations.upgrade)
    with Store(store_url) as store:
        store.conversations()
    assert definitions(store_url) == created
    with connected(store_url) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []
        newest = ScriptDirectory(str(Path(migrations.__file__).parent)).get_current_head()
        assert context.get_current_revision() == newest == schema.SCHEMA_VERSION


def test_a_newer_schema_is_refused_untouched(store_url):
    with Store(store_url) as store:
        store.conversations()
    sql(store_url, "UPDATE onrecord_version SET version_num = '0999'")
    with Store(store_url) as store, pytest.raises(StoreError, match=r"newer onrecord.*0999.*Upgrade"):
        store.append("c", [said("a")], Head())
    assert sql(store_url, "SELECT * FROM onrecord_events") == []


@pytest.mark.parametrize(
    ("name", "value"),
    [("FORMAT_VERSION", 99), ("_body_of", lambda event: json.dumps({**event.model_dump(), "new": "private"}))],
)
def test_a_newer_event_is_refused_but_verifies(store_url, monkeypatch, name, value):
    with Store(store_url) as store:
        with monkeypatch.context() as newer_version:
            newer_version.setattr(chain, name, value)
            store.append("c", [said("private")], Head())
        with pytest.raises(StoreError, match=r"newer onrecord.*Upgrade") as failure:
            store.read("c")
        assert "private" not in str(failure.value)
        assert failure.value.__context__ is None
        assert store.verify().ok


def test_a_new_or_up_to_date_store_opens_without_alembic():
    script = (
        "import sys; from onrecord.record.store import Store; Store().conversations(); print('alembic' in sys.modules)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", script], text=True).strip() for _ in range(2)]
    assert runs == ["False", "False"]
