"""Takes the claims of a text through the stages: a direct match, then written working, then a search."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from .claims import Claim, Layout
from .counts import count, list_length, listed_lines
from .derive import Deriver
from .elapsed import Moment, elapsed, shifted
from .identifiers import is_term, shapes_of
from .markers import without_code, without_markers
from .match import match, match_doubted
from .precision import restates
from .read import normalise, read_numbers
from .readings import Amount, Reading, show
from .store import Store
from .support import Support, combined
from .units import PERCENT
from .vocabulary import DURATION, terms
from .working import Expression, explain_wrong, find_workings, is_constant, verify

MAX_SEARCHES = 100
"""How many claims of one text are searched for unwritten arithmetic. Direct matches have no limit."""

_NEIGHBOURS = 60
_DISCOURSE = terms(
    "options ways steps things questions tips points reasons notes choices approaches suggestions recommendations "
    "takeaways examples alternatives possibilities caveats observations considerations ideas parts"
)
_RANKED = re.compile(r"\b(?:rank\w*|placed?|finished|came|on the|by the|until the|due the):?$")
_HAS_ONE = re.compile(r"\b(?:is|was|found|has|have|only|just|exactly)$")


class Tracer:
    """Traces one text. `supports` holds the outcome for each of `claims`, by index, once `run` has returned."""

    def __init__(self, text: str, store: Store, *, is_expression: bool = False) -> None:
        self._store = store
        self._is_expression = is_expression
        self._layout = Layout(normalise(text))
        self._searched: set[int] = set()
        self.claims: list[Claim] = []
        self.supports: dict[int, Support] = {}

    def run(self, look_back: bool = True) -> Iterator[tuple[Claim, Support]]:
        self._match_directly()
        workings = self._check_workings()
        # An operand may come after its result, and be a result itself, so the search goes round twice.
        for _ in range(2):
            known = len(self.supports)
            for index, claim in enumerate(self.claims):
                if index not in self.supports and not (claim.reading.optional and not claim.counted):
                    found = self._from_working(index, *workings[index]) if index in workings else self._derive(index)
                    if found:
                        self.supports[index] = found
            if len(self.supports) == known:
                break
            if look_back:
                self._recall()
                look_back = False
        if look_back:
            self._recall()
        for index, claim in enumerate(self.claims):
            if index in workings and index not in self.supports:
                self.supports[index] = self._from_working(index, *workings[index], settle=True) or _UNSUPPORTED
            support = self.supports.get(index) or match_doubted(claim, self._store) or _UNSUPPORTED
            if self._is_claim(claim, support):
                yield claim, support

    def _match_directly(self) -> None:
        text = self._layout.text
        readings = read_numbers(text, self._store.locale)
        if not self._is_expression:
            readings = without_markers(text, without_code(text, readings))
        for reading in readings:
            claim = self._layout.claim(reading)
            found = None if reading.parts and self._is_expression else match(claim, self._store)
            pairs = [(claim, found)]
            if reading.parts and not found:
                pairs = [(part, match(part, self._store)) for part in map(self._layout.claim, reading.parts)]
            for claim, found in pairs:
                if found and (found.verdict != "prompt" or claim.reading.kind != "number"):
                    self.supports[len(self.claims)] = found
                elif found:
                    self._prompted[len(self.claims)] = found
                self.claims.append(claim)

    @cached_property
    def _prompted(self) -> dict[int, Support]:
        """Numbers that a prompt has. They stay open, since a count or a sum over results would be better support."""
        return {}

    @cached_property
    def _lines(self) -> list[int]:
        return [claim.line for claim in self.claims]

    @cached_property
    def _deriver(self) -> Deriver:
        cited = [support.fact for support in self.supports.values() if support.fact]
        return Deriver(self._store, cited, is_brief=len(self.claims) <= 12)

    def _check_workings(self) -> dict[int, tuple[Expression, Decimal]]:
        """Settle the constants and the wrong results. Return the right results, which wait for their operands."""
        right = {}
        for working in find_workings(self._layout.text, self.claims):
            outcome = verify(working, self.claims) if working.result is not None else None
            if working.result is not None and outcome and outcome[2]:
                right[working.result] = outcome[:2]
            elif working.result is not None and outcome and working.is_equation:
                wrong = explain_wrong(outcome[0], self.claims, outcome[1])
                known = self.supports.get(working.result)
                self.supports[working.result] = (
                    replace(known, note=f"but {wrong}") if known else Support("unsupported", note=wrong)
                )
            if self._is_expression or working.is_equation or working.result in right:
                self._settle_constants(working.expression)
        return right

    def _settle_constants(self, expression: Expression) -> None:
        constants = [index for at, index in enumerate(expression.operands) if is_constant(expression, at, self.claims)]
        for position, index in enumerate(expression.operands):
            value = self.claims[index].amounts[0].value
            is_factor = (
                "*" in expression.marks[position] + expression.marks[position + 1] or "/" in expression.marks[position]
            )
            if index in constants and len(constants) < len(expression.operands):
                self.supports[index] = Support("derived", value, note="a constant of the formula")
            elif index not in self.supports and is_factor and not self.claims[index].counted:
                if found := self._as_rate(self.claims[index]) or list_length(value, self._deriver.roots):
                    self.supports[index] = found

    def _as_rate(self, claim: Claim) -> Support | None:
        """A factor such as 0.85 or 1.08, as one less or more than a percentage in the evidence."""
        value, step, unit, _ = claim.amounts[0]
        if unit or step >= 1 or not 0 < value < 2:
            return None
        rate = Reading(0, 0, amounts=(Amount(abs(value - 1) * 100, Decimal(0), PERCENT),))
        found = match(replace(claim, reading=rate), self._store)
        return found and combined(value, None, f"1 {'+' if value > 1 else '-'} {found.term}%", [found])

    def _from_working(self, index: int, expression: Expression, value: Decimal, settle: bool = False) -> Support | None:
        known = [self.supports.get(operand) for operand in expression.operands]
        if None in known and not settle:
            return None
        operands = [support or _UNSUPPORTED for support in known]
        written = [self.claims[operand].amounts[0].value for operand in expression.operands]
        formula = expression.written([f"({show(each)})" if each < 0 else show(each) for each in written])
        found = combined(value, self.claims[index].amounts[0].unit, formula, operands)
        if found.verdict == "unsupported":
            return self._prompted.get(index) or replace(found, note="an operand has no support")
        return found

    def _derive(self, index: int) -> Support | None:
        claim, prompted = self.claims[index], self._prompted.get(index)
        is_retry = index in self._searched
        if claim.reading.kind == "identifier" or (len(self._searched) >= MAX_SEARCHES and not is_retry):
            return prompted
        self._searched.add(index)
        before, after = (
            self._neighbours(range(index - 1, -1, -1))[::-1],
            self._neighbours(range(index + 1, len(self.claims))),
        )
        if len(before) > 1 and not claim.sentence.rstrip(" *").endswith(":"):
            after = self._neighbours(range(index + 1, bisect_right(self._lines, claim.line + 1)))
        moments = self._moments(index)
        if claim.reading.kind != "number":
            durations = [s for s in (*before[-3:], *after[:1]) if s.unit and s.unit.dimension == "time"]
            found = shifted(claim, moments, durations)
            return found or (elapsed(claim, moments, self._deriver) if DURATION.search(claim.clause.lower()) else None)
        if claim.is_year or claim.is_name:
            return prompted
        found = (
            count(claim, self._store, self._deriver.roots)
            or self._enumerated(index)
            or self._restated(claim, before + after)
        )
        if not found and not claim.reading.optional:
            found = elapsed(claim, moments, self._deriver) if not prompted else None
            found = found or self._deriver.derive(claim, before, after, only_cited=is_retry or prompted is not None)
        return prompted if prompted and (not found or found.verdict == "prompt") else found

    def _neighbours(self, indexes: range) -> list[Support]:
        """The supported quantities among some claims. Years, identifiers and constants are no operands."""
        found = []
        for index in indexes[: 2 * _NEIGHBOURS]:
            support, claim = self.supports.get(index) or self._prompted.get(index), self.claims[index]
            if support and support.verdict != "unsupported" and support.places and claim.reading.kind == "number":
                if not claim.is_year and not claim.reading.optional and not (support.fact and support.fact.form):
                    found.append(support)
        return found[:_NEIGHBOURS]

    def _moments(self, index: int) -> list[Moment]:
        """The supported dates and times around a claim, the nearest two last."""
        around = range(max(0, index - 8), min(len(self.claims), index + 4))
        known = [i for i in around if i in self.supports and self.claims[i].reading.kind in ("date", "time")]
        nearest = sorted(
            sorted(known, key=lambda i: (abs(self.claims[i].line - self.claims[index].line), abs(i - index)))[:2]
        )
        order = [i for i in known if i not in nearest] + nearest
        return [(self._key(i), self.supports[i]) for i in order]

    def _key(self, index: int) -> str:
        """A moment's key. Where the text is ambiguous, as with 2:30, the evidence says which was meant."""
        keys, fact = self.claims[index].reading.keys, self.supports[index].fact
        return next((key for key in keys if fact and key.lstrip("@") in fact.form), keys[0])

    def _restated(self, claim: Claim, others: list[Support]) -> Support | None:
        return next((other for other in others if other.fact is None and restates(claim, other)), None)

    def _enumerated(self, index: int) -> Support | None:
        """A count of the things that the text goes on to list, if each of them is supported."""
        claim = self.claims[index]
        if not claim.counted or not 1 < claim.amounts[0].value <= 50:
            return None
        around = range(max(0, index - 20), min(len(self.claims), index + 400))
        cited = [(self.claims[i], s) for i in around if (s := self.supports.get(i)) and s.verdict == "tool"]
        by_line = {other.line: support for other, support in reversed(cited)}
        items = [
            next((by_line[n] for n in item if n in by_line), None)
            for item in listed_lines(self._layout.lines, claim.line)
        ]
        inline = {c.written: s for c, s in cited if c.line == claim.line and c.reading.kind == "identifier"}
        for listed in (items, list(inline.values())):
            places = {support.places: support for support in listed if support}
            if len(places) == len(listed) == claim.amounts[0].value:
                return combined(claim.amounts[0].value, None, "count of the items listed", list(places.values()))
        return None

    def _recall(self) -> None:
        """An earlier answer is no evidence, but its arithmetic over results can be checked again and cited."""
        for answer in reversed(self._store.answers):
            waiting = [
                index
                for index, claim in enumerate(self.claims[:1000])
                if index not in self.supports and claim.reading.kind == "number" and len(claim.written) > 2
                if claim.written in answer and not claim.counted
            ]
            if not waiting or answer == self._layout.text:
                continue
            earlier = [
                s
                for _, s in Tracer(answer, self._store).run(look_back=False)
                if s.verdict != "unsupported" and s.places
            ]
            for index in waiting:
                if found := self._restated(self.claims[index], earlier):
                    self.supports[index] = found

    def _is_claim(self, claim: Claim, support: Support) -> bool:
        """Whether a reading is reported. Words that only look like numbers are left out unless a result has them."""
        if support.verdict in ("tool", "derived"):
            return not (
                claim.reading.optional
                and claim.reading.kind == "number"
                and not claim.counted
                and claim.written.isalpha()
            )
        if claim.counted and claim.counted[-1] in _DISCOURSE and claim.amounts[0].value <= 12:
            listed = len(listed_lines(self._layout.lines, claim.line))
            return listed != claim.amounts[0].value and (bool(listed) or claim.written.isdigit())
        if claim.written.lower() == "two" and claim.word_before in ("these", "those", "the", "between"):
            return any(next(self._store.lists_named(noun), None) for noun in claim.counted)
        if not claim.reading.optional:
            return True
        if claim.reading.kind == "identifier":
            key = claim.reading.keys[0]
            in_series = not self._store.tools.shapes.isdisjoint(shapes_of(key))
            return not is_term(key) and (claim.is_introduced_as_name or in_series)
        if claim.written.isalpha():
            is_counted = any(next(self._store.lists_named(noun), None) for noun in claim.counted)
            return is_counted and bool(_HAS_ONE.search(claim.before)) and not claim.after.startswith("-")
        return claim.reading.kind == "date" or bool(_RANKED.search(claim.before))


_UNSUPPORTED = Support("unsupported")
