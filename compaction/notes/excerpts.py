"""Shorter forms of a result, of a call's arguments and of any text. Each says that it is one."""

import json
from dataclasses import replace
from typing import Any

from ...record.messages import MARK, ToolCall, ToolResult
from ...record.text import fair_share, head_within, tail_within, text_tokens
from .labels import quoted, unmarked

_PART_OF_A_NUMBER = "0123456789.,"


def mask(result: ToolResult, *, can_recall: bool = False) -> str:
    where = "recall can read it with call_id" if can_recall else "it is on record as call"
    return f"{MARK} Result hidden to save space; {where} {result.call_id}."


def excerpt(result: ToolResult, tokens: int) -> str:
    """The start and the end of a result within about `tokens`, under a line that says so."""
    if text_tokens(result.text) <= tokens:
        return result.text
    label = f"{MARK} Excerpt of a result of {len(result.text)} characters, on record as call {result.call_id}:"
    head, tail = ends_of(result.text, tokens - text_tokens(label) - 4)
    return min(result.text, f"{label}\n{head}\n[…]\n{tail}", key=len)


def ends_of(text: str, tokens: int, head_share: float = 0.75) -> tuple[str, str]:
    """The start and the end of a text that is longer than `tokens`. A number cut in two would read as another."""
    head = head_within(text, int(tokens * head_share))
    tail = tail_within(text[len(head) :], int(tokens * (1 - head_share)))
    head = head.rstrip(_PART_OF_A_NUMBER) if text[len(head) : len(head) + 1] in _PART_OF_A_NUMBER else head
    return head, tail.lstrip(_PART_OF_A_NUMBER)


def short_arguments(call: ToolCall, tokens: int) -> str:
    """A call's arguments within about `tokens`. They stay a JSON object, which some providers insist on."""
    if text_tokens(call.arguments) <= tokens:
        return call.arguments
    arguments = call.parsed_arguments()
    texts = {name: value if isinstance(value, str) else _as_json(value) for name, value in arguments.items()}
    share = fair_share(map(text_tokens, texts.values()), tokens - text_tokens(_as_json(list(texts))))
    if not texts or (share is not None and share < 1):
        return _as_json({"arguments": _cut(call.arguments, tokens)})
    long = {name: _cut(text, share) for name, text in texts.items() if share and text_tokens(text) > share}
    return min(call.arguments, _as_json(arguments | long), key=len)


def earlier_call(call: ToolCall, tokens: int) -> str:
    """One line of words, since a small model that is shown `name({...})` writes that as text and calls nothing."""
    short = replace(call, arguments=short_arguments(call, tokens))
    given = ", ".join(
        f"{name if name.isidentifier() else quoted(name)} {_as_json(value)}"
        for name, value in short.parsed_arguments().items()
    )
    if not given and short.arguments.strip() not in ("", "{}"):
        given = quoted(short.arguments)
    return " ".join(unmarked(f"Earlier call of {call.name[:80]}" + (f" with {given}" if given else "")).split())


def _cut(text: str, tokens: int) -> str:
    note = f"[… shown in part; all {len(text)} characters were sent]"
    return ends_of(text, tokens - text_tokens(note), head_share=1)[0] + note


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
