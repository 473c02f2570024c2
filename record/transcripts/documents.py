"""Parses a file's JSON values within limits, keeping each number's digits and each value's place."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..files import line_at
from ..nesting import is_deeper

MAX_DEPTH = 200

Step = str | int


@dataclass(slots=True)
class JsonNumber:
    """A JSON number as written. It is not converted, so no digit is lost and no size is costly."""

    digits: str


class Malformed(Exception):
    """A fault in a file: at an offset in its text, or at a path inside the value being read."""

    def __init__(self, cause: str, *path: Step, offset: int | None = None) -> None:
        super().__init__(cause)
        self.path = path
        self.offset = offset


@contextmanager
def inside(*steps: Step) -> Iterator[None]:
    """Place the faults raised in this block under a key or an index."""
    try:
        yield
    except Malformed as fault:
        fault.path = (*steps, *fault.path)
        raise


_decode = json.JSONDecoder(parse_float=JsonNumber, parse_int=JsonNumber, parse_constant=JsonNumber).raw_decode
# Besides white space: the byte-order marks of joined files, the Ctrl-Z of DOS tools, comments and Markdown fences.
_BETWEEN_VALUES = re.compile(r"(?:[\s\ufeff\x1a]++|(?://|#)[^\r\n]*+|```\w*+)*+")
_PUNCTUATION = re.compile(r"[\s,:]*")
_LINE = re.compile(r"[^\r\n]*")
_TOO_DEEP = f"the JSON is nested deeper than the limit of {MAX_DEPTH} levels. Store deep tool results as strings."


def documents(text: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its offset: one in a JSON file, many in JSON Lines."""
    start = _after(_BETWEEN_VALUES, text, 0)
    while start < len(text):
        try:
            value, end = _decode(text, start)
        except RecursionError:
            raise Malformed(_TOO_DEEP, offset=start) from None
        except json.JSONDecodeError as error:
            raise _syntax_fault(text, start, error) from None
        if is_deeper(value, MAX_DEPTH):
            raise Malformed(_TOO_DEEP, offset=start)
        yield start, value
        start = _after(_BETWEEN_VALUES, text, end)


def line_of(text: str, start: int, fault: Malformed) -> int:
    """The line of a fault in the top-level value that begins at `start`."""
    if fault.offset is not None:
        return line_at(text, fault.offset)
    for step in fault.path:
        start = next((offset for key, offset in _children(text, start) if key == step), start)
    return line_at(text, start)


def as_json(value: Any) -> str:
    """A parsed value as JSON text again, each number as it was written."""
    if isinstance(value, JsonNumber):
        return value.digits
    if isinstance(value, dict):
        return "{" + ", ".join([f"{as_json(key)}: {as_json(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ", ".join([as_json(item) for item in value]) + "]"
    return json.encoder.encode_basestring(value) if isinstance(value, str) else json.dumps(value)


def as_text(value: Any) -> str:
    """A string as it is, nothing for null, and any other value as JSON."""
    return value if isinstance(value, str) else "" if value is None else as_json(value)


def as_python(value: Any) -> Any:
    """A parsed value with ordinary numbers, for the few fields that are settings rather than text."""
    if isinstance(value, JsonNumber):
        if len(value.digits) > 100 or not math.isfinite(float(value.digits)):
            raise Malformed("a number here must be finite and have at most 100 digits.")
        return json.loads(value.digits)
    if isinstance(value, dict):
        return {key: as_python(item) for key, item in value.items()}
    return [as_python(item) for item in value] if isinstance(value, list) else value


def kind_of(value: Any) -> str:
    """What a value is, in words for an error."""
    kinds = {dict: "an object", list: "a list", str: "a string", JsonNumber: "a number"}
    return kinds.get(type(value)) or json.dumps(value)


def _after(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _syntax_fault(text: str, start: int, error: json.JSONDecodeError) -> Malformed:
    first_line_end = _after(_LINE, text, start)
    next_line = _after(_BETWEEN_VALUES, text, first_line_end)
    # A line of JSON Lines that was cut short only fails to parse on a later line.
    in_json_lines = text.startswith('{"', start) and text.startswith(("\n{", "\r{"), next_line - 1)
    if error.pos >= first_line_end and in_json_lines and not text[start:first_line_end].rstrip().endswith("["):
        return Malformed("the JSON on this line is cut short. Complete or remove the line.", offset=start)
    end = len(text.rstrip())
    if error.pos >= end or error.msg.startswith("Unterminated string"):
        return Malformed("the file ends in the middle of a JSON value. Save or copy it again, whole.", offset=end)
    column = error.pos - max(text.rfind("\n", 0, error.pos), text.rfind("\r", 0, error.pos))
    if text[error.pos] in "]}" and (before := text[start : error.pos].rstrip()).endswith(","):
        return Malformed("JSON allows no comma after the last item. Remove it.", offset=start + len(before))
    cause = error.msg.removesuffix(" at")
    return Malformed(
        f"this is not valid JSON ({cause[0].lower()}{cause[1:]} at column {column}). "
        "Give a transcript or cases as JSON or JSON Lines.",
        offset=error.pos,
    )


def _children(text: str, start: int) -> Iterator[tuple[Step, int]]:
    """The key or index of each child of the value at `start`, with its offset."""
    if text[start] not in "[{":
        return
    position, index = _after(_PUNCTUATION, text, start + 1), 0
    while text[position] not in "]}":
        key: Step = index
        if text[start] == "{":
            key, position = _decode(text, position)
            position = _after(_PUNCTUATION, text, position)
        yield key, position
        position, index = _after(_PUNCTUATION, text, _decode(text, position)[1]), index + 1
