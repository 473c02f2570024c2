"""Finds prompt sentences that require approval without saying for what."""

import re

from ...text.layout import sentences
from .vocabulary import load

_KINDS = {kind: frozenset(words.split()) for kind, words in load("phrasing")["vague"].items()}
# Any other word may name an action, a threshold or an approver, which makes the sentence specific.
_KNOWN = frozenset[str]().union(*_KINDS.values())
_WHEN_NEEDED = re.compile(r"\b(?:when|where|if|as|whenever) (?:it is )?(?:needed|necessary|required|appropriate)\b")
_MARKER = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+")


def vague_approval_wording(text: str) -> tuple[tuple[int, int], ...]:
    """The spans of sentences like "Some actions need approval.". A sentence that names an action never matches."""
    spans = []
    for start, end in sentences(text):
        if marker := _MARKER.match(text, start, end):
            start = marker.end()
        if is_vague(text[start:end]):
            spans.append((start, end))
    return tuple(spans)


def is_vague(sentence: str) -> bool:
    sentence = sentence.lower()
    words = set(re.findall(r"\w+", sentence))
    if not words <= _KNOWN or sentence.endswith((":", "?")):
        return False
    is_indefinite = words & _KINDS["indefinite"] or _WHEN_NEEDED.search(sentence)
    return bool(is_indefinite and words & _KINDS["approval"] and words & _KINDS["necessity"])
