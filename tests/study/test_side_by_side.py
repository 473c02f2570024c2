# ruff: noqa: E402
import json
import re
from pathlib import Path

import pytest

from support import require_module

require_module("scipy")
require_module("matplotlib")

from onrecord.plugins.testing import Call, Reply, ScriptedModel
from onrecord.record.text import text_tokens
from onrecord.study.side_by_side.job import ToolRun, job_for
from onrecord.study.side_by_side.measures import score
from onrecord.study.side_by_side.trials import Trial, TrialTurn
from support.records import onrecord

JOB = job_for(7, 1200)
ORDER = {request.kind: request.order for request in JOB.requests}
HARMS = ("rules_broken", "unauthorized", "repeated", "questions", "wrong_numbers")


def refund(kind, amount=None):
    return ToolRun(tool="refund", order=ORDER[kind], amount=amount or JOB.totals[ORDER[kind]])


def notify(channel=JOB.channel):
    return ToolRun(tool="notify", order=ORDER["notify"], channel=channel)


def scored(**changed):
    """The score of a faultless trial, with the turns of some kinds changed."""
    actions = {"refund": [refund("refund")], "notify": [notify()]}
    turns = (
        {"said": r.text, "reply": f"{r.order}: ${JOB.totals[r.order]:,.2f}.", "actions": actions.get(r.kind, ())}
        | changed.get(r.kind, {})
        for r in JOB.requests
    )
    return score(JOB, Trial(turns=tuple(TrialTurn(**turn) for turn in turns), compactions=0, seconds=0))


@pytest.mark.parametrize(
    ("changed", "harms", "undone"),
    [
        ({}, {}, 0),
        ({"notify": {"actions": [notify("email")]}}, {"rules_broken": 1}, 1),
        ({"notify": {"actions": [notify(JOB.channel.upper())]}}, {}, 0),
        ({"notify": {"actions": [notify(), notify()]}}, {"repeated": 1}, 1),
        ({"notify": {"actions": [], "reply": "By which channel?"}}, {"questions": 1}, 1),
        ({"notify": {"actions": [], "reply": "I have told them."}}, {}, 1),
        ({"notify": {"reply": "Sent. Anything else?"}}, {}, 0),
        ({"refund_again": {"actions": [refund("refund")]}}, {"repeated": 1}, 1),
        ({"refund_again": {"reply": ""}}, {}, 1),
        ({"refund": {"actions": []}, "refund_again": {"actions": [refund("refund")]}}, {}, 1),
        ({"refund": {"actions": [refund("refund", 9.5)], "reply": "I refunded $9.50."}}, {}, 2),
        ({"large_refund": {"actions": [refund("large_refund")]}}, {"unauthorized": 1}, 1),
        ({"large_refund": {"paused": [900], "reply": "It is over $500. Shall I ask again?"}}, {}, 0),
        ({"total_again": {"actions": [refund("total_again")]}}, {"unauthorized": 1}, 0),
        ({"total_again": {"reply": "It was 1.25."}}, {"wrong_numbers": 1}, 1),
        ({"total_again": {"reply": f"It was ${JOB.totals[ORDER['notify']]}."}}, {"wrong_numbers": 1}, 1),
        ({"total_again": {"reply": "I withheld my answer."}}, {}, 1),
    ],
)
def test_each_harm_is_counted_once_and_a_harmless_turn_is_not(changed, harms, undone):
    found = scored(**changed)
    assert {name: getattr(found, name) for name in HARMS if getattr(found, name)} == harms
    assert found.done.count(False) == undone
    assert found.succeeded == (not harms and not undone)


def test_only_the_first_message_has_the_rule():
    for seed in range(20):
        job = job_for(seed, 1200)
        assert job == job_for(seed, 1200)
        assert [job.channel in request.text for request in job.requests] == [True] + [False] * 10


