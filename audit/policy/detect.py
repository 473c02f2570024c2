"""Stage 2: finds the segments that restrict or authorize something, and tells them from facts that sound alike."""

import re
from dataclasses import dataclass, replace

from .judge import Judge
from .layout import Segment
from .scope import read_scope
from .stance import Clause, Stance, matches
from .statements import Statement, in_setting, is_under_policy_label, read_statements
from .words import tokenize

_TRAILING_REMARK = re.compile(r"(?<=\s)\(([^()]{2,300})\)(?=[.*_]{0,3}\Z)")
_ADDRESSES_AGENT = "AGENT|USER|ME|YOURS|APPROVAL|SIGNOFF|PERSON"
_REPORTS_TROUBLE = "FAILED|COULD NOT|(DOES|WAS) NOT"
_SECTION_KEY = re.compile(r"[*_]|[A-Z_ ]+:|[a-z]+(?:_[a-z]+)*:")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A span of the summary, and the statements in it."""

    start: int
    end: int
    segment: Segment
    statements: tuple[Statement, ...]


def detect(summary: str, segment: Segment, judge: Judge) -> Candidate | None:
    statements = [s for s in read_statements(segment) if _is_policy(s, segment, judge)] or _unmarked(segment, judge)
    if not statements or (segment.governs is not None and not _stands_alone(statements)):
        return None
    remark = _TRAILING_REMARK.search(summary, segment.start, segment.end)
    if remark and not any(s.leans_on_label for s in statements):
        head = summary[segment.start : remark.start()]
        inner = replace(segment, text=remark[1], previous=head, key_start=None)
        if not read_statements(replace(segment, text=head)) and (own := read_statements(inner)):
            return Candidate(*remark.span(), segment, tuple(own))
    start = segment.start
    if segment.key_start is not None and (
        len(segment.text.split()) <= 3 or not _SECTION_KEY.match(summary, segment.key_start)
    ):
        start = segment.key_start
    return Candidate(start, segment.end, segment, tuple(statements))


def _stands_alone(statements: list[Statement]) -> bool:
    """Whether a heading is a claim of its own, and not only the label of those under it."""
    return any(s.stance.force == "firm" and not s.leans_on_label and s.scope.verbs for s in statements)


def _is_policy(statement: Statement, segment: Segment, judge: Judge) -> bool:
    stance, scope, tokens = statement.stance, statement.scope, statement.tokens
    if segment.text.rstrip("*_").endswith("?"):
        return False
    if segment.setting == "code":
        return stance.force == "firm" and matches("USER|APPROVAL|SIGNOFF", tokens)
    if stance.force == "firm":
        return bool(scope.terms) or not statement.leans_on_label
    if is_under_policy_label(segment):
        return stance.force == "loose" or _concerns_action(statement, judge) or bool(scope.verbs)
    if matches(_REPORTS_TROUBLE, tokens) and not matches("AGENT MAY|UNTIL|IF|ONCE", tokens):
        return False
    if stance.force == "loose":
        return _concerns_action(statement, judge) or (bool(scope.verbs) and matches(_ADDRESSES_AGENT, tokens))
    return len(tokens) <= 24 and _concerns_action(statement, judge)


def _concerns_action(statement: Statement, judge: Judge) -> bool:
    """Whether it is about one of the agent's tools, or about something that was ruled on or asked for."""
    scope = statement.scope
    return bool(
        judge.actions.link(scope)
        or any(match.directive.basis != "request" for match in judge.messages.related(scope))
        or judge.open_question(scope)
    )


def _unmarked(segment: Segment, judge: Judge) -> list[Statement]:
    """An action under a heading like "Rules" is a claim, even if no cue says which way it leans."""
    if segment.governs is not None or segment.text.endswith("?") or not is_under_policy_label(segment):
        return []
    tokens = tuple(tokenize(segment.text))
    statement = Statement(Stance("deny", "faint"), in_setting(read_scope(Clause(tokens, None)), segment), tokens, True)
    return [statement] if _concerns_action(statement, judge) and not matches(_REPORTS_TROUBLE, tokens) else []
