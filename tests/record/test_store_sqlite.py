"""URLs, and the SQLite file."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from onrecord.record.database import base
from onrecord.record.errors import ConfigurationError, MissingExtraError, StoreError
from onrecord.record.store import Head, Store
from support.records import head_of, said, texts

RECORD = Path(".onrecord/record.db")


@pytest.mark.parametrize(
    "url",
    [
        "",
        "record.db",
        "host=db password=hunter2",
        "mysql://me:hunter2@db/x",
        "postgresql+asyncpg://me:hunter2@db/x",
        "postgresql://me:a@hunter2@db/x",
        "postgresql://me:a@hunter2/b@db/x",
        "postgresql://me:a@hunter2?b@db/x",
        "postgresql://me:hunter2/x",
        "sqlite://record.db",
        "sqlite:///",
        "sqlite:///record.db?key=hunter2",
    ],
)
def test_a_bad_url_is_refused_without_repeating_it(url):
    with pytest.raises(ConfigurationError) as failure:
        Store(url)
    assert "hunter2" not in str(failure.value)
    assert failure.value.__context__ is None


def test_postgres_without_its_extra_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(MissingExtraError, match=r"onrecord\[postgres\]"):
        Store("postgres://me@localhost/x")


def test_a_credential_is_not_silently_ignored():
    with pytest.raises(ConfigurationError, match="for PostgreSQL"):
        Store(credential=object())


def test_the_path_is_fixed_at_once_and_made_on_first_use(tmp_path, monkeypatch):
    with Store("sqlite:///a b/100% #1?/é.db" if os.name == "posix" else "sqlite:///a b/é.db") as store:
        assert list(tmp_path.iterdir()) == []
        (tmp_path / "elsewhere").mkdir()
        monkeypatch.chdir("elsewhere")
        store.append("c", [said("a")], Head())
    assert len(list((tmp_path / "a b").rglob("é.db"))) == 1


@pytest.mark.skipif(os.name != "posix", reason="POSIX modes")
def test_files_and_new_folders_are_private(tmp_path):
    with Store("sqlite:///a/b/record.db") as store:
        store.append("c", [said("a")], Head())
        modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")}
    assert modes == {"a": 0o700, "b": 0o700, "record.db": 0o600, "record.db-wal": 0o600, "record.db-shm": 0o600}


def test_a_reader_makes_nothing(tmp_path):
    with pytest.raises(StoreError, match="no record at"):
        Store(create=False).conversations()
    assert list(tmp_path.iterdir()) == []
    Path("empty.db").touch()
    with Store("sqlite:///empty.db", create=False) as store, pytest.raises(StoreError, match="holds no record"):
        store.conversations()
    assert Path("empty.db").read_bytes() == b""


@pytest.mark.parametrize(
    ("path", "cause"), [("notes.txt", "not a database"), ("notes.txt/record.db", "is a file"), (".", "is a folder")]
)
def test_a_wrong_path_is_explained_and_left_alone(path, cause):
    Path("notes.txt").write_text("my notes " * 50)
    with pytest.raises(StoreError, match=cause):
        Store(f"sqlite:///{path}").append("c", [said("a")], Head())
    assert Path("notes.txt").read_text() == "my notes " * 50


def test_a_locked_file_times_out_and_recovers(monkeypatch):
    monkeypatch.setattr(base, "TIMEOUT_SECONDS", 0.05)
    with Store() as store:
        head = head_of(store.append("c", [said("a")], Head()))
        with closing(sqlite3.connect(RECORD)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert texts(store.read("c")) == ["a"]
            with pytest.raises(StoreError, match="holds it locked"):
                store.append("c", [said("b")], head)
        store.append("c", [said("b")], head)


@pytest.mark.skipif(os.name != "posix", reason="an open file cannot be deleted")
def test_a_deleted_file_acknowledges_nothing():
    with Store() as store:
        head = head_of(store.append("c", [said("a")], Head()))
        RECORD.unlink()
        with pytest.raises(StoreError, match="deleted while in use"):
            store.append("c", [said("b")], head)


def is_on_disk(text):
    return any(text.encode() in path.read_bytes() for path in RECORD.parent.iterdir())


def test_forgotten_text_leaves_the_file_and_the_wal():
    with Store() as worker, Store(create=False) as command:
        heads = dict.fromkeys(["patient-17", "other"], Head())
        for n in range(60):
            for name, word in (("patient-17", "diagnosis"), ("other", "weather")):
                heads[name] = head_of(worker.append(name, [said(f"{word} " * n * n)], heads[name]))
        assert is_on_disk("diagnosis")
        command.forget("patient-17")
        assert [is_on_disk(text) for text in ("diagnosis", "patient-17", "weather")] == [False, False, True]
        worker.append("other", [said("more")], heads["other"])
        assert worker.verify().ok


def test_forgetting_says_so_when_a_reader_keeps_the_text(monkeypatch):
    monkeypatch.setattr(base, "TIMEOUT_SECONDS", 0.05)
    with Store() as store:
        store.append("c", [said("diagnosis")], Head())
        with closing(sqlite3.connect(RECORD)) as reader:
            reader.execute("BEGIN").execute("SELECT * FROM onrecord_events").fetchall()
            with pytest.raises(StoreError, match="Forget them again"):
                store.forget("c")
        store.forget("c")
        assert not is_on_disk("diagnosis")


def test_bytes_edited_in_the_file_are_found():
    with Store() as store:
        store.append("c", [said("pay 40 euros")], Head())
    RECORD.write_bytes(RECORD.read_bytes().replace(b"pay 40", b"pay \xff0"))
    with Store() as store:
        assert [problem.kind for problem in store.verify().problems] == ["edited"]
