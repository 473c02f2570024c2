"""The package as a user installs it."""

import re
import shutil
import subprocess
import sys
import zipfile
from collections import Counter

from support import ROOT
from support.records import onrecord

FOLDERS = ("record", "audit", "telemetry", "compaction", "plugins", "study", "cli")


def test_the_wheel_holds_every_source_and_data_file_and_nothing_else(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {f"onrecord/{path.relative_to(source).as_posix()}" for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)

    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert {f"onrecord/{folder}/py.typed" for folder in FOLDERS} <= expected


def test_no_two_classes_share_a_name():
    sources = (path.read_text(encoding="utf-8") for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    names = Counter(name for source in sources for name in re.findall(r"^class _?(\w+)", source, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []


def loaded_by(statement):
    code = f"import sys; {statement}; print(*{{name.partition('.')[0] for name in sys.modules}})"
    return set(subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split())


def test_the_core_loads_neither_framework():
    loaded = loaded_by("import onrecord.plugins, onrecord.plugins.run.model_call, onrecord.plugins.builder")
    assert "sqlalchemy" in loaded
    assert not loaded & {"agent_framework", "semantic_kernel"}


def test_the_command_line_loads_its_machinery_only_when_a_command_runs():
    loaded = loaded_by("import onrecord.cli.main")
    assert "typer" in loaded
    assert not loaded & {"agent_framework", "pydantic", "sqlalchemy", "opentelemetry", "babel", "scipy"}


def test_the_installed_typer_notices_a_missing_argument_and_writes_plain_help():
    """Before 0.17.5 it passes None for the argument, and before 0.21.1 it puts a backslash before each bracket."""
    missing = onrecord("ground")
    assert (missing.returncode, "Missing argument" in missing.stderr) == (2, True)
    assert " [default:" in onrecord("demo", "--help").stdout
