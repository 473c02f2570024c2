"""Writes a `Story` as a page that leads with its findings, and folds what would make it long."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...record.text import fair_share
from ..pages import write_html
from .overview import alerts_of, tallies_of
from .plot import plots_of
from .story import Story, TimelineRow

TEXT_BUDGET = 12_000_000
"""The characters of messages and results that a page holds. Summaries and checked answers are always whole."""
_SHORTEST_CUT = 200
_UNFOLDED_STEPS = 60
_MOST_STRETCHES, _LEAST_STEPS = 20, 40


@dataclass(frozen=True)
class Stretch:
    """A part of a long timeline. It begins with a turn of the user's, unless the agent worked alone for long."""

    steps: Sequence[TimelineRow]

    @property
    def findings(self) -> int:
        return sum(step.tone in ("warn", "stop") for step in self.steps)

    @property
    def opening(self) -> str:
        return next((step.text for step in self.steps if step.who == "user"), "")


def write_page(story: Story, path: Path, *, notice: str = "", full: bool = False) -> None:
    share = None if full else fair_share((len(step.text) for step in story.steps), TEXT_BUDGET)
    write_html(
        "show/page.html",
        path,
        story=story,
        notice=notice,
        alerts=alerts_of(story),
        tallies=tallies_of(story),
        plots=plots_of(story.requests),
        stretches=list(_stretches(story.steps)) if len(story.steps) > _UNFOLDED_STEPS else [],
        longest=None if share is None else max(_SHORTEST_CUT, share),
        has_threads=story.has_threads,
    )


def _stretches(steps: Sequence[TimelineRow]) -> Iterator[Stretch]:
    size, start = max(_LEAST_STEPS, len(steps) // _MOST_STRETCHES), 0
    for at, step in enumerate(steps):
        if at - start >= (size if step.who == "user" else size * 3 // 2):
            yield Stretch(steps[start:at])
            start = at
    yield Stretch(steps[start:])
