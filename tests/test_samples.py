"""Every sample runs with no key, and shows what it says it shows."""

import subprocess
import sys

import pytest

from onrecord.plugins.testing import ScriptedModel
from support import ROOT, require_module

SAMPLES = sorted(path for path in (ROOT / "samples").glob("*.py") if "asyncio.run(" in path.read_text(encoding="utf-8"))
SHOWS = {
    "agent_framework_agent": "We have 1,840 bolts.",
    "agent_framework_approval": "Written off.",
    "agent_framework_handoff": "unsupported: The user approved writing off the hinges.",
    "azure_openai": "1,840 bolts",
    "semantic_kernel_agent": "1,840: tool",
    "semantic_kernel_approval": "Written off.",
}


def run(sample, *arguments):
    command = [sys.executable, sample, *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_sample_runs_on_its_scripted_model(sample):
    if sample.stem.startswith("semantic_kernel"):
        require_module("semantic_kernel")
    output = run(sample)
    assert output.startswith("Model: scripted")
    assert SHOWS[sample.stem] in output


def test_the_flags_point_a_sample_at_an_endpoint():
    with ScriptedModel(then="From the endpoint.").serve() as url:
        output = run(ROOT / "samples/agent_framework_approval.py", "--model", "served", "--base-url", url)
    assert output.split("\n\n") == ["Model: served", "From the endpoint.\n"]
