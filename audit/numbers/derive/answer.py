"""An answer in the course of being traced: its claims, and the support found for each so far."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from boltons.cacheutils import cachedproperty

from ..match.matcher import Matcher
from ..match.support import Support
from ..read.claims import AnswerLayout, Mention

Moment = tuple[str, Support]
"""A date's or time's key, with its support."""

_NEIGHBOURS = 60


@dataclass
class AnswerTrace:
    """`supports`, `prompted` and `refuted` are keyed by a claim's index.

    A number that only a prompt has, or only another record, stays open: it may be a count or a sum over results.
    """

    layout: AnswerLayout
    matcher: Matcher
    claims: list[Mention] = field(default_factory=list)
    supports: dict[int, Support] = field(default_factory=dict)
    prompted: dict[int, Support] = field(default_factory=dict)
    refuted: dict[int, Support] = field(default_factory=dict)

    def file(self, index: int, support: Support | None) -> None:
        claim = self.claims[index]
        if support:
            is_open = support.verdict == "prompt" and claim.reading.kind == "number"
            held = self.refuted if support.fact is None else self.prompted if is_open else self.supports
            held[index] = support

    @cachedproperty
    def _lines(self) -> list[int]:
        return [claim.line for claim in self.claims]

    def operands_around(self, index: int) -> tuple[list[Support], list[Support]]:
        """The supported quantities before and after a claim. Those far after it count only if it leads up to them."""
        claim = self.claims[index]
        before = self._operands(range(index - 1, -1, -1))[::-1]
        leads_on = len(before) < 2 or claim.sentence.rstrip(" *").endswith(":")
        end = len(self.claims) if leads_on else bisect_right(self._lines, claim.line + 1)
        return before, self._operands(range(index + 1, end))

    def _operands(self, indexes: Sequence[int]) -> list[Support]:
        pairs = ((self.claims[i], self.supports.get(i) or self.prompted.get(i)) for i in indexes[: 2 * _NEIGHBOURS])
        return [support for claim, support in pairs if support and _is_operand(claim, support)][:_NEIGHBOURS]

    def neighbours(self, index: int) -> list[int]:
        """The supported claims around one, the nearest first."""
        around = range(max(0, index - 12), min(len(self.claims), index + 6))
        known = [at for at in around if at in self.supports and at != index]
        return sorted(known, key=lambda at: (abs(self._lines[at] - self._lines[index]), abs(at - index)))

    def operands_beside(self, index: int) -> list[Support]:
        """The supported quantities in a claim's sentence or table row, the nearest first."""
        low, high = self.layout.sentence_span(self.claims[index].reading.start, self.claims[index].reading.end)
        around = sorted(range(max(0, index - 6), min(len(self.claims), index + 5)), key=lambda at: abs(at - index))
        return self._operands([at for at in around[1:] if low <= self.claims[at].reading.start < high])

    def columns_above(self, index: int) -> list[list[Support]]:
        """The cells that a claim may total: those above it in its column, or each column of a table just before it."""
        claim, columns = self.claims[index], defaultdict(list)
        own = self.layout.header_span(claim.line, claim.reading.start)
        for at in range(index - 1, max(-1, index - 400), -1):
            header = self.layout.header_span(self._lines[at], self.claims[at].reading.start)
            if header and (header == own or not own):
                columns[header].append(at)
        cited = (cells for cells in columns.values() if claim.line - self._lines[cells[0]] <= 4)
        return [self._operands(cells[::-1]) for cells in cited]

    def moments_around(self, index: int) -> list[Moment]:
        """The supported dates and times around a claim, the nearest first."""
        return [self._moment(at) for at in self.neighbours(index) if self.claims[at].reading.kind in ("date", "time")]

    def _moment(self, index: int) -> Moment:
        """Where the text is ambiguous, as with 2:30, the evidence says which key was meant."""
        keys, support = self.claims[index].reading.keys, self.supports[index]
        key = next((key for key in keys if support.fact and key.lstrip("@") in support.fact.form), keys[0])
        has_year = support.fact and key.startswith("@-") and support.fact.form[5:11] == key[1:]
        return support.fact.form[:11] if support.fact and has_year else key, support


def _is_operand(claim: Mention, support: Support) -> bool:
    """Years, identifiers and the constants of a formula are not."""
    if claim.reading.kind != "number" or claim.reading.optional or claim.is_year:
        return False
    return support.verdict != "unsupported" and bool(support.places) and not (support.fact and support.fact.form)
