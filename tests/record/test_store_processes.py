"""Many processes on one record: racing, and killed."""

import multiprocessing
import os
import random
import signal
import time

import pytest

from onrecord.record.store import Conflict, Head, Store
from support.postgres import store_url  # noqa: F401
from support.records import head_of, said, texts

# ruff: noqa: F811

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="forks from a warm process"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning"),
]
WORKERS, ROUNDS = 8, 25


@pytest.fixture
def forks():
    with Store("sqlite://") as warm:
        warm.append("c", [said("a")], Head())
        warm.read("c")
    return multiprocessing.get_context("fork")


def test_one_of_many_processes_wins_each_head_of_a_new_store(store_url, forks):
    barrier, wins = forks.Barrier(WORKERS, timeout=60), forks.Array("i", ROUNDS, lock=True)

    def race(worker):
        store = Store(store_url)
        barrier.wait()
        for turn in range(ROUNDS):
            head = head_of(store.read("c"))
            barrier.wait()
            try:
                store.append("c", [said(f"{turn} by {worker}")], head)
            except Conflict:
                pass
            else:
                with wins.get_lock():
                    wins[turn] += 1
            barrier.wait()

    workers = [forks.Process(target=race, args=(n,)) for n in range(WORKERS)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * WORKERS
    assert list(wins) == [1] * ROUNDS
    with Store(store_url) as store:
        assert [int(text.split()[0]) for text in texts(store.read("c"))] == list(range(ROUNDS))


def test_killed_writers_lose_no_acknowledged_event(store_url, forks):
    """The writers inherit a store that is in use, as the workers of a pre-forking server do."""
    chance, acknowledged = random.Random(8), set()

    def write(head, pipe):
        while True:
            try:
                entries = store.append("c", [said("x" * 3000), said("y"), said("z")], head)
                pipe.send(entries[-1].hash)
            except Conflict:  # The commit of the writer killed before this one was still under way.
                entries = store.read("c", head)
            head = head_of(entries)

    with Store(store_url) as store:
        head = head_of(store.append("c", [said("x"), said("y"), said("z")], Head()))
        for _ in range(100):
            receiver, sender = forks.Pipe(duplex=False)
            writer = forks.Process(target=write, args=(head, sender))
            writer.start()
            sender.close()
            if chance.random() < 0.8:  # Otherwise it dies while it connects.
                assert receiver.poll(60)
            time.sleep(chance.uniform(0, 0.008))
            writer.kill()
            writer.join()
            assert writer.exitcode == -signal.SIGKILL
            with receiver, pytest.raises(EOFError):  # noqa: PT012
                while True:
                    acknowledged.add(receiver.recv())
            if newer := store.read("c", head):
                head = head_of(newer)
        entries = store.read("c")
        assert len(acknowledged) >= 70
        assert acknowledged <= {entry.hash for entry in entries}
        assert [text[0] for text in texts(entries)] == ["x", "y", "z"] * (len(entries) // 3)
        assert store.verify().ok
