"""The sliding window."""

from dataclasses import dataclass

from ..context import CompactionContext
from ..view import View, view_from
from .last_call import with_last_call


@dataclass(frozen=True)
class SlidingWindow:
    """Leaves out the oldest message groups until the view fits; on a step or a handoff, all the older ones."""

    async def compact(self, view: View, context: CompactionContext) -> View:
        def shorter() -> View:
            slid = view.without(view.older) if context.forced else slide(view, context.target_tokens)
            return with_last_call(slid, context.max_tokens)

        return await view_from(view.history, shorter)


def slide(view: View, tokens: int) -> View:
    """Leave out as few of the oldest groups as brings the view within `tokens`, or all that may go."""
    older, start, count, freed = view.older, view, 0, 0
    # The notes grow as messages leave, so one pass may fall short.
    while view.tokens > tokens and count < len(older):
        wanted = freed + view.tokens - tokens
        while freed < wanted and count < len(older):
            freed += older[count].tokens
            count += 1
        view = start.without(older[:count])
    return view
