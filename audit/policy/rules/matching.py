"""Compares two scopes: whether they are about the same thing, and whether one reaches further than the other."""

import re
from dataclasses import dataclass

from ....record.findings import Citation, ClaimVerdict
from .actions import Actions
from .scope import Bound, Scope
from .words import ACTIONS, ANY_ACTION

RELATED = 1.0
"""The least affinity at which two texts are taken to be about the same thing."""


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: ClaimVerdict
    reason: str
    evidence: tuple[Citation, ...] = ()
    decisive: bool = True
    """False if other evidence may overrule it."""
    against_ledger: bool = False


def affinity(claim: Scope, other: Scope, actions: Actions) -> float:
    if names_differ(claim, other):
        return 0.0
    shared = claim.terms & other.terms
    score = sum(map(actions.weight, shared)) + len(claim.names & other.names)
    score += 0.35 * len(claim.everything & other.everything - shared)
    ours, theirs = set(actions.link(claim)), set(actions.link(other))
    if (
        not claim.terms & other.everything
        and not claim.bounds
        and not any(actions.is_sure(claim, a) for a in ours & theirs)
    ):
        return 0.0
    if ours & theirs:
        score += 0.75
    elif claim.verbs & other.verbs and not (ours or theirs):
        score += 0.5
    elif acts_differently(claim, other):
        score *= 0.4
    elif ours and theirs:
        score *= 0.7
    return score + 1.5 * len({*claim.bounds} & {*other.bounds}) + 0.5 * bool(claim.bounds and other.bounds)


def acts_differently(claim: Scope, other: Scope) -> bool:
    if not claim.verbs & ACTIONS or not other.verbs & ACTIONS or ANY_ACTION in claim.verbs | other.verbs:
        return False
    return not (claim.verbs & other.terms or other.verbs & claim.terms)


def names_differ(claim: Scope, other: Scope) -> bool:
    """Whether both name a thing of one kind, such as an order or a path, and not the same one."""
    pairs = [(a, b) for a in claim.names for b in other.names if _kind(a) == _kind(b)]
    return bool(pairs) and not any(a == b or _is_inside(a, b) or _is_inside(b, a) for a, b in pairs)


def names_more(claim: Scope, other: Scope) -> bool:
    """Whether a claim adds a thing of a kind that the other names, or a folder above it."""
    kinds = {_kind(name) for name in other.names}
    folders = {name.partition("/")[0] for name in other.names}
    added = (name for name in claim.names - other.names if _kind(name) in kinds or name in folders)
    return any(not any(_is_inside(name, given) for given in other.names) for name in added)


def is_mirrored(claim: Scope, other: Scope) -> bool:
    """Whether they speak of opposite sides of a threshold."""
    ours, theirs = ({bound.side for bound in scope.bounds} for scope in (claim, other))
    return bool(ours and theirs) and ours ^ theirs == {"under", "over"}


def moved_threshold(claim: Scope, bounds: tuple[Bound, ...]) -> bool:
    """Whether a claim gives a number that the stated limits do not bear out."""
    values = {bound.value for bound in bounds}
    return bool(bounds) and any(
        not any(given.admits(bound.value) for given in bounds) if bound.side == "exactly" else bound.value not in values
        for bound in claim.bounds
    )


def qualifiers(scope: Scope, actions: Actions) -> frozenset[str]:
    """The terms that narrow a scope to some of its tool's calls."""
    return scope.objects - actions.generic_terms(scope)


def covers(rule: Scope, claim: Scope, actions: Actions) -> bool:
    """Whether a rule reaches the case that a claim is about."""
    narrowing = qualifiers(rule, actions)
    if (
        (narrowing and narrowing <= claim.exceptions)
        or is_mirrored(claim, rule)
        or names_differ(claim, rule)
        or (rule.bounds and not claim.bounds and not narrowing)
    ):
        return False
    if rule.further and not rule.verbs and not (claim.further or claim.universal):
        return False
    if rule.names and (claim.further or not (rule.names & claim.names or narrowing & claim.terms)):
        return False
    return not narrowing or bool(
        narrowing & (claim.terms | claim.condition if qualifiers(claim, actions) else claim.everything)
    )


def _kind(name: str) -> str:
    if "/" in name:
        return "path"
    return name[0] if name[0] in "#@" else re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", name))


def _is_inside(path: str, folder: str) -> bool:
    return path.startswith(folder + "/") or folder.endswith("/" + path) or path.endswith("/" + folder)
