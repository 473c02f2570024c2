"""Parses JSON and Python reprs into lists, dicts and strings, keeping each number as it was written."""

import json
import re
from functools import partial
from typing import TypeAlias

from ....record.pacing import give_way

MAX_DEPTH = 100

Numeral: TypeAlias = bytes
"""A number that a program wrote, so in no locale. The garbage collector would have to visit a subclass of `str`."""

Value: TypeAlias = "str | Numeral | bool | list[Value] | dict[str, Value] | None"


def _paced_numeral(written: str) -> Numeral:
    give_way()
    return written.encode()


def _paced_object(fields: dict[str, Value]) -> Value:
    give_way()
    return fields


_LONG = 1_500_000
_decoder = partial(json.JSONDecoder, parse_constant=lambda _: None, object_hook=_paced_object, strict=False)
_DECODER = _decoder(parse_float=str.encode, parse_int=str.encode)
_PACED_DECODER = _decoder(parse_float=_paced_numeral, parse_int=_paced_numeral)
"""Slower, but lets other threads run during a long list of numbers too."""
_STRUCTURED = re.compile(r"[\[{\"]|\((?:['\"{(\[]|-?[0-9.]+, )|[A-Za-z_][\w.]{0,60}[(=]")
_TOKEN = re.compile(
    r"""\s*+(?:[bu]?(?P<string>'(?:[^'\\]++|\\.)*+(?:'|\\?\Z)|"(?:[^"\\]++|\\.)*+(?:"|\\?\Z))"""
    r"|(?P<number>-?[0-9]++(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?)(?![\w.-])"
    r"|(?P<call>[A-Za-z_][\w.]*+)\(|(?P<keyword>[A-Za-z_]\w*+)=|(?P<mark>[\[\]{}(),:])"
    r"|(?P<constant>(?:None|True|False|null|true|false|nan|inf|[A-Za-z_]\w*+\.[\w.]++)\b|<[^<>]*+>))",
    re.DOTALL,
)
_CUT = re.compile(r"\s*+(?:[-\w.\\]{0,30}|[-0-9.]{0,30}(?:\.\.\.|…)[^{}]{0,80})\Z")
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_TRUTH = {"True": True, "true": True, "False": False, "false": False}
_CLOSERS = {"[": "]", "{": "}", "(": ")"}


def parse(text: str) -> Value:
    """The structure of a text that is wholly JSON or a repr; otherwise the text itself."""
    stripped = text.strip().lstrip("\ufeff")
    if not _STRUCTURED.match(stripped) or (stripped[0] == '"' and stripped[-1] != '"'):
        return text
    found = parse_json_at(stripped, 0)
    if found and found[1] == len(stripped):
        return found[0]
    try:
        return _ReprParser(stripped).items("", 0)
    except ValueError:
        return text


def may_be_structured(text: str) -> bool:
    return bool(_STRUCTURED.match(text.strip().lstrip("\ufeff")))


def parse_json_at(text: str, start: int) -> "tuple[Value, int] | None":
    try:
        return (_DECODER if len(text) < _LONG else _PACED_DECODER).raw_decode(text, start)
    except (ValueError, RecursionError):
        return None


def text_of(value: Value) -> str:
    """A value as a key or a header."""
    return str(_decoded(value, MAX_DEPTH))


def _decoded(value: Value, depth: int) -> Value:
    if isinstance(value, list):
        return [_decoded(item, depth - 1) for item in value if depth]
    if isinstance(value, dict):
        return {key: _decoded(item, depth - 1) for key, item in value.items() if depth}
    return value.decode() if isinstance(value, Numeral) else value


def unescape(text: str) -> str:
    return _ESCAPE.sub(_escaped, text) if "\\" in text else text


def _escaped(found: re.Match[str]) -> str:
    give_way()
    code = found[1] or found[2]
    return chr(int(code, 16)) if code else {"n": "\n", "t": "\t", "r": "\r"}.get(found[3], found[3])


class _ReprParser:
    """Reads what `str()` gives for containers, dataclasses and pydantic models. Nothing is evaluated."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0

    def items(self, closer: str, depth: int) -> Value:
        """The items up to `closer`: a dict if any has a key. The end of the text closes all, as results get cut."""
        if depth > MAX_DEPTH:
            raise ValueError("nested too deeply")
        listed: list[Value] = []
        named: dict[str, Value] = {}
        key: str | None = None
        while self._position < len(self._text):
            token = _TOKEN.match(self._text, self._position)
            if token is None and depth and (named or listed or depth > 1) and _CUT.match(self._text, self._position):
                self._position = len(self._text)
                break
            if token is None:
                raise ValueError("not a repr")
            self._position, kind, mark = token.end(), token.lastgroup, token["mark"]
            if mark == closer:
                break
            if kind == "keyword" or (mark == ":" and listed and closer == "}"):
                key = token["keyword"] or text_of(listed.pop())
            elif mark != ",":
                value = self._value(token, depth)
                if key is None or key in named:
                    listed.append(value if key is None else {key: value})
                else:
                    named[key] = value
                key = None
        if named:
            return named | {str(index): value for index, value in enumerate(listed)}
        return listed[0] if len(listed) == 1 and not closer else listed

    def _value(self, token: re.Match[str], depth: int) -> Value:
        give_way()
        if quoted := token["string"]:
            return unescape(quoted[1:].removesuffix(quoted[0]))
        if token["number"]:
            return token["number"].encode()
        if token["constant"]:
            return _TRUTH.get(token["constant"])
        if token["call"]:
            return _constructed(token["call"].rpartition(".")[2], self.items(")", depth + 1))
        if token["mark"] not in _CLOSERS:
            raise ValueError("not a repr")
        return self.items(_CLOSERS[token["mark"]], depth + 1)


def _constructed(name: str, arguments: Value) -> Value:
    """The value of a call such as Decimal('1.5') or datetime.date(2024, 5, 20)."""
    values = list(arguments.values()) if isinstance(arguments, dict) else arguments
    if not isinstance(values, list):
        return arguments
    fields = [value.decode().zfill(2) for value in values if isinstance(value, Numeral)]
    if name in ("date", "datetime") and len(fields) >= 3:
        return "-".join(fields[:3]) + ("T" + ":".join(fields[3:6]) if len(fields) > 4 else "")
    if name == "time" and len(fields) >= 2:
        return ":".join(fields[:3])
    return values[0] if isinstance(arguments, list) and len(values) == 1 else arguments
