import asyncio
import threading

from onrecord.record.events import ModelCalled
from onrecord.record.log import Record
from onrecord.record.store import Store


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
