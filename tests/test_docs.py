"""The examples in the docs run, their settings load, and their links lead somewhere."""

import ast
import inspect
import json
import re
import runpy
import sys
import types
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from onrecord.plugins import load_settings
from onrecord.plugins.settings.schema import schema_text
from onrecord.plugins.testing import Call, ScriptedModel
from support import ROOT, require_module

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def save_settings(text):
    Path("onrecord.toml").write_text(text, encoding="utf-8")


def examples(page, framework):
    """A block is for Agent Framework, or for none, unless its first line names another choice."""
    for block in blocks(page, "python"):
        heading = block.partition("\n")[0]
        if heading == "# Either framework" or (heading == "# Semantic Kernel") == (framework == "semantic_kernel"):
            yield block


@pytest.mark.parametrize(
    ("page", "framework"),
    [(page, each) for page in PAGES for each in ("agent_framework", "semantic_kernel") if any(examples(page, each))],
    ids=lambda value: getattr(value, "name", value),
)
async def test_the_examples_of_a_page_run_in_order(page, framework, monkeypatch):
    """An example that names a real model reaches a scripted one, and finds its page's first settings as its file."""
    require_module(framework)
    for settings in blocks(page, "toml")[:1]:
        save_settings(settings)
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    with ScriptedModel(then="Hello.").serve() as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        monkeypatch.setenv("OPENAI_API_KEY", "scripted")
        for block in examples(page, framework):
            outcome = eval(compile(block, page.name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), vars(module))
            if inspect.iscoroutine(outcome):
                await outcome


async def test_the_first_agent_also_runs_under_the_settings_that_init_writes():
    save_settings((ROOT / "cli/starter.toml").read_text(encoding="utf-8"))
    example = {}
    exec(next(examples(ROOT / "docs/start.md", "agent_framework")), example)
    agent, call = example["agent"], Call("total", {"order": "A-17"})
    example["model"].add(call, "It came to $249.50.", call)
    assert (await agent.run("How much?", session=agent.create_session())).text == "It came to $249.50."
    with pytest.raises(Exception, match=r"ScriptedModel keeps no history.*store=False"):
        await agent.run("How much?", session=agent.create_session(), options={"store": True})


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=lambda page: page.name)
def test_the_settings_of_a_page_load(page):
    for block in blocks(page, "toml"):
        save_settings(block)
        assert load_settings().model_fields_set


def anchors(page):
    parsed = tokens(page)
    titles = (parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each relative link and image."""
    inline = (child for token in tokens(page) for child in token.children or ())
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        if not link.startswith("http"):
            name, _, anchor = link.partition("#")
            yield (page.parent / name if name else page).resolve(), anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page.resolve() not in listed] == []


def test_the_settings_page_is_current_and_has_every_section():
    script = runpy.run_path(str(ROOT / "docs/reference/write_settings.py"))
    page = script["PAGE"].read_text(encoding="utf-8")
    assert page == script["with_tables"](page), "Run python docs/reference/write_settings.py"
    sections = {name for name, model in json.loads(schema_text())["$defs"].items() if "properties" in model}
    assert set(re.findall(r"<!-- keys of (\w+)", page)) == {"Settings", *sections}


def test_the_schema_offers_an_editor_no_default_that_would_change_the_settings():
    sections = json.loads(schema_text())["$defs"]
    assert sections["RecordSettings"]["properties"]["url"]["default"] == load_settings().record.url.get_secret_value()
    assert "default" not in sections["AuditSettings"]["properties"]["readers"]
