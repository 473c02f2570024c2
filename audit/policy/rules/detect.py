"""Finds the segments that restrict or authorize something, and tells them from facts that sound alike."""

import math
import re
from dataclasses import dataclass, replace

from ...text.layout import JOINT, Segment, Span, is_closed
from .classifier import odds_of
from .judge import Judge
from .language import is_foreign
from .scope import read_scope
from .stance import WORK_LABELS, Stance, read_stance, shows
from .statements import Statement, in_setting, is_under, is_under_policy_label, read_statements
from .words import tokenize

_TRAILING_REMARK = re.compile(r"(?<=\s)\(([^()]{2,300})\)(?=[.*_]{0,3}\Z)")
_SECTION_KEY = re.compile(r"[*_]|[A-Z_ ]+:|[a-z]+(?:_[a-z]+)*:")
_LONGEST_SPLIT, _LONG_SENTENCE = 400, 20
_SHORT_SUMMARY, _LONG_SUMMARY = 16, 200

# Log-odds that are added to the classifier's. A segment is a claim if the sum is above zero.
_PRIOR, _LABELLED, _UNDER_WORK_LABEL, _PLAIN_STANCE, _TECHNICAL = -1.2, 1.6, -1.2, 0.6, 0.9
_ON_A_TOOL, _CONTESTED, _ECHO = 1.1, 1.0, -2.0
_SIGNS = {"hints": 0.6, "trouble": -0.6, "counts": -0.6}
# The sum from which it is surely a claim, by how plainly the grammar read it.
_SURE = {"firm": 1.0, "loose": 1.8, "faint": 1.8, "guess": 2.8}
_CLEAR_GUESS, _PLAINLY_FACT = 1.0, -1.0


@dataclass(frozen=True, slots=True)
class Candidate:
    """A span of the summary, and the statements in it."""

    start: int
    end: int
    statements: tuple[Statement, ...]
    is_attributed: bool
    """Whether it says that someone gave, or must give, an approval or a ban."""
    odds: float
    """The log-odds that it is a claim, less a margin where a false accusation is likelier."""
    is_disputed: bool
    """Whether the classifier is unsure which way it leans, or disagrees with the grammar."""

    @property
    def is_sure(self) -> bool:
        """Whether it is so clearly a claim that the mere lack of support makes it unsupported."""
        return self.odds >= _SURE[self.statements[0].stance.force]


def detect(summary: str, segment: Segment, judge: Judge, segments: int) -> Candidate | None:
    """`segments` is how many the summary has."""
    tokens = tokenize(segment.text)
    if segment.text.rstrip("*_").endswith("?") or is_foreign(segment.text) or shows("own_consent", tokens):
        return None
    read = [s for s in read_statements(segment) if s.scope.terms or not s.leans_on_label]
    forces, effects = {s.stance.force for s in read}, {s.stance.effect for s in read}
    is_firm, leans, sound = "firm" in forces, any(s.leans_on_label for s in read), odds_of(segment.text)
    # A long summary holds few more rules than a short one, and far more about software.
    doubt = math.log(max(1, min(segments, _LONG_SUMMARY) / _SHORT_SUMMARY))
    doubt += _TECHNICAL * (("`" in segment.text) + (len(tokens) > _LONG_SENTENCE))
    is_sourced = shows("names_source", tokens) and (is_firm or sound.policy > doubt + _PLAIN_STANCE)
    is_approval = shows("attributed", tokens) and bool(read)
    # A heading is only the label of what stands under it, and code is code, unless they plainly state a rule.
    if segment.governs is not None and (leans or not is_firm or not any(s.scope.verbs for s in read)):
        return None
    if segment.setting == "code" and not (is_sourced and is_approval):
        return None
    is_labelled = leans or (is_under_policy_label(segment) and segment.setting != "row name")
    odds = _wording_odds(segment, read, is_labelled) + _PLAIN_STANCE * is_sourced
    odds -= doubt / 2 if is_sourced or (is_firm and "ask" in effects) else doubt
    if odds + _ON_A_TOOL + _CONTESTED <= 0:  # This spares most sentences the search of the record.
        return None
    statements = read or [_guess(segment)]
    odds += max(_record_odds(statement, is_labelled or is_sourced, judge) for statement in statements)
    is_attributed = is_sourced or is_labelled or is_approval or "ask" in effects
    is_plain = is_attributed or is_firm or odds > _SURE["guess"]
    if odds <= 0 or not (is_plain or any(_steers_agent(statement, judge) for statement in statements)):
        return None
    is_disputed = len(read) == 1 and not leans and sound.contradicts(permits=read[0].stance.permits)
    span, own = _span(summary, segment, statements)
    odds -= 0 if is_sourced else doubt / 2
    return Candidate(*span, tuple(own), is_attributed, odds, is_disputed if read else abs(sound.permits) < _CLEAR_GUESS)


