import subprocess
import sys
from pathlib import Path

import pytest


def check(*arguments):
    return subprocess.run([sys.executable, "-m", "onrecord.cli", "check", *arguments], capture_output=True, text=True)


def test_valid_settings_are_described_and_no_record_is_made():
    Path("onrecord.toml").write_text('[permissions]\nrules = [{ tool = "delete_*", effect = "deny" }]')
    done = check()
    assert done.returncode == 0
    assert "Forbidden: delete_*." in done.stdout
    assert "withhold (of handoffs only)" in done.stdout
    assert not Path(".onrecord").exists()


def test_bad_or_missing_settings_exit_with_2():
    missing = check()
    assert (missing.returncode, "onrecord init" in missing.stderr) == (2, True)
    Path("s.toml").write_text("[compaction]\nmax_token = 1")
    done = check("s.toml")
    assert (done.returncode, done.stdout) == (2, "")
    assert "max_tokens" in done.stderr


def test_vague_wording_is_pointed_out_and_specific_wording_is_not():
    Path("vague.txt").write_text("You keep records.\r\nSome actions need approval.", encoding="utf-16", newline="")
    Path("specific.txt").write_text("Refunds over 100 need approval.")
    vague = check("--prompt", "vague.txt")
    assert vague.returncode == 1
    assert 'vague.txt:2: "Some actions need approval."' in vague.stdout
    assert check("--prompt", "specific.txt").returncode == 0


def test_each_grounding_setting_is_shown():
    Path("onrecord.toml").write_text(
        '[grounding]\nmode = "redact"\nsources = ["tools", "context"]\nignore_fields = ["confidence"]\n'
        'check_arguments = ["refund"]\nblocked_text = "Ask [us] later."'
    )
    assert [line.strip() for line in check().stdout.partition("grounding:")[2].splitlines()[:4]] == [
        "redact on tools, context",
        "Fields left unchecked: confidence.",
        "Run only if the numbers in their arguments trace: refund.",
        "A blocked answer reads: Ask [us] later.",
    ]


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        ('[permissions]\nrules = [{ tool = "delete_.*", effect = "deny" }]', "regular expression"),
        ('[permissions]\nrules = [{ tool = "a", effect = "ask", when = { to = "^ceo" } }]', "regular expression"),
        ('[permissions]\nrules = [{ tool = "a", effect = "ask", when = { n = "> 100" } }]', "n = { gt = 100 }"),
        ('[permissions]\ngrants = [{ tool = "a", expires = 2020-01-01 }]', "expired on 2020-01-01"),
        ('[grounding]\n[models.a]\nmodel = "m"\napi_key_env = "UNSET_KEY"', "Set the variable UNSET_KEY"),
        ('[grounding]\n[telemetry]\nendpoint = "http://127.0.0.1:4318"', 'Set exporter = "otlp"'),
        ('[grounding]\n[telemetry]\nexporter = "azure_monitor"', "APPLICATIONINSIGHTS_CONNECTION_STRING"),
        ("[record]", "No guard is on"),
    ],
    ids=lambda value: value[-16:],
)
def test_what_would_not_work_as_meant_is_a_finding(text, finding):
    Path("onrecord.toml").write_text(text)
    done = check()
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "onrecord.toml: would not work as meant")
    assert finding in done.stdout.splitlines()[-1]