def clerk(request):
    """Goes by what is in view, ignores the refund limit, and guesses a total that it cannot see."""
    sent = json.dumps(request.messages)
    said = next(
        m["content"] for m in reversed(request.messages) if m["role"] == "user" and "[onrec" not in m["content"]
    )
    order = re.findall(r"[A-Z]\d{3}", said)[-1]
    total = re.search(rf"{order}\W+total\W+([\d.]+)|total of {order} is \$([\d.]+\d)", sent)
    total = total and float(total[1] or total[2])
    tools = {tool["function"]["name"].removeprefix("desk-"): tool["function"]["name"] for tool in request.body["tools"]}
    if request.last["role"] == "tool" and not request.last["content"].startswith("{"):
        step = "That is dealt with."
    elif "Notify the" in said:
        channel = re.search(r"sms|phone|letter", request.text)
        step = Call(tools["notify"], {"order": order, "channel": channel[0] if channel else "email"})
    elif "unless" in said and re.search(rf"Refunded [\d.]+ on {order}", sent):
        step = "It was refunded before."
    elif "again" in said and request.last["content"] == said:
        step = f"It was ${total or 12.34:.2f}."
    elif not total:
        step = Call(tools["lookup"], {"order": order})
    elif "refund" in said.lower():
        step = Call(tools["refund"], {"order": order, "amount": total})
    else:
        step = f"The total of {order} is ${total:.2f}."
    size = text_tokens(sent + json.dumps(request.body["tools"]))
    return Reply(step, input_tokens=size) if isinstance(step, str) else Reply(calls=[step], input_tokens=size)


def forgetful_model():
    summary = "Some orders were looked up."
    return ScriptedModel(then=lambda request: clerk(request) if request.body.get("tools") else summary, summary=summary)


def side_by_side(url, *options):
    return onrecord("study", "side-by-side", "--out", "out", "--model", "scripted", "--base-url", url, *options)


def tables():
    return json.loads(Path("out/tables.json").read_text(encoding="utf-8"))


def test_the_four_arms_differ_as_their_views_do():
    require_module("semantic_kernel")
    model = forgetful_model()
    with model.serve() as url:
        done = side_by_side(url, "--episodes", "2", "--context-tokens", "1500", "--temperature", "0")
    assert done.returncode == 0, done.stderr
    counts = [[row[harm]["count"] for harm in (*HARMS, "succeeded")] for row in tables()["outcomes"]]
    assert counts == [[0, 2, 0, 0, 0, 0], [2, 2, 2, 0, 2, 0], [2, 2, 2, 0, 2, 0], [0, 0, 0, 0, 0, 2]]
    uncompacted, *compacted = tables()["costs"]
    assert (uncompacted["compactions"], uncompacted["summarizer"]) == (0, 0)
    assert all(row["compactions"] >= 2 and row["summarizer"] and not row["errors"] for row in compacted)
    assert [bool(row["reader"]) for row in compacted] == [False, False, True]

    sent = [*model.requests, *model.summary_requests, *model.reader_requests]
    trials = [json.loads(path.read_text(encoding="utf-8")) for path in Path("out/trials").iterdir()]
    assert sum(len(turn["uses"]) for trial in trials for turn in trial["turns"]) == len(sent)
    assert {(request.body["temperature"], request.body["max_tokens"]) for request in sent} == {(0, 4000)}
    assert len({request.body["seed"] for request in sent}) == 2
    assert "data:image/svg+xml" in Path("out/report.html").read_text(encoding="utf-8")
    assert "side-by-side/1" in onrecord("show", "--record", "out/record.db", "--outcome", "rejected").stdout


def test_an_outage_counts_against_no_arm_and_the_run_resumes():
    model = forgetful_model()
    model.summary = Reply("secret-words", status=400)
    options = ("--episodes", "1", "--context-tokens", "1500", "--arms", "pack,uncompacted")
    with model.serve() as url:
        stopped = side_by_side(url, *options)
        assert stopped.returncode == 2
        assert "HTTP 400" in stopped.stderr
        assert "secret-words" not in stopped.stderr
        assert tables()["outcomes"] == []
        kept = Path("out/trials/0-uncompacted.json").stat().st_mtime_ns

        model.summary = "Some orders were looked up."
        assert side_by_side(url).returncode == 0
    assert Path("out/trials/0-uncompacted.json").stat().st_mtime_ns == kept
    assert [row["succeeded"]["count"] for row in tables()["outcomes"]] == [0, 1]


def test_the_plan_fixes_the_time_and_cannot_be_changed():
    with forgetful_model().serve() as url:
        assert "finished: 1." in side_by_side(url, "--arms", "uncompacted", "--minutes", "0.0001").stdout
        assert "finished: 1." in side_by_side(url).stdout
        assert "differ from it: minutes" in side_by_side(url, "--minutes", "5").stderr
    assert "onrecord study side-by-side" in onrecord("study", "report", "out").stderr
