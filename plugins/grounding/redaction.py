"""Releases a reply sentence by sentence, with a marker in place of each number that fails."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ...audit.numbers import failing
from ...audit.numbers.check import UNCHECKED
from ...record.findings import TracedNumber
from .answers import MARKER
from .cuts import Cut, end_of_list, end_of_next_line, is_item, next_cut
from .evidence import Trace
from .settings import GroundingSettings

# Each piece is traced with all the text before it. Pieces that grow with a long reply keep the total cost linear.
_SINGLE_SENTENCES = 1000
_GROWTH = 0.125
_JSON = re.compile(r"\s*(?:\{|\[[\s{]|```json)")

Wait = Callable[[str, int], int | None]


class Redactor:
    """What it releases depends on the text and the evidence alone, not on how the text was divided.

    `draft` is the text so far, and `numbers` are those of its released part, as they were judged then.
    """

    def __init__(self, settings: GroundingSettings, trace: Trace) -> None:
        self.draft = ""
        self.numbers: list[TracedNumber] = []
        self._settings, self._trace_whole = settings, trace
        self._released = 0
        self._searched = 0
        self._waiting: tuple[Cut, Wait] | None = None
        self._part_has_ended = False

    async def feed(self, text: str) -> str:
        """Take in more of the reply, and give what may now reach the caller."""
        if text and self._part_has_ended:  # The end of one part must not be read with the start of the next.
            self.draft += "\n"
            self._released = self._searched = len(self.draft)
            self._part_has_ended = False
        self.draft += text
        if _JSON.match(self.draft):  # Its fields can be read only once it is whole.
            return ""
        pieces = []
        while (piece := await (self._resume() if self._waiting else self._advance())) is not None:
            pieces.append(piece)
        return "".join(pieces)

    async def end_part(self) -> str:
        """Give all that is left, at the end of the reply or of its text before a tool call."""
        self._waiting, self._part_has_ended = None, bool(self.draft)
        return self._release(await self._trace(len(self.draft)), len(self.draft))

    async def _advance(self) -> str | None:
        least = self._released + int(max(0, self._released - _SINGLE_SENTENCES) * _GROWTH)
        cut = next_cut(self.draft, max(self._searched, least))
        if not isinstance(cut, Cut):
            self._searched = cut
            return None
        self._searched = cut.end
        numbers = await self._trace(cut.seen)
        if any(number.start < cut.end < number.end for number in numbers):
            return ""
        failed = [number for number in failing(numbers, self._settings.sources) if number.start < cut.end]
        if failed and (wait := self._wait_for(failed, cut)):
            self._waiting = cut, wait
            return self._release(numbers, failed[0].start)
        return self._release(numbers, cut.end)

    def _wait_for(self, failed: Sequence[TracedNumber], cut: Cut) -> Wait | None:
        """How to find the end of the text that may yet support a count or a total, as in "3 orders:" and a list."""
        start = self.draft.rfind("\n", 0, cut.end - 1) + 1
        line = self.draft[start : cut.end]
        may_count = any(n.text.isalpha() or (n.text.isdecimal() and len(n.text) <= 2) for n in failed)
        if is_item(self.draft, start) and not line.rstrip(" *\r\n").endswith((":", "：")):
            return end_of_next_line if may_count else None  # Only the next row shows that "1" numbers the rows.
        return end_of_list if may_count or line.endswith("\n") else None

    async def _resume(self) -> str | None:
        assert self._waiting is not None
        cut, wait = self._waiting
        if (end := wait(self.draft, cut.end)) is None:
            return None
        self._waiting, self._searched = None, end
        return self._release(await self._trace(max(end, cut.seen)), end)

    async def _trace(self, end: int) -> list[TracedNumber]:
        """The numbers that are not yet released, in the draft up to `end`."""
        if not self.draft[self._released : end].strip():
            return []
        numbers = list(await self._trace_whole(self.draft[:end]))
        if numbers and numbers[-1].source.startswith(UNCHECKED):  # It stands for all that lies past the limit.
            numbers[-1] = replace(numbers[-1], end=end)
        return sorted((number for number in numbers if number.end > self._released), key=lambda number: number.start)

    def _release(self, numbers: Sequence[TracedNumber], end: int) -> str:
        pieces, at = [], self._released
        for number in numbers:
            start, stop = max(at, number.start), min(end, number.end)
            if start < stop:
                self.numbers.append(replace(number, start=start, end=stop, text=self.draft[start:stop]))
                fails = failing([number], self._settings.sources)
                pieces += [self.draft[at:start], MARKER if fails else self.draft[start:stop]]
                at = stop
        self._released = max(at, end)
        return "".join([*pieces, self.draft[at:end]])
