"""Runs a framework's own reducer as a strategy: on copies, with whatever it writes put through the audit."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from ...record.messages import Message
from ..context import CompactionContext
from ..notes.labels import summary_in
from ..view import View

Native = TypeVar("Native")


@dataclass(frozen=True)
class ForeignStrategy(Generic[Native]):
    """`reduce` is given copies made by `write`, and returns those to keep and any that it wrote in their place."""

    name: str
    write: Callable[[Message], Native]
    read: Callable[[Native], Message]
    reduce: Callable[[list[Native]], Awaitable[Sequence[Native]]]

    async def compact(self, view: View, context: CompactionContext) -> View:
        earlier = [Message("assistant", summary_in(view.coverage.summary.delivered))] if view.coverage else []
        copies = [self.write(message) for message in (*earlier, *(item.message for item in view.items))]
        positions = {id(copy): position for position, copy in enumerate(copies)}
        try:
            outcome = [positions.get(id(kept), self.read(kept).text) for kept in await self.reduce(list(copies))]
        except Exception as error:
            context.note_problem(f"{self.name} failed ({type(error).__name__}) and was skipped.")
            return view

        kept = {
            view.items[part - len(earlier)].index for part in outcome if isinstance(part, int) and part >= len(earlier)
        }
        leaving = [group for group in view.older if any(item.index not in kept for item in group.items)]
        texts = [part for part in outcome if isinstance(part, str)]
        if not leaving or not texts:
            return view.without(leaving)

        async def write(_: int) -> str:
            return "\n".join([earlier[0].text, *texts] if earlier and 0 in outcome else texts)

        covered = max(leaving[-1].items[-1].index + 1, view.coverage.covered if view.coverage else 0)
        summarized = await context.summarize(view, write, covered=covered, extends=True)
        return summarized.without(leaving) if summarized else view
