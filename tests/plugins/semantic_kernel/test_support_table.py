"""Every test that docs/reference/frameworks.md names for a wiring exists, and runs on that framework."""

import re

import pytest

from support import ROOT

SHARED = ["plugins/contract/test_*.py", "telemetry/test_whole_pack.py"]


@pytest.mark.parametrize(("column", "folder"), [(2, "agent_framework"), (3, "semantic_kernel")])
def test_every_test_that_is_named_exists(column, folder):
    files = (path for pattern in [*SHARED, f"plugins/{folder}/test_*.py"] for path in (ROOT / "tests").glob(pattern))
    tests = {name for path in files for name in re.findall(r"def (test_\w+)\(", path.read_text(encoding="utf-8"))}
    page = (ROOT / "docs/reference/frameworks.md").read_text(encoding="utf-8")
    lines = page.partition("## Wirings")[2].splitlines()
    cells = [line.split("|")[column] for line in lines if line.count("|") == 4]
    named = re.findall(r"`(test_\w+)`", " ".join(cells))
    assert named
    assert [name for name in named if name not in tests] == []
