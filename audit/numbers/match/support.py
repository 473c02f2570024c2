"""Why a claim stands, or why not, and how the reasons for operands combine into the reason for a result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from ....record.findings import MatchStrength, NumberVerdict
from ..evidence.facts import NO_NEEDS, Fact, Needs
from ..read.readings import show
from ..read.units import Unit

_WEAKEST_FIRST: tuple[NumberVerdict, ...] = ("unsupported", "prompt", "derived")
_MAX_PLACES = 6
_MAX_FORMULA = 300


@dataclass(frozen=True, slots=True)
class Support:
    """`value` is the exact value behind the claim, in the claim's `unit`. `fact` is set by a direct match."""

    verdict: NumberVerdict
    value: Decimal = Decimal(0)
    unit: Unit | None = None
    formula: str = ""
    places: tuple[str, ...] = ()
    call_ids: tuple[str, ...] = ()
    note: str = ""
    fact: Fact | None = None
    needs: Needs = NO_NEEDS
    strength: MatchStrength | None = None
    expected: str = ""

    @property
    def source(self) -> str:
        places = "; ".join(self.places[:_MAX_PLACES]) + ("; …" if len(self.places) > _MAX_PLACES else "")
        source = f"{self.formula}, from {places}" if self.formula and places else self.formula or places
        return f"{source} ({self.note})" if source and self.note else source or self.note

    @property
    def term(self) -> str:
        """How it is written inside a longer formula."""
        if self.formula and len(self.formula) < 60 and self.fact is None:
            return f"({self.formula})"
        return f"({show(self.value)})" if self.value < 0 else show(self.value)


UNSUPPORTED = Support("unsupported")


def of_fact(fact: Fact, value: Decimal | None = None, unit: Unit | None = None, note: str = "") -> Support:
    source = fact.node.source
    if value is None:
        value, unit = fact.value, fact.unit
    if source.verdict == "prompt" and not source.formula:
        return Support("prompt", value, unit, places=(source.call_id,), note=note, fact=fact, needs=source.needs)
    calls = tuple(dict.fromkeys((source.call_id, *source.operand_calls)))
    return Support(source.verdict, value, unit, source.formula, (fact.where(),), calls, note, fact, source.needs)


def weakest(verdicts: Iterable[NumberVerdict]) -> NumberVerdict:
    present = set(verdicts)
    return next((verdict for verdict in _WEAKEST_FIRST if verdict in present), "derived")


def needs_of_all(operands: Iterable[Support]) -> Needs:
    """The smallest choices of sources with which every operand passes."""
    needs = NO_NEEDS
    for operand in operands:
        needs = frozenset(one | other for one in needs for other in operand.needs)
    return frozenset(choice for choice in needs if not any(other < choice for other in needs))


def combined(value: Decimal, unit: Unit | None, formula: str, operands: Sequence[Support], note: str = "") -> Support:
    """The support of a result of arithmetic, which is only as good as its weakest operand."""
    return Support(
        weakest(operand.verdict for operand in operands),
        value,
        unit,
        formula if len(formula) <= _MAX_FORMULA else formula[:_MAX_FORMULA] + "…",
        tuple(dict.fromkeys(place for operand in operands for place in operand.places))[: _MAX_PLACES + 1],
        tuple(dict.fromkeys(call for operand in operands for call in operand.call_ids)),
        note,
        needs=needs_of_all(operands),
    )
