"""Every sample runs with no key, and shows what it says it shows."""

import pytest

from onrecord.plugins.testing import ScriptedModel
from support import ROOT
from support.samples import SHOWS, run_sample

SAMPLES = sorted(path for path in (ROOT / "samples").glob("*.py") if "asyncio.run(" in path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_sample_runs_on_its_scripted_model(sample):
    output = run_sample(sample)
    assert output.startswith("Model: scripted")
    assert SHOWS[sample.stem] in output


def test_the_flags_point_a_sample_at_an_endpoint():
    with ScriptedModel(then="From the endpoint.").serve() as url:
        output = run_sample(ROOT / "samples/agent_framework_approval.py", "--model", "served", "--base-url", url)
    assert output.split("\n\n") == ["Model: served", "From the endpoint.\n"]
