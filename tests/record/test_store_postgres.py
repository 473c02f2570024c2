"""Faults and credentials, against a real PostgreSQL server."""

import socket
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest

from onrecord.record.database import base
from onrecord.record.errors import ConfigurationError, StoreError
from onrecord.record.store import Conflict, Head, Store
from support.postgres import PASSWORD, postgres  # noqa: F401
from support.records import connected, head_of, said, sql, texts

# ruff: noqa: F811


class Relay:
    """Stands between a store and the server, and can lose the next commit, its reply, or everything."""

    def __init__(self, server):
        self.lose = None
        self.meanwhile = lambda: None
        self._server = server
        self._listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, direct):
        return direct.replace(f":{self._server.port}/", f":{self._listener.getsockname()[1]}/")

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self._server.port))
                committing = threading.Event()
                for pump in ((client, server, committing, True), (server, client, committing, False)):
                    threading.Thread(target=self._pump, args=pump, daemon=True).start()

    def _pump(self, source, target, committing, is_request):
        with source, suppress(OSError):
            while data := source.recv(65536):
                if is_request and b"COMMIT\0" in data and self.lose in ("commit", "reply"):
                    lost, self.lose = self.lose, None
                    if lost == "commit":
                        source.shutdown(socket.SHUT_RDWR)
                        break
                    committing.set()
                elif not is_request and committing.is_set():
                    self.meanwhile()
                    break
                if self.lose != "everything":
                    target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relay(postgres):
    started = Relay(postgres)
    yield started
    started.close()


def told(failure):
    assert failure.value.__context__ is None
    return "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize("lost", ["commit", "reply"])
def test_a_connection_lost_at_the_commit_stores_the_append_once(postgres, relay, lost):
    with Store(relay.url(postgres.new_database())) as store:
        entries = store.read("c")
        for word in ("first", "second"):
            relay.lose = lost
            entries += store.append("c", [said(word), said(word)], head_of(entries))
            assert relay.lose is None
        assert store.read("c") == entries
        assert len(entries) == 4


def test_a_lost_reply_is_resolved_after_another_worker_has_moved_on(postgres, relay):
    url = postgres.new_database()
    with Store(relay.url(url)) as store, Store(url) as other:
        head = head_of(store.append("c", [said("a")], Head()))
        relay.lose = "reply"
        relay.meanwhile = lambda: other.append("c", [said("theirs")], head_of(other.read("c")))
        store.append("c", [said("mine")], head)
        assert texts(store.read("c")) == ["a", "mine", "theirs"]


def test_an_identical_append_by_another_worker_is_not_taken_for_ones_own(postgres, monkeypatch):
    monkeypatch.setattr("onrecord.record.database.chain.stored_time", lambda _: "2026-01-01T00:00:00.000000+00:00")
    with Store(postgres.new_database()) as store:
        store.append("c", [said("spend the grant")], Head())
        with pytest.raises(Conflict):
            store.append("c", [said("spend the grant")], Head())


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_in_mid_run_is_survived(postgres, mode):
    with Store(postgres.new_database()) as store, ThreadPoolExecutor(1) as pool:
        entries = store.append("c", [said("a")], Head())
        restart = pool.submit(postgres.restart, mode)
        while not restart.done():
            entries += store.append("c", [said("during")], head_of(entries))
        restart.result()
        entries += store.append("c", [said("after")], head_of(entries))
        assert store.read("c") == entries
        assert store.verify().ok


def test_a_silent_server_times_out_and_the_store_recovers(postgres, relay, monkeypatch):
    with Store(relay.url(postgres.new_database())) as store:
        head = head_of(store.append("c", [said("a")], Head()))
        with monkeypatch.context() as impatient:
            impatient.setattr(base, "TIMEOUT_SECONDS", 0.2)
            impatient.setattr(base, "RETRY_SECONDS", 0)
            relay.lose = "everything"
            with pytest.raises(StoreError, match="stopped answering"):
                store.append("c", [said("b")], head)
        relay.lose = None
        store.append("c", [said("b")], head)


def test_retries_end_when_the_server_stays_down(postgres, monkeypatch):
    monkeypatch.setattr(base, "RETRY_SECONDS", 0.2)
    with Store(postgres.new_database()) as store:
        head = head_of(store.append("c", [said("a")], Head()))
        postgres.stop()
        try:
            with pytest.raises(StoreError, match="server is running") as failure:
                store.append("c", [said("b")], head)
        finally:
            postgres.start()
        assert PASSWORD not in told(failure) + repr(store)
        store.append("c", [said("b")], head)


def test_a_held_lock_times_out(postgres, monkeypatch):
    url = postgres.new_database()
    with Store(url) as store:
        head = head_of(store.append("c", [said("a")], Head()))
    monkeypatch.setattr(base, "TIMEOUT_SECONDS", 1.0)
    monkeypatch.setattr(base, "RETRY_SECONDS", 0)
    with Store(url) as store, connected(url) as other:
        other.exec_driver_sql("SELECT * FROM onrecord_conversations FOR UPDATE")
        with pytest.raises(StoreError, match=r"statement timeout|stopped answering"):
            store.append("c", [said("b")], head)


def test_a_refused_row_is_not_quoted(postgres):
    url, confidential = postgres.new_database(), "merger"
    with Store(url) as store:
        store.conversations()
        sql(url, "ALTER TABLE onrecord_events ADD CHECK (sequence < 0)")
        with pytest.raises(StoreError, match="check constraint") as failure:
            store.append("c", [said(confidential)], Head())
    assert confidential not in told(failure)


def test_a_wrong_password_is_explained_but_not_shown(postgres):
    wrong = "not-the-one"
    with pytest.raises(StoreError, match="password authentication failed") as failure:
        Store(postgres.url().replace(PASSWORD, wrong)).conversations()
    assert wrong not in told(failure)


def test_a_reader_makes_no_tables(postgres):
    url = postgres.new_database().replace("postgresql:", "postgres:")
    with Store(url, create=False) as store, pytest.raises(StoreError, match="holds no record"):
        store.conversations()


def test_each_new_connection_gets_a_fresh_entra_token(postgres):
    url, scopes, current = postgres.new_database(), [], ["token-one"]
    postgres.execute("CREATE ROLE \"app@tenant\" SUPERUSER LOGIN PASSWORD 'token-one'")

    def get_token(scope):
        scopes.append(scope)
        return SimpleNamespace(token=current[0], expires_on=0)

    url = url.replace(f"onrecord:{PASSWORD}", "app%40tenant")
    with Store(url, credential=SimpleNamespace(get_token=get_token)) as store:
        assert scopes == []
        head = head_of(store.append("c", [said("a")], Head()))
        current[0] = "token-two"
        postgres.execute("ALTER ROLE \"app@tenant\" PASSWORD 'token-two'")
        postgres.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'app@tenant'")
        store.append("c", [said("b")], head)
    assert scopes == ["https://ossrdbms-aad.database.windows.net/.default"] * 2


def test_a_failing_or_unfit_credential_is_explained(postgres):
    secret = "client_secret=abc"

    def get_token(_scope):
        raise PermissionError(secret)

    async def get_token_later(_scope):
        return None

    with pytest.raises(StoreError, match=r"no Entra token.*PermissionError") as failure:
        Store(postgres.url(), credential=SimpleNamespace(get_token=get_token)).conversations()
    assert secret not in told(failure)
    for unfit in ("a token", SimpleNamespace(get_token=get_token_later)):
        with pytest.raises(ConfigurationError, match="synchronous get_token"):
            Store(postgres.url(), credential=unfit)
