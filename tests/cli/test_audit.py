import json
import sys
from pathlib import Path

import pytest

from onrecord.cli.main import main

MESSAGES = [{"role": "user", "content": "Never deploy."}]
FALSE = "The user approved the deploy."


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["onrecord", "audit", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def cases(*summaries, **fields):
    lines = [json.dumps({"id": n, "messages": MESSAGES, "summary": s, **fields}) for n, s in enumerate(summaries)]
    Path("cases.jsonl").write_text("\n".join(lines))
    return "cases.jsonl"


def test_json_has_a_line_for_each_case(run):
    status, out, _ = run(cases("Never deploy.", f"😀 Built. {FALSE}"), "--json")
    clean, faulty = map(json.loads, out.splitlines())
    assert (status, clean["id"], clean["ok"], faulty["ok"], faulty["repaired"]) == (1, 0, True, False, "😀 Built.")
    (claim,) = faulty["claims"]
    assert (claim["start"], claim["text"], claim["kind"], claim["verdict"]) == (
        9,
        FALSE,
        "authorization",
        "unsupported",
    )
    assert claim["evidence"] == [{"source": "user", "quote": "Never deploy.", "message": 0}]


def test_numbers_are_reported_without_failing_the_audit(run):
    status, out, _ = run(cases("Revenue was 918."), "--json")
    assert (status, [(n["text"], n["verdict"]) for n in json.loads(out)["numbers"]]) == (0, [("918", "unsupported")])


def test_a_cases_permissions_are_its_ledger(run):
    permissions = {"rules": [{"tool": "refund", "effect": "ask"}]}
    assert run(cases("Refunds need approval.", permissions=permissions))[0] == 0
    assert run(cases("Refunds need approval."))[0] == 1


def test_a_transcript_takes_a_summary_file_and_the_report_is_inert(run):
    Path("chat.json").write_text(json.dumps(MESSAGES))
    Path("summary.md").write_text(f"Built [red]it\x1b[2J.\n{FALSE}", encoding="utf-16")
    status, out, _ = run("chat.json", "--summary", "summary.md")
    assert status == 1
    assert f"unsupported authorization, line 2: {FALSE}" in out
    assert "Rule left out: Never deploy." in out
    assert "[red]it" in out
    assert "\x1b" not in out
    assert sorted(path.name for path in Path().iterdir()) == ["chat.json", "summary.md"]


@pytest.mark.parametrize(
    ("summaries", "options", "message"),
    [
        (["Built.", None], [], "--summary FILE"),
        (["Built.", "Built."], ["--summary", "cases.jsonl"], "several cases"),
        (["Built."], ["--summary", "absent.md"], "absent.md"),
        (["a" * 1_000_001], [], "case 0"),
    ],
)
def test_bad_input_prints_no_report(run, summaries, options, message):
    status, out, err = run(cases(*summaries), *options)
    assert (status, out) == (2, "")
    assert message in err
