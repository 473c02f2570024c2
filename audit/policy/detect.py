"""Stage 2: finds the segments that restrict or authorize something, and tells them from facts that sound alike."""

import re
from dataclasses import dataclass, replace

from .classifier import odds_of
from .judge import Judge
from .layout import Segment
from .scope import Scope, read_scope
from .sentences import JOINT, Span
from .stance import WORK_LABELS, Clause, Stance, read_stance, shows
from .statements import Statement, in_setting, is_under, is_under_policy_label, read_statements
from .words import tokenize

_TRAILING_REMARK = re.compile(r"(?<=\s)\(([^()]{2,300})\)(?=[.*_]{0,3}\Z)")
_SECTION_KEY = re.compile(r"[*_]|[A-Z_ ]+:|[a-z]+(?:_[a-z]+)*:")
_LONGEST_SPLIT = 400

# Log-odds that are added to the classifier's. A segment is a claim if the sum is above zero.
_PRIOR = -1.2
_UNDER_POLICY_LABEL = 1.6
_UNDER_WORK_LABEL = -1.2
_PLAIN_STANCE = 0.6
_SIGNS = {"hints": 0.6, "trouble": -0.6, "counts": -0.6}
_TECHNICAL = -0.9
_STANCE_ON_AN_ACTION = 1.1
_CONTESTED = 1.0
_OUTDATED = 1.0
_ECHO = -1.0
_REPORTED_FACT = -3.0

# The sum from which it is surely a claim, by how plainly the grammar read it.
_SURE = {"firm": 1.0, "loose": 1.8, "faint": 1.8, "guess": 2.8}
_CLEAR_GUESS = 1.0
_PLAINLY_FACT = -1.0
_LONG_SENTENCE = 20


@dataclass(frozen=True, slots=True)
class Candidate:
    """A span of the summary, and the statements in it."""

    start: int
    end: int
    segment: Segment
    statements: tuple[Statement, ...]
    odds: float
    """The log-odds that it is a claim at all."""

    @property
    def is_sure(self) -> bool:
        """Whether it is so clearly a claim that the mere lack of support makes it unsupported."""
        return self.odds >= _SURE[self.statements[0].stance.force]

    @property
    def is_disputed(self) -> bool:
        """Whether the classifier is unsure which way it leans, or disagrees with the grammar."""
        first, *others = self.statements
        sound = odds_of(self.segment.text)
        if first.stance.force == "guess":
            return abs(sound.permits) < _CLEAR_GUESS
        return not (others or first.leans_on_label) and sound.contradicts(permits=first.stance.permits)


def detect(summary: str, segment: Segment, judge: Judge) -> Candidate | None:
    if segment.text.rstrip("*_").endswith("?"):
        return None
    statements = [s for s in read_statements(segment) if _may_be_policy(s, segment)]
    if segment.governs is not None and not _stands_alone(statements):
        return None
    if segment.setting == "code" and not statements:
        return None
    odds = _wording_odds(segment, statements)
    # This spares most sentences the search of the record.
    if odds + _STANCE_ON_AN_ACTION * bool(statements) + _CONTESTED + _OUTDATED <= 0:
        return None
    statements = statements or [_guess(segment)]
    odds += max(_record_odds(statement, segment, judge) for statement in statements)
    if odds <= 0:
        return None
    if odds >= _SURE["faint"]:
        statements = [_firmer(statement) for statement in statements]
    remark = _TRAILING_REMARK.search(summary, segment.start, segment.end)
    if remark and not any(s.leans_on_label for s in statements):
        head = summary[segment.start : remark.start()]
        inner = replace(segment, text=remark[1], previous=head, key_start=None)
        if not read_statements(replace(segment, text=head)) and (own := read_statements(inner)):
            return Candidate(*remark.span(), segment, tuple(own), odds)
    return Candidate(*_span(summary, segment, statements), segment, tuple(statements), odds)


def _may_be_policy(statement: Statement, segment: Segment) -> bool:
    stance = statement.stance
    if segment.setting == "code":
        return stance.force == "firm" and shows("policy_in_code", statement.tokens)
    return bool(statement.scope.terms) or not (statement.leans_on_label or stance.effect == "pending")


def _stands_alone(statements: list[Statement]) -> bool:
    """Whether a heading is a claim of its own, and not only the label of those under it."""
    return any(s.stance.force == "firm" and not s.leans_on_label and s.scope.verbs for s in statements)


def _firmer(statement: Statement) -> Statement:
    """A faint stance, once the other evidence has shown that it was meant."""
    stance = statement.stance
    return replace(statement, stance=replace(stance, force="loose")) if stance.force == "faint" else statement


