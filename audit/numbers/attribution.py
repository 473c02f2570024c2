"""Notices when a value is in the evidence, but under another field or item than the one that the text names."""

from .claims import Claim
from .facts import GENERIC_TERMS, Fact, Node
from .readings import show
from .vocabulary import label_terms

_MAX_NEIGHBOURS = 100


def misattribution(claim: Claim, fact: Fact) -> str:
    """A note for the source, or "" if nothing in the sentence points elsewhere."""
    if fact.in_prose:
        return ""
    return _other_field(claim, fact) or _other_item(claim, fact)


def _other_field(claim: Claim, fact: Fact) -> str:
    own = label_terms(fact.label)
    for other in fact.node.facts[:_MAX_NEIGHBOURS]:
        named = label_terms(other.label) - GENERIC_TERMS
        if named and named <= claim.near and _is_alike(fact, other) and (own.isdisjoint(claim.near) or own < named):
            return f"the text names {other.label}, which is {_shown(other)}"
    return ""


def _other_item(claim: Claim, fact: Fact) -> str:
    row = fact.node
    if row.parent is None or len(row.parent.children) < 2 or mentioned_name(row, claim.near):
        return ""
    for other in row.parent.children[:_MAX_NEIGHBOURS]:
        name = other is not row and mentioned_name(other, claim.terms)
        twin = name and next((each for each in other.facts if each.key == fact.key and _is_alike(fact, each)), None)
        if twin and not mentioned_name(row, claim.terms):
            return f"the text names {name}, whose {fact.label or 'value'} is {_shown(twin)}"
    return ""


def mentioned_name(row: Node, said: frozenset[str]) -> str:
    """The first of an item's names that is wholly among the terms said."""
    names = [name for _, name in row.names] + ([row.key] if isinstance(row.key, str) else [])
    return next((name for name in names if (words := label_terms(name)) and words <= said), "")


def _is_alike(fact: Fact, other: Fact) -> bool:
    """Whether they are different values of the same kind."""
    if fact.form or other.form:
        return fact.form != other.form and fact.form[:2] == other.form[:2] and fact.form.startswith("@")
    units = [each.unit.dimension for each in (fact, other) if each.unit]
    return fact.value != other.value and len(set(units)) < 2


def _shown(fact: Fact) -> str:
    return fact.form.lstrip("@T") or show(fact.value)
