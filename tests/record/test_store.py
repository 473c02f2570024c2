"""The store's contract, on SQLite and on PostgreSQL."""

import copy
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from onrecord.record.errors import InputError, StoreError
from onrecord.record.messages import ToolCall
from onrecord.record.store import Conflict, Head, Store
from support.postgres import store_url  # noqa: F401
from support.records import every_event, head_of, said, sql, texts


@pytest.fixture
def url(store_url):  # noqa: F811
    return store_url


@pytest.fixture
def store(url):
    with Store(url) as opened:
        yield opened


def test_every_event_is_read_back_by_another_store(store, url):
    written = store.append("c", every_event(), Head())
    with Store(url, create=False) as other:
        assert other.read("c") == written
        assert other.read("c", head_of(written[:3])) == written[3:]
        assert other.read("c", head_of(written)) == other.read("unknown") == []
    assert [entry.sequence for entry in written] == list(range(1, len(written) + 1))


def test_append_needs_exactly_the_current_head(store):
    entries = store.append("c", [said("a"), said("b")], Head())
    for stale in (Head(), head_of(entries[:1]), Head(2, "0" * 64), Head(3, entries[1].hash), Head(0, "x")):
        for events in ([said("c")], []):
            with pytest.raises(Conflict):
                store.append("c", events, stale)
    with pytest.raises(Conflict):
        store.append("other", [said("c")], head_of(entries))
    assert store.append("c", [], head_of(entries)) == []
    assert store.read("c") == entries
    assert [info.id for info in store.conversations()] == ["c"]


def test_a_failed_append_stores_nothing_and_quotes_nothing(store, url):
    entries = store.append("c", [said("a")], Head())
    sql(url, "INSERT INTO onrecord_events VALUES ('c', 3, 't', 1, 'b', 'h', '{}')")
    confidential = "the merger is on Friday"
    with pytest.raises(StoreError, match="onrecord verify") as failure:
        store.append("c", [said(confidential), said(confidential)], head_of(entries))
    assert failure.value.__context__ is None
    assert confidential not in "".join(traceback.format_exception(failure.value))
    sql(url, "DELETE FROM onrecord_events WHERE sequence = 3")
    assert store.read("c") == entries


def test_an_event_that_could_not_be_read_back_is_refused(store):
    with pytest.raises(StoreError, match="wrong type"):
        store.append("c", [said("a"), said("", calls=(ToolCall("1", "t", {"not": "text"}),))], Head())
    assert store.read("c") == []


def test_awkward_text_and_ids_round_trip_and_stay_apart(store):
    awkward = ["a\0b", "a%00b", "\ud83d", "\ud83e", "\ufffd", "", "A", "a", "a ", "'; --", "100%", "日本\r\n\u2028"]
    for value in awkward:
        store.append(value, [said(value)], Head())
    assert [texts(store.read(value)) for value in awkward] == [[value] for value in awkward]
    assert sorted(info.id for info in store.conversations()) == sorted(awkward)
    assert store.verify().ok
    with pytest.raises(InputError, match="limit of 2000 bytes"):
        store.append("x" * 2001, [said("a")], Head())


def test_a_long_history_goes_in_one_append(store):
    written = store.append("c", [said(str(n)) for n in range(20_000)], Head())
    assert store.read("c") == written


def test_conversations_are_listed_with_their_size_and_times(store):
    first = store.append("b", [said("1")], Head())
    store.append("a", [said("1")], Head())
    last = store.append("b", [said("2")], head_of(first))
    b, a = store.conversations()
    assert (b.id, b.events, b.started, b.updated, a.id) == ("b", 2, first[0].time, last[0].time, "a")


def test_a_forgotten_head_is_a_conflict_even_if_the_same_events_return(store):
    old = head_of(store.append("c", [said("a")], Head()))
    store.append("kept", [said("a")], Head())
    assert store.forget("c", "unknown") == ["c"]
    for _ in range(2):
        with pytest.raises(Conflict):
            store.read("c", old)
        with pytest.raises(Conflict):
            store.append("c", [said("b")], old)
        store.append("c", [said("a")], head_of(store.read("c")))
    assert texts(store.read("kept")) == ["a"]
    assert store.verify().ok


def test_forgetting_by_age_goes_by_the_last_write(store, monkeypatch):
    store.append("idle", [said("a")], Head())
    busy = store.append("busy", [said("a")], Head())
    listed, cutoff = store.conversations(), datetime.now(UTC)
    store.append("busy", [said("b")], head_of(busy))
    # As if the write had come between the listing and the deletion.
    monkeypatch.setattr(store, "conversations", lambda: listed)
    assert store.forget_before(cutoff) == ["idle"]
    assert texts(store.read("busy")) == ["a", "b"]
    with pytest.raises(InputError, match="time zone"):
        store.forget_before(datetime(2020, 1, 1))


@pytest.mark.parametrize(
    ("damage", "kind", "sequence"),
    [
        ("UPDATE onrecord_events SET body = replace(body, 'two', 'six') WHERE sequence = 2", "edited", 2),
        ("UPDATE onrecord_events SET time = '2001' WHERE sequence = 1", "edited", 1),
        ("UPDATE onrecord_events SET hash = 'x' WHERE sequence = 3", "edited", 3),
        ("DELETE FROM onrecord_events WHERE sequence = 1", "missing", 1),
        ("DELETE FROM onrecord_events WHERE sequence = 2", "missing", 2),
        ("DELETE FROM onrecord_events WHERE sequence = 3", "missing", 3),
        ("DELETE FROM onrecord_events", "missing", 1),
        ("DELETE FROM onrecord_conversations", "unexpected", 1),
        ("UPDATE onrecord_conversations SET sequence = 2", "unexpected", 3),
        ("UPDATE onrecord_conversations SET hash = 'x'", "edited", 3),
    ],
)
def test_damage_is_found_and_stops_the_conversation(store, url, damage, kind, sequence):
    store.append("c", [said("one"), said("two"), said("three")], Head())
    assert store.verify().ok
    sql(url, damage)
    store.append("sound", [said("a")], Head())
    problems = store.verify().problems
    assert {problem.conversation for problem in problems} == {"c"}
    assert (problems[0].kind, problems[0].sequence) == (kind, sequence)
    with pytest.raises(StoreError, match="onrecord verify"):
        store.append("c", [said("four")], head_of(store.read("c")))
    assert store.forget("c") == ["c"]
    assert store.verify().ok


def test_a_conversation_cannot_be_passed_off_as_another(store, url):
    store.append("c", [said("a")], Head())
    sql(url, "UPDATE onrecord_events SET conversation = 'd'")
    sql(url, "UPDATE onrecord_conversations SET id = 'd'")
    assert [problem.kind for problem in store.verify().problems] == ["edited"]


def append_from_threads(store):
    def work(name):
        for n in range(15):
            while True:
                try:
                    store.append("c", [said(f"{name}-{n}")], head_of(store.read("c")))
                    break
                except Conflict:
                    pass

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, "abcd"))
    return sorted(texts(store.read("c"))) == sorted(f"{name}-{n}" for name in "abcd" for n in range(15))


def test_threads_share_a_store(store):
    assert append_from_threads(store)


def test_threads_share_a_store_in_memory():
    with Store("sqlite://") as store, Store("sqlite:///:memory:") as other:
        assert append_from_threads(store)
        assert other.read("c") == []
        assert copy.deepcopy(store) is store
