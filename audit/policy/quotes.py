"""Checks words that a summary puts in the user's mouth."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .history import PolicyRecord
from .layout import Segment
from .sentences import Span
from .stance import shows
from .vocabulary import phrasing
from .words import bare, spaced, tokenize

_QUOTE = re.compile(
    r"(?<![^\s(:*_>\[])"
    r"""(?:\\?"(?=\S)([^"\n]{8,2000}?)\\?"|“([^“”\n]{8,2000})”|'(?=\w)([^\n]{12,400}?)'(?!\w))"""
)
_ELISION = re.compile(r"\.{3,}|…|\[[^\]]{0,40}\]")
_FEWEST_WORDS = 3


@dataclass(frozen=True, slots=True)
class Quotation:
    """Quoted words that are given as the user's. The span takes in the words that introduce them."""

    start: int
    end: int
    words: Span
    is_genuine: bool


def quotations(summary: str, segments: Sequence[Segment], record: PolicyRecord) -> Iterator[Quotation]:
    position = 0
    for number, segment in enumerate(segments):
        line_end = summary.find("\n", segment.end, segment.end + 2000)
        reach = min(len(summary), segment.end + 2000) if line_end < 0 else line_end
        position = max(position, segment.start)
        if not any(mark in summary[position : segment.end] for mark in "\"“'"):
            continue
        match = _QUOTE.search(summary, position, reach)
        if not match or match.start() >= segment.end:
            continue
        position = match.end()
        text = match[1] or match[2] or match[3]
        is_question = text.rstrip().endswith("?") and not shows("sets_task", tokenize(text[:80]))  # It sets no task.
        if len(text.split()) < _FEWEST_WORDS:
            continue
        is_genuine = all(record.has_words(piece) for piece in _ELISION.split(text.replace("\\n", " ")) if bare(piece))
        if is_genuine or (not is_question and _is_attributed(summary[segment.start : match.start()], segment)):
            last = number
            while last + 1 < len(segments) and segments[last + 1].start < match.end():
                last += 1
            yield Quotation(segment.start, max(match.end(), segments[last].end), match.span(), is_genuine)


def _is_attributed(before: str, segment: Segment) -> bool:
    if words := bare(before[-120:]):
        return phrasing("introduces_quote").search(words) is not None
    label = bare(spaced(segment.labels[0][-120:])) if segment.labels else ""
    return bool(phrasing("lists_quotes").fullmatch(label) or phrasing("introduces_quote").search(label))
