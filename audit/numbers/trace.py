"""Takes the claims of a text through the stages: a direct match, then written working, then a search."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...record.pacing import giving_way
from .derive.answer import AnswerTrace
from .derive.counts import count, count_cited
from .derive.elapsed import elapsed, shifted
from .derive.equations import Equations
from .derive.plan import Deriver
from .evidence.store import FactStore
from .match.matcher import Matcher
from .match.precision import restates
from .match.support import UNSUPPORTED, Support
from .read.claims import AnswerLayout, Mention
from .read.code import without_code
from .read.locales import Conventions
from .read.markers import without_markers
from .read.readings import Reading
from .read.scan import normalise, read_numbers
from .reportable import is_reportable

MAX_SEARCHES = 100
"""How many claims of one text are searched for unwritten arithmetic. Direct matches have no limit."""

_DURATION = re.compile("(?i)dura[tc]|dauer|durée|elapsed|took|takes|last(?:s|ed)|total|时长|历时|所要")


class Tracer:
    """Traces one text, which is a calculator's input if `is_expression`. `locale` reads it in place of the store's."""

    def __init__(
        self, text: str, store: FactStore, *, is_expression: bool = False, locale: Conventions | None = None
    ) -> None:
        self._store = store
        layout = AnswerLayout(normalise(text))
        self._answer = answer = _match_directly(layout, store, locale or store.locale, is_expression)
        self._deriver = Deriver(answer, store)
        self._equations = Equations(answer, is_expression)
        self._searched: dict[int, int] = {}
        """For each claim that was searched for, how many others had support then."""

    def run(self, look_back: bool = True) -> list[tuple[Mention, Support]]:
        answer = self._answer
        known = len(answer.supports)
        self._search()
        if look_back:
            self._recall()
        # An operand may come after its result, and be a result itself.
        if len(answer.supports) > known or self._deriver.search.patterns:
            self._search()
        traced = ((claim, self._settle(index)) for index, claim in enumerate(giving_way(answer.claims)))
        reported = [
            (claim, found) for claim, found in traced if is_reportable(claim, found, answer.layout, self._store)
        ]
        if look_back:
            self._store.release()
        return reported

    def _search(self) -> None:
        for index, claim in enumerate(giving_way(self._answer.claims)):
            if index in self._answer.supports or (claim.reading.optional and not claim.counted):
                continue
            if found := self._equations.support(index) if self._equations.gives(index) else self._derive(index):
                self._answer.supports[index] = found

    def _settle(self, index: int) -> Support:
        answer = self._answer
        found = answer.supports.get(index)
        if not found and self._equations.gives(index):
            found = self._equations.support(index, is_final=True)
        found = found or answer.prompted.get(index) or answer.refuted.get(index)
        found = found or answer.matcher.on(answer.claims[index], self._store.doubted) or UNSUPPORTED
        answer.supports[index] = found
        return found

    def _derive(self, index: int) -> Support | None:
        claim, prompted = self._answer.claims[index], self._answer.prompted.get(index)
        is_retry = index in self._searched
        if claim.reading.kind == "identifier" or claim.is_year or claim.is_name:
            return prompted
        known = len(self._answer.supports) + sum(map(len, self._deriver.search.patterns.values()))
        if self._searched.get(index) == known or (len(self._searched) >= MAX_SEARCHES and not is_retry):
            return prompted
        self._searched[index] = known
        answer, deriver, store = self._answer, self._deriver, self._store
        before, after = answer.operands_around(index)
        moments = answer.moments_around(index)
        is_timed = claim.reading.kind != "number" or any(a.unit and a.unit.dimension == "time" for a in claim.amounts)
        rows = deriver.records_of(claim) if is_timed else []
        if claim.reading.kind != "number":
            is_duration = _DURATION.search(claim.clause)  # 1:30 is a time of day unless the words say otherwise.
            found = elapsed(claim, moments[:2], rows, deriver, store) if is_duration else None
            return found or shifted(claim, moments, [*before[-4:], *after[:2]], rows, deriver.roots, store)
        found = count(claim, store, deriver.roots) or count_cited(answer, claim) or _restated(claim, before + after)
        if not found and not claim.reading.optional:
            found = None if prompted else elapsed(claim, moments, rows, deriver, store)
            found = found or deriver.derive(index, before, after)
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


def read_answer(text: str, locale: Conventions) -> list[Reading]:
    """The readings of a normalised text, without those in code and those that only number its lists."""
    return without_markers(text, without_code(text, read_numbers(text, locale)))


def _match_directly(layout: AnswerLayout, store: FactStore, locale: Conventions, is_expression: bool) -> AnswerTrace:
    readings = (read_numbers if is_expression else read_answer)(layout.text, locale)
    claims = [layout.claim(reading) for reading in giving_way(readings)]
    matcher = Matcher(layout, claims, store, is_expression)
    answer = AnswerTrace(layout, matcher)
    for claim in claims:
        is_split = claim.reading.parts and not ((whole := matcher.match(claim)) and whole.fact)
        answer.claims += map(layout.claim, claim.reading.parts) if is_split else [claim]
    for index, claim in enumerate(answer.claims):
        answer.file(index, matcher.match(claim))
    # What the text quotes firmly is a link for the common values beside it, so those are looked up again.
    firm = (found.fact for found in answer.supports.values() if found.verdict == "tool" and found.strength != "weak")
    matcher.cited.update(node for fact in firm if fact for node in fact.surroundings())
    for index, claim in enumerate(answer.claims if matcher.cited else ()):
        if answer.supports.get(index, UNSUPPORTED).verdict != "tool" and index not in answer.refuted:
            answer.file(index, matcher.match(claim))
    for index, claim in enumerate(giving_way(answer.claims[:MAX_SEARCHES])):
        if index not in answer.supports and (corrected := matcher.correction(claim)):
            answer.refuted[index] = replace(answer.refuted.get(index, corrected), expected=corrected.expected)
    return answer


def _restated(claim: Mention, others: Sequence[Support]) -> Support | None:
    return next((other for other in others if other.fact is None and restates(claim, other)), None)


def _may_recur(claim: Mention, earlier: str) -> bool:
    return claim.reading.kind == "number" and len(claim.written) > 2 and not claim.counted and claim.written in earlier
