"""The check that the live filter and the command line share."""

import decimal
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations, islice

from ...record.findings import NumberSource, TracedNumber
from .index import EvidenceIndex
from .match.support import Support
from .read.claims import AnswerLayout, Mention
from .read.locales import as_written
from .read.readings import ARITHMETIC
from .read.scan import normalise
from .read.structured import flatten
from .reportable import is_mere_word
from .trace import Tracer, read_answer

SOURCES: tuple[NumberSource, ...] = ("tools", "arguments", "context", "instructions", "user", "prompt")
"""The narrowest first."""
MAX_LENGTH = 300_000
MAX_NUMBERS = 10_000
UNCHECKED = "not checked from here on"
"""How the source starts of the item that stands for all that lies past those limits."""
_DIGIT_RUN = re.compile(r"\d+")


def trace_numbers(text: str, evidence: EvidenceIndex, *, ignore_fields: Sequence[str] = ()) -> tuple[TracedNumber, ...]:
    """Each number, date, time and identifier in `text`, prose or JSON, with its verdict and source in `evidence`.

    In JSON, the fields whose name or dotted path matches a glob in `ignore_fields` are left out.
    """
    prose, offsets, limit = _as_prose(text, evidence, ignore_fields)
    traced = []
    with decimal.localcontext(ARITHMETIC):
        for claim, support in _best_reading(prose, evidence):
            start, end = offsets[claim.reading.start], offsets[claim.reading.end]
            # A word in a JSON key has no extent. A call's id is a citation, which the pack's own notes invite.
            if start < end and not evidence.is_call_id(text[start:end]):
                traced.append(_traced(start, end, text, support))
    if limit < len(text):
        end = min(len(text), limit + 20)
        reason = f"{UNCHECKED}: the limit is {MAX_LENGTH:,} characters or {MAX_NUMBERS:,} groups of digits"
        traced.append(TracedNumber(limit, end, text[limit:end], "unsupported", reason))
    return tuple(traced)


def has_numbers(text: str, evidence: EvidenceIndex, ignore_fields: Sequence[str]) -> bool:
    """False if `trace_numbers` would give the same whatever `evidence` held, so that it need not be fed."""
    with decimal.localcontext(ARITHMETIC):
        layout = AnswerLayout(normalise(_as_prose(text, evidence, ignore_fields)[0]))
        readings = read_answer(layout.text, evidence.store.locale)
        return not all(reading.optional and is_mere_word(layout.claim(reading)) for reading in readings)


def _best_reading(prose: str, evidence: EvidenceIndex) -> list[tuple[Mention, Support]]:
    """One agent answers in many languages. If "249,50" fails as two numbers, it is tried as one."""

    def unsupported(traced: list[tuple[Mention, Support]]) -> int:
        return sum(support.verdict == "unsupported" for _, support in traced)

    first = Tracer(prose, evidence.store).run()
    locale = as_written(prose, evidence.store.locale) if unsupported(first) else None
    return min(Tracer(prose, evidence.store, locale=locale).run(), first, key=unsupported) if locale else first


def _as_prose(text: str, evidence: EvidenceIndex, ignore_fields: Sequence[str]) -> tuple[str, Sequence[int], int]:
    """The part of a text that is checked, the offset in `text` of each of its characters, and where it ends."""
    too_many = next(islice(_DIGIT_RUN.finditer(text), MAX_NUMBERS, None), None)
    limit = min(MAX_LENGTH, too_many.start() if too_many else len(text))
    flat = flatten(text[:limit], evidence.store.locale.decimal_comma, ignore_fields)
    prose, offsets = flat or (text[:limit], range(limit + 1))
    return prose, offsets, limit


def _traced(start: int, end: int, text: str, support: Support) -> TracedNumber:
    choices = sorted((sorted(map(SOURCES.index, choice)) for choice in support.needs), key=lambda at: (len(at), at))
    passes_with = tuple(tuple(SOURCES[at] for at in choice) for choice in choices if support.verdict == "prompt")
    found = support.verdict, support.source, support.call_ids
    return TracedNumber(start, end, text[start:end], *found, passes_with, support.strength, support.expected)


def failing(numbers: Iterable[TracedNumber], sources: Collection[str]) -> tuple[TracedNumber, ...]:
    """The `numbers` that fail with these `sources`, which are named as in the settings."""
    allowed = {*sources, *(("instructions", "user") if "prompt" in sources else ())}
    return tuple(number for number in numbers if not any(map(allowed.issuperset, _choices(number))))


def widening(numbers: Sequence[TracedNumber], sources: Sequence[str]) -> list[str] | None:
    """`sources`, with the fewest added that pass every number which some source would. None if adding helps none."""
    hopeless = failing(numbers, SOURCES)
    extras = (extra for size in range(len(SOURCES)) for extra in combinations(SOURCES[:-1], size))
    added = next(extra for extra in extras if failing(numbers, [*sources, *extra]) == hopeless)
    return [*sources, *added] if added else None


def _choices(number: TracedNumber) -> Sequence[Sequence[str]]:
    if number.verdict == "prompt":
        return number.passes_with or [["instructions", "user"]]  # The first stored format did not say which.
    return [] if number.verdict == "unsupported" else [["tools"]]
