"""The stretches of an answer that can say what a number is said of, nearest first."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....record.pacing import giving_way
from .claims import AnswerLayout, Mention
from .locales import Conventions
from .naming import tokens_at
from .stretches import in_batches, matches

_REACH = 1200
_CLAUSE_END = re.compile(r"[,;] |[，；、)）—]| (?:and|but|while|vs\.?|versus|und|et|y|e) ")
_LINE_START = re.compile(r"(#{1,6}) |([ \t]*)([-*•+] |[0-9]{1,3}[.)] |\|)?")
_FIELD = re.compile(r" +[^\W\d][\w ]{0,80}: (?:\S+ ){0,2}\S*\w")
_TITLE = re.compile(r".*[:：][* ]*|\W*\*\*[^*]+\*\*")
_ANOTHER = re.compile(r"\b(?:(?:an)?other|ander|autre|otr[oa]|outr[oa]|altr[oa])|另|もう一", re.IGNORECASE)
_IN_PASSING = re.compile(
    r"(?i:unlike|than|instead of|compared \w+|behind|ahead of|besides|apart from|except|[0-9] (?:in)?to) "
    r"(?=((?:[\w*'-]{1,40}+ ?){1,3}))"
)
AS_WORD, AS_NAME = 1, 2
"""How a token is written: as a plain word, or with a capital or a digit."""
_LEAD_IN, _PARAGRAPH, _ITEM = 7, 8, 9
"""The depths of lines, below the six levels of heading."""

Span = tuple[int, int]


class NameScope(NamedTuple):
    """`tokens` says how each is written, or 0 if in passing. `extent` is where the numbers of these names may stand.

    A scope without an extent is too loosely tied to the number to say that it belongs to something else.
    """

    tokens: dict[str, int]
    extent: Span | None


class Outline:
    """The names in an answer, and how its clauses, items, rows and headings nest."""

    def __init__(self, layout: AnswerLayout, claims: Sequence[Mention], locale: Conventions) -> None:
        self._layout, self._claims = layout, claims
        self._numbers = [claim.reading.start for claim in claims]
        found = list(giving_way(tokens_at(layout.text)))
        months = ((s, e, locale.months.get(layout.text[s:e].lower())) for s, e, _, _ in in_batches(found))
        found += [(start, end, f"@-{month:02}", True) for start, end, month in months if month]
        for claim in in_batches(claims):
            keys = claim.reading.keys if claim.reading.kind != "number" or claim.is_introduced_as_name else ()
            found += [(claim.reading.start, claim.reading.end, key, True) for key in keys]
        passing = {at for each in matches(_IN_PASSING, layout.text) for at in range(*each.span(1))}
        self._tokens = sorted(
            (s, e, token, (s not in passing) * (AS_WORD + is_name)) for s, e, token, is_name in in_batches(found)
        )
        self._scopes: dict[int, list[NameScope]] = {}
        self.tokens = frozenset(token for _, _, token, _ in found)
        self._depths = [_depth(line) for line in layout.lines]

    def claims_in(self, span: Span) -> Sequence[Mention]:
        return self._claims[bisect_left(self._numbers, span[0]) : bisect_left(self._numbers, span[1])]

    def scopes(self, claim: Mention) -> list[NameScope]:
        start, end = claim.reading.start, claim.reading.end
        if start in self._scopes:
            return self._scopes[start]
        scopes, has_turned = self._scopes.setdefault(start, []), False
        for spans, extent in (*self._in_line(claim), *self._around_line(claim.line)):
            tokens: dict[str, int] = {}
            for low, high in spans:
                first, last = max(low, min(high, start) - _REACH), min(high, max(low, end) + _REACH)
                within = self._tokens[bisect_left(self._tokens, (first,)) : bisect_left(self._tokens, (last,))]
                for left, right, token, manner in within:
                    if right <= start or end <= left:
                        tokens[token] = max(tokens.get(token, 0), manner)
            scopes.append(NameScope(tokens, None if has_turned else extent))
            # After "another", the names further off are no longer the subject.
            has_turned = has_turned or bool(extent and _ANOTHER.search(self._layout.text, *spans[0]))
        return scopes

    def _in_line(self, claim: Mention) -> Iterator[tuple[list[Span], Span | None]]:
        layout, start, end = self._layout, claim.reading.start, claim.reading.end
        line = layout.line_span(claim.line)
        if header := layout.header_span(claim.line, start):
            yield [line, header], (start, end)
            return
        first, last = layout.sentence_span(start, end)
        edges = [first]
        for boundary in _CLAUSE_END.finditer(layout.text, first, last):
            # A clause without a number leads up to the next one, as in "For Leeds, it is 412".
            if not start < boundary.end() <= end and self.claims_in((edges[-1], boundary.start())):
                edges.append(boundary.end())
        at = bisect_right(edges, start)
        stop = edges[at] if at < len(edges) else last
        yield [(edges[at - 1], stop)], (edges[at - 1], stop)
        yield [(stop, last)], None
        for position in reversed(range(at - 1)):
            yield [(edges[position], edges[position + 1])], (edges[position], last)
        yield [(line[0], first)], line

    def _around_line(self, number: int) -> Iterator[tuple[list[Span], Span | None]]:
        """The other lines of its block, then each item, lead-in and heading that it stands under."""
        depths, span = self._depths, self._layout.line_span
        depth, (first, last) = depths[number], self._block(number)
        end = span(last)[1]
        if "|" not in self._layout.lines[number]:
            # The fields of an object are in no order, while a list names a thing before it describes it.
            fields = [line for line in range(number, last + 1) if _FIELD.fullmatch(self._layout.lines[line])]
            later = map(span, fields[1:] if number in fields else ())
            yield [(span(first)[0], span(number)[0]), *later], (span(first)[0], end)
        for above in range(first - 1, max(-1, first - 200), -1):
            if 0 < depths[above] < depth:
                # A lead-in ends with its list, unless the paragraph follows it directly.
                if depths[above] != _LEAD_IN or depth != _PARAGRAPH or above >= first - 2:
                    yield [span(above)], (span(above)[0], end)
                if depths[above] > _ITEM and (start := span(self._block(above)[0])[0]) < span(above)[0]:
                    yield [(start, span(above)[0])], (start, end)
                depth = _LEAD_IN if depths[above] == _PARAGRAPH else depths[above]

    def _block(self, number: int) -> tuple[int, int]:
        """The first and last of the unbroken lines around one that are nested at least as deeply."""
        depths, first, last = self._depths, number, number
        while first > max(0, number - 20) and depths[first - 1] >= depths[number] > 0:
            first -= 1
        while last < min(len(depths) - 1, number + 20) and depths[last + 1] >= depths[number] > 0:
            last += 1
        return first, last


def _depth(line: str) -> int:
    """How deeply a line is nested: headings by level, then lead-ins, paragraphs and items. 0 if it is blank."""
    found = _LINE_START.match(line)
    if not found or not line.strip():
        return 0
    if found[1]:
        return len(found[1])
    if found[2] or found[3]:
        return _ITEM + 2 * len(found[2]) + (not found[3] or not found[3][0].isdigit())
    return _LEAD_IN if _TITLE.fullmatch(line[-200:].rstrip()) else _PARAGRAPH
