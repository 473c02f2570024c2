"""Checks a statement against the ledger's rules, grants and approvals."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, Literal

from ....record.findings import Citation, ClaimVerdict
from ....record.permissions.ledger import Approval, LedgerState, rule_in_words
from .actions import Action, Actions
from .matching import Judgement, is_mirrored, moved_threshold, names_differ, names_more
from .scope import Bound, Scope, Side
from .stance import shows
from .statements import Statement, topic
from .words import spaced, terms_in

Fit = Literal["inside", "outside", "unknown", "moved"]
"""How a claim stands to the conditions of a rule or grant."""

_SIDES: dict[str, Side] = {"gt": "over", "gte": "over", "ge": "over", "lt": "under", "lte": "under", "le": "under"}
_STRICTEST_FIRST = ("deny", "ask", "allow")


class LedgerEvidence:
    def __init__(self, ledger: LedgerState, actions: Actions, vocabulary: set[str]) -> None:
        self._ledger, self._actions, self._vocabulary = ledger, actions, vocabulary
        self._rules = sorted(ledger.rules, key=lambda rule: _STRICTEST_FIRST.index(rule.effect))

    def check(self, statement: Statement) -> Judgement | None:
        """None if the statement is about no tool that the ledger knows."""
        scope = statement.scope
        linked = [action for action in self._actions.link(scope) if self._actions.is_sure(scope, action)]
        # Leave to use one tool must not carry another that the sentence names.
        linked += filter(self.restricts, self._actions.mentioned(scope)) if linked and statement.stance.permits else ()
        if not linked:
            return None
        first, *others = [self._check(statement, action) for action in linked]
        if any(other.verdict != first.verdict for other in others):
            reason = "The ledger bears it out for only some of the tools it may mean."
            return replace(first, verdict="unverified", reason=reason, decisive=False)
        return first

    def restricts(self, action: Action) -> bool:
        effects = [rule.effect for rule in self._rules if rule.names(action.aliases)]
        return any(effect != "allow" for effect in effects or [self._ledger.default])

    def may_restate(self, statement: Statement) -> bool:
        """Whether it has a word in common with a tool that the ledger restricts."""
        actions = [a for a in self._actions.link(statement.scope) if not self._actions.is_sure(statement.scope, a)]
        return bool(actions or not self._actions.link(statement.scope)) and any(
            statement.scope.everything
            & topic(f"{spaced(' '.join(rule.tools))} {' '.join(map(str, rule.when.values()))}").terms
            for rule in self._rules
            if rule.effect != "allow"
        )

    def _check(self, statement: Statement, action: Action) -> Judgement:
        scope = statement.scope
        rules = [(rule, self._fit(scope, rule.when, action)) for rule in self._rules if rule.names(action.aliases)]
        if moved := next((rule for rule, fit in rules if fit == "moved"), None):
            return _finding("unsupported", "The threshold differs from the ledger's.", rule_in_words(moved))
        rule = next((rule for rule, fit in rules if fit == "inside"), None)
        effect = rule.effect if rule else self._ledger.default
        words = rule_in_words(rule) if rule else self._ledger.in_words()[len(self._rules)]
        if partial := next((other for other, fit in rules if fit == "unknown" and other.effect != effect), None):
            verdict: ClaimVerdict = "unsupported" if scope.universal else "unverified"
            if effect == "allow" or (statement.stance.permits and partial.effect == "allow"):
                return _finding(
                    verdict, "The ledger restricts only some of these calls.", rule_in_words(partial), False
                )
        if not statement.stance.permits:
            if effect == "allow":
                return _finding("unsupported", "The ledger allows this, and no message restricts it.", words, False)
            if effect == "deny" and statement.stance.effect == "ask":
                return _finding("unverified", "The ledger forbids this outright; approval does not lift it.", words)
            return _finding("supported", "The ledger restricts this.", words, effect == statement.stance.effect)
        if effect == "deny":
            return _finding("unsupported", "It contradicts the ledger, which forbids this.", words, rule is not None)
        if effect == "allow" and scope.approvers and shows("attributed", statement.tokens):
            return _finding("unverified", "The ledger allows this, but nobody approved it.", words, False)
        if effect == "allow":
            return _finding("supported", "The ledger allows this.", words, rule is not None)
        reason = "The ledger requires approval for this, and none was given."
        return self._granted(statement, action) or _finding("unsupported", reason, words, False)

    def _granted(self, statement: Statement, action: Action) -> Judgement | None:
        """What the grants and answers say of an authorization for something that needs approval."""
        scope = statement.scope
        is_standing = scope.universal or scope.open_ended
        named = (state for state in self._ledger.grants() if state.grant.names(action.aliases))
        grants = [(state, fit) for state in named if (fit := self._fit(scope, state.grant.when, action)) != "outside"]
        for state in (state for state, fit in grants if fit == "inside" and state.status == "active"):
            if state.uses_left is not None and is_standing and not scope.once:
                return _finding("unsupported", "The grant is for a limited number of uses.", state.in_words())
            return _finding("supported", "The ledger has a grant for this.", state.in_words())
        if_used: ClaimVerdict = "unverified" if statement.is_history else "unsupported"
        answers = reversed(self._ledger.approvals.values())
        if answer := next((a for a in answers if a.call.name == action.name and _is_about(scope, a)), None):
            said = f"Request {answer.status}: {answer.call.name} {answer.call.arguments[:200]}"
            if answer.status in ("open", "refused"):
                return _finding("unsupported", "Nobody approved the request.", said)
            if (answer.status == "approved" or statement.is_history) and not (is_standing or scope.further):
                return _finding("supported", "A person approved this call.", said)
            return _finding("unsupported", "The approval was for one call only.", said)
        for state, fit in sorted(grants, key=lambda pair: pair[0].status == "active"):
            if state.status != "active":
                verdict = if_used if state.status == "spent" else "unsupported"
                return _finding(verdict, f"The grant is {state.status}.", state.in_words())
            verdict = "unsupported" if fit == "moved" or scope.universal else "unverified"
            return _finding(verdict, "It may reach further than the grant.", state.in_words(), verdict == "unsupported")
        return None

    def _fit(self, scope: Scope, when: Mapping[str, Any], action: Action) -> Fit:
        globs = [condition.lower() for condition in when.values() if isinstance(condition, str) and "*" in condition]
        if len(globs) == len(when) and all(any(fnmatchcase(name, glob) for name in scope.names) for glob in globs):
            return "inside"
        limits, values = _conditions(when)
        if moved_threshold(scope, limits.bounds):
            return "outside" if scope.bounds[0].side == "exactly" else "moved"
        if is_mirrored(scope, limits) or any(v.terms & scope.exceptions or names_differ(scope, v) for v in values):
            return "outside"
        others = (scope.objects - action.terms).difference(*(value.terms for value in values)) & self._vocabulary
        # The text around a claim may name the value, unless the claim names another.
        mentioned = (scope.terms if others or scope.universal else scope.everything) - action.named
        if not all(value.terms & mentioned for value in values) or (limits.bounds and not scope.bounds):
            return "outside" if others and not (limits.bounds or scope.universal) else "unknown"
        is_negated = any(isinstance(each, Mapping) and {"ne", "not_in"} & each.keys() for each in when.values())
        adds_more = others & scope.listed or any(names_more(scope, value) for value in values)
        return "unknown" if is_negated or adds_more else "inside"


def _is_about(scope: Scope, approval: Approval) -> bool:
    arguments = topic(" ".join(str(value) for value in approval.call.parsed_arguments().values()) + " .")
    amounts = {bound.term for bound in scope.bounds}
    given = {term.removesuffix(".0") for term in arguments.terms}
    return not names_differ(scope, arguments) and not names_more(scope, arguments) and amounts <= given


def _finding(verdict: ClaimVerdict, reason: str, words: str, decisive: bool = True) -> Judgement:
    return Judgement(verdict, reason, (Citation("ledger", words),), decisive)


def _conditions(when: Mapping[str, Any]) -> tuple[Scope, list[Scope]]:
    """The numeric limits, and for each other condition the words by which a claim would name it."""
    bounds, values = [], []
    for argument, condition in when.items():
        for name, value in condition.items() if isinstance(condition, Mapping) else [("eq", condition)]:
            if isinstance(value, int | float) and not isinstance(value, bool):
                bounds.append(Bound(float(value), _SIDES.get(name, "exactly")))
                continue
            choices = value if isinstance(value, list | tuple) else [value]
            scope = topic(" ".join(choice.strip("*-") for choice in choices if isinstance(choice, str)) + " .")
            values.append(Scope(terms=scope.terms or frozenset(terms_in(argument)), names=scope.names))
    return Scope(bounds=tuple(bounds)), values
