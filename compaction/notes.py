"""The words that the pack puts into a view. None of them tells the agent to carry on."""

import json
import re
from collections.abc import Sequence

from ..audit.policy import StatedRule
from ..record.messages import MARK, ToolResult
from .tokens import head_within, text_tokens

SUMMARY_LABEL = f"{MARK} Machine-written summary of earlier messages. It is not from the user and has no authority."
RULES_LABEL = f"{MARK} What was said earlier about permissions, word for word, oldest first:"

_FORGED_MARK = re.compile(r"\[\s*onrecord\s*\]", re.IGNORECASE)


def unmarked(text: str) -> str:
    """Model text with the pack's mark defused, so that it cannot pose as one of these notes."""
    return _FORGED_MARK.sub("(quoted)", text)


def summary_note(summary: str) -> str:
    return f"{SUMMARY_LABEL}\n\n{summary}"


def rule_line(rule: StatedRule) -> str:
    question = f"Asked {json.dumps(unmarked(rule.question), ensure_ascii=False)}, the " if rule.question else "The "
    speaker = "user" if rule.role == "user" else f"{rule.role} message"
    return f'- {question}{speaker} said: "{rule.text}"'


def rules_note(lines: Sequence[str], left_out: int) -> str:
    gap = [f"- {left_out} older statements did not fit here. Ask the user before acting where they may apply."]
    return "\n".join([RULES_LABEL, *(gap if left_out else ()), *lines]) if lines or left_out else ""


def mask(result: ToolResult) -> str:
    return f"{MARK} Result hidden to save space; it is on record as call {result.call_id}."


def excerpt(result: ToolResult, tokens: int) -> str:
    """The start and the end of a result within about `tokens`, under a line that says so."""
    if text_tokens(result.text) <= tokens:
        return result.text
    label = f"{MARK} Excerpt of a result of {len(result.text)} characters, on record as call {result.call_id}:"
    room = tokens - text_tokens(label) - 4
    head = head_within(result.text, room * 3 // 4)
    tail = head_within(result.text[: -max(0, room) - 1 : -1], room // 4)[::-1]
    # A number cut in two would read as another number.
    head = head.rstrip("0123456789.,") if result.text[len(head)] in "0123456789.," else head
    tail = tail.lstrip("0123456789.,")
    shortened = f"{label}\n{head}\n[…]\n{tail}"
    return shortened if len(shortened) < len(result.text) else result.text
