"""`onrecord init`, the settings' schema, and the switch between watching and enforcing."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from onrecord.plugins import load_settings
from onrecord.record import ConfigurationError
from support import ROOT, require_module
from support.records import onrecord


def watched():
    return re.findall(r"watching: +(.*) \(", onrecord("check").stdout)


def test_init_writes_settings_that_only_watch_and_never_overwrites():
    assert "ClientBuilder.from_settings" in onrecord("init").stdout
    assert watched() == ["compaction, grounding, permissions"]
    assert Path("onrecord.schema.json").read_text() == onrecord("check", "--schema").stdout

    examples = re.sub(r"# (\{ tool)", r"\1", Path("onrecord.toml").read_text())
    Path("onrecord.toml").write_text(examples)
    again = onrecord("init")
    assert (again.returncode, Path("onrecord.toml").read_text()) == (2, examples)
    assert len(load_settings().permissions.rules) == 2
    assert [onrecord("init", name).returncode for name in ("a.yaml", "absent/a.toml")] == [2, 2]


def test_the_schema_takes_the_settings_in_the_docs_and_refuses_mistakes():
    require_module("jsonschema")
    from jsonschema import Draft202012Validator

    schema = json.loads(onrecord("check", "--schema").stdout)
    Draft202012Validator.check_schema(schema)
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").rglob("*.md"))
    for text in [(ROOT / "cli/starter.toml").read_text(), *re.findall(r"```toml\n(.*?)```", pages, re.DOTALL)]:
        Draft202012Validator(schema).validate(
            json.loads(json.dumps({"$schema": "s", **tomllib.loads(text)}, default=str))
        )
    for wrong in ({"grounding": {"mode": "strict"}}, {"enforse": True}, {"permissions": {"rules": [{"tool": "a"}]}}):
        assert not Draft202012Validator(schema).is_valid(wrong)


@pytest.mark.parametrize(
    ("name", "text"), [("s.json", '{"$schema": "s", "grounding": {}}'), ("s.yaml", "$schema: s\ngrounding:")]
)
def test_a_file_may_name_its_schema(name, text):
    Path(name).write_text(text)
    assert load_settings(name).grounding.mode == "retry"


def test_a_parts_own_setting_beats_the_general_one_and_false_in_the_variable_beats_both(monkeypatch):
    Path("onrecord.toml").write_text(
        "enforce = false\n[compaction]\nenforce = false\n[grounding]\n[permissions]\nenforce = true"
    )
    assert watched() == ["compaction, grounding"]
    Path(".env").write_text("ONRECORD_ENFORCE=false")
    assert watched() == ["compaction, grounding, permissions"]
    monkeypatch.setenv("ONRECORD_ENFORCE", "true")
    assert watched() == ["compaction"]

    monkeypatch.setenv("ONRECORD_ENFORCE", "flase")
    with pytest.raises(ConfigurationError, match="must be true or false"):
        load_settings()
    monkeypatch.setenv("ONRECORD_ENFORCED", "false")
    with pytest.raises(ConfigurationError, match="mean ONRECORD_ENFORCE"):
        load_settings()
