import hashlib
import json
import os
from pathlib import Path

import pytest

from onrecord.record.store import Head, Store
from support.records import every_event, onrecord, said, sql

URL = "sqlite:///record.db"


@pytest.fixture(autouse=True)
def _record(_isolated):
    with Store(URL) as store:
        store.append("shipment", every_event(), Head())
        notice = said("Build 7 passed.\x1b[2J\ud800", origin="notice")
        store.append("short", [notice, said("Noted.", "assistant")], Head())
        store.append("no-reply", [said("Hello")], Head())


def export(*arguments):
    return onrecord("export", "--record", URL, *arguments)


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_both_checkers_read_the_export_whole():
    done = export("-o", "cases.jsonl")
    assert done.returncode == 0
    assert "left out 'no-reply'" in done.stderr
    assert os.name != "posix" or Path("cases.jsonl").stat().st_mode & 0o777 == 0o600
    verdicts = {
        command: {line["id"]: line["ok"] for line in lines(onrecord(command, "cases.jsonl", "--json"))}
        for command in ("ground", "audit")
    }
    assert verdicts == {
        "ground": {"shipment": True, "short": True},
        "audit": {"shipment": False, "short": True},
    }


def test_a_rejected_answer_can_be_checked_again():
    export("--per", "answer", "-o", "answers.jsonl")
    (checked,) = lines(onrecord("ground", "answers.jsonl", "--json"))
    assert (checked["id"], [number["verdict"] for number in checked["numbers"]]) == ("shipment#11", ["unsupported"])


def test_text_is_kept_exactly_and_stays_inert():
    done = export("short")
    assert done.stdout.strip().isprintable()
    assert lines(done)[0]["messages"][:1] == [
        {"role": "user", "content": "Build 7 passed.\x1b[2J\ud800", "onrecord_origin": "notice"}
    ]


def test_raw_events_can_be_verified_by_the_documented_formula():
    rows, previous = lines(export("shipment", "--per", "event")), ""
    assert len(rows) == len(every_event())
    for row in rows:
        fields = [previous, *(str(row[key]) for key in ("conversation", "sequence", "time", "format", "batch", "body"))]
        previous = hashlib.sha256("\0".join(fields).encode()).hexdigest()
        assert row["hash"] == previous


def test_a_failed_export_replaces_nothing():
    Path("cases.jsonl").write_text("{}")
    sql(URL, "UPDATE onrecord_events SET body = '' WHERE conversation = 'short'")
    assert "damaged" in export("-o", "cases.jsonl").stderr
    assert "not an earlier export" in export("shipment", "-o", "record.db").stderr
    assert sorted(path.name for path in Path().iterdir()) == ["cases.jsonl", "record.db"]
    assert Path("cases.jsonl").read_text() == "{}"
    assert lines(export("short", "--per", "event"))[0]["body"] == ""
