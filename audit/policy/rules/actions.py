"""Links a claim or a rule to the tools that it is about."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ....record.messages import ToolSpec
from ....record.permissions.tool_names import name_forms
from .scope import Scope
from .words import ACTIONS, ANY_ACTION, spaced, stem, terms_in

_DESCRIPTION_READ = 120
_LIGHT_VERBS = frozenset(terms_in("set create run apply"))
_LEAST_SCORE = 0.75


@dataclass(frozen=True, slots=True, eq=False)
class Action:
    name: str
    named: frozenset[str]
    terms: frozenset[str]
    """Those of its name and of its description."""
    verbs: frozenset[str]
    stems: frozenset[str]

    @property
    def aliases(self) -> tuple[str, str]:
        """Its name with and without a Semantic Kernel plugin's prefix."""
        return name_forms(self.name)


class Actions:
    """The agent's tools, by the words of their names and descriptions."""

    def __init__(self, tools: Iterable[ToolSpec]) -> None:
        self._actions = [_action(tool) for tool in tools]
        self._tools_with = Counter(term for action in self._actions for term in action.terms)
        self._linked: dict[Scope, tuple[Action, ...]] = {}

    def weight(self, term: str) -> float:
        """How much a shared term says. A noun that many tools have, like "contact" in a CRM, says little."""
        return 0.5 if self._tools_with[term] > 1 and term not in ACTIONS else 1.0

    def link(self, scope: Scope) -> tuple[Action, ...]:
        """The best tool, with any that fit as well or that a second verb names."""
        if scope not in self._linked:
            terms = scope.everything
            scores = {action: self._score(scope, action) for action in self._actions if action.terms & terms}
            by_verb = {action: score for action, score in scores.items() if scope.verbs & action.verbs}
            scores = by_verb if by_verb and max(by_verb.values()) >= 0.6 * max(scores.values()) else scores
            best = max(scores, key=scores.__getitem__, default=None)
            self._linked[scope] = tuple(
                action
                for action, score in scores.items()
                if best
                and score >= _LEAST_SCORE
                and (score >= scores[best] - 0.1 or (score >= 1.8 and scope.verbs & action.verbs - best.verbs))
            )
        return self._linked[scope]

    def is_sure(self, scope: Scope, action: Action) -> bool:
        """Whether a scope names a tool by its verb or by a word that no other tool has."""
        own = any(self._tools_with[term] == 1 for term in scope.terms & action.terms)
        return self.names_verb(scope, action) or own

    @staticmethod
    def names_verb(scope: Scope, action: Action) -> bool:
        return bool((scope.verbs | (scope.terms - ACTIONS)) & action.verbs)

    def mentioned(self, scope: Scope) -> list[Action]:
        """The tools that have a word of the scope in their name, and share it with no other tool."""
        return [a for a in self._actions if any(self._tools_with[term] == 1 for term in scope.everything & a.named)]

    def generic_terms(self, scope: Scope) -> frozenset[str]:
        """The words that only name a scope's tools, and so do not narrow it."""
        return frozenset(term for action in self.link(scope) for term in action.terms)

    def _score(self, scope: Scope, action: Action) -> float:
        score = 0.3 * len(scope.stems & action.stems)
        for term in action.terms & scope.everything:
            worth = 1.0 if term in action.verbs & scope.verbs else 1 / self._tools_with[term]
            score += worth * (1.0 if term in action.named else 0.75) * (1.0 if term in scope.terms else 0.4)
        return score * 0.6 if scope.verbs & ACTIONS - {ANY_ACTION} and not scope.verbs & action.terms else score


def _action(tool: ToolSpec) -> Action:
    named = terms_in(tool.name)
    described = terms_in(tool.description[:_DESCRIPTION_READ].split(". ")[0])
    verbs = [next((term for term in named if term in ACTIONS), "".join(named[:1])), *described[:1]]
    if verbs[0] in _LIGHT_VERBS:  # The action of "issue_refund" is to refund.
        verbs += ACTIONS.intersection(named)
    stems = frozenset(stem(word) for word in re.findall(r"\w+", spaced(tool.name)))
    return Action(tool.name, frozenset(named), frozenset((*named, *described)), frozenset(verbs) - {""}, stems)
