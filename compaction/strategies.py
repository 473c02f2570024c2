"""The strategies that need no model."""

from dataclasses import dataclass

from ..record.errors import ConfigurationError
from . import notes
from .context import CompactionContext
from .view import View


@dataclass(frozen=True)
class MaskToolResults:
    """Replaces each older tool result with one line. The calls stay, and the record keeps the results."""

    async def compact(self, view: View, context: CompactionContext) -> View:
        return view.with_results(notes.mask)


@dataclass(frozen=True, kw_only=True)
class ExcerptToolResults:
    """Cuts each older tool result down to its start and end, within `max_tokens`."""

    max_tokens: int = 200

    def __post_init__(self) -> None:
        if self.max_tokens < 1:
            raise ConfigurationError(f"ExcerptToolResults needs max_tokens of 1 or more, not {self.max_tokens}.")

    async def compact(self, view: View, context: CompactionContext) -> View:
        return view.with_results(lambda result: notes.excerpt(result, self.max_tokens))


@dataclass(frozen=True)
class SlidingWindow:
    """Leaves out the oldest message groups until the view fits; on a step or a handoff, all the older ones."""

    async def compact(self, view: View, context: CompactionContext) -> View:
        return view.without(view.older) if context.forced else slide(view, context.target_tokens)


def slide(view: View, tokens: int) -> View:
    """Leave out as few of the oldest groups as brings the view within `tokens`, or all that may go."""
    older, start, count, freed = view.older, view, 0, 0
    # The rules note grows as messages leave, so one pass may fall short.
    while view.tokens > tokens and count < len(older):
        wanted = freed + view.tokens - tokens
        while freed < wanted and count < len(older):
            freed += older[count].tokens
            count += 1
        view = start.without(older[:count])
    return view