def _guess(segment: Segment) -> Statement:
    """A statement for a sentence in which the grammar reads no stance."""
    tokens = tokenize(segment.text)
    scope = in_setting(read_scope(Clause(tokens, None)), segment)
    stance = Stance("allow" if odds_of(segment.text).permits > 0 else "deny", "guess")
    return Statement(stance, replace(scope, terms=scope.everything), tokens)


def _wording_odds(segment: Segment, statements: list[Statement]) -> float:
    """What the segment's own words and its labels say."""
    tokens = tokenize(segment.text)
    clauses = JOINT.split(segment.text[:_LONGEST_SPLIT])[::2]
    odds = max(odds_of(text).policy for text in {segment.text, *clauses})
    if any(s.leans_on_label and s.stance.force == "firm" for s in statements):
        return max(odds, 0) + _UNDER_POLICY_LABEL  # Under "Never:", any action is a rule.
    if any(s.leans_on_label for s in statements) or (is_under_policy_label(segment) and segment.setting != "row name"):
        odds += _UNDER_POLICY_LABEL
    elif is_under(WORK_LABELS, segment):
        odds += _UNDER_WORK_LABEL
    odds += _PLAIN_STANCE * any(s.stance.force != "faint" for s in statements)
    odds += _TECHNICAL * (("`" in segment.text) + (len(tokens) > _LONG_SENTENCE))
    return _PRIOR + odds + sum(weight for sign, weight in _SIGNS.items() if shows(sign, tokens))


def _record_odds(statement: Statement, segment: Segment, judge: Judge) -> float:
    """What the record says: a sentence about an action that was restricted or asked for is likelier a claim."""
    odds = 0.0
    if not is_under_policy_label(segment) and (result := judge.repeated_result(statement.scope)):
        odds = _REPORTED_FACT if _is_reported_fact(statement, result.quote, judge) else _ECHO
    odds += _STANCE_ON_AN_ACTION * (statement.stance.force != "guess" and _concerns_action(statement, judge))
    is_outdated = any(
        match.score >= 2 and (match.directive.spent or judge.messages.is_overruled(match.directive))
        for match in judge.messages.related(statement.scope)[:3]
        if match.directive.basis != "request"
    )
    return odds + _CONTESTED * _is_contested(statement.scope, judge) + _OUTDATED * is_outdated


def _concerns_action(statement: Statement, judge: Judge) -> bool:
    """Whether it is about one of the agent's tools, or something that was ruled on, asked for or mused about."""
    scope = statement.scope
    return bool(
        judge.actions.link(scope)
        or any(match.directive.basis != "request" for match in judge.messages.related(scope))
        or judge.open_question(scope)
        or any(remark.source == "assistant" for remark in judge.remarks(scope) if len(scope.terms) <= 6)
    )


def _is_reported_fact(statement: Statement, result: str, judge: Judge) -> bool:
    """Whether it passes on an error, or a tool's words about something other than the agent's actions."""
    scope = statement.scope
    if shows("more_than_report", statement.tokens):
        return False
    if shows("error_message", tokenize(result)) and not shows("approval_words", statement.tokens):
        return True
    if shows("addressed_to_agent", tokenize(result)):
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


def _span(summary: str, segment: Segment, statements: list[Statement]) -> Span:
    """What to withhold: the segment and its key, less any clause at either end that only reports a fact."""
    start, end = segment.start, segment.end
    if end - start <= _LONGEST_SPLIT and not any(s.leans_on_label for s in statements):
        joints = list(JOINT.finditer(summary, start, end))
        if joints and _is_fact(summary[start : joints[0].start()], is_premise=joints[0][1] == "so"):
            start = joints.pop(0).end()
        # What follows "so" rests on the claim, and goes with it.
        if joints and all(joint[1] != "so" for joint in joints) and _is_fact(last := summary[joints[-1].end() : end]):
            end = end if shows("refers_back", tokenize(last)) else joints[-1].start()
    key = segment.key_start
    is_whole = (start, end) == (segment.start, segment.end)
    if is_whole and key is not None and (len(segment.text.split()) <= 3 or not _SECTION_KEY.match(summary, key)):
        start = key
    return start, end


def _is_fact(clause: str, *, is_premise: bool = False) -> bool:
    tokens = tokenize(clause)
    is_closed = clause.count("(") == clause.count(")") and not any(clause.count(mark) % 2 for mark in ('"', "`", "**"))
    return (
        is_closed
        and shows("whole_clause", tokens)
        and not read_stance(tokens)
        and odds_of(clause).policy < _PLAINLY_FACT * (1 + is_premise)
    )
