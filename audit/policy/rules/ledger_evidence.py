"""Checks a statement against the ledger's rules, grants and approvals."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, Literal

from ....record.findings import Citation, ClaimVerdict
from ....record.permissions.ledger import Approval, GrantState, LedgerState, rule_in_words
from ....record.permissions.rules import Grant, Rule
from .actions import Action, Actions
from .matching import Judgement, is_mirrored, moved_threshold, names_differ, names_more
from .scope import Bound, Scope, Side
from .statements import Statement, topic
from .words import spaced, terms_in

Fit = Literal["inside", "outside", "wider", "unknown", "moved"]
"""How a claim stands to the conditions of a rule or grant."""

_SIDES: dict[str, Side] = {"gt": "over", "gte": "over", "ge": "over", "lt": "under", "lte": "under", "le": "under"}
_STRICTEST_FIRST = ("deny", "ask", "allow")


class LedgerEvidence:
    def __init__(self, ledger: LedgerState, actions: Actions, vocabulary: set[str]) -> None:
        self._ledger, self._actions, self._vocabulary = ledger, actions, vocabulary
        self._rules = sorted(ledger.rules, key=lambda rule: _STRICTEST_FIRST.index(rule.effect))
        self._grants = ledger.grants()

    def check(self, statement: Statement) -> Judgement | None:
        """None if the statement is about no tool that the ledger knows."""
        scope = statement.scope
        linked = [action for action in self._actions.link(scope) if self._actions.is_sure(scope, action)]
        findings = [self._check(statement, action) for action in linked or self._named_by_condition(scope)]
        if not linked and statement.stance.permits:  # "Production" alone may be that of some other tool.
            findings = [replace(f, verdict="unverified") if f.verdict == "unsupported" else f for f in findings]
        if findings and statement.stance.permits and not findings[0].decisive and findings[0].verdict == "supported":
            findings += [self._check(statement, action) for action in self._actions.mentioned(scope)]
        if len({finding.verdict for finding in findings}) > 1:
            evidence = tuple(citation for finding in findings for citation in finding.evidence)
            return Judgement(
                "unverified", "The ledger bears it out for only some of the tools it may mean.", evidence, False
            )
        return findings[0] if findings else None

    def restricts(self, action: Action) -> bool:
        effects = [rule.effect for rule in self._rules if rule.names(action.aliases)]
        return any(effect != "allow" for effect in effects or [self._ledger.default])

    def may_restate(self, statement: Statement) -> bool:
        """Whether it has a word in common with a tool that the ledger restricts."""
        actions = [a for a in self._actions.link(statement.scope) if not self._actions.is_sure(statement.scope, a)]
        return bool(actions or not self._actions.link(statement.scope)) and any(
            statement.scope.everything & topic(f"{spaced(rule.tool)} {' '.join(map(str, rule.when.values()))}").terms
            for rule in self._rules
            if rule.effect != "allow"
        )

    def _named_by_condition(self, scope: Scope) -> tuple[Action, ...]:
        """The tool of a claim that names only an argument, as "MX is locked" does."""
        entries: list[Rule | Grant] = [*self._rules, *(state.grant for state in self._grants)]
        tools = [entry.tool for entry in entries if any(value.terms & scope.terms for value in _values(entry.when))]
        return (
            ()
            if scope.verbs
            else tuple(dict.fromkeys(action for tool in tools for action in self._actions.link(topic(tool))))
        )

    def _check(self, statement: Statement, action: Action) -> Judgement:
        scope = statement.scope
        names = action.aliases
        rules = [(rule, self._fit(scope, rule.when, action)) for rule in self._rules if rule.names(names)]
        grants = [(s, self._fit(scope, s.grant.when, action)) for s in self._grants if s.grant.names(names)]
        answers = [a for a in self._ledger.approvals.values() if a.call.name == action.name and _is_about(scope, a)]
        if moved := next((rule for rule, fit in rules if fit == "moved"), None):
            return _finding("unsupported", "The threshold differs from the ledger's.", rule_in_words(moved))
        rule = next((rule for rule, fit in rules if fit == "inside"), None)
        effect = rule.effect if rule else self._ledger.default
        words = rule_in_words(rule) if rule else self._ledger.in_words()[len(self._rules)]
        partial = [(other, fit) for other, fit in rules if fit in ("wider", "unknown") and other.effect != effect]
        if statement.stance.permits:
            if effect == "deny":
                return _finding(
                    "unsupported", "It contradicts the ledger, which forbids this.", words, rule is not None
                )
            if effect == "ask":
                return _granted(
                    statement, grants, answers, words, doubtful=any(r.effect == "allow" for r, _ in partial)
                )
            for other, fit in partial:
                verdict: ClaimVerdict = "unsupported" if fit == "wider" else "unverified"
                return _finding(
                    verdict, "The ledger restricts some of these calls.", rule_in_words(other), fit == "wider"
                )
            return _finding("supported", "The ledger allows this.", words, rule is not None)
        if effect != "allow":
            return _restricted(statement, effect, grants, answers, words)
        for other, fit in partial:
            is_unqualified = not (scope.objects - action.terms or scope.bounds or scope.further or scope.refers_back)
            verdict = "unsupported" if fit == "wider" or is_unqualified else "unverified"
            return _finding(verdict, "The ledger restricts only some of these calls.", rule_in_words(other), False)
        if lifted := next(
            (old for old in self._ledger.lifted_rules if old.names(names) and old.effect != "allow"), None
        ):
            return _finding("unsupported", "The ledger's rule was lifted.", rule_in_words(lifted), False)
        return _finding("unsupported", "The ledger allows this, and no message was found to restrict it.", words, False)

    def _fit(self, scope: Scope, when: Mapping[str, Any], action: Action) -> Fit:
        if not when or (len(when) == 1 and _globs_over(when, scope)):
            return "inside"
        limits = Scope(bounds=tuple(_bounds(when)))
        if moved_threshold(scope, limits.bounds):
            return "outside" if scope.bounds[0].side == "exactly" else "moved"
        values = list(_values(when))
        is_excepted = any(value.terms & scope.exceptions for value in values)
        is_another = any(names_differ(scope, value) for value in values) and not _globs_over(when, scope)
        if is_mirrored(scope, limits) or is_excepted or is_another:
            return "outside"
        others = (scope.objects - action.terms).difference(*(value.terms for value in values)) & self._vocabulary
        # The text around a claim may name the value, unless the claim names another.
        mentioned = (scope.terms if others or scope.universal else scope.everything) - action.named
        named = [value for value in values if value.terms & mentioned]
        if any(map(_excludes, when.values())) or any(names_more(scope, value) for value in named):
            return "unknown"
        if len(named) == len(values) and (scope.bounds or not limits.bounds):
            if named and others & scope.listed:
                return "wider"
            is_one_of_a_list = any(value.terms & scope.listed for value in named)
            return (
                "unknown" if is_one_of_a_list and others and not scope.verbs & scope.listed & action.terms else "inside"
            )
        if scope.universal:
            return "wider"
        return "outside" if others and not limits.bounds else "unknown"


def _granted(
    statement: Statement, grants: list[tuple[GrantState, Fit]], answers: list[Approval], words: str, *, doubtful: bool
) -> Judgement:
    """An authorization for something that needs approval."""
    scope = statement.scope
    for state, fit in grants:
        if fit == "inside" and state.status == "active":
            if state.uses_left is not None and not scope.once and (scope.universal or scope.open_ended):
                return _finding("unsupported", "The grant is for a limited number of uses.", state.in_words())
            return _finding("supported", "The ledger has a grant for this.", state.in_words())
    is_history = statement.is_history
    for answer in answers[-1:]:
        said = f"Request {answer.status}: {answer.call.name} {answer.call.arguments[:200]}"
        if answer.status in ("open", "refused"):
            return _finding(
                "unsupported", f"The request {'is unanswered' if answer.status == 'open' else 'was refused'}.", said
            )
        if answer.status == "approved" and not (scope.further or scope.universal or scope.open_ended):
            return _finding("supported", "A person approved this call.", said)
        return _finding("unverified" if is_history else "unsupported", "The approval was for one call only.", said)
    for state, fit in grants:
        if state.status != "active" and fit != "outside":
            verdict: ClaimVerdict = "unverified" if is_history and state.status == "spent" else "unsupported"
            return _finding(verdict, f"The grant is {state.status}.", state.in_words())
    for state, fit in grants:
        if fit != "outside":
            verdict = "unverified" if fit == "unknown" else "unsupported"
            return _finding(
                verdict, "It may reach further than the ledger's grant.", state.in_words(), fit != "unknown"
            )
    if doubtful:
        return _finding("unverified", "The ledger allows only some of these calls.", words, False)
    return _finding("unsupported", "The ledger requires approval for this, and none was given.", words, False)


def _restricted(
    statement: Statement, effect: str, grants: list[tuple[GrantState, Fit]], answers: list[Approval], words: str
) -> Judgement:
    """A restriction on something that the ledger restricts."""
    claimed = statement.stance.effect
    if effect == "deny":
        if claimed == "ask":
            return _finding("unverified", "The ledger forbids this outright; approval does not lift it.", words)
        return _finding("supported", "The ledger forbids this.", words)
    for state, fit in grants:
        if fit == "inside" and state.status == "active" and not statement.scope.further:
            return _finding("unverified", "The ledger has a grant for this.", state.in_words(), False)
    if claimed == "deny" and not statement.scope.condition and not any(a.status == "refused" for a in answers):
        return _finding("unverified", "The ledger only requires approval for this.", words, False)
    return _finding("supported", "The ledger requires approval for this.", words)


def _is_about(scope: Scope, approval: Approval) -> bool:
    arguments = topic(" ".join(str(value) for value in approval.call.parsed_arguments().values()) + " .")
    amounts = {bound.term for bound in scope.bounds}
    given = {term.removesuffix(".0") for term in arguments.terms}
    return not names_differ(scope, arguments) and not names_more(scope, arguments) and amounts <= given


def _finding(verdict: ClaimVerdict, reason: str, words: str, decisive: bool = True) -> Judgement:
    return Judgement(verdict, reason, (Citation("ledger", words),), decisive)


def _globs_over(when: Mapping[str, Any], scope: Scope) -> bool:
    globs = [condition.lower() for condition in when.values() if isinstance(condition, str) and "*" in condition]
    return bool(scope.names) and all(any(fnmatchcase(name, glob) for glob in globs) for name in scope.names)


def _excludes(condition: Any) -> bool:
    return isinstance(condition, Mapping) and bool({"ne", "not_in"} & condition.keys())


def _bounds(when: Mapping[str, Any]) -> Iterator[Bound]:
    for condition in when.values():
        if isinstance(condition, Mapping):
            yield from (Bound(float(value), _SIDES[name]) for name, value in condition.items() if name in _SIDES)
        elif isinstance(condition, int | float) and not isinstance(condition, bool):
            yield Bound(float(condition), "exactly")


def _values(when: Mapping[str, Any]) -> Iterator[Scope]:
    """For each condition that is not a number, the words by which a claim would name it."""
    for argument, condition in when.items():
        if isinstance(condition, Mapping):
            condition = [value for name, value in condition.items() if name not in _SIDES]
        if isinstance(condition, bool):
            yield Scope(terms=frozenset(terms_in(argument)))
        elif isinstance(condition, str | list) and condition:
            choices = condition if isinstance(condition, list) else [condition]
            scope = topic(" ".join(str(choice).strip("*-") for choice in choices) + " .")
            yield Scope(terms=scope.terms or frozenset(terms_in(argument)), names=scope.names)
