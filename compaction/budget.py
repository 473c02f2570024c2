"""When to compact, and how the room in a request is shared out."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from ..record.frozen import Frozen

# Compacting to well under the budget lets the next requests extend the same prefix, which keeps the prompt cache.
_TARGET = 0.7
_SUMMARY, _USER_WORDS, _WORK_LOG = 0.25, 0.3, 0.15


class Limits(Frozen):
    """When to compact, and what to keep."""

    max_tokens: int = Field(default=8000, ge=1)
    keep_recent: int = Field(default=4, ge=0)
    every_steps: int | None = Field(default=None, ge=1)
    summary_tokens: int | None = Field(default=None, ge=1)
    reasoning: Literal["keep", "omit"] = "keep"
    on_rules_overflow: Literal["fail", "announce"] = "announce"
    note_role: Literal["assistant", "system"] = "assistant"
    recall: bool = False
    background: bool = False
    enforce: bool | None = None


@dataclass(frozen=True)
class Budget:
    """Sizes in estimated tokens. `room` is what instructions, tool schemas and injected context leave of `request`."""

    request: int
    room: int
    summary: int
    """The size to ask a summarizer for."""

    @classmethod
    def of(cls, limits: Limits, request: int, fixed: int) -> "Budget":
        summary = limits.summary_tokens or max(30, int((request - fixed) * _SUMMARY))
        return cls(request, request - fixed, summary)

    def share(self, fraction: float) -> int:
        return int(self.room * fraction)

    @property
    def target(self) -> int:
        return self.share(_TARGET)

    @property
    def user_words(self) -> int:
        return self.share(_USER_WORDS)

    @property
    def work_log(self) -> int:
        return self.share(_WORK_LOG)
