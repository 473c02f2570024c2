"""The stored format: what an earlier version wrote stays readable, and what a later one wrote is refused."""

import json
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from onrecord.record.database import chain, migrations, schema
from onrecord.record.errors import StoreError
from onrecord.record.events import Event, WindowLearned
from onrecord.record.store import Head, Store
from support.postgres import store_url  # noqa: F401
from support.records import connected, every_event, head_of, said, sql

# ruff: noqa: F811

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1.sql"


def test_the_stored_fixture_opens_whole_and_can_be_continued(store_url):
    with connected(store_url) as connection:
        for statement in FORMAT_1.read_text(encoding="utf-8").split(";\n")[:-1]:
            connection.exec_driver_sql(statement)
    with Store(store_url) as store:
        entries = store.read("shipment-7")
        assert [entry.event for entry in entries] == every_event()
        store.append("shipment-7", [said("more")], head_of(entries))
        assert store.verify().ok


def test_the_fixture_holds_every_event_type_of_its_release():
    assert {type(event) for event in every_event()} | {WindowLearned} == set(get_args(get_args(Event)[0]))


def test_the_migrations_build_the_declared_schema(store_url):
    with Store(store_url) as store:
        store.conversations()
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


def test_an_up_to_date_store_opens_without_alembic():
    script = (
        "import sys; from onrecord.record.store import Store; Store().conversations(); print('alembic' in sys.modules)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", script], text=True).strip() for _ in range(2)]
    assert runs == ["True", "False"]
