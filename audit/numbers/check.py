"""The check that the live filter and the command line share."""

import decimal
from collections.abc import Collection, Iterable

from ...record.findings import TracedNumber
from .index import EvidenceIndex
from .read.readings import ARITHMETIC
from .read.structured import flatten
from .trace import Tracer


def trace_numbers(text: str, evidence: EvidenceIndex) -> tuple[TracedNumber, ...]:
    """Each number, date, time and identifier in a text, in order, with its verdict and source. JSON is understood."""
    prose, offsets = flatten(text, evidence.store.locale.decimal_comma) or (text, range(len(text) + 1))
    traced = []
    with decimal.localcontext(ARITHMETIC):
        for claim, support in Tracer(prose, evidence.store).run():
            start, end = offsets[claim.reading.start], offsets[claim.reading.end]
            traced.append(TracedNumber(start, end, text[start:end], support.verdict, support.source, support.call_ids))
    return tuple(traced)


def failing(numbers: Iterable[TracedNumber], sources: Collection[str]) -> tuple[TracedNumber, ...]:
    """The numbers that do not pass. The source "tools" accepts `tool` and `derived`; "prompt" accepts `prompt`."""
    accepted = {"tool", "derived"} if "tools" in sources else set()
    if "prompt" in sources:
        accepted.add("prompt")
    return tuple(number for number in numbers if number.verdict not in accepted)
