"""What the store keeps and finds across conversations, on SQLite and on PostgreSQL."""

import pytest

from onrecord.record import survey
from onrecord.record.events import Labelled, ModelCalled
from onrecord.record.permissions.labels import holder_of
from onrecord.record.store import Conflict, Head, Store
from support.postgres import store_url  # noqa: F401
from support.records import said, using_shared


@pytest.fixture
def store(store_url):  # noqa: F811
    with Store(store_url) as opened:
        yield opened


def test_a_shared_use_is_taken_once_and_the_loser_stores_nothing(store):
    keys = [("goodwill", holder_of("user", user)) for user in ("ada", "bo")]
    store.append("first", [using_shared(1)], Head())
    with pytest.raises(Conflict):
        store.append("second", [said("Pay."), using_shared(1)], Head())
    assert [info.id for info in store.conversations()] == ["first"]
    store.append("second", [using_shared(2), using_shared(1, "bo")], Head())
    store.forget("first")
    assert list(store.shared_uses(keys).values()) == [2, 1], "erasing a conversation gives no use back"
    store.forget_shared_uses("user", "ada")
    assert list(store.shared_uses(keys).values()) == [0, 1]


@pytest.mark.parametrize("page", [1, 2, 3, 100])
def test_a_scan_gives_each_event_once_whatever_the_page_size(store, monkeypatch, page):
    monkeypatch.setattr("onrecord.record.database.queries.SCAN_PAGE", page)
    names = ["b", "A", "a%b", "é\0"]
    for name in names:
        store.append(name, [said("x"), ModelCalled(stored_tokens=1, sent_tokens=1), said("y")], Head())

    def places(*types, **filters):
        return sorted((row.conversation, row.sequence) for row in store.scan(*types, **filters))

    assert places() == sorted((name, at) for name in names for at in (1, 2, 3))
    assert places("message") == sorted((name, at) for name in names for at in (1, 3))
    assert places("model_call", among={"a%b", "é\0"}) == [("a%b", 2), ("é\0", 2)]
    assert places(among=set()) == []


def test_a_search_takes_its_text_literally_in_any_case(store):
    texts = ["100% done", "100 are done", "a_b", "axb", 'C:\\new "file"', "Größe 北京", "one\ntwo", "role"]
    for text in texts:
        store.append(text, [said(text)], Head())
    for text in texts:
        searched = text.swapcase().replace("SS", "ß")
        assert [row.conversation for row in survey.mentions(store.scan, searched)] == [text]


def test_a_conversation_is_found_by_any_labels_that_it_had_at_once(store):
    store.append("c", [Labelled(labels={"user": "ada", "plan": "free"}), Labelled(labels={"user": "bo"})], Head())
    assert survey.labelled(store, {"user": "ada"}) == survey.labelled(store, {"user": "bo"}) == {"c"}
    assert survey.labelled(store, {"user": "bo", "plan": "free"}) == set()
