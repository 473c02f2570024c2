"""What the caller can read from a response about its numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from ...record.events import AnswerChecked, AnswerOutcome
from ...record.findings import TracedNumber
from ...record.frozen import Frozen

GROUNDING_KEY = "onrecord_grounding"
"""The response metadata key of the `Grounding`, which is kept as JSON text so that the response stays serializable."""

MARKER = "[unverified]"
"""Stands where `redact` took a number out."""

# No code can tell which tools change the world, so this must be true, and safe to follow, after any of them.
BLOCKED_TEXT = (
    "I could not verify the figures in my answer against the tool results, so I have withheld it. "
    "Any action that I have already taken still stands, so please check before you repeat a request."
)


class BlockedAnswer(Frozen):
    """The value of a structured answer that was blocked, in place of the type that was asked for."""

    onrecord_blocked: Literal[True] = True
    message: str = BLOCKED_TEXT


class CheckedReply(Frozen):
    """One model reply. `numbers` point into `text`. A blocked reply has neither; the record holds its draft."""

    outcome: AnswerOutcome
    attempt: int
    text: str = ""
    numbers: tuple[TracedNumber, ...] = ()

    @classmethod
    def of(cls, check: AnswerChecked) -> "CheckedReply":
        text, numbers = _redacted(check) if check.outcome == "redacted" else (check.text, check.numbers)
        shown = cls(outcome=check.outcome, attempt=check.attempt)
        return shown if check.outcome == "blocked" else shown.model_copy(update={"text": text, "numbers": numbers})


class Grounding(Frozen):
    """The checks of one run: any text beside tool calls, then the answer."""

    replies: tuple[CheckedReply, ...]
    held: tuple[TracedNumber, ...] = Field(default=(), exclude=True, repr=False)
    """The failing numbers of the drafts that were retried or blocked, in order. They are never serialized."""

    @classmethod
    def of(cls, checks: Sequence[AnswerChecked]) -> "Grounding | None":
        """What the caller may see of a run's checks: the text of no draft that was retried, blocked or redacted."""
        replies = tuple(CheckedReply.of(check) for check in checks if check.outcome != "retried")
        held = tuple(number for check in checks if check.outcome in ("retried", "blocked") for number in check.failures)
        return cls(replies=replies, held=held) if replies else None

    @property
    def ok(self) -> bool:
        """Whether the answer was delivered whole, and every number that reached the caller passed."""
        return not self.blocked and all(reply.outcome in ("passed", "blocked") for reply in self.replies)

    @property
    def blocked(self) -> bool:
        return self.replies[-1].outcome == "blocked"

    @property
    def numbers(self) -> tuple[TracedNumber, ...]:
        """The numbers of the answer."""
        return self.replies[-1].numbers

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any] | None) -> "Grounding | None":
        stored = (metadata or {}).get(GROUNDING_KEY)
        if isinstance(stored, _GroundingText):
            return stored.whole
        return cls.model_validate_json(stored) if stored else None

    def as_metadata(self) -> dict[str, Any]:
        text = _GroundingText(self.model_dump_json())
        text.whole = self
        return {GROUNDING_KEY: text}


class _GroundingText(str):
    """Carries `held` beside the JSON, so that a response that is saved or sent on has no number of a held draft."""

    whole: Grounding

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)

    def __deepcopy__(self, memo: dict[int, Any]) -> "_GroundingText":
        return self


def _redacted(check: AnswerChecked) -> tuple[str, tuple[TracedNumber, ...]]:
    """The delivered text and its numbers. A failing one keeps no `source`, which may spell it out."""
    text, numbers, at, failed = "", [], 0, set(check.failed)
    for position, number in enumerate(check.numbers):
        text, at = text + check.text[at : number.start], number.end
        if position in failed:
            number = TracedNumber(0, 0, MARKER, number.verdict, passes_with=number.passes_with)
        numbers.append(replace(number, start=len(text), end=len(text) + len(number.text)))
        text += number.text
    return text + check.text[at:], tuple(numbers)
