"""Gives each number in a text its verdict and source."""

from collections.abc import Collection, Iterable
from decimal import Decimal

from ...record.findings import TracedNumber
from .index import NUMBER, EvidenceIndex


def trace_numbers(text: str, evidence: EvidenceIndex) -> tuple[TracedNumber, ...]:
    """Trace each number in the text."""
    traced = []
    for found in NUMBER.finditer(text):
        value = Decimal(found[0].replace(",", ""))
        if (call := evidence.tools.get(value)) is not None:
            traced.append(TracedNumber(*found.span(), found[0], "tool", call, (call,)))
        else:
            traced.append(
                TracedNumber(*found.span(), found[0], "prompt" if value in evidence.prompts else "unsupported")
            )
    return tuple(traced)


def failing(numbers: Iterable[TracedNumber], sources: Collection[str]) -> tuple[TracedNumber, ...]:
    """The numbers that do not pass. The source "tools" accepts `tool` and `derived`; "prompt" accepts `prompt`."""
    accepted = {"tool", "derived"} if "tools" in sources else set()
    if "prompt" in sources:
        accepted.add("prompt")
    return tuple(number for number in numbers if number.verdict not in accepted)
