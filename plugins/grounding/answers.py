"""What the caller can read from a response about its numbers."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ...record.events import AnswerChecked, AnswerOutcome
from ...record.findings import TracedNumber
from ...record.frozen import Frozen

GROUNDING_KEY = "onrecord_grounding"
"""The response metadata key of the `Grounding`, which is kept as JSON text so that the response stays serializable."""


class BlockedAnswer(Frozen):
    """The value of a structured answer that was blocked, in place of the type that was asked for."""

    onrecord_blocked: Literal[True] = True
    message: str = (
        "I could not verify the figures in my answer against the tool results, so I have withheld it. "
        "Please ask again, or ask me to look them up."
    )


class CheckedReply(Frozen):
    """One model reply. `numbers` point into `text`. A blocked reply has neither; the record holds its draft."""

    outcome: AnswerOutcome
    attempt: int
    text: str = ""
    numbers: tuple[TracedNumber, ...] = ()


class Grounding(Frozen):
    """The checks of one run: any text beside tool calls, then the answer."""

    replies: tuple[CheckedReply, ...]

    @classmethod
    def of(cls, checks: Iterable[AnswerChecked]) -> "Grounding | None":
        """What the caller may see of a run's checks: no draft that was retried or blocked."""
        replies = tuple(
            CheckedReply(outcome=check.outcome, attempt=check.attempt)
            if check.outcome == "blocked"
            else CheckedReply(outcome=check.outcome, attempt=check.attempt, text=check.text, numbers=check.numbers)
            for check in checks
            if check.outcome != "retried"
        )
        return cls(replies=replies) if replies else None

    @property
    def ok(self) -> bool:
        """Whether the answer was delivered, and every number that reached the caller passed."""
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
        return cls.model_validate_json(stored) if stored else None
