"""Writes HTML files that need nothing else and can run nothing."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from ...record.files import require_replaceable, write_whole
from ..phrases import call_in_words, counted, labels_in_words, shortened
from ..terminal import plain

_SIGNATURE = b'<meta name="generator" content="onrecord">'


def write_html(template: str, path: Path, **values: Any) -> None:
    """Write a private file, which replaces an earlier page only once it is complete."""
    require_writable(path)
    style = _resource("pages/style.css")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    pieces = _ENVIRONMENT.get_template(template).generate(**values, style=Markup(style), style_hash=digest)
    write_whole(path, map(str.encode, pieces), option="--html", private=True)


def require_writable(path: Path) -> None:
    require_replaceable(path, lambda start: _SIGNATURE in start, "a page that onrecord wrote", option="--html")


def is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE in file.read(512)


def _resource(name: str) -> str:
    return files("onrecord.cli").joinpath(name).read_text(encoding="utf-8")


def _spelled_out(value: object) -> object:
    """Escaping leaves the characters that reorder or hide text, which mislead in a browser as in a terminal."""
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_ENVIRONMENT = Environment(
    loader=FunctionLoader(_resource),
    autoescape=True,
    finalize=_spelled_out,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(
    counted=counted, shortened=shortened, in_words=call_in_words, labels=labels_in_words, grouped="{:,}".format
)
