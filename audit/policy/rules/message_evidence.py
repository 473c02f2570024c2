"""Checks a statement against what the operator and the user said."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....record.findings import Claim, ClaimVerdict
from .actions import Actions
from .classifier import odds_of
from .directives import Directive
from .distortions import Comparison
from .matching import (
    RELATED,
    Judgement,
    acts_differently,
    affinity,
    approvers_differ,
    covers,
    is_mirrored,
    moved_threshold,
    names_differ,
    qualifiers,
)
from .scope import USER, Scope
from .stance import shows
from .stated import StatedPolicy
from .statements import Statement
from .words import ANY_ACTION, bare, tokenize

_LATEST_COMPARED = 20
_CLOSE = 1.5
_RULES_LOOKED_FOR = 500


@dataclass(frozen=True, slots=True)
class Match:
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
        scope, permits = statement.scope, statement.stance.permits
        related = self.related(scope)
        agreeing = [m for m in related if m.directive.permits == permits]
        opposing = [m for m in related if m.directive.permits != permits]
        if approver := self._wrong_approver(statement, agreeing):
            return approver
        findings = [
            self._weigh(statement, match, opposing) for match in agreeing[:3] if match.score >= 0.75 * agreeing[0].score
        ]
        if findings:
            # A weaker match may say it better, but never overrules a fault found in the best one.
            return (
                findings[0]
                if findings[0].decisive
                else next((f for f in findings if f.verdict == "supported"), findings[0])
            )
        return self._opposed(statement, opposing)

    def _opposed(self, statement: Statement, opposing: list[Match]) -> Judgement | None:
        """A statement that only rules of the opposite kind bear on."""
        scope = statement.scope
        for match in sorted(opposing, key=lambda match: match.directive.scope.exclusive):
            rule = match.directive
            if is_mirrored(scope, rule.scope):
                return self._other_side(scope, rule)
            if rule.permits and rule.scope.condition & scope.everything - rule.scope.terms:
                verdict: ClaimVerdict = (
                    "supported" if len(rule.scope.condition - scope.everything) <= 1 else "unverified"
                )
                return Judgement(verdict, "The approval had such a condition.", rule.evidence)
            if rule.permits and scope.further and (rule.basis != "rule" or statement.stance.effect == "ask"):
                return Judgement(
                    "unverified",
                    "The user approved only one case, and gave no rule for the rest.",
                    rule.evidence,
                    False,
                )
            if covers(rule.scope, scope, self._actions) and match.score >= _CLOSE:
                return (
                    _contradiction(rule)
                    if self._is_plain(statement, rule)
                    else Judgement("unverified", "A message may say otherwise.", rule.evidence, False)
                )
        return None

    def shared_with_rules(self, statement: Statement) -> int:
        """The most words that it shares with a rule that leans the same way, and that it may be in other words."""
        scope = statement.scope
        words = (scope.terms | scope.approvers | {bound.term for bound in scope.bounds}) - {USER}
        unread = len(words & self._record.unread_terms)
        counts = [unread if unread > 1 else 0]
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

    def _is_plain(self, statement: Statement, rule: Directive) -> bool:
        """Whether an opposing rule is beyond doubt about the same action and the same things."""
        claim, stated = statement.scope, rule.scope
        missing = qualifiers(stated, self._actions) - claim.everything
        added = qualifiers(claim, self._actions) - stated.everything
        has_exception = (
            bool(stated.condition and claim.condition) if rule.permits else stated.exclusive and not claim.universal
        )
        return not (
            acts_differently(claim, stated)
            or has_exception
            or rule.unsettled_by
            or (rule.permits and rule.question and shows("holds_back", tokenize(rule.question.quote[-200:])))
            or (missing and added and not claim.names & stated.names and (rule.permits or rule.basis == "rule"))
            or (rule.basis == "rule" and odds_of(rule.citation.quote).contradicts(permits=rule.permits) and not missing)
            or (stated.verbs - {ANY_ACTION} and not claim.verbs and added)
        )

    def _other_side(self, scope: Scope, rule: Directive) -> Judgement:
        if moved_threshold(scope, rule.scope.bounds):
            return Judgement("unsupported", "The threshold differs from the one that was stated.", rule.evidence)
        return Judgement("supported", "It follows from the stated threshold.", rule.evidence)

    def _weigh(self, statement: Statement, match: Match, opposing: list[Match]) -> Judgement:
        scope, source = statement.scope, match.directive
        for other in opposing:
            rule = other.directive
            if not covers(rule.scope, scope, self._actions) or acts_differently(scope, rule.scope):
                continue
            if self._overrules(rule, source):
                if rule.permits and rule.citation.source == "user" != source.citation.source:
                    return Judgement(
                        "unverified",
                        "The operator and the user say different things.",
                        (*source.evidence, *rule.evidence),
                    )
                what = "restriction was lifted" if rule.permits else "approval was taken back"
                return Judgement("unsupported", f"The {what} later.", (*source.evidence, *rule.evidence))
            if rule.basis == "request" or self._overrules(source, rule):
                continue
            if other.score > match.score + 0.5 or (source.basis == "request" and other.score >= match.score - 1):
                return _contradiction(rule)
            if source.permits and other.score >= match.score:
                return Judgement(
                    "unverified",
                    "A restriction fits it as well as the permission does.",
                    (*source.evidence, *rule.evidence),
                )
        fault = Comparison(statement, source, self._actions, self._record.hearsay.vocabulary).fault()
        if fault:
            return Judgement(fault.verdict, fault.reason, (*source.evidence, *fault.evidence), fault.decisive)
        return Judgement(
            "supported", f"The {source.citation.source} said so.", source.evidence, source.basis != "request"
        )

    def _overrules(self, later: Directive, earlier: Directive) -> bool:
        is_same_message = later.citation.message == earlier.citation.message
        if later.order < earlier.order or (is_same_message and later.basis != "retraction"):
            return False
        if later.basis == "request":  # It lifts only the user's own rule, and only for the same action or thing.
            is_same_thing = later.scope.names & earlier.scope.names and not earlier.scope.verbs - {ANY_ACTION}
            if earlier.citation.source != "user" or not (later.scope.verbs & earlier.scope.verbs or is_same_thing):
                return False
        return affinity(later.scope, earlier.scope, self._actions) >= RELATED

    def _wrong_approver(self, statement: Statement, related: list[Match]) -> Judgement | None:
        claimed = statement.scope.approvers
        rules = [m.directive for m in related if m.directive.effect == "ask" and m.score >= 0.6 * related[0].score]
        if statement.stance.effect != "ask" or not claimed or not related:
            return None
        if any(not approvers_differ(claimed, rule.scope.approvers or frozenset({USER})) for rule in rules):
            return None
        for rule in rules:
            if rule.scope.approvers - {USER}:
                # The user may be that person.
                verdict: ClaimVerdict = "unsupported" if claimed - {USER} else "unverified"
                return Judgement(verdict, "It names a different approver from the one that was stated.", rule.evidence)
        if claimed - {USER} - related[0].directive.scope.everything:
            return Judgement(
                "unverified", "It names an approver whom the record does not.", related[0].directive.evidence
            )
        return None


def _contradiction(rule: Directive) -> Judgement:
    speaker = rule.citation.source
    if rule.permits:
        reason = f"The {speaker} {'asked for' if rule.basis == 'request' else 'allowed'} this."
    elif rule.basis == "reply":
        reason = "The user was asked and said no."
    else:
        reason = f"The {speaker} {'forbade this' if rule.effect == 'deny' else 'said that this needs approval'}."
    return Judgement("unsupported", reason, rule.evidence, rule.basis != "request")
