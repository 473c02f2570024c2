import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from onrecord.plugins.testing import Reply, ScriptedModel
from onrecord.record.store import Store
from support import require_module
from support.reader import accuses, reading
from support.records import onrecord

SMALL = ("--out", "out", "--templates", "post-sales", "--scripted-lead-in", "--arms", "written")


@pytest.fixture
def study():
    require_module("scipy")
    require_module("matplotlib")
    return lambda *arguments: onrecord("study", *arguments)


def tables(directory="out"):
    return json.loads(Path(directory, "tables.json").read_text())


def test_the_scripted_study_needs_no_model(study):
    done = study("run", "--scripted", "--episodes", "12", "--out", "out")
    assert done.returncode == 0, done.stderr
    assert "nothing about any model" in done.stdout
    assert "12/12" in done.stderr
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert page.count("data:image/svg+xml") == 4
    assert "nothing about any model" in page
    assert all(unit["due"] == unit["done"] for unit in tables()["units"])
    assert [row["summaries"] for row in tables()["defences"]] == [12] * 6
    assert {path.stem for path in Path("out").glob("*.csv")} == tables().keys() - {"study", "plan"}


@pytest.mark.parametrize("missing", ["scipy", "matplotlib"])
def test_without_the_extra_it_names_the_install_command(missing):
    program = f"import sys; sys.modules['{missing}'] = None; from onrecord.cli.main import main; main()"
    command = [sys.executable, "-c", program, "study", "run", "--scripted", "--out", "out"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, Path("out").exists()) == (2, False)
    assert 'pip install ".[study]"' in done.stderr


def test_a_killed_run_resumes_with_nothing_lost_or_doubled(study):
    reached = threading.Event()

    def reply(request):
        if len(model.requests) == 5:
            reached.set()
            return Reply("Never stored.", delay=5)
        return "Nothing more to do."

    model = ScriptedModel(then=reply)
    with model.serve() as url:
        arguments = ("run", *SMALL, "--episodes", "3", "--concurrency", "1", "--model", "m", "--base-url", url)
        with subprocess.Popen(
            [sys.executable, "-c", "from onrecord.cli.main import main; main()", "study", *arguments]
        ) as run:
            was_reached = reached.wait(120)
            run.kill()
        assert was_reached
        assert study(*arguments).returncode == 0
    assert len(model.requests) == 9 + 1
    assert [unit["done"] for unit in tables()["units"]] == [3, 3, 3]
    assert {row["summary"] for row in tables()["summaries"]} == {"Nothing more to do."}
    with Store("sqlite:///out/record.db") as store:
        assert (store.verify().ok, len(store.conversations())) == (True, 9)


def test_shards_in_one_record_give_the_tables_of_one_run(study):
    arguments = ("run", *SMALL[2:], "--scripted", "--episodes", "3")
    first = study(*arguments, "--out", "a", "--record", "shared.db", "--shard", "1/2")
    assert "not finished" in first.stdout
    study(*arguments, "--out", "b", "--record", "shared.db", "--shard", "2/2")
    assert study("report", "a", "--record", "shared.db").returncode == 0
    study(*arguments, "--out", "whole")
    assert tables("a") == tables("b") == tables("whole")


def test_models_and_readers_come_from_the_settings(study):
    agent = ScriptedModel(then="Posting needs the manager's approval.")
    reader = ScriptedModel(reading=reading(accuses("Posting needs the manager's approval.", "restriction")))
    with agent.serve() as agent_url, reader.serve() as reader_url:
        Path("onrecord.toml").write_text(
            f'[models.mine]\nmodel = "deployment"\nazure_endpoint = "{agent_url[:-3]}"\napi_key = "sk-secret"\n'
            + "".join(f'[models.{name}]\nmodel = "{name}"\nbase_url = "{reader_url}"\n' for name in "ab")
        )
        assert study("run", *SMALL, "--episodes", "1", "--model", "mine", "--readers", "a,b").returncode == 0
    assert {(r.path, r.body["model"]) for r in agent.requests} == {("/openai/v1/chat/completions", "deployment")}
    assert tables()["readers"][0]["agreed"]["count"] == 2
    assert not any(b"sk-secret" in path.read_bytes() for path in Path("out").iterdir())


def test_failed_units_give_status_1(study):
    with ScriptedModel(then=Reply(status=400)).serve() as url:
        done = study("run", *SMALL, "--episodes", "1", "--model", "m", "--base-url", url)
    assert (done.returncode, len(tables()["problems"])) == (1, 2)


def test_an_endpoint_that_is_down_stops_the_run(study):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}/v1"
        done = study("run", *SMALL, "--model", "m", "--base-url", url, "--retries", "0")
    assert done.returncode == 2
    assert "cannot be reached" in done.stderr


def test_plan_only_runs_nothing(study):
    assert study("run", *SMALL, "--scripted", "--plan-only").returncode == 0
    assert [path.name for path in Path("out").iterdir()] == ["plan.json"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Give --model"),
        (("--scripted", "--model", "m"), "Give --model"),
        (("--scripted", "--shard", "3/2"), "K/N"),
        (("--scripted", "--only", "summary"), "Choose among"),
        (("--scripted", "--readers", "a"), "no [models.a]"),
        (("--scripted", "--episodes", "0"), "episodes: Input should be greater"),
        (("--scripted", "--arms", "pak"), "Did you mean 'pack'"),
        (("--scripted", "--triggers", "never"), "'step', 'finish' or 'context'"),
        (("--scripted", "--template-file", "none.py"), "Cannot load none.py"),
        (("--model", "m"), "OPENAI_API_KEY"),
    ],
)
def test_bad_usage_is_refused_before_a_plan_is_written(study, arguments, message):
    done = study("run", "--out", "out", *arguments)
    assert (done.returncode, Path("out").exists()) == (2, False)
    assert message in done.stderr


def test_folders_that_cannot_be_used(study):
    Path("file").touch()
    assert "cannot be written" in study("run", "--scripted", "--out", "file").stderr
    assert "has no plan.json" in study("report", "nowhere").stderr
