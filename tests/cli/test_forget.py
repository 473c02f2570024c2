import pytest

from onrecord.record.store import Head, Store
from support.records import onrecord, said


@pytest.fixture
def store():
    with Store("sqlite:///record.db") as opened:
        for name in ("old", "new"):
            opened.append(name, [said("a")], Head())
        yield opened


def forget(store, *arguments):
    done = onrecord("forget", "--record", "record.db", *arguments)
    return done.returncode, [info.id for info in store.conversations()], done.stdout + done.stderr


def test_by_id(store):
    assert forget(store, "old", "--dry-run")[:2] == (0, ["old", "new"])
    status, left, output = forget(store, "old", "absent")
    assert (status, left) == (2, ["new"])
    assert "erased: 1" in output
    assert "no conversation 'absent'" in output


def test_by_age_only_when_confirmed(store):
    cutoff = store.conversations()[1].updated.isoformat()
    assert forget(store, "--before", cutoff)[:2] == (2, ["old", "new"])
    listing = "'old'\nConversations that would be erased: 1.\n"
    assert forget(store, "--before", cutoff, "--dry-run") == (0, ["old", "new"], listing)
    assert forget(store, "--before", cutoff, "--yes")[:2] == (0, ["new"])


@pytest.mark.parametrize("arguments", [[], ["old", "--before", "2999-01-01"], ["--before", "01/02/2999"]])
def test_an_unclear_request_erases_nothing(store, arguments):
    assert forget(store, *arguments, "--yes")[:2] == (2, ["old", "new"])
