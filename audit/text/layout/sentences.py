"""Sentence boundaries, as offsets into the text as given."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

JOINT = re.compile(r", (and|but|so|though|although|while) ")
"""Where one clause of a sentence may be cut from another."""

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
ABBREVIATIONS = frozenset({"dr", "mr", "mrs", "ms", "prof", "st", "vs", "e.g", "i.e", "approx", "est", "incl", "cf"})
# Code spans come first, so that the punctuation inside them is skipped.
_BOUNDARY = re.compile(r"""`[^`\n]{1,200}`|(?P<stop>[.!?]["'”’)\]*_]{0,4}(?=\s)|[。！？]|[؟।](?=\s))""")
_SEMICOLON = re.compile(r"`[^`\n]{1,200}`|\([^()\n]{1,200}\)|; ")
_LAST_WORD = re.compile(r"[\w.]*\Z")
_NEW_ITEM = re.compile(r"\s*(?:[-*+•>|#<]|\d{1,3}[.)]\s|[\w -]{1,30}:(?:\s|$))")
_DANGLING = re.compile(
    r"(?:,|\b(?:the|a|an|and|or|to|of|in|on|for|with|without|by|not|never|is|are|be|unless|until|if|before))\Z"
)
_WRAP_WIDTH = 55


def trimmed(text: str, start: int, end: int) -> Span:
    """A span without the white space at its ends."""
    part = text[start:end]
    left = start + len(part) - len(part.lstrip())
    return left, max(left, start + len(part.rstrip()))


def lines(text: str) -> list[Span]:
    """Each line without its ending, numbered as a Markdown parser numbers them."""
    return [match.span(1) for match in _LINE.finditer(text)]


def is_wrapped(line: str, following: str) -> bool:
    """Whether a line break only wraps a sentence. In terse notes it ends one."""
    line, first = line.rstrip(), following.lstrip()[:1]
    if not line or not first or line[-1] in ".!?:;|>" or _NEW_ITEM.match(following):
        return False
    return bool(_DANGLING.search(line[-10:])) or (len(line) >= _WRAP_WIDTH and not first.isupper())


def is_closed(text: str) -> bool:
    """Whether every bracket, quotation and code span that opens in it also closes, so that a cut may follow."""
    return text.count("(") == text.count(")") and not any(text.count(mark) % 2 for mark in ('"', "`"))


def split_sentences(text: str, start: int, end: int) -> Iterator[Span]:
    """The sentences of one line or paragraph."""
    for match in _BOUNDARY.finditer(text, start, end):
        if not match["stop"]:
            continue
        word = _LAST_WORD.search(text[max(start, match.start() - 8) : match.start()])
        if match[0] == "." and word and word[0].lower() in ABBREVIATIONS:
            continue
        yield trimmed(text, start, match.end())
        start = match.end()
    start, end = trimmed(text, start, end)
    if start < end:
        yield start, end


def sentences(text: str) -> Iterator[Span]:
    """The sentences of a message."""
    spans = lines(text)
    start = 0
    for (left, right), (next_left, next_right) in zip(spans, [*spans[1:], (len(text), len(text))], strict=True):
        if not is_wrapped(text[left:right], text[next_left:next_right]):
            yield from split_sentences(text, start, right)
            start = next_left


def split_clauses(text: str, start: int, end: int) -> Iterator[Span]:
    """The sentences of one line or paragraph, split again after each semicolon."""
    for left, right in split_sentences(text, start, end):
        for match in _SEMICOLON.finditer(text, left, right):
            if match[0] == "; ":
                yield trimmed(text, left, match.start() + 1)
                left = match.end()
        yield trimmed(text, left, right)
