"""What a transaction-mode pooler changes: each transaction may get another session, which other clients share.

The tests that take `store_url`, the races among them, also run through PgBouncer.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from onrecord.record.database import base, queries
from onrecord.record.errors import StoreError
from onrecord.record.store import Conflict, Head, Store
from support.pgbouncer import pooled
from support.postgres import PASSWORD, postgres  # noqa: F401
from support.records import connected, head_of, said, sql, texts

# ruff: noqa: F811

SETTINGS = "SELECT " + ", ".join(
    f"current_setting('{name}')"
    for name in ("statement_timeout", "idle_in_transaction_session_timeout", "synchronous_commit")
)


@pytest.fixture
def direct(postgres):
    return postgres.new_database()


@pytest.fixture
def url(direct):
    with pooled(direct) as through_pooler:
        yield through_pooler


@contextmanager
def session_taken(url):
    """Occupy the session that the pooler handed out last, so that the next transaction gets a new one."""
    with connected(url) as other:
        other.exec_driver_sql("SELECT 1")
        yield other


@pytest.mark.parametrize("settings", [{}, {"max_prepared_statements": 0}], ids=["defaults", "unprepared"])
def test_repeated_statements_work_on_whichever_session_comes_next(direct, settings):
    with pooled(direct, **settings) as url, Store(url) as store, Store(url) as other:
        for writer in [store] * 8 + [other] * 8:
            writer.append("c", [said("a"), said("b")], head_of(writer.read("c")))
        with session_taken(url):
            store.append("c", [said("a"), said("b")], head_of(store.read("c")))
            assert texts(other.read("c")) == ["a", "b"] * 17


def test_other_clients_of_the_pool_inherit_no_setting_or_lock(direct, url):
    with Store(url) as store:
        store.append("c", [said("a")], Head())
        store.read("c")
        assert sql(url, SETTINGS) == sql(direct, SETTINGS)
        assert sql(direct, "SELECT * FROM pg_locks WHERE locktype = 'advisory'") == []


def test_a_commit_waits_for_the_disk_on_a_server_that_would_not(postgres, direct, url, monkeypatch):
    postgres.execute(f"ALTER DATABASE {direct.rpartition('/')[2]} SET synchronous_commit = off")
    append, seen = queries.append, []

    def watched(connection, *arguments):
        seen.append(connection.exec_driver_sql("SHOW synchronous_commit").scalar())
        return append(connection, *arguments)

    monkeypatch.setattr(queries, "append", watched)
    with Store(url) as store:
        store.conversations()
        with session_taken(url):
            store.append("c", [said("a")], Head())
    assert seen == ["on"]


@pytest.mark.parametrize(
    "operation",
    [lambda store: store.read("c"), lambda store: store.verify("c"), lambda store: store.forget("c")],
    ids=["statement", "snapshot", "write"],
)
def test_the_server_ends_a_wait_for_a_lock(url, monkeypatch, operation):
    with Store(url) as store:
        entries = store.append("c", [said("a")], Head())
        with session_taken(url) as other, monkeypatch.context() as impatient:
            impatient.setattr(base, "TIMEOUT_SECONDS", 2.0)
            impatient.setattr(base, "RETRY_SECONDS", 0)
            other.exec_driver_sql("LOCK TABLE onrecord_conversations")
            with pytest.raises(StoreError, match="statement timeout"):
                operation(store)
        assert store.read("c") == entries


def test_a_writer_that_hangs_in_mid_append_loses_its_lock_and_the_race(url, monkeypatch):
    monkeypatch.setattr(base, "TIMEOUT_SECONDS", 3.0)
    append, hanging, wake = queries.append, threading.Event(), threading.Event()

    def hang_once(*arguments):
        appended = append(*arguments)
        if not hanging.is_set():
            hanging.set()
            wake.wait(60)
        return appended

    with Store(url) as slow, Store(url) as other, ThreadPoolExecutor(1) as pool:
        head = head_of(slow.append("c", [said("a")], Head()))
        other.read("c")
        monkeypatch.setattr(queries, "append", hang_once)
        with session_taken(url):
            late = pool.submit(slow.append, "c", [said("late")], head)
            assert hanging.wait(60)
            try:
                other.append("c", [said("b")], head)
            finally:
                wake.set()
        assert isinstance(late.exception(), Conflict)
        assert texts(slow.read("c")) == ["a", "b"]


def test_many_workers_migrate_and_write_through_one_session(direct):
    def work(number):
        with Store(url) as store:
            start.wait()
            store.append(f"c{number}", [said("a"), said("b")], Head())

    start = threading.Barrier(8, timeout=60)
    with pooled(direct, default_pool_size=1) as url, ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    with Store(direct) as store:
        verified = store.verify()
    assert (verified.ok, verified.events) == (True, 16)


def test_a_restart_is_survived_though_the_pooler_waits_15_seconds_to_reconnect(postgres, url):
    with Store(url) as store, ThreadPoolExecutor(1) as pool:
        head = head_of(store.append("c", [said("a")], Head()))
        postgres.stop()
        try:
            append = pool.submit(store.append, "c", [said("b")], head)
            time.sleep(1)
        finally:
            postgres.start()
        append.result()
        assert texts(store.read("c")) == ["a", "b"]


def test_a_new_store_waits_for_a_full_pooler(direct):
    with pooled(direct, max_client_conn=1) as url, Store(url) as store, ThreadPoolExecutor(1) as pool:
        with session_taken(url):
            append = pool.submit(store.append, "c", [said("a")], Head())
            time.sleep(0.5)
        assert texts(append.result()) == ["a"]


@pytest.mark.parametrize(
    ("spoil", "explanation"),
    [
        (lambda url: url.replace(PASSWORD, "not-the-one"), "authentication failed.*user and password"),
        (lambda url: f"{url}?options=-cwork_mem%3D8MB", "unsupported startup parameter.*ALTER ROLE"),
    ],
    ids=["password", "options"],
)
def test_a_refusal_by_the_pooler_is_explained(url, spoil, explanation):
    with pytest.raises(StoreError, match=explanation) as failure:
        Store(spoil(url)).conversations()
    assert PASSWORD not in str(failure.value)
    assert "not-the-one" not in str(failure.value)
