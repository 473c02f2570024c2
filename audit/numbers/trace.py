"""Takes the claims of a text through the stages: a direct match, then written working, then a search."""

from collections.abc import Sequence

from .derive.answer import AnswerTrace
from .derive.counts import count, count_listed
from .derive.elapsed import elapsed, shifted
from .derive.equations import Equations
from .derive.plan import Deriver
from .evidence.store import FactStore
from .match.lookup import match, match_doubted
from .match.precision import restates
from .match.support import UNSUPPORTED, Support
from .read.claims import AnswerLayout, Mention
from .read.markers import without_code, without_markers
from .read.scan import normalise, read_numbers
from .read.vocabulary import DURATION
from .reportable import is_reportable

MAX_SEARCHES = 100
"""How many claims of one text are searched for unwritten arithmetic. Direct matches have no limit."""

_BRIEF = 12


class Tracer:
    """Traces one text, which is a calculator's input if `is_expression`."""

    def __init__(self, text: str, store: FactStore, *, is_expression: bool = False) -> None:
        self._store = store
        self._answer = answer = _match_directly(AnswerLayout(normalise(text)), store, is_expression)
        cited = [support.fact for support in answer.supports.values() if support.fact]
        self._deriver = Deriver(store, cited, is_brief=len(answer.claims) <= _BRIEF)
        self._equations = Equations(answer, store, self._deriver.roots, is_expression)
        self._searched: dict[int, int] = {}
        """For each claim that was searched for, how many others had support then."""

    def run(self, look_back: bool = True) -> list[tuple[Mention, Support]]:
        answer = self._answer
        known = len(answer.supports)
        self._search()
        if look_back:
            self._recall()
        # An operand may come after its result, and be a result itself.
        if len(answer.supports) > known:
            self._search()
        traced = ((claim, self._settle(index)) for index, claim in enumerate(answer.claims))
        return [(claim, found) for claim, found in traced if is_reportable(claim, found, answer.layout, self._store)]

    def _search(self) -> None:
        for index, claim in enumerate(self._answer.claims):
            if index in self._answer.supports or (claim.reading.optional and not claim.counted):
                continue
            if found := self._equations.support(index) if self._equations.gives(index) else self._derive(index):
                self._answer.supports[index] = found

    def _settle(self, index: int) -> Support:
        answer = self._answer
        found = answer.supports.get(index)
        if not found and self._equations.gives(index):
            found = self._equations.support(index, is_final=True)
        found = found or answer.prompted.get(index) or match_doubted(answer.claims[index], self._store) or UNSUPPORTED
        answer.supports[index] = found
        return found

    def _derive(self, index: int) -> Support | None:
        claim, prompted = self._answer.claims[index], self._answer.prompted.get(index)
        is_retry = index in self._searched
        if claim.reading.kind == "identifier" or claim.is_year or claim.is_name:
            return prompted
        known = len(self._answer.supports)
        if self._searched.get(index) == known or (len(self._searched) >= MAX_SEARCHES and not is_retry):
            return prompted
        self._searched[index] = known
        before, after = self._answer.operands_around(index)
        moments = self._answer.moments_around(index)
        if claim.reading.kind != "number":
            is_duration = DURATION.search(claim.clause.lower())
            found = shifted(claim, moments, [*before[-3:], *after[:1]])
            return found or (elapsed(claim, moments, self._deriver) if is_duration else None)
        found = count(claim, self._store, self._deriver.roots) or count_listed(self._answer, index)
        found = found or _restated(claim, before + after)
        if not found and not claim.reading.optional:
            found = None if prompted else elapsed(claim, moments, self._deriver)
            found = found or self._deriver.derive(claim, before, after, only_cited=is_retry or prompted is not None)
        return prompted if prompted and (not found or found.verdict == "prompt") else found

    def _recall(self) -> None:
        """An earlier answer is no evidence, but its arithmetic over results can be checked again and cited."""
        claims, supports = self._answer.claims, self._answer.supports
        for text in reversed(self._store.answers):
            waiting = [i for i in sorted(self._searched) if i not in supports and _may_recur(claims[i], text)]
            if not waiting or normalise(text) == self._answer.layout.text:
                continue
            earlier = Tracer(text, self._store).run(look_back=False)
            sound = [support for _, support in earlier if support.verdict != "unsupported" and support.places]
            supports.update((index, found) for index in waiting if (found := _restated(claims[index], sound)))


def _match_directly(layout: AnswerLayout, store: FactStore, is_expression: bool) -> AnswerTrace:
    answer = AnswerTrace(layout)
    readings = read_numbers(layout.text, store.locale)
    if not is_expression:
        readings = without_markers(layout.text, without_code(layout.text, readings))
    for reading in readings:
        claim = layout.claim(reading)
        found = match(claim, store)
        if found or not reading.parts:
            answer.add(claim, found)
        else:
            for part in map(layout.claim, reading.parts):
                answer.add(part, match(part, store))
    return answer


def _restated(claim: Mention, others: Sequence[Support]) -> Support | None:
    return next((other for other in others if other.fact is None and restates(claim, other)), None)


def _may_recur(claim: Mention, earlier: str) -> bool:
    return claim.reading.kind == "number" and len(claim.written) > 2 and not claim.counted and claim.written in earlier