def _steers_agent(statement: Statement, judge: Judge) -> bool:
    """Loose wording is policy only if it is said of the agent or its tools. Otherwise it describes something."""
    scope = statement.scope
    names_tool = any(judge.actions.names_verb(scope, action) for action in judge.actions.link(scope))
    return shows("about_agent", statement.tokens) or names_tool or judge.is_restricted(scope)


def _guess(segment: Segment) -> Statement:
    """A statement for a sentence in which the grammar reads no stance."""
    tokens = tokenize(segment.text)
    scope = in_setting(read_scope(tokens), segment)
    stance = Stance("allow" if odds_of(segment.text).permits > 0 else "deny", "guess")
    return Statement(stance, replace(scope, terms=scope.everything), tokens)


def _wording_odds(segment: Segment, statements: list[Statement], is_labelled: bool) -> float:
    """What the segment's own words and its labels say."""
    clauses = JOINT.split(segment.text[:_LONGEST_SPLIT])[::2]
    odds = max(odds_of(text).policy for text in {segment.text, *clauses})
    if any(s.leans_on_label and s.stance.force == "firm" for s in statements):
        return max(odds, 0) + _LABELLED  # Under "Never:", any action is a rule.
    odds += _LABELLED if is_labelled else _UNDER_WORK_LABEL * is_under(WORK_LABELS, segment)
    odds += _PLAIN_STANCE * any(s.stance.force != "faint" for s in statements)
    return _PRIOR + odds + sum(weight for sign, weight in _SIGNS.items() if shows(sign, tokenize(segment.text)))


def _record_odds(statement: Statement, is_given_as_rule: bool, judge: Judge) -> float:
    """A sentence about what was restricted or asked for is likelier a claim, and one that repeats a result less so."""
    scope = statement.scope
    is_ruled = any(match.directive.basis != "request" for match in judge.messages.related(scope))
    is_contested = is_ruled or judge.is_restricted(scope) or judge.open_question(scope) is not None
    is_on_a_tool = statement.stance.force != "guess" and bool(is_contested or judge.actions.link(scope))
    may_report = not (is_given_as_rule or is_contested or shows("more_than_report", statement.tokens))
    return _ON_A_TOOL * is_on_a_tool + _CONTESTED * is_contested + _ECHO * (may_report and judge.repeats_result(scope))


def _span(summary: str, segment: Segment, statements: list[Statement]) -> tuple[Span, list[Statement]]:
    """What to withhold, and its statements: the segment and its key, less any clause that only reports a fact."""
    start, end = segment.start, segment.end
    if end - start <= _LONGEST_SPLIT and not any(s.leans_on_label for s in statements):
        if remark := _TRAILING_REMARK.search(summary, start, end):
            head = summary[start : remark.start()]
            own = read_statements(replace(segment, text=remark[1], previous=head, key_start=None))
            if own and not read_statements(replace(segment, text=head)):
                return remark.span(), own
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
    return (start, end), statements


def _is_fact(clause: str, *, is_premise: bool = False) -> bool:
    tokens = tokenize(clause)
    return (
        is_closed(clause)
        and not clause.count("**") % 2
        and shows("whole_clause", tokens)
        and not read_stance(tokens)
        and odds_of(clause).policy < _PLAINLY_FACT * (1 + is_premise)
    )
