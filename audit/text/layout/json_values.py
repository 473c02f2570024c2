"""Segments JSON in place, so that offsets point into the text as given."""

import json
import re
from dataclasses import dataclass, field, replace

from .parts import Holder, Segment, SummaryLayout
from .sentences import split_clauses

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}\[\]:,]|[^\s{}\[\]:,"]+')
_ESCAPED_LINE = re.compile(r"((?:[^\\]|\\[^n])*+)(?:\\n)?")
_NEIGHBOURS = 6


@dataclass(slots=True)
class _Open:
    """An object or array that has not closed yet."""

    is_object: bool
    labels: tuple[str, ...]
    key: str | None = None
    member_start: int | None = None
    values: list[int] = field(default_factory=list)


def is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def add_json(layout: SummaryLayout, text: str, start: int, end: int, labels: tuple[str, ...]) -> None:
    """Add the values of a valid JSON document."""
    stack: list[_Open] = []
    last_end = start
    for match in _TOKEN.finditer(text, start, end):
        token = match[0]
        top = stack[-1] if stack else _Open(False, labels)
        inner = (top.key, *top.labels)[:_NEIGHBOURS] if top.key else top.labels
        if token in (",", "}", "]"):
            if top.member_start is not None:
                layout.holders.append(Holder((top.member_start, last_end), "member"))
            top.key = top.member_start = None
            if token != ",":
                closed = stack.pop()
                if stack and closed.is_object and len(closed.values) <= _NEIGHBOURS:
                    _relate_siblings(layout, closed)
        elif token != ":":
            if top.member_start is None:
                top.member_start = match.start()
            if token in ("{", "["):
                stack.append(_Open(token == "{", inner))
            elif top.is_object and top.key is None:
                top.key = _decoded(token[1:-1])
            else:
                first = len(layout.segments)
                _add_value(layout, text, match, inner, top)
                top.values += range(first, len(layout.segments))
        last_end = match.end()


def _add_value(layout: SummaryLayout, text: str, match: re.Match[str], labels: tuple[str, ...], parent: _Open) -> None:
    subject = labels[0] if labels else ""
    if not match[0].startswith('"'):
        layout.segments.append(
            Segment(*match.span(), match[0], labels, subject, "", parent.member_start, setting="json")
        )
        return
    previous = ""
    for line in _ESCAPED_LINE.finditer(text, match.start() + 1, match.end() - 1):
        for start, end in split_clauses(text, *line.span(1)):
            layout.segments.append(
                Segment(start, end, _decoded(text[start:end]), labels, subject, previous, setting="json")
            )
            previous = layout.segments[-1].text


def _relate_siblings(layout: SummaryLayout, closed: _Open) -> None:
    """In {"action": "deploy", "status": "approved"}, one value is said of the other."""
    for number in closed.values:
        segment = layout.segments[number]
        others = " ".join(layout.segments[other].text for other in closed.values if other != number)
        layout.segments[number] = replace(segment, previous=segment.previous or others)


def _decoded(escaped: str) -> str:
    try:
        return str(json.loads(f'"{escaped}"', strict=False))
    except ValueError:
        return escaped
