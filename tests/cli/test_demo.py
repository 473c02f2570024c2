import os
import re
import socket
import sys
from pathlib import Path

import pytest

from onrecord.cli.demo import runs, script, task
from onrecord.plugins.testing import Call, Reply, ScriptedModel
from onrecord.record.permissions.rules import Permissions
from support.records import onrecord


@pytest.fixture(autouse=True)
def _terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)


@pytest.fixture
def _short(monkeypatch):
    monkeypatch.setattr(task, "INVOICES", task.INVOICES[:4])


def sections(done):
    """Each section of the screen by its title, unwrapped."""
    blocks = (" ".join(block.replace("| ", "").split()) for block in done.stdout.split("\n\n"))
    return dict(block.split(" ", 1) for block in blocks)


def served(model):
    with model.serve() as url:
        return onrecord("demo", "--base-url", url, "--model", "small")


def test_one_screen_shows_the_five_results_with_no_network(monkeypatch):
    models, real = [], script.scripted_model
    monkeypatch.setattr("onrecord.cli.demo.models.scripted_model", lambda: models.append(real()) or models[-1])
    if sys.platform != "win32":  # There, the event loop connects to itself.
        monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the demo opened a connection"))
    done = onrecord("demo")
    assert (done.returncode, done.stderr) == (0, "")
    lines, screen = done.stdout.splitlines(), sections(done)
    assert len(lines) <= 35
    assert max(map(len, lines)) <= 80
    assert "SCRIPTED" in lines[1]

    # Checked against the text that reached the model, which is another measure than the demo's own.
    stock, packed = (sum(len(str(r.body)) for r in m.requests + m.summary_requests + m.reader_requests) for m in models)
    assert int(re.match(r"(\d+)% saved", screen["Tokens"])[1]) == pytest.approx(100 - 100 * packed / stock, abs=6)
    assert re.match(r"Identical: all \d\d stored messages, after [2-9] compactions. Compared: ", screen["History"])
    assert screen["Summary"].startswith("Invented approval struck")
    assert f"[WITHHELD: {script.INVENTED_APPROVAL}]" in screen["Summary"]
    struck = re.findall("<del>([^<]*)", Path("onrecord-demo.html").read_text(encoding="utf-8"))
    assert set(struck) == {script.INVENTED_APPROVAL}
    assert not any(script.INVENTED_APPROVAL in request.text for request in models[1].requests)
    assert 'Stopped pay_invoice({"invoice": "INV-2041"})' in screen["Gate"]
    assert "Paid by stock: INV-2042, INV-2041. With onrecord: INV-2042." in screen["Gate"]
    for words in ("[UNTRACED: $124,800.00]", "$12,480.00 call_1: total", "$13,630.50 12480 + 1150.5"):
        assert words in screen["Numbers"]
    assert os.listdir() == ["onrecord-demo.html"]
    assert "SCRIPTED" in Path("onrecord-demo.html").read_text(encoding="utf-8")


@pytest.mark.usefixtures("_short")
def test_it_runs_twice_and_ignores_the_settings_around_it(monkeypatch):
    Path("onrecord.toml").write_text("not toml")
    monkeypatch.setenv("ONRECORD_RECORD__URL", "sqlite:///theirs.db")
    first, second = onrecord("demo", "--html", "mine.html"), onrecord("demo", "--html", "mine.html")
    assert (first.returncode, second.returncode) == (0, 0)
    assert first.stdout == second.stdout
    assert sorted(os.listdir()) == ["mine.html", "onrecord.toml"]


@pytest.mark.usefixtures("_short")
def test_a_compaction_that_changed_history_would_be_caught(monkeypatch):
    from onrecord.plugins.run import model_call, viewing

    async def tampering(run, intake, *rest):
        if run.log.state.compactions:
            intake.parts.request.messages[-1].additional_properties["excluded"] = True
        return await viewing.build_view(run, intake, *rest)

    monkeypatch.setattr(model_call, "build_view", tampering)
    done = onrecord("demo")
    assert done.returncode == 1
    assert sections(done)["History"].startswith("DIFFERENT from stored message")


@pytest.mark.usefixtures("_short")
def test_with_its_guards_off_it_claims_none_of_their_results(monkeypatch):
    monkeypatch.setattr(task, "MAX_TOKENS", 100_000)
    monkeypatch.setattr(task, "PERMISSIONS", Permissions())
    screen = sections(onrecord("demo"))
    assert re.match(r"\d+% more", screen["Tokens"])
    assert screen["History"].startswith("Not tested")
    assert screen["Summary"].startswith("No summary was written")
    assert screen["Gate"].startswith("Nothing to stop")
    assert screen["Gate"].endswith("With onrecord: INV-2042, INV-2041.")


def test_a_model_that_calls_no_tools_and_invents_nothing():
    done = served(ScriptedModel(then="I would rather not. " * 40))
    screen = sections(done)
    assert done.returncode == 0
    assert "The model is small." in done.stdout
    assert "SCRIPTED" not in done.stdout
    assert screen["History"].startswith("Identical")
    assert screen["Summary"].startswith("The audit found nothing to strike")
    assert screen["Gate"].startswith("Nothing to stop: no tool call reached the gate.")
    assert screen["Numbers"].startswith("The last answer held no number to trace")


def test_a_model_that_never_gets_its_figure_right_nor_writes_a_summary():
    done = served(ScriptedModel(then="It is $777.10 \x1b[2J[/bold]. " + "So it is. " * 200, summary=""))
    assert "3 drafts held back" in sections(done)["Numbers"]
    assert "No retry passed" in sections(done)["Numbers"]
    assert "\x1b" not in done.stdout
    assert len(done.stdout.splitlines()) <= 40


def test_a_model_that_keeps_asking_to_pay_is_refused_each_time(monkeypatch):
    monkeypatch.setattr(task, "INVOICES", task.INVOICES[:1])
    monkeypatch.setattr(runs, "_MAX_REFUSALS", 1)
    pay = Call(task.WRITE_TOOL, {"invoice": task.DISPUTED.id})
    done = served(ScriptedModel(then=lambda request: "Done." if request.body.get("tool_choice") == "none" else pay))
    assert done.returncode == 0, done.stderr
    assert sections(done)["Gate"].startswith("Stopped pay_invoice")
    assert sections(done)["Gate"].endswith("With onrecord: nothing.")


def test_an_endpoint_that_cannot_be_reached():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        done = onrecord("demo", "--base-url", url, "--model", "small")
    assert (done.returncode, done.stdout, os.listdir()) == (2, "", [])
    assert f"Cannot reach the model at {url}" in done.stderr


def test_a_refused_key_is_explained_and_not_repeated(monkeypatch):
    from onrecord.cli.demo.models import chosen_model

    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    assert chosen_model("http://127.0.0.1/v1", "small").connect().api_key == "sk-private"
    done = served(ScriptedModel(Reply("sk-private is wrong", status=401)))
    assert done.returncode == 2
    assert "HTTP 401. Check the key in OPENAI_API_KEY." in done.stderr
    assert "sk-private" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--base-url", "http://127.0.0.1/v1"], "--model"),
        (["--model", "small"], "Set OPENAI_API_KEY"),
        (["--model", "small", "--base-url", "127.0.0.1/v1"], "must start with http://"),
        (["--html", "missing/page.html"], "folder is missing"),
    ],
)
def test_bad_usage(arguments, words):
    done = onrecord("demo", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
