"""The examples in the docs run, their settings load, and their links lead somewhere."""

import ast
import inspect
import re
import sys
import types
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from onrecord.plugins import Settings, load_settings
from onrecord.plugins.testing import ScriptedModel
from support import ROOT, require_module

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def save_settings(text):
    Path("onrecord.toml").write_text(text, encoding="utf-8")


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, language)], ids=lambda page: page.name)


@pages_with("python")
async def test_the_examples_of_a_page_run_in_order(page, monkeypatch):
    """An example that names a real model reaches a scripted one, and finds the README's settings as its file."""
    save_settings(blocks(PAGES[0], "toml")[0])
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    with ScriptedModel(then="Hello.").serve() as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        monkeypatch.setenv("OPENAI_API_KEY", "scripted")
        for block in blocks(page, "python"):
            if needs := re.match(r"# needs: (\S+)", block):
                require_module(needs[1])
            outcome = eval(compile(block, page.name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), vars(module))
            if inspect.iscoroutine(outcome):
                await outcome


@pages_with("toml")
def test_the_settings_of_a_page_load(page):
    for block in blocks(page, "toml"):
        save_settings(block)
        assert load_settings().model_fields_set


def anchors(page):
    parsed = tokens(page)
    titles = (parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        if not link.startswith("http"):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_settings_key_is_documented():
    text = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("settings.md", "telemetry.md"))
    schema = Settings.model_json_schema()
    keys = {key for section in schema["$defs"].values() for key in section.get("properties", ())}
    assert [key for key in keys if f"`{key}`" not in text] == []
