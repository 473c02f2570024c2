"""What a strategy is given: the sizes to aim for, and the only way to put a summary into a view."""

from dataclasses import dataclass, replace
from typing import Protocol

from ..audit.model import TextModel
from .budget import Budget
from .summary.drafts import Drafting, Write
from .view import Coverage, View


class Strategy(Protocol):
    """Makes a view smaller. It keeps no state of its own, since conversations share it."""

    async def compact(self, view: View, context: "CompactionContext") -> View:
        """Return `view`, or one derived from it that is nearer to `context.target_tokens`."""


@dataclass(frozen=True)
class CompactionContext:
    """One compaction under way. Sizes are estimated tokens, comparable with `View.tokens`."""

    budget: Budget
    forced: bool
    """Whether a step or a handoff asked for this compaction, so that it should happen even if the view fits."""
    drafting: Drafting

    @property
    def model(self) -> TextModel:
        """The agent's own model, without the pack."""
        return self.drafting.request.model

    @property
    def target_tokens(self) -> int:
        """Compaction stops once the view is this small."""
        return self.budget.target

    @property
    def max_tokens(self) -> int:
        """The view must end up no larger than this."""
        return self.budget.room

    @property
    def summary_tokens(self) -> int:
        """The size to ask a summarizer for."""
        return self.budget.summary

    @property
    def summary_limit(self) -> int:
        """The size to which a longer summary is cut."""
        return self.drafting.limit

    @property
    def request_tokens(self) -> int:
        """The budget of a whole request, which is also taken as the summarizer's window."""
        return self.budget.request

    def note_problem(self, problem: str) -> None:
        """Make a fallback visible in the log, the span and the record. `problem` must hold no conversation text."""
        self.drafting.note_problem(problem)

    async def summarize(self, view: View, write: Write, *, covered: int, extends: bool = False) -> View | None:
        """Fit and audit what `await write(attempt)` returns, as the summary of the first `covered` messages.

        Returns `view` with that summary, or None if no usable one came. With `extends`, a draft that throws away the
        view's present summary is not usable. Raises `AuditError` under `on_unsupported = "fail"`.
        """
        earlier = view.coverage.summary if view.coverage else None
        summary = await self.drafting.summarize(write, earlier, extends=extends)
        return replace(view, coverage=Coverage(summary, covered)) if summary else None
