"""Applies an answer's written working to its claims: constants pass, wrong results fail, right ones await operands."""

from dataclasses import replace
from decimal import Decimal

from ..match.support import UNSUPPORTED, Support, combined
from ..read.claims import Mention
from ..read.quantities import scaled
from ..read.readings import Amount, Reading, show
from ..read.units import PERCENT
from .answer import AnswerTrace
from .working import Expression, explain_wrong, find_workings, is_constant, verify


class Equations:
    """In a calculator's input (`is_expression`) every expression counts, with or without a result."""

    def __init__(self, answer: AnswerTrace, is_expression: bool) -> None:
        self._answer = answer
        self._right: dict[int, tuple[Expression, Decimal]] = {}
        for working in find_workings(answer.layout.text, answer.claims):
            expression = working.expression
            if working.result is not None and (
                outcome := verify(expression, answer.claims[working.result], answer.claims)
            ):
                value, is_right = outcome
                if is_right:
                    self._right[working.result] = expression, value
                    self._support_unscaled(expression, answer.claims[working.result].amounts[0].scale)
                elif working.is_equation:
                    self._refute(working.result, explain_wrong(expression, answer.claims, value), value)
            if is_expression or working.is_equation or working.result in self._right:
                self._support_constants(expression)

    def gives(self, index: int) -> bool:
        """Whether a claim is the right result of some working."""
        return index in self._right

    def support(self, index: int, is_final: bool = False) -> Support | None:
        """The support of a right result. None while an operand is still open, unless the search is over."""
        expression, value = self._right[index]
        claims = self._answer.claims
        known = [self._answer.supports.get(operand) for operand in expression.operands]
        if not is_final and not all(known):
            return None
        written = [claims[operand].amounts[0].value for operand in expression.operands]
        formula = expression.written([f"({show(each)})" if each < 0 else show(each) for each in written])
        found = combined(value, claims[index].amounts[0].unit, formula, [each or UNSUPPORTED for each in known])
        if found.verdict == "unsupported":
            return self._answer.prompted.get(index) or replace(found, note="an operand has no support")
        return found

    def _refute(self, index: int, reason: str, value: Decimal) -> None:
        known = self._answer.supports.get(index)
        self._answer.supports[index] = replace(
            known or UNSUPPORTED, note=f"but {reason}" if known else reason, expected=show(value)
        )

    def _support_unscaled(self, expression: Expression, scale: Decimal) -> None:
        """In "13.9 + 1.9 = 15.8 million" the operands are in millions too."""
        for index in expression.operands if scale > 1 else ():
            claim = self._answer.claims[index]
            if index not in self._answer.supports and claim.amounts[0].scale == 1:
                reading = replace(claim.reading, amounts=(scaled(claim.amounts[0], scale),), keys=())
                if (found := self._answer.matcher.match(replace(claim, reading=reading))) and found.fact:
                    self._answer.supports[index] = found

    def _support_constants(self, expression: Expression) -> None:
        claims, supports = self._answer.claims, self._answer.supports
        constants = [index for at, index in enumerate(expression.operands) if is_constant(expression, at, claims)]
        for at, index in enumerate(expression.operands):
            claim, value = claims[index], claims[index].amounts[0].value
            is_factor = "/" in expression.marks[at] or "*" in expression.marks[at] + expression.marks[at + 1]
            is_bare = index not in supports and not claim.counted and not claim.amounts[0].unit
            if index in constants and len(constants) < len(expression.operands):
                supports[index] = Support("derived", value, note="a constant of the formula")
            elif is_factor and is_bare and (found := self._as_rate(claim)):
                supports[index] = found

    def _as_rate(self, claim: Mention) -> Support | None:
        """A factor such as 0.85 or 1.08, as one less or more than a percentage in the evidence."""
        value, step, _, _ = claim.amounts[0]
        if step >= 1 or not 0 < value < 2:
            return None
        rate = Reading(0, 0, amounts=(Amount(abs(value - 1) * 100, Decimal(0), PERCENT),))
        found = self._answer.matcher.match(replace(claim, reading=rate))
        return found and combined(value, None, f"1 {'+' if value > 1 else '-'} {found.term}%", [found])
