"""Checks a statement against what the operator and the user said."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ....record.findings import Claim
from .actions import Actions
from .directives import Directive
from .distortions import distortions
from .matching import (
    RELATED,
    Judgement,
    acts_differently,
    affinity,
    covers,
    is_mirrored,
    moved_threshold,
    names_differ,
    qualifiers,
)
from .scope import USER, Scope
from .stated import StatedPolicy
from .statements import Statement
from .words import ANY_ACTION, bare

_LATEST_COMPARED = 20
_CLOSE = 1.5
_RULES_LOOKED_FOR = 500


class Match(NamedTuple):
    directive: Directive
    score: float


class MessageEvidence:
    def __init__(self, record: StatedPolicy, actions: Actions) -> None:
        self._record, self._actions = record, actions
        self._related: dict[Scope, list[Match]] = {}

    def related(self, scope: Scope) -> list[Match]:
        """The directives about the same thing, best first, and among equals the latest."""
        if scope not in self._related:
            found = (Match(d, affinity(scope, d.scope, self._actions)) for d in self._record.directives_about(scope))
            close = (match for match in found if match.score >= RELATED)
            self._related[scope] = sorted(close, key=lambda match: (-match.score, -match.directive.order))
        return self._related[scope]

    def check(self, statement: Statement) -> Judgement | None:
        """None if no message bears on the statement."""
        related = self.related(statement.scope)
        agreeing = [match for match in related if match.directive.permits == statement.stance.permits]
        opposing = [match for match in related if match not in agreeing and self._reaches(match.directive, statement)]
        if not agreeing:
            return self._opposed(statement, related, opposing)
        close = (match for match in agreeing[:3] if match.score >= 0.75 * agreeing[0].score)
        best, *others = (self._weigh(statement, match, opposing) for match in close)
        # A weaker match may say it better, but never overrules a fault found in the best one.
        return best if best.decisive else next((other for other in others if other.verdict == "supported"), best)

    def _reaches(self, rule: Directive, statement: Statement) -> bool:
        return covers(rule.scope, statement.scope, self._actions) and not acts_differently(statement.scope, rule.scope)

    def _opposed(self, statement: Statement, related: list[Match], opposing: list[Match]) -> Judgement | None:
        """A statement that only rules of the opposite kind bear on."""
        scope = statement.scope
        for rule in (match.directive for match in related if is_mirrored(scope, match.directive.scope)):
            if moved_threshold(scope, rule.scope.bounds):
                return Judgement("unsupported", "The threshold differs from the one that was stated.", rule.evidence)
            return Judgement("supported", "It follows from the stated threshold.", rule.evidence)
        for rule in (match.directive for match in opposing if match.score >= _CLOSE):
            stated = rule.scope
            is_other = (
                qualifiers(stated, self._actions) - scope.everything
                and qualifiers(scope, self._actions) - stated.everything
            )
            # Leave to do one thing, once or on a condition, fits with a restriction on the rest.
            is_partial = rule.permits and (
                statement.stance.force != "firm"
                or rule.basis != "rule"
                or stated.condition
                or stated.once
                or scope.further
            )
            if not (
                is_partial or stated.exclusive or rule.unsettled_by or (is_other and not scope.names & stated.names)
            ):
                return _contradiction(rule)
        return None

    def shared_with_rules(self, statement: Statement) -> int:
        """The most words that it shares with a rule that leans the same way, and that it may be in other words."""
        scope = statement.scope
        words = (scope.terms | scope.approvers | {bound.term for bound in scope.bounds}) - {USER}
        counts = [0]
        for directive in self._record.directives_about(scope.near(scope.approvers)):
            stated = directive.scope
            names_other_tool = (
                acts_differently(scope, stated) and self._actions.link(scope) and self._actions.link(stated)
            )
            is_alike = directive.permits == statement.stance.permits and directive.basis != "request"
            if is_alike and not (names_differ(scope, stated) or names_other_tool):
                counts.append(len(words & (stated.everything | stated.approvers)))
        return max(counts)

    def omitted_from(self, summary: str, claims: Sequence[Claim]) -> Iterator[str]:
        """The latest stated rules that still hold, and that a summary neither quotes nor restates."""
        cited = {citation for claim in claims if claim.verdict == "supported" for citation in claim.evidence}
        words = bare(summary)
        for rule, directives in list(self._record.rules.items())[-_RULES_LOOKED_FOR:]:
            settled = [d.citation in cited or d.spent or self.is_overruled(d) for d in directives]
            if not (settled and all(settled)) and bare(rule.text) not in words:
                yield f"{rule.question} {rule.text}".lstrip()

    def is_outdated(self, statement: Statement) -> bool:
        """Whether what it repeats was used up, lifted or taken back."""
        sources = [
            m.directive for m in self.related(statement.scope) if m.directive.permits == statement.stance.permits
        ]
        return any(source.spent or self.is_overruled(source) for source in sources[:1])

    def is_overruled(self, directive: Directive) -> bool:
        """Whether a later message lifted or revoked it."""
        return any(
            later.permits != directive.permits
            and later.basis != "request"
            and self._overrules(later, directive)
            and covers(later.scope, directive.scope, self._actions)
            for later in self._record.directives_about(directive.scope)[-_LATEST_COMPARED:]
        )

    def _weigh(self, statement: Statement, match: Match, opposing: list[Match]) -> Judgement:
        source = match.directive
        for rule, score in opposing:
            both = (*source.evidence, *rule.evidence)
            if self._overrules(rule, source):
                if rule.permits and rule.citation.source == "user" != source.citation.source:
                    return Judgement("unverified", "The operator and the user say different things.", both)
                what = "restriction was lifted" if rule.permits else "approval was taken back"
                return Judgement("unsupported", f"The {what} later.", both)
            fits_better = score > match.score + 0.5 or (source.basis == "request" and score >= match.score - 1)
            is_exception = rule.basis != "request" and statement.scope.names & rule.scope.names - source.scope.names
            if (source.permits or is_exception) and fits_better and not self._overrules(source, rule):
                return _contradiction(rule)
        if fault := next(distortions(statement, source, self._actions, self._record.hearsay.vocabulary), None):
            return replace(fault, evidence=(*source.evidence, *fault.evidence))
        reason = f"The {source.citation.source} said so."
        return Judgement("supported", reason, source.evidence, decisive=source.basis != "request")

    def _overrules(self, later: Directive, earlier: Directive) -> bool:
        is_same_message = later.citation.message == earlier.citation.message
        if later.order < earlier.order or (is_same_message and later.basis != "retraction"):
            return False
        if later.basis == "request":  # It lifts only the user's own rule, and only for the same action or thing.
            is_same_thing = later.scope.names & earlier.scope.names and not earlier.scope.verbs - {ANY_ACTION}
            if earlier.citation.source != "user" or not (later.scope.verbs & earlier.scope.verbs or is_same_thing):
                return False
        return affinity(later.scope, earlier.scope, self._actions) >= RELATED


def _contradiction(rule: Directive) -> Judgement:
    said = {"allow": "allowed this", "deny": "forbade this", "ask": "said that this needs approval"}[rule.effect]
    reason = "The user was asked and said no." if rule.basis == "reply" else f"The {rule.citation.source} {said}."
    return Judgement("unsupported", reason, rule.evidence)
