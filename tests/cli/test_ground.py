import json
import sys
from pathlib import Path

import pytest

from onrecord.cli.main import main


def conversation(answer, result='{"amount": 4750.0}', tool="get_invoice"):
    call = {"id": "c1", "type": "function", "function": {"name": tool, "arguments": '{"x": 12}'}}
    return [
        {"role": "user", "content": "Is it under $9,000?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": result},
        {"role": "assistant", "content": answer},
    ]


@pytest.fixture
def ground(monkeypatch, capsys):
    def run(documents, *flags):
        Path("in.jsonl").write_text("".join(json.dumps(document) + "\n" for document in documents))
        monkeypatch.setattr(sys, "argv", ["onrecord", "ground", "in.jsonl", *flags])
        with pytest.raises(SystemExit) as stopped:
            main()
        return (stopped.value.code, *capsys.readouterr())

    return run


def test_json_gives_one_line_for_each_case(ground):
    cases = [{"id": "a", "messages": conversation("It is $4,750.")}, {"id": 2, "messages": conversation("It is 475.")}]
    status, out, _ = ground(cases, "--json")
    number = {"start": 6, "end": 12, "text": "$4,750", "verdict": "tool", "source": "c1: amount", "call_ids": ["c1"]}
    number |= {"passes_with": [], "strength": "medium", "expected": ""}
    first, second = map(json.loads, out.splitlines())
    assert status == 1
    assert first == {"id": "a", "ok": True, "numbers": [number]}
    assert (second["id"], second["ok"], second["numbers"][0]["verdict"]) == (2, False, "unsupported")


def test_the_report_gives_line_verdict_and_source(ground):
    status, out, _ = ground(conversation("It is $4,750.\nThe fee is $31."))
    assert status == 1
    assert [" ".join(line.split()) for line in out.splitlines()] == [
        "in.jsonl: 1 of 2 numbers pass",
        "ok line 1 $4,750 tool medium c1: amount",
        "FAIL line 2 $31 unsupported",
    ]


@pytest.mark.parametrize(
    ("answer", "flags", "without", "with_flags"),
    [
        ("Yes, under $9,000.", ["--sources", "tools,prompt"], 1, 0),
        ("Yes, under $9,000.", ["--sources", "tools", "--sources", "prompt"], 1, 0),
        ("4.750 Euro", ["--locale", "de"], 1, 0),
        ("$4,750", ["--untrusted-tool", "get_*"], 0, 1),
        ("$4,750", ["--calculator", "get_*"], 0, 1),
    ],
)
def test_flags_change_the_outcome(ground, answer, flags, without, with_flags):
    assert ground(conversation(answer))[0] == without
    assert ground(conversation(answer), *flags)[0] == with_flags


def test_a_cases_locale_comes_before_the_flag(ground):
    assert ground([{"id": "a", "locale": "de", "messages": conversation("4.750 Euro")}], "--locale", "en")[0] == 0


def test_a_later_result_does_not_support_the_answer(ground):
    assert ground(conversation("It is 918.") + conversation("", "918")[1:3])[0] == 1


@pytest.mark.parametrize(
    ("documents", "flags", "cause"),
    [
        (conversation("1"), ["--sources", "web"], "Unknown source 'web'"),
        (conversation("1"), ["--sources", "prompt"], "Use --sources tools,prompt"),
        (conversation("1"), ["--locale", "xx"], "Unknown locale 'xx'"),
        (conversation("1")[:1], [], "no assistant message"),
        (
            [{"id": "a", "messages": conversation("1")}, {"id": "b", "locale": "xx", "messages": conversation("1")}],
            [],
            "case b",
        ),
    ],
)
def test_bad_input_is_status_2_and_no_report(ground, documents, flags, cause):
    status, out, err = ground(documents, *flags)
    assert (status, out) == (2, "")
    assert cause in err


def test_text_from_the_file_stays_inert(ground):
    _, out, _ = ground([{"id": "[red]\x1b[2J", "messages": conversation("918", '{"a\\u001b[2J\\nb": 918}')}])
    assert "\x1b" not in out
    assert "[red]" in out
    assert len(out.splitlines()) == 2
