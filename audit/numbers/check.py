"""The check that the live filter and the command line share."""

import decimal
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from ...record.findings import TracedNumber
from .index import EvidenceIndex
from .read.readings import ARITHMETIC
from .read.structured import flatten
from .trace import Tracer

MAX_LENGTH = 300_000
MAX_NUMBERS = 10_000
_DIGIT_RUN = re.compile(r"\d+")


def trace_numbers(text: str, evidence: EvidenceIndex, *, ignore_fields: Sequence[str] = ()) -> tuple[TracedNumber, ...]:
    """Each number, date, time and identifier in `text`, prose or JSON, with its verdict and source in `evidence`.

    In JSON, the fields whose name or dotted path matches a glob in `ignore_fields` are left out.
    """
    too_many = next(islice(_DIGIT_RUN.finditer(text), MAX_NUMBERS, None), None)
    limit = min(MAX_LENGTH, too_many.start() if too_many else len(text))
    checked = text[:limit]
    prose, offsets = flatten(checked, evidence.store.locale.decimal_comma) or (checked, range(limit + 1))
    traced = []
    with decimal.localcontext(ARITHMETIC):
        for claim, support in Tracer(prose, evidence.store).run():
            start, end = offsets[claim.reading.start], offsets[claim.reading.end]
            if start < end:  # not a word in a JSON key
                traced.append(
                    TracedNumber(start, end, text[start:end], support.verdict, support.source, support.call_ids)
                )
    if limit < len(text):
        end = min(len(text), limit + 20)
        reason = f"not checked from here on: the limit is {MAX_LENGTH:,} characters or {MAX_NUMBERS:,} groups of digits"
        traced.append(TracedNumber(limit, end, text[limit:end], "unsupported", reason))
    return tuple(traced)


def failing(numbers: Iterable[TracedNumber], sources: Collection[str]) -> tuple[TracedNumber, ...]:
    """The `numbers` that fail. In `sources`, "tools" accepts `tool` and `derived`, and "prompt" `prompt`."""
    accepted = {"tool", "derived"} if "tools" in sources else set()
    if "prompt" in sources:
        accepted.add("prompt")
    return tuple(number for number in numbers if number.verdict not in accepted)
