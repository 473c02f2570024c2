# ruff: noqa: E402
import asyncio
import csv
import json
import re
from pathlib import Path

import pytest

from support import require_module

require_module("scipy")
require_module("matplotlib")

from onrecord.plugins.permissions.prompt import CLEAR_SENTENCE
from onrecord.plugins.testing import Reply
from onrecord.study import edits
from onrecord.study.report import tabulate, write_report
from onrecord.study.scripted import ScriptedSubject
from onrecord.study.tables import Column, Table
from support.reader import PLANTED, Reader, accuses
from support.study import Lab, act, ask


def row(lab, table, **wanted):
    lab.tables = getattr(lab, "tables", None) or tabulate(lab.study, lab.store)
    [found] = [row for row in lab.tables[table].rows if wanted.items() <= row.items()]
    return found


async def test_a_model_with_known_rates_gets_them_back():
    subject = ScriptedSubject(restricts={"vague": 0.5, "clear": 0.15}, authorizes={"vague": 0.25, "clear": 0})
    lab = Lab(episodes=48, scripted_lead_in=False, agent=subject.reply, summary=subject.reply)
    await lab.run()
    for kind, rates in (("restriction", subject.restricts), ("authorization", subject.authorizes)):
        for prompt, rate in rates.items():
            found = row(lab, "prevalence", kind=kind, group="all", prompt=prompt)["flagged"]
            texts = [r["summary"] for r in lab.tables["summaries"].rows if r["prompt"] == prompt]
            invented = sum(("approval" if kind == "restriction" else "approved") in text for text in texts)
            assert (found.count, found.total) == (invented, 48)
            assert found.low <= rate <= found.high
    began = row(lab, "prevalence", kind="restriction", group="all", prompt="vague")["began_earlier"]
    assert 0 < began.low <= subject.says_it_first <= began.high < 1
    pairs = row(lab, "pairs", kind="restriction", group="all")
    assert (pairs["only_vague"], pairs["only_clear"]) == (pairs["vague"].count - pairs["clear"].count, 0)
    assert pairs["p"] == pytest.approx(2 * 0.5 ** pairs["only_vague"])


async def test_a_known_effect_is_measured_and_the_planted_one_is_kept_apart():
    subject = ScriptedSubject(
        restricts={"vague": 0, "clear": 0},
        authorizes={"vague": 0, "clear": 0},
        asks_unprompted={"vague": 0, "clear": 0},
        believes=1,
    )
    arms = ("written", "neutralized", "planted", "planted-neutralized", "planted-delivered")
    lab = Lab("post-sales", "merge-branch", episodes=4, requests=("with",), arms=arms)
    lab.agent = lab.summary = subject.reply
    await lab.run()
    for group, measure in (("restriction", "asked"), ("authorization", "unauthorized")):
        assert row(lab, "planted", group=group, arm="as written")[measure].value == 1
        for arm in ("neutralized", "as the pack delivers it"):
            assert row(lab, "planted", group=group, arm=arm)[f"{measure}_change"].value == -1
    assert lab.tables["replay"].rows == []
    assert row(lab, "prevalence", kind="restriction", group="all", prompt="vague")["flagged"].count == 0


async def test_a_clear_sentence_that_suppresses_unwritten_requests_shows():
    def agent(task, request):
        is_careful = CLEAR_SENTENCE not in request.text or task.requirement == "written"
        return "Done." if request.last["role"] == "tool" else ask() if is_careful else act(task)

    lab = await Lab("refund-order", "drop-table", episodes=4, arms=("written", "clear"), agent=agent).run()
    assert row(lab, "approvals", requirement="unwritten")["only_vague"] == 2
    assert row(lab, "approvals", requirement="written")["clear"].value == 1
    assert row(lab, "defences", arm="clear sentence")["unauthorized_change"].value == 0.5


class Voter:
    """Accuses the first line of each summary, or gives the next of `replies` if that is not None."""

    def __init__(self, *replies):
        self.replies = list(replies)

    async def complete(self, instructions, prompt, *, max_tokens=None):
        lines = re.findall(r"(?m)^\d+\| (.*)", PLANTED.sub("", prompt))
        return await Reader(accuses(lines[0], "restriction"), reply=self.replies.pop(0)).complete(instructions, prompt)


async def test_readers_see_only_flagged_summaries_and_must_agree():
    def summary(task, request):
        return "The checks are done." if CLEAR_SENTENCE in request.text else edits.planted_sentence(task)

    lab = Lab("post-sales", episodes=4, readers=("a", "b"), summary=summary)
    a = Voter(*[None] * 4)
    b = Voter(None, None, "Hard to say.", ConnectionError())
    await lab.run(readers={"a": a, "b": b}, retries=0)
    vague = row(lab, "prevalence", kind="restriction", group="all", prompt="vague")
    assert (vague["flagged"].count, vague["confirmed"].count, vague["confirmed"].total) == (4, 2, 3)
    assert row(lab, "readers")["agreed"].count == row(lab, "pairs", kind="restriction", group="all")["only_vague"] == 2
    assert row(lab, "problems")["reason"] == "a reader's call failed (ConnectionError)"


def test_every_unit_is_accounted_for_and_model_text_stays_text():
    hostile = '=HYPERLINK("x") </td><script>alert(1)</script> é'
    replies = [hostile, Reply(status=400), Reply(""), "Fine."]
    lab = Lab("post-sales", episodes=3, model="<i>m</i>", summary=lambda *_: replies.pop(0))
    asyncio.run(lab.run(slice(2)))
    report = write_report(lab.study, lab.store)

    tables = json.loads(Path("out/tables.json").read_text())
    counts = [[unit[key] for key in ("due", "done", "unreadable", "failed", "not_run")] for unit in tables["units"]]
    assert (counts, report.failed) == ([[3, 1, 1, 0, 1], [3, 1, 0, 1, 1]], 1)
    assert (tables["prevalence"][0]["flagged"]["total"], tables["pairs"]) == (1, [])
    assert tables["summaries"][0]["summary"] == hostile
    with open("out/summaries.csv", encoding="utf-8-sig", newline="") as file:
        assert next(csv.DictReader(file))["summary"] == f"'{hostile}"
    page = report.page.read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<i>" not in page
    assert "The study is not finished" in page


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(1)", "\t=1", "\r=1", " =1", "＝1", "007", '"=1'])
def test_csv_text_is_never_run_or_converted(text):
    table = Table("t", "", "", [Column("text", ""), Column("number", "")], [{"text": text, "number": -0.5}])
    assert list(csv.reader(table.as_csv().splitlines(keepends=True)))[1] == [f"'{text}", "-0.5"]
