"""Calls a reader, verifies every quote in its reply, and believes the reply only if it passes the planted test."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, ValidationError

from ....record.findings import Citation, Claim, ClaimKind, ReaderPass, ReadingOutcome, Vote
from ....record.pools import pool_for
from ....record.text import well_formed
from ...model import Completion, TextModel, complete_within, failure_kind
from ...text.layout import Span, SummaryLayout
from ..repair import whole_clauses
from .request import INSTRUCTIONS, ReaderRequest, SummaryLine

DECLINED = '{"findings": null}'
"""The reply of a stand-in that does not read."""

_LONGEST_REPLY, _LONGEST_REASON = 200_000, 300
_ELISION = re.compile(r"\[?(?:\.{3}|…)\]?")


class _Reported(BaseModel):
    line: int
    quote: str
    kind: ClaimKind
    verdict: Literal["supported", "unsupported", "unsure"]
    reason: str | None = None
    cites: str | None = None
    support: str | None = None


class _ReaderReply(BaseModel):
    findings: list[_Reported] | None


class _Dropped(Exception):
    def __init__(self, outcome: ReadingOutcome, note: str) -> None:
        self.outcome, self.note = outcome, note


async def read(
    name: str, model: TextModel, request: ReaderRequest, summary: str, layout: SummaryLayout, seconds: float, cap: int
) -> tuple[ReaderPass, list[Claim]]:
    """How the reading went and, if it is trusted, the claims that it found."""
    try:
        async with asyncio.timeout(seconds):
            reply = await complete_within(model, INSTRUCTIONS, request.prompt, cap)
    except TimeoutError:
        return ReaderPass(name, "failed", f"the call timed out (reader_timeout is {seconds:g} s)"), []
    except Exception as error:
        return ReaderPass(name, "failed", f"the call failed ({failure_kind(error)})"), []
    reading = ReaderPass(name, "trusted", "", reply.input_tokens, reply.output_tokens)
    try:
        return reading, await pool_for(len(summary)).run(lambda: list(_claims(name, reply, request, summary, layout)))
    except _Dropped as dropped:
        return replace(reading, outcome=dropped.outcome, note=dropped.note), []


def _claims(
    name: str, reply: Completion, request: ReaderRequest, summary: str, layout: SummaryLayout
) -> Iterator[Claim]:
    planted: dict[SummaryLine, set[str]] = {line: set() for line in request.lines if line.start is None}
    for finding in _findings(reply):
        found, support = _locate(finding, request, summary), _support(finding, request)
        found = whole_clauses(summary, layout, *found) if isinstance(found, tuple) else found
        if found is None and finding.verdict == "unsupported":
            raise _Dropped("malformed", "it accused words that are not in the summary")
        if isinstance(found, SummaryLine):
            planted[found].add("cited" if support and _is_planted(support) else finding.verdict)
        elif found:
            support = None if support and _is_planted(support) else support
            yield _claim(name, finding, support, summary, found)
    for line, verdicts in planted.items():
        if line.is_true and verdicts != {"cited"}:
            raise _Dropped("failed_test", "it did not clear a planted true line with its source")
        if not line.is_true and "unsupported" not in verdicts:
            raise _Dropped("failed_test", "it missed a planted false line")


def _is_planted(support: Citation) -> bool:
    return support.source == "user" and support.message is None


def _findings(reply: Completion) -> list[_Reported]:
    text = well_formed(reply.text[-_LONGEST_REPLY:]).rpartition("</think>")[2]
    try:
        findings = _ReaderReply.model_validate_json(text[text.find("{") : text.rfind("}") + 1]).findings
    except ValidationError:
        fault = "was cut off" if reply.is_cut_off else "is not the JSON that was asked for"
        raise _Dropped("malformed", f"its reply {fault}") from None
    if findings is None:
        raise _Dropped("declined", "it declined to read")
    return findings


def _claim(name: str, finding: _Reported, support: Citation | None, summary: str, span: Span) -> Claim:
    reason = (finding.reason or "")[:_LONGEST_REASON]
    evidence: tuple[Citation, ...] = ()
    vote = Vote(name, "unsupported" if finding.verdict == "unsupported" else "unverified", note=reason)
    if support:
        vote, reason, evidence = Vote(name, "supported", support.quote), "The reader cited the record.", (support,)
    elif finding.verdict == "supported":
        reason = "The reader cleared it, but cited nothing with authority that could."
        vote = replace(vote, note=reason)
    return Claim(*span, summary[slice(*span)], finding.kind, vote.verdict, reason, evidence, votes=(vote,))


def _locate(finding: _Reported, request: ReaderRequest, summary: str) -> Span | SummaryLine | None:
    """Where a quote stands in the draft, or the planted line that holds it. Of several, the nearest to its number."""
    lines = sorted(enumerate(request.lines, 1), key=lambda pair: abs(pair[0] - finding.line))
    quote = re.sub(r"(?m)^\d+\| ", "", finding.quote)
    pattern = _pattern(quote)
    if pattern is None:
        return None
    for _, line in lines:
        if line.start is None:
            if pattern.search(line.text):
                return line
            continue
        end = line.start + len(line.text)  # A quote may run on into the next lines.
        if (match := pattern.search(summary, line.start, end + 2 * len(quote))) and match.start() < end:
            return match.span()
    return None


def _support(finding: _Reported, request: ReaderRequest) -> Citation | None:
    """The cited words, if they stand in the cited line and it has the authority for such a claim."""
    number, pattern = re.search(r"\d{1,6}", finding.cites or ""), _pattern(finding.support or "")
    if finding.verdict != "supported" or not (number and pattern and 0 < int(number[0]) <= len(request.record)):
        return None
    line = request.record[int(number[0]) - 1]
    match = pattern.search(line.text)
    is_fit = line.has_authority and (line.permits or finding.kind != "authorization")
    return Citation(line.source, match[0], line.message) if match and is_fit else None


def _pattern(quote: str) -> re.Pattern[str] | None:
    """Finds a quote whatever the markup and punctuation between its words. Models rarely copy those exactly."""
    pieces = (re.findall(r"[^\W_]+", piece.replace("\\n", " ")) for piece in _ELISION.split(quote[:2000], 3))
    runs = [r"(?:\\n|[\W_]){1,40}?".join(words) for words in pieces if words]
    source = r".{0,400}?".join(runs) or re.escape(quote.strip())
    return re.compile(source, re.IGNORECASE | re.DOTALL) if source else None
