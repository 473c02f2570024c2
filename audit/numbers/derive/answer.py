"""An answer in the course of being traced: its claims, and the support found for each so far."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property

from ..match.support import Support
from ..read.claims import AnswerLayout, Mention

Moment = tuple[str, Support]
"""A date's or time's key, with its support."""

_NEIGHBOURS = 60


@dataclass
class AnswerTrace:
    """`supports` and `prompted` are keyed by a claim's index.

    A number that only a prompt has stays open, since a count or a sum over results would be better support.
    """

    layout: AnswerLayout
    claims: list[Mention] = field(default_factory=list)
    supports: dict[int, Support] = field(default_factory=dict)
    prompted: dict[int, Support] = field(default_factory=dict)

    def add(self, claim: Mention, support: Support | None) -> None:
        if support:
            is_open = support.verdict == "prompt" and claim.reading.kind == "number"
            (self.prompted if is_open else self.supports)[len(self.claims)] = support
        self.claims.append(claim)

    @cached_property
    def _lines(self) -> list[int]:
        return [claim.line for claim in self.claims]

    def operands_around(self, index: int) -> tuple[list[Support], list[Support]]:
        """The supported quantities before and after a claim. Those far after it count only if it leads up to them."""
        claim = self.claims[index]
        before = self._operands(range(index - 1, -1, -1))[::-1]
        leads_on = len(before) < 2 or claim.sentence.rstrip(" *").endswith(":")
        end = len(self.claims) if leads_on else bisect_right(self._lines, claim.line + 1)
        return before, self._operands(range(index + 1, end))

    def _operands(self, indexes: range) -> list[Support]:
        pairs = ((self.claims[i], self.supports.get(i) or self.prompted.get(i)) for i in indexes[: 2 * _NEIGHBOURS])
        return [support for claim, support in pairs if support and _is_operand(claim, support)][:_NEIGHBOURS]

    def moments_around(self, index: int) -> list[Moment]:
        """The supported dates and times around a claim, with the nearest two last."""
        around = range(max(0, index - 8), min(len(self.claims), index + 4))
        known = [i for i in around if i in self.supports and self.claims[i].reading.kind in ("date", "time")]
        by_distance = sorted(known, key=lambda i: (abs(self._lines[i] - self._lines[index]), abs(i - index)))
        return [self._moment(i) for i in sorted(by_distance[2:]) + sorted(by_distance[:2])]

    def _moment(self, index: int) -> Moment:
        """Where the text is ambiguous, as with 2:30, the evidence says which key was meant."""
        keys, support = self.claims[index].reading.keys, self.supports[index]
        return next((key for key in keys if support.fact and key.lstrip("@") in support.fact.form), keys[0]), support


def _is_operand(claim: Mention, support: Support) -> bool:
    """Years, identifiers and the constants of a formula are not."""
    if claim.reading.kind != "number" or claim.reading.optional or claim.is_year:
        return False
    return support.verdict != "unsupported" and bool(support.places) and not (support.fact and support.fact.form)
