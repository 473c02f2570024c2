import asyncio
import threading
from contextlib import contextmanager

import pytest

from onrecord.record.database import base
from onrecord.record.errors import StoreError
from onrecord.record.events import ModelCalled
from onrecord.record.log import Record
from onrecord.record.store import DEFAULT_URL, Store
from support.postgres import postgres  # noqa: F401
from support.records import said


def call(tokens):
    return ModelCalled(stored_tokens=tokens, sent_tokens=tokens)


async def test_a_decision_is_made_again_when_another_worker_wrote_first():
    ours, theirs = Record(Store()).open("a"), Record(Store()).open("a")
    await theirs.append(call(0))
    await ours.commit(lambda state: [call(state.head.sequence)])
    assert [entry.event.sent_tokens for entry in Store().read("a")] == [0, 1]


async def test_a_forgotten_conversation_starts_afresh():
    store = Store()
    log = Record(store).open("a")
    await log.append(call(1), call(2))
    store.forget("a")
    await log.append(call(3))
    assert [(entry.sequence, entry.event.sent_tokens) for entry in store.read("a")] == [(1, 3)]


async def test_the_cache_is_bounded_and_an_evicted_conversation_is_read_again():
    record = Record(Store(), cached_conversations=2)
    first = record.open("a")
    await first.append(call(1))
    assert record.open("a") is first
    record.open("b"), record.open("c")
    head = first.state.head
    del first
    assert record.known("a") is None
    assert (await record.open("a").refresh()).head == head


async def test_a_conversation_that_a_run_still_uses_is_shared_after_it_has_left_the_cache():
    record = Record(Store(), cached_conversations=1)
    in_use = record.open("a")
    record.open("b"), record.open("c")
    assert record.open("a") is in_use


async def test_the_cache_is_bounded_in_bytes():
    record = Record(Store(), cached_megabytes=1)
    for name in "abcde":
        await record.open(name).append(said("x" * 300_000))
    assert [name for name in "abcde" if record.known(name)] == ["c", "d", "e"]


async def test_a_conversation_larger_than_the_cache_stays_only_until_another_runs(caplog):
    record = Record(Store(), cached_megabytes=1)
    await record.open("small").append(said("x"))
    for _ in range(2):
        await record.open("large").append(said("x" * 2_000_000))
    assert record.known("large")
    record.open("next")
    assert record.known("small")
    assert not record.known("large")
    assert caplog.text.count("cached_megabytes = 1") == 1


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
@pytest.mark.parametrize("names", [["a"] * 40, [f"c{n}" for n in range(40)]], ids=["one conversation", "many"])
async def test_runs_that_queue_for_a_locked_record_share_one_timeout(database, names, request, monkeypatch):
    attempts = []

    class Counted(Store):
        def append(self, *arguments):
            attempts.append(base.patience())
            return super().append(*arguments)

    url = request.getfixturevalue("postgres").new_database() if database == "postgresql" else DEFAULT_URL
    with Counted(url) as store, Store(url) as other:
        record = Record(store)
        await record.open("before").append(call(0))
        attempts.clear()
        with locked(other):
            with monkeypatch.context() as impatient:
                impatient.setattr(base, "TIMEOUT_SECONDS", 0.5)
                appends = (record.open(name).append(call(1)) for name in names)
                failures = await asyncio.gather(*appends, return_exceptions=True)
            assert (await record.open("before").refresh()).head.sequence == 1
        assert all(isinstance(failure, StoreError) for failure in failures)
        assert sum(patience > 0.25 for patience in attempts) <= min(len(set(names)), base.CONNECTIONS)
        assert [info.id for info in store.conversations()] == ["before"]
        await record.open(names[0]).append(call(1))


@contextmanager
def locked(store):
    with store._database._engine.connect() as connection:
        connection.exec_driver_sql(store._database.begin_write)
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("LOCK TABLE onrecord_conversations IN EXCLUSIVE MODE")
        yield
        connection.exec_driver_sql("ROLLBACK")


async def test_storage_never_runs_on_the_event_loop():
    threads = set()

    class Watched(Store):
        def append(self, *arguments):
            threads.add(threading.get_ident())
            return super().append(*arguments)

        def read(self, *arguments):
            threads.add(threading.get_ident())
            return super().read(*arguments)

    log = Record(Watched()).open("a")
    await log.append(call(1))
    await log.refresh()
    assert threads
    assert threading.get_ident() not in threads


def test_one_record_serves_one_event_loop_after_another():
    record = Record(Store())

    async def contend():
        await asyncio.gather(*(record.open("a").append(call(1)) for _ in range(3)))

    asyncio.run(contend())
    asyncio.run(contend())
    assert len(record.store.read("a")) == 6
