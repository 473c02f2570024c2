"""Finds prompt sentences that require approval without saying for what."""

import re

from .sentences import sentences

_INDEFINITE = "some certain several various specific particular sensitive risky few"
_APPROVAL = "approval approvals approved approve permission permissions authorization authorisation authorized authorised confirmation confirmed confirm consent signoff sign"
_NECESSITY = (
    "need needs needed require requires required requiring must subject necessary gated ask get obtain seek request"
)
_WHEN_NEEDED = re.compile(r"\b(?:when|where|if|as|whenever) (?:it is )?(?:needed|necessary|required|appropriate)\b")
# Any word outside this list may name an action, a threshold or an approver, which makes the sentence specific.
_EMPTY = """
    action actions operation operations tool tools call calls step steps task tasks thing things activities
    kinds types of a an the your you their these that please note be aware keep in mind remember however also but
    is are it will may might can could do does have has to for from by with before first prior explicit additional
    extra human manual user users s off take taken perform performed run running they them use using proceed
    proceeding execute executed executing execution cases situations sometimes when where if as whenever appropriate
"""
_KNOWN = frozenset(f"{_INDEFINITE} {_APPROVAL} {_NECESSITY} {_EMPTY}".split())
_MARKER = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+")


def vague_approval_wording(text: str) -> tuple[tuple[int, int], ...]:
    """The spans of sentences like "Some actions need approval.". A sentence that names an action never matches."""
    spans = []
    for start, end in sentences(text):
        if marker := _MARKER.match(text, start, end):
            start = marker.end()
        sentence = text[start:end].lower()
        words = set(re.findall(r"\w+", sentence))
        if not words <= _KNOWN or sentence.endswith((":", "?")):
            continue
        indefinite = words & {*_INDEFINITE.split(), "sometimes"} or _WHEN_NEEDED.search(sentence)
        if indefinite and words & set(_APPROVAL.split()) and words & set(_NECESSITY.split()):
            spans.append((start, end))
    return tuple(spans)
