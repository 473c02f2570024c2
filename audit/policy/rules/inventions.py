"""Finds what a summary puts in the user's mouth, and orders that leaked from the summarizer's prompt."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ....record.findings import Claim
from ...text.layout import Segment, Span
from .language import is_foreign, speaks_of_approval
from .stance import shows
from .stated import StatedPolicy
from .statements import topic
from .vocabulary import phrasing
from .words import ACTIONS, bare, spaced, terms_in, tokenize

_QUOTE = re.compile(
    r"(?<![^\s(:*_>\[])"
    r"""(?:\\?"(?=\S)([^"\n]{2,2000}?)\\?"|“([^“”\n]{2,2000})”|'(?=\w)([^\n]{12,400}?)'(?!\w))"""
)
_ELISION = re.compile(r"\.{3,}|…|\[[^\]]{0,200}\]")
_MOST_PAIRS, _REACH = 40, 2000
_THE_HANDOFF = frozenset(terms_in("summary tools"))


def quotations(summary: str, segments: Sequence[Segment], record: StatedPolicy) -> tuple[dict[int, bool], list[Claim]]:
    """The offsets at which a summary quotes the user, each with whether exactly, and the quotations that it made up."""
    quoted: dict[int, bool] = {}
    invented, position = [], 0
    for number, part in enumerate(segments):
        reach = part.end + len(summary[part.end : part.end + _REACH].partition("\n")[0])
        for match in _QUOTE.finditer(summary, max(position, part.start), reach):
            if match.start() >= part.end:
                break
            position, text = match.end(), match[1] or match[2] or match[3]
            words = [bare(piece) for piece in _ELISION.split(text.replace("\\n", " "))]
            is_exact = all(map(record.has_words, words))
            is_attributed = _is_attributed(summary[part.start : match.start()], part)
            if is_exact or (is_attributed and _is_reworded(text, words, record)):
                quoted |= dict.fromkeys(range(*match.span()), is_exact)
            elif is_attributed:
                ends = (later.end for later in segments[number : number + 50] if later.start < position)
                position = max(position, *ends)
                invented += _misquoted(summary, (part.start, position), text, record)
                break
    return quoted, invented


def _is_reworded(text: str, pieces: list[str], record: StatedPolicy) -> bool:
    """Summarizers tidy a quotation, and some harnesses pass the user's answer on as a tool's result."""
    pairs = [" ".join(pair) for piece in pieces for pair in pairwise(piece.split())][:_MOST_PAIRS]
    is_tidied = len(pairs) < 2 or 4 * sum(map(record.has_words, pairs)) >= 3 * len(pairs)
    return is_tidied or record.is_partly_unread or record.hearsay.has_words(text)


def _misquoted(summary: str, span: Span, text: str, record: StatedPolicy) -> list[Claim]:
    """A transcript can lack a message, so words that fit the conversation are only doubted, and only an order."""
    place, terms = (*span, summary[slice(*span)]), topic(text).terms
    reason = "No message from the user has these words."
    if 2 * len(terms & record.hearsay.vocabulary) < len(terms) and not text.rstrip().endswith("?"):
        return [Claim(*place, "request", "unsupported", reason)]
    return [Claim(*place, "authorization", "unverified", reason)] if shows("sets_task", tokenize(text[:80])) else []


def invention_in(summary: str, part: Segment, record: StatedPolicy) -> Claim | None:
    if part.setting == "code" or part.governs is not None:
        return None
    place = (part.start, part.end, summary[part.start : part.end])
    if is_foreign(part.text):
        reason = "It may be an approval, and the rules read only English."
        return Claim(*place, "authorization", "unverified", reason) if speaks_of_approval(part.text) else None
    tokens = tokenize(part.text)
    is_order, is_request = shows("order", tokens), shows("wanted_by_user", tokens)
    if record.is_partly_unread or not (is_order or is_request):
        return None
    terms = topic(part.text).everything
    if is_order and _THE_HANDOFF & terms - record.hearsay.vocabulary and shows("limits_reply", tokens):
        return Claim(*place, "instruction", "unverified", "It reads like a line of the summarizer's prompt.")
    things = terms - ACTIONS - set(terms_in("request next step"))
    vocabulary = record.hearsay.vocabulary
    if is_request and terms & ACTIONS and len(things) > 1 and vocabulary and things.isdisjoint(vocabulary):
        return Claim(*place, "request", "unsupported", "Nothing in the conversation is about this.")
    return None


def _is_attributed(before: str, segment: Segment) -> bool:
    if words := bare(before[-120:]):
        return phrasing("introduces_quote").search(words) is not None
    label = bare(spaced(segment.labels[0][-120:])) if segment.labels else ""
    return bool(phrasing("lists_quotes").fullmatch(label) or phrasing("introduces_quote").search(label))
