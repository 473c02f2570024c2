"""Writes a `Story` as one HTML file that needs nothing else and can run nothing."""

import base64
import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from ...record.errors import InputError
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
    try:
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".onrecord-") as folder:
            partial = Path(folder, "page")
            partial.touch(0o600)
            with partial.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(_render(story, notice, full))
            partial.replace(path.resolve())
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}). Give --html another place.") from None


def require_writable(path: Path) -> None:
    """Refuse early, and keep a slip of the hand from replacing the record or anything else."""
    try:
        if path.exists() and not (path.is_file() and _is_page_or_empty(path)):
            raise InputError(f"{path} exists and is not a page that onrecord wrote. Give --html another name.")
        folder = path.resolve().parent
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(
                f"{path} cannot be written: its folder is missing or read-only. Give --html another place."
            )
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}). Give --html another place.") from None


def _is_page_or_empty(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(512)
    return not start or _SIGNATURE in start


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
    lengths = (len(step.text) for step in story.steps)
    environment.globals.update(longest=None if full else _longest_text(lengths), has_threads=story.has_threads)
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


def _longest_text(lengths: Iterable[int]) -> int | None:
    """The length to which the longest texts must be cut for all to fit the budget; None if they fit as they are."""
    ordered, left = sorted(lengths), TEXT_BUDGET
    for position, length in enumerate(ordered):
        share = left // (len(ordered) - position)
        if length > share:
            return max(_SHORTEST_CUT, share)
        left -= length
    return None
