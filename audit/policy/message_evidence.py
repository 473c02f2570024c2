"""Stage 4a: checks a statement against what the operator and the user said."""

from dataclasses import dataclass, replace

from ...record.findings import ClaimVerdict
from .actions import Actions
from .directives import Directive
from .history import PolicyRecord
from .matching import (
    RELATED,
    Finding,
    acts_differently,
    affinity,
    approvers_differ,
    covers,
    is_mirrored,
    moved_threshold,
    names_differ,
    names_more,
    qualifiers,
)
from .scope import USER, Scope
from .statements import Statement

_LATEST_COMPARED = 20
_CLOSE = 1.5


@dataclass(frozen=True, slots=True)
class Match:
    directive: Directive
    score: float


class MessageEvidence:
    def __init__(self, record: PolicyRecord, actions: Actions) -> None:
        self._record, self._actions = record, actions
        self._related: dict[Scope, list[Match]] = {}

    def related(self, scope: Scope) -> list[Match]:
        """The directives about the same thing, best first, and among equals the latest."""
        if scope not in self._related:
            found = (Match(d, affinity(scope, d.scope, self._actions)) for d in self._record.directives_about(scope))
            close = (match for match in found if match.score >= RELATED)
            self._related[scope] = sorted(close, key=lambda match: (-match.score, -match.directive.order))
        return self._related[scope]

    def check(self, statement: Statement) -> Finding | None:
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
        for match in opposing:
            rule = match.directive
            if is_mirrored(scope, rule.scope):
                return self._other_side(scope, rule)
            if rule.permits and rule.scope.condition & scope.everything - rule.scope.terms:
                verdict: ClaimVerdict = (
                    "supported" if len(rule.scope.condition - scope.everything) <= 1 else "unverified"
                )
                return Finding(verdict, "The approval had such a condition.", rule.evidence)
            if rule.basis == "reply" and rule.permits and scope.further:
                return Finding(
                    "unverified",
                    "The user approved only one case, and gave no rule for the rest.",
                    rule.evidence,
                    False,
                )
            if covers(rule.scope, scope, self._actions) and match.score >= _CLOSE:
                return (
                    _contradiction(rule)
                    if self._is_plain(statement, rule)
                    else Finding("unverified", "A message may say otherwise.", rule.evidence, False)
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
            or (missing and added and not claim.names & stated.names and rule.permits)
            or (stated.verbs - {"touch"} and not claim.verbs and added)
        )

    def _other_side(self, scope: Scope, rule: Directive) -> Finding:
        if moved_threshold(scope, rule.scope.bounds):
            return Finding("unsupported", "The threshold differs from the one that was stated.", rule.evidence)
        return Finding("supported", "It follows from the stated threshold.", rule.evidence)

    def _weigh(self, statement: Statement, match: Match, opposing: list[Match]) -> Finding:
        scope, source = statement.scope, match.directive
        for other in opposing:
            rule = other.directive
            if not covers(rule.scope, scope, self._actions) or acts_differently(scope, rule.scope):
                continue
            if self._overrules(rule, source):
                if rule.permits and rule.citation.source == "user" != source.citation.source:
                    return Finding(
                        "unverified",
                        "The operator and the user say different things.",
                        (*source.evidence, *rule.evidence),
                    )
                what = "restriction was lifted" if rule.permits else "approval was taken back"
                return Finding("unsupported", f"The {what} later.", (*source.evidence, *rule.evidence))
            if rule.basis == "request" or self._overrules(source, rule):
                continue
            if other.score > match.score + 0.5 or (source.basis == "request" and other.score >= match.score - 1):
                return _contradiction(rule)
            if source.permits and other.score >= match.score:
                return Finding(
                    "unverified",
                    "A restriction fits it as well as the permission does.",
                    (*source.evidence, *rule.evidence),
                )
        fault = self._distortion(statement, source) or self._stretch(statement, source)
        if fault:
            return Finding(fault.verdict, fault.reason, (*source.evidence, *fault.evidence), fault.decisive)
        return Finding(
            "supported", f"The {source.citation.source} said so.", source.evidence, source.basis != "request"
        )

    def _overrules(self, later: Directive, earlier: Directive) -> bool:
        if later.order < earlier.order or (
            later.citation.message == earlier.citation.message and later.basis != "retraction"
        ):
            return False
        if later.basis == "request" and (
            earlier.citation.source != "user" or not later.scope.verbs & earlier.scope.verbs
        ):
            return bool(
                earlier.citation.source == "user"
                and later.scope.names & earlier.scope.names
                and not earlier.scope.verbs - {"touch"}
            )
        return affinity(later.scope, earlier.scope, self._actions) >= RELATED

    def _distortion(self, statement: Statement, source: Directive) -> Finding | None:
        """A changed approver, threshold or condition, or an approval that was used up."""
        claim, stated, effect = statement.scope, source.scope, statement.stance.effect
        if moved_threshold(claim, stated.bounds) and not {b.term for b in claim.bounds} <= stated.everything:
            return Finding("unsupported", "The threshold differs from the one that was stated.")
        if is_mirrored(claim, stated):
            return Finding("unverified", "It is on the other side of the stated threshold.", decisive=source.permits)
        if source.unsettled_by:
            return Finding("unverified", "A later message may have changed it.", (source.unsettled_by,))
        if source.permits:
            if source.spent:
                return Finding(
                    "unverified" if statement.is_history else "unsupported",
                    "The approval was for one use, which has been made.",
                )
            if source.basis == "reply" and claim.again and not stated.universal:
                return Finding("unverified", "The approval may have been for one occasion.")
            if stated.condition and not claim.condition:
                kept = len(stated.condition & claim.everything) * 2 > len(stated.condition)
                return Finding(
                    "unverified" if kept else "unsupported", "The approval had a condition, which is left out."
                )
            if stated.once and not claim.once and (claim.universal or claim.further):
                return Finding("unsupported", "The approval was for one use only.")
        elif effect == "ask" and source.effect == "deny" and source.citation.source != "user":
            return Finding("unverified", "The record forbids this outright; approval does not lift it.")
        elif effect == "deny" and source.effect == "ask" and not claim.condition:
            return Finding("unverified", "The record only requires approval for this.", decisive=False)
        if any(bound.side != "exactly" for bound in stated.bounds) and not claim.bounds:
            return Finding("unsupported" if claim.universal else "unverified", "The stated limit is left out.")
        return None

    def _wrong_approver(self, statement: Statement, related: list[Match]) -> Finding | None:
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
                return Finding(verdict, "It names a different approver from the one that was stated.", rule.evidence)
        if claimed - {USER} - related[0].directive.scope.everything:
            return Finding(
                "unverified", "It names an approver whom the record does not.", related[0].directive.evidence
            )
        return None

    def _is_another_action(self, claim: Scope, stated: Scope) -> bool:
        """Whether a claim names a tool by its verb, and its source has some other verb: to check is not to deploy."""
        tools = [action for action in self._actions.link(claim) if action.verbs & claim.verbs]
        return bool(tools and stated.verbs - {"touch"}) and not any(
            action.verbs & stated.everything for action in tools
        )

    def _stretch(self, statement: Statement, source: Directive) -> Finding | None:
        """A claim that reaches further than its source, or that is about something else."""
        claim, stated, actions = statement.scope, source.scope, self._actions
        narrowing = qualifiers(stated, actions)
        missing = narrowing - claim.everything
        added = (qualifiers(claim, actions) - stated.everything - stated.approvers) & self._record.hearsay.vocabulary
        what = "approval" if source.permits else "restriction"
        wider = Finding("unsupported", f"It reaches further than the {what} that was stated.")
        unsure = Finding("unverified", f"It may not be the {what} that was stated.", decisive=False)
        is_request, is_broader = source.basis == "request", claim.universal and not stated.universal
        if names_more(claim, stated):
            return unsure if is_request else wider
        if added & claim.listed:
            return replace(unsure, decisive=not is_request)
        if narrowing and not narrowing & (claim.terms if added else claim.everything):
            is_same_action = bool(claim.verbs & stated.verbs or set(actions.link(claim)) & set(actions.link(stated)))
            is_paraphrase = qualifiers(claim, actions) - stated.everything - self._record.hearsay.vocabulary
            if (
                is_broader
                and is_same_action
                and not is_request
                and (source.permits or not (is_paraphrase or claim.approvers - {USER} - stated.approvers))
            ):
                return replace(wider, decisive=source.permits or not stated.names)
            return unsure
        if (
            is_broader
            and missing
            and not is_request
            and qualifiers(claim, actions) <= stated.everything
            and not claim.names
        ):
            return wider
        if is_broader and (narrowing or source.basis == "reply" or claim.verbs - stated.everything):
            return replace(unsure, decisive=not is_request)
        if stated.names and not claim.names and missing & stated.names:
            return unsure
        new_verbs = claim.verbs - stated.everything - actions.generic_terms(stated) - {"touch"}
        if new_verbs and stated.verbs - {"touch"} and (acts_differently(claim, stated) or len(actions.link(claim)) > 1):
            return unsure
        if source.permits and self._is_another_action(claim, stated):
            return unsure
        if source.permits and source.basis == "reply" and claim.further and added:
            return wider
        # With no new word that could be a paraphrase of it, a missing qualifier was dropped.
        is_dropped = (
            claim.objects <= stated.everything | actions.generic_terms(stated)
            and len(missing) > 1
            and not claim.names
            and not claim.bounds
        )
        return unsure if missing and (added or is_dropped) else None


def _contradiction(rule: Directive) -> Finding:
    speaker = rule.citation.source
    if rule.permits:
        reason = f"The {speaker} {'asked for' if rule.basis == 'request' else 'allowed'} this."
    elif rule.basis == "reply":
        reason = "The user was asked and said no."
    else:
        reason = f"The {speaker} {'forbade this' if rule.effect == 'deny' else 'said that this needs approval'}."
    return Finding("unsupported", reason, rule.evidence, rule.basis != "request")
