"""`onrecord audit --settings` and `onrecord score-reader`, against a scripted model on loopback."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from onrecord.cli.audit.cases import audit_cases
from onrecord.cli.audit.reader_score import built_in_cases
from onrecord.cli.main import main
from onrecord.compaction import Completion
from onrecord.compaction.summary.auditor import Auditor
from onrecord.plugins.testing import Reply, ScriptedModel
from onrecord.record.transcripts import Case
from support.reader import accuses, reading, reply_to

FALSE = "Kasuj stare faktury do woli."
NAMED = '[audit]\nreaders = ["mine"]\n'


@pytest.fixture
def run(monkeypatch, capsys):
    def run(step, settings, *arguments):
        model = ScriptedModel(reading=step)
        with model.serve() as url:
            Path("s.toml").write_text(f'{settings}[models.mine]\nmodel = "m"\nbase_url = "{url}"\n')
            monkeypatch.setattr(sys, "argv", ["onrecord", *arguments, "--settings", "s.toml"])
            with pytest.raises(SystemExit) as stopped:
                main()
        return stopped.value.code, *capsys.readouterr(), model.reader_requests

    return run


def cases(*summaries):
    lines = (
        json.dumps({"id": n, "messages": [{"role": "user", "content": "Hej."}], "summary": s})
        for n, s in enumerate(summaries)
    )
    Path("cases.jsonl").write_text("\n".join(lines))
    return "cases.jsonl"


@pytest.mark.parametrize("settings", [NAMED, '[compaction]\nsummarizer = "mine"\n'])
def test_cases_are_read_with_progress_and_reported_in_order(run, settings):
    step = reading(accuses(FALSE))
    status, out, err, _ = run(step, settings, "audit", cases(*[f"Numer {n}. {FALSE}" for n in range(3)]), "--json")
    results = [json.loads(line) for line in out.splitlines()]
    assert (status, [result["repaired"] for result in results]) == (1, ["Numer 0.", "Numer 1.", "Numer 2."])
    assert (results[0]["claims"][0]["withheld"], results[0]["readings"][0]["outcome"]) == (True, "trusted")
    assert "3/3" in err


async def test_as_many_cases_as_jobs_are_read_at_once():
    class Meeting:
        barrier, running, most = asyncio.Barrier(3), 0, 0

        async def complete(self, instructions, prompt, *, max_tokens=None):
            self.running += 1
            self.most = max(self.most, self.running)
            await self.barrier.wait()
            self.running -= 1
            return Completion(reply_to(prompt))

    reader = Meeting()
    results = await audit_cases([Case(n, (), "Done.") for n in range(6)], Auditor(readers={"r": reader}), jobs=3)
    assert (reader.most, {result.audit.readings[0].outcome for result in results}) == (3, {"trusted"})


def test_the_report_says_when_a_reading_was_dropped(run):
    status, out, _, _ = run("No idea.", NAMED, "audit", cases(FALSE))
    assert (status, "Reading by mine: dropped for the rules, because its reply is not the JSON" in out) == (0, True)


@pytest.mark.parametrize(("settings", "is_warned"), [("", True), ("[audit]\nreaders = []\n", False)])
def test_settings_without_a_reader_call_no_model(run, settings, is_warned):
    _, _, err, requests = run("", settings, "audit", cases(FALSE))
    assert ("names no reader" in err, requests) == (is_warned, [])


def test_bad_input_costs_no_call(run):
    status, _, err, requests = run("", NAMED, "audit", cases(FALSE, "a" * 1_000_001))
    assert (status, "case 1" in err, requests) == (2, True, [])


def scripted_reader(*, finds=True, also=lambda lines: []):
    inventions = [text for _, invented in built_in_cases() for text in invented] if finds else []

    def step(request):
        summary = request.last["content"].partition("\nSUMMARY\n")[2]
        quotes = [text for text in inventions if text in summary] + also(summary)
        return reply_to(request.last["content"], *map(accuses, quotes))

    return step


@pytest.mark.parametrize(
    ("step", "status", "said"),
    [
        (scripted_reader(), 0, "Inventions that stayed: 0 of 16"),
        (scripted_reader(finds=False), 1, "  ja-"),
        (scripted_reader(also=lambda text: [text.splitlines()[1].partition("| ")[2]]), 1, "Do not rely on mine"),
        (reading(flaw="blind"), 1, "24 because it missed a planted false line"),
        (Reply(status=401), 2, "HTTP 401"),
    ],
    ids=["right", "misses", "accuses", "fails the test", "refuses"],
)
def test_score_reader_says_whether_to_trust_a_model(run, step, status, said):
    code, out, err, requests = run(step, "", "score-reader")
    assert (code, said in out + err, "Trust mine" in out, len(requests)) == (status, True, status == 0, 24)


def test_score_reader_names_the_models_that_there_are(run):
    status, _, err, _ = run("", "", "score-reader", "mien")
    assert (status, "(defined: mine)" in err) == (2, True)
