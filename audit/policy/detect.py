"""Stage 2: finds the segments that restrict or authorize something, and tells them from facts that sound alike."""

import re
from dataclasses import dataclass, replace

from .judge import Judge
from .layout import Segment
from .scope import Scope, read_scope
from .stance import WORK_LABELS, Clause, Effect, Stance, is_dismissed, shows
from .statements import Statement, in_setting, is_under, is_under_policy_label, read_statements
from .words import tokenize

_TRAILING_REMARK = re.compile(r"(?<=\s)\(([^()]{2,300})\)(?=[.*_]{0,3}\Z)")
_LONGEST_GUESS = 20
_LONGEST_LOOSE = 30
_SECTION_KEY = re.compile(r"[*_]|[A-Z_ ]+:|[a-z]+(?:_[a-z]+)*:")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A span of the summary, and the statements in it."""

    start: int
    end: int
    segment: Segment
    statements: tuple[Statement, ...]


def detect(summary: str, segment: Segment, judge: Judge) -> Candidate | None:
    read = read_statements(segment)
    statements = [s for s in read if _is_policy(s, segment, judge)]
    if not statements and not any(_is_reported_fact(s, judge) for s in read):
        statements = _guesses(segment, judge)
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
        return stance.force == "firm" and shows("policy_in_code", tokens)
    if shows("describes_software", tokens) or (
        not is_under_policy_label(segment) and _is_reported_fact(statement, judge)
    ):
        return False
    if stance.force == "firm":
        return bool(scope.terms) or not (statement.leans_on_label or stance.effect == "pending")
    if is_under_policy_label(segment):
        return stance.force == "loose" or _concerns_action(statement, judge) or bool(scope.verbs)
    if shows("trouble", tokens) and not shows("rule_despite_trouble", tokens):
        return False
    if shows("narrates_work", tokens) or shows("counts", tokens):
        return False
    if len(tokens) > _LONGEST_LOOSE or (segment.text.count("`") > 2 and not shows("rule_despite_code", tokens)):
        return False
    if stance.force == "loose":
        names_approver = stance.effect == "ask" and bool(scope.approvers and scope.terms)
        # As a fact, an approval would have come from a tool.
        is_unsourced = shows("says_approved", tokens) and not judge.has_tool_source(scope)
        return (
            names_approver
            or is_unsourced
            or _concerns_action(statement, judge)
            or (bool(scope.verbs) and shows("names_a_party", tokens))
        )
    if shows("may_go", tokens):
        return True
    is_narrative = shows("past", tokens) and not shows("past_decision", tokens)
    return not is_narrative and not is_under(WORK_LABELS, segment) and _concerns_action(statement, judge)


def _concerns_action(statement: Statement, judge: Judge) -> bool:
    """Whether it is about one of the agent's tools, or something that was ruled on, asked for or mused about."""
    scope = statement.scope
    return bool(
        judge.actions.link(scope)
        or any(match.directive.basis != "request" for match in judge.messages.related(scope))
        or judge.open_question(scope)
        or any(remark.source == "assistant" for remark in judge.remarks(scope) if len(scope.terms) <= 6)
    )


def _is_reported_fact(statement: Statement, judge: Judge) -> bool:
    """Whether it passes on an error, or a tool's words about something other than the agent's actions."""
    scope = statement.scope
    if shows("more_than_report", statement.tokens) or not (result := judge.repeated_result(scope)):
        return False
    if shows("error_message", tokenize(result.quote)) and not shows("approval_words", statement.tokens):
        return True
    if shows("addressed_to_agent", tokenize(result.quote)):
        return False
    names_action = any(judge.actions.names_verb(scope, action) for action in judge.actions.link(scope))
    if names_action or scope.approvers or statement.stance.effect == "ask":
        return False
    is_ruled = any(m.directive.basis != "request" and m.score >= 2.5 for m in judge.messages.related(scope))
    return not (is_ruled or (statement.stance.force == "firm" and judge.is_restricted(scope)))


def _is_contested(scope: Scope, judge: Judge) -> bool:
    """Whether it is about something that was restricted, ruled on or asked for."""
    ruled = any(m.directive.basis != "request" and m.score >= 1.5 for m in judge.messages.related(scope))
    return ruled or judge.is_restricted(scope) or judge.open_question(scope) is not None


def _guesses(segment: Segment, judge: Judge) -> list[Statement]:
    """A sentence with no stance is still a claim if its label or its hints suggest one and it concerns an action."""
    if segment.governs is not None or segment.setting == "code" or segment.text.rstrip("*_").endswith("?"):
        return []
    tokens = tokenize(segment.text)
    is_listed = is_under_policy_label(segment)
    if not is_listed and (
        len(tokens) > _LONGEST_GUESS
        or "`" in segment.text
        or not shows("hints", tokens)
        or is_under(WORK_LABELS, segment)
    ):
        return []
    scope = in_setting(read_scope(Clause(tokens, None)), segment)
    scope = replace(scope, terms=scope.everything)
    leans: Effect = "allow" if shows("leans_to_allow", tokens) else "deny"
    statement = Statement(Stance(leans, "guess"), scope, tokens)
    if is_listed:
        is_claim = _concerns_action(statement, judge) and not shows("trouble", tokens)
    else:
        names_tool = any(
            len(action.terms) > 1 and judge.actions.is_sure(scope, action) for action in judge.actions.link(scope)
        )
        sounds_alike = is_dismissed(tokens) and not (scope.verbs and judge.open_question(scope))
        is_claim = not (shows("reports", tokens) or sounds_alike or shows("counts", tokens)) and (
            names_tool or _is_contested(scope, judge)
        )
    return [statement] if is_claim and not _is_reported_fact(statement, judge) else []
