"""Rewrites a JSON answer as lines of `key: value`, so that it is read by the same rules as prose."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from .literals import unescape

_TOKEN = re.compile(
    r'\s*+(?:"(?P<string>(?:[^"\\]++|\\.)*+)(?:"(?P<key>\s*+:)?|\\?\Z)'
    r"|(?P<number>-?[0-9]++(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?)|(?P<mark>[\[\]{},])|true|false|null)",
    re.DOTALL,
)
_PIECE = re.compile(r"\\u[0-9a-fA-F]{4}|\\.|[^\\]++", re.DOTALL)
_MAX_DEPTH = 30
_DATA_KEY = re.compile(r"[0-9][-0-9:T]*|[A-Z][-A-Z]*[0-9][-A-Z0-9]*")


def flatten(text: str, decimal_comma: bool, ignored: Sequence[str]) -> tuple[str, list[int]] | None:
    """The lines, and for each of their offsets the offset in `text`. None unless it is JSON, or the start of some.

    Each object is a list item, so that its values are read as said of one thing.
    """
    end = len(text.rstrip())
    if not text.lstrip().startswith(("{", "[")):
        return None
    pieces: list[str] = []
    offsets: list[int] = []
    keys = [""]

    def emit(piece: str, start: int, is_copy: bool = False) -> None:
        pieces.append(piece)
        offsets.extend(range(start, start + len(piece)) if is_copy else [start] * len(piece))

    position = 0
    while position < end:
        token = _TOKEN.match(text, position)
        if token is None:
            return None
        position = token.end()
        if token["key"]:
            keys[-1] = token["string"][:80]
        path = [key for key in keys[:_MAX_DEPTH] if key]
        indent = " " * min(len(keys), _MAX_DEPTH)
        label = indent + re.sub(r"[\d\W_]+", " ", path[-1] if path else "").strip()
        if token["key"]:
            if _DATA_KEY.fullmatch(token["string"]) and not _is_ignored(path, ignored):
                emit(indent, token.start("string"))
                emit(token["string"] + "\n", token.start("string"), is_copy=True)
        elif token["mark"] in ("{", "["):
            emit(f"{label}:\n", token.start("mark"))
            keys.append("")
        elif token["mark"] in ("}", "]") and len(keys) > 1:
            keys.pop()
        elif token["number"] and not _is_ignored(path, ignored):
            emit(f"{label}: ", token.start("number"))
            number = token["number"].replace(".", ",") if decimal_comma else token["number"]
            emit(number + "\n", token.start("number"), is_copy=True)
        elif token["string"] and not _is_ignored(path, ignored):
            emit(f"{label}: " + ("\n" if token["string"].startswith("1. ") else ""), token.start("string"))
            for piece in _PIECE.finditer(text, *token.span("string")):
                emit(unescape(piece[0]), piece.start(), is_copy=True)
            emit("\n", token.end("string"))
    return "".join(pieces), [*offsets, end]


def _is_ignored(path: Sequence[str], globs: Sequence[str]) -> bool:
    """Whether a glob matches the name or the dotted path of a field, or of one that it lies in."""
    names = (name for at, key in enumerate(path) for name in (key, ".".join(path[: at + 1])))
    return any(fnmatchcase(name.lower(), glob.lower()) for name in names for glob in globs)
