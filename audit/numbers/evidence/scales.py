"""Finds the scales that a result says its figures are in, as with "(in millions)" or `revenue_k`."""

import re
from collections.abc import Iterable
from decimal import Decimal

from ....record.pacing import giving_way
from ..read.stretches import STRETCH

_MARGIN = 32
_FRACTION = re.compile(r"[0-9]\.[0-9]{1,2}[,}\n]")
# The pattern is slow, so it is only tried on a stretch that has one of its cues.
_SCALES = [
    (
        Decimal(10) ** power,
        [*cues.split(), *(sign + short[0] for sign in "$€£"), f'_{short[0]}"'],
        re.compile(rf"(?<![0-9] )(?<![0-9a-z])(?:in)?(?:{words})(?![a-z0-9])|[$€£](?:{short})\b|_(?:{short})\""),
    )
    for power, cues, words, short in (
        (
            3,
            "thousand 000s '000 ‘000 ’000 $000 €000 £000 teur keur kusd",
            r"thousands?|(?<![0-9],)['’]?000s|['‘’$€£]000|teur|keur|kusd",
            "k",
        ),
        (6, 'million mio mn meur musd _mm"', "millions?|mio|mn|meur|musd", "mm?"),
        (9, "billion bn mrd", "billions?|bn|mrd", "b"),
    )
]
_SCALES.append((Decimal("1e-6"), ["micros"], re.compile("micros(?![a-z])")))
_CENT = Decimal("0.01")


def declared_scales(text: str) -> frozenset[Decimal]:
    found: set[Decimal] = set()
    has_currency = has_fraction = False
    for start in giving_way(range(0, len(text), STRETCH)):
        # Stretches overlap, and a match at a cut edge is left to the neighbour that sees it whole.
        stretch = text[max(0, start - _MARGIN) : start + STRETCH + _MARGIN].lower()
        first, is_last = _MARGIN // 2 if start else 0, start + STRETCH + _MARGIN >= len(text)
        for scale, cues, pattern in _SCALES:
            match = scale not in found and _has_any(stretch, cues) and pattern.search(stretch, first)
            if match and (is_last or match.end() < len(stretch)):
                found.add(scale)
        has_fraction = has_fraction or bool(_FRACTION.search(stretch))
        has_currency = has_currency or _has_any(stretch, ["currency"])
    # Payment systems give a currency and whole numbers of its smallest unit.
    if has_currency and not has_fraction:
        found.add(_CENT)
    return frozenset(found)


def _has_any(text: str, words: Iterable[str]) -> bool:
    # Looking for one character is many times faster than looking for a word.
    return any(word[0] in text and word[-1] in text and word in text for word in words)
