"""What the conversation says about permissions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...record.messages import Message
from .sentences import sentences

POLICY = re.compile(
    r"\b(?:approv\w+|permi\w+|authori[sz]\w+|allowed|forbid\w*|never|do not|don't|must not|only|ask me|sign.?off"
    r"|go ahead|you (?:may|can)|leave \w+ alone)\b",
    re.IGNORECASE,
)
_REPLY = re.compile(r"\W*(?:yes|no|sure|ok|okay)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class StatedRule:
    """What one message said about permissions, word for word."""

    index: int
    role: str
    text: str
    question: str = ""
    question_index: int | None = None


class PolicyRecord:
    """The conversation as the audit sees it. The n-th message added has index n."""

    def __init__(self) -> None:
        self._count = 0
        self._rules: list[StatedRule] = []
        self._question: tuple[str, int] | None = None

    def add(self, message: Message) -> None:
        index, text = self._count, message.text
        self._count += 1
        parts = [text[start:end] for start, end in sentences(text)] if message.role != "tool" else []
        if message.role == "assistant" and (asked := [part for part in parts if part.endswith("?")]):
            self._question = (asked[-1], index)
        elif message.has_authority:
            if self._question and _REPLY.match(text):
                self._rules.append(StatedRule(index, message.role, text, *self._question))
            else:
                self._rules += [StatedRule(index, message.role, part) for part in parts if POLICY.search(part)]
            self._question = None

    def stated_rules(self) -> Sequence[StatedRule]:
        return self._rules
