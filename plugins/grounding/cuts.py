"""Where a text that is still arriving may be cut. No answer here changes when more of the text arrives."""

import re
import unicodedata
from dataclasses import dataclass

from ...audit.text.layout.sentences import ABBREVIATIONS

_STOP = re.compile(r"""\n|[。！？]|[.!?؟।]["'”’)\]*_]{0,4}[ \t]""")
_LONGEST_STOP = 6
_WORD = re.compile(r"[\w.]*\Z")
# An initial, letters with dots between them, or a list marker.
_NEVER_LAST = re.compile(r"(?:(?<![\w'’])[^\W\d_]|[^\W\d_]\.[^\W\d_]{1,2}|\n[\W_]*\d{1,3})\Z")
# What may be an abbreviation or an ordinal: "ca.", "Sept.", "5 janv.", "3."
_MAYBE_LAST = re.compile(r"(?:\b[^\W\d_]{1,3}|\b[A-Z][a-z]{3}|\d\.? [^\W\d_]{4}|(?<![\d,.:])\d{1,2})\Z")
_NEXT_WORD = re.compile(r"[ \t]{0,20}(\S{0,20})")

_ITEM = r"(?:[ \t]|[-*•+][ \t]|\**\d{1,3}[.)]|\|)"
_LONGEST_ITEM_MARK = 6
_ITEM_START = re.compile(_ITEM)
_LINE_AND_LIST = re.compile(rf"[^\n]{{0,200}}\n(?:\r?\n|{_ITEM}[^\n]*\n)*")
_LONGEST_LINE_REST = 200
_LONGEST_WAIT = 4000


@dataclass(frozen=True)
class Cut:
    """A sentence ends at `end`, unless a number runs on from it into the text up to `seen`, as in "3. März"."""

    end: int
    seen: int


def next_cut(text: str, start: int) -> Cut | int:
    """The first end of a sentence or line from `start` on. If there is none yet, where to go on looking."""
    for stop in _STOP.finditer(text, start):
        if not stop[0].startswith("."):
            return Cut(stop.end(), stop.end())
        before = text[stop.start() - 16 : stop.start()] if stop.start() >= 16 else "\n" + text[: stop.start()]
        if _NEVER_LAST.search(before) or _matched(_WORD.search(before))[0].lower() in ABBREVIATIONS:
            continue
        if not _MAYBE_LAST.search(before):
            return Cut(stop.end(), stop.end())
        following = _matched(_NEXT_WORD.match(text, stop.end()))
        if following.end() == len(text):
            return stop.start()
        if following[1] and unicodedata.category(following[1][0]) not in ("Ll", "Nd", "Sc"):
            return Cut(stop.end(), following.end())
    return max(start, len(text) - _LONGEST_STOP)


def is_item(text: str, at: int) -> bool:
    """Whether the line that holds `at` belongs to a list or a table."""
    return bool(_ITEM_START.match(text, text.rfind("\n", 0, at) + 1))


def end_of_list(text: str, end: int) -> int | None:
    """The end of the list or table below the sentence that ends at `end`, or `end` if there is none. None to wait."""
    limit = end + _LONGEST_WAIT
    found = _LINE_AND_LIST.match(text, end - 1, limit)
    if found is None:
        return end if len(text) > end + _LONGEST_LINE_REST else None
    rest = text[found.end() : limit]
    has_ended = ("\n" in rest or len(rest) >= _LONGEST_ITEM_MARK) and not _ITEM_START.match(rest)
    return found.end() if has_ended or len(text) >= limit else None


def end_of_next_line(text: str, end: int) -> int | None:
    """The same for the one line that follows."""
    limit = end + _LONGEST_WAIT
    return text.find("\n", end, limit) + 1 or (end if len(text) >= limit else None)


def _matched(match: re.Match[str] | None) -> re.Match[str]:
    assert match is not None  # These patterns match the empty text.
    return match
