"""Writes a `Story` as one HTML file that needs nothing else and can run nothing."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from ...record.files import require_replaceable, write_whole
from ...record.text import fair_share
from ..terminal import plain
from .overview import alerts_of, tallies_of
from .plot import plots_of
from .story import Story, call_in_words, counted, shortened

TEXT_BUDGET = 12_000_000
"""The characters of messages and results that a page holds. Summaries and checked answers are always whole."""
_SHORTEST_CUT = 200
_SIGNATURE = b'<meta name="generator" content="onrecord">'


def write_page(story: Story, path: Path, *, notice: str = "", full: bool = False) -> None:
    """Write a private file, which replaces an earlier page only once it is complete."""
    require_writable(path)
    write_whole(path, map(str.encode, _render(story, notice, full)), option="--html", private=True)


def require_writable(path: Path) -> None:
    require_replaceable(path, lambda start: _SIGNATURE in start, "a page that onrecord wrote", option="--html")


def _render(story: Story, notice: str, full: bool) -> Iterator[str]:
    environment = Environment(
        loader=FunctionLoader(_resource),
        autoescape=True,
        finalize=_spelled_out,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, shortened=shortened, in_words=call_in_words, grouped="{:,}".format)
    share = None if full else fair_share((len(step.text) for step in story.steps), TEXT_BUDGET)
    longest = None if share is None else max(_SHORTEST_CUT, share)
    environment.globals.update(longest=longest, has_threads=story.has_threads)
    style = _resource("page.css")
    return environment.get_template("page.html").generate(
        story=story,
        notice=notice,
        alerts=alerts_of(story),
        tallies=tallies_of(story),
        plots=plots_of(story.requests),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _spelled_out(value: object) -> object:
    """Escaping leaves the characters that reorder or hide text, which mislead in a browser as in a terminal."""
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value
