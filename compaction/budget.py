"""When to compact, and how the room in a request is shared out."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from ..record.frozen import Enforce, Frozen

# Compacting to well under the budget lets the next requests extend the same prefix, which keeps the prompt cache.
_TARGET = 0.7
_SUMMARY, _USER_WORDS, _WORK_LOG = 0.25, 0.3, 0.15


class Limits(Frozen):
    """When to compact, and what to keep."""

    max_tokens: int = Field(
        default=8000,
        ge=1,
        description="The size of a whole request: instructions, tool schemas and messages. Leave room for the answer.",
    )
    keep_recent: int = Field(
        default=4,
        ge=0,
        description="How many of the newest message groups stay unchanged while they fit. The very newest always "
        "stays.",
    )
    every_steps: int | None = Field(default=None, ge=1, description="Also compact after this many model replies.")
    summary_tokens: int | None = Field(
        default=None,
        ge=1,
        description="The longest summary. Unset, the summarizer is asked for a quarter of the room for messages, up "
        "to half its output cap, and may take what else is free.",
    )
    reasoning: Literal["keep", "omit"] = Field(
        default="keep",
        description="Whether a compacted view keeps the reasoning that the provider will take back, or omits all of "
        "it.",
    )
    on_rules_overflow: Literal["fail", "announce"] = Field(
        default="announce",
        description="When the user's earlier words outgrow their share, the view announces how many it leaves out, "
        "or the run fails with `BudgetError`.",
    )
    note_role: Literal["assistant", "system"] = Field(
        default="assistant",
        description="The role of the notes in a compacted view. Change it if your model imitates them.",
    )
    recall: bool = Field(default=False, description="Offer the model a tool that searches what compaction has hidden.")
    background: bool = Field(
        default=False, description="Write summaries ahead of need, so that the caller does not wait for them."
    )
    enforce: Enforce = None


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
