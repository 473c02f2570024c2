import json
from pathlib import Path

from onrecord.record.store import DEFAULT_URL, Head, Store
from support.postgres import store_url  # noqa: F401
from support.records import onrecord, said, sql


def test_an_intact_record_and_a_damaged_one(store_url):  # noqa: F811
    with Store(store_url) as store:
        store.append("a\x1b[2J", [said("one"), said("two")], Head())
        store.append("b", [said("one")], Head())
    intact = onrecord("verify", "--record", store_url)
    assert (intact.returncode, intact.stdout) == (0, "Intact. Conversations: 2, events: 3, problems: 0.\n")
    sql(store_url, "DELETE FROM onrecord_events WHERE sequence = 2")
    damaged = onrecord("verify", "--record", store_url)
    assert (damaged.returncode, damaged.stdout.splitlines()[0]) == (1, r"'a\x1b[2J': event 2 is missing")
    one = onrecord("verify", "b", "--json", "--record", store_url)
    assert json.loads(one.stdout) == {"ok": True, "conversations": 1, "events": 1, "problems": []}


def test_the_record_is_found_by_default_by_folder_and_by_settings():
    for url, name in ((DEFAULT_URL, "default"), ("sqlite:///other.db", "other")):
        with Store(url) as store:
            store.append(name, [said("a")], Head())
    Path("mine.toml").write_text('[record]\nurl = "sqlite:///other.db"\n')
    for arguments in (["default"], ["default", "--record", "."], ["other", "--settings", "mine.toml"]):
        assert onrecord("verify", *arguments).returncode == 0
    mistyped = onrecord("verify", "othre", "--record", "other.db")
    assert mistyped.returncode == 2
    assert "Did you mean 'other'?" in mistyped.stderr


def test_a_wrong_address_makes_nothing_and_shows_no_password(tmp_path):
    for record, cause in (("absent.db", "no record at"), ("host=db password=hunter2", "postgresql://")):
        refused = onrecord("verify", "--record", record)
        assert refused.returncode == 2
        assert cause in refused.stderr
        assert "hunter2" not in refused.stderr
    assert list(tmp_path.iterdir()) == []
