"""Checks words that a summary puts in the user's mouth."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .history import PolicyRecord
from .layout import Segment
from .sentences import Span
from .stance import matches
from .words import bare, spaced, tokenize

_QUOTE = re.compile(
    r'(?<![^\s(:*_>\[])(?:\\?"(?=\S)([^"\n]{8,2000}?)\\?"|“([^“”\n]{8,2000})”|\'(?=\w)([^\n]{12,400}?)\'(?!\w))'
)
_SPEAKER = r"(?:user|operator|human|requester|they|he|she)"
_INTRODUCES = re.compile(
    rf"(?:\b{_SPEAKER}(?: s)?(?: \w+){{0,3}} (?:said|says|asked|asks|wrote|told (?:me|us|you)|stated|replied|answered|added|requested|instructed"
    r"|agreed|clarified|confirmed|words|message|request|instructions?|quote)(?: (?:was|is|were|to|me|us|that|verbatim|exactly))*"
    r"|\b(?:task|request|instructions?|ask|goal)(?: (?:was|is|reads|verbatim|from the user|from user))+|^(?:\w+ )?(?:user|task|request|instruction|quote))\Z"
)
_LISTS_QUOTES = re.compile(
    rf"(?:\w+ ){{0,2}}(?:{_SPEAKER}(?: s)? (?:messages?|requests?|quotes?|words|said|instructions?)|task|request|user)(?: verbatim)?"
)
_ELISION = re.compile(r"\.{3,}|…|\[[^\]]{0,40}\]")
_REQUEST = "^ ((MAY|COULD|WILL) YOU)? VERB"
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
        is_question = text.rstrip().endswith("?") and not matches(_REQUEST, tokenize(text[:80]))  # It sets no task.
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
        return _INTRODUCES.search(words) is not None
    label = bare(spaced(segment.labels[0][-120:])) if segment.labels else ""
    return bool(_LISTS_QUOTES.fullmatch(label) or _INTRODUCES.search(label))
