"""Notices when a value is in the evidence, but under another field or item than the one that the text names."""

import re

from ..evidence.facts import Fact, Node, telling_terms
from ..read.claims import Mention
from ..read.readings import show
from ..read.units import conversions
from ..read.vocabulary import label_terms
from .precision import interval

_MAX_NEIGHBOURS = 100


def misattribution(claim: Mention, fact: Fact) -> str:
    """A note for the source, or "" if nothing in the sentence points elsewhere."""
    if fact.in_prose:
        return ""
    return _other_field(claim, fact) or _other_item(claim, fact)


def _other_field(claim: Mention, fact: Fact) -> str:
    own = label_terms(fact.label)
    for other in fact.node.facts[:_MAX_NEIGHBOURS]:
        named = telling_terms(other.label)
        is_named = named and named <= claim.near and (own.isdisjoint(claim.near) or own < named)
        if is_named and _is_alike(fact, other) and not _is_quoted(claim, other):
            return f"the text names {other.label}, which is {_shown(other)}"
    return ""


def _other_item(claim: Mention, fact: Fact) -> str:
    row = fact.node
    if row.parent is None or fact.key == "" or len(row.parent.children) < 2 or mentioned_name(row, claim.near):
        return ""
    for other in row.parent.children[:_MAX_NEIGHBOURS]:
        if other is row or not (name := mentioned_name(other, claim.terms)):
            continue
        twin = next((each for each in other.facts if each.key == fact.key and _is_alike(fact, each)), None)
        if twin and not mentioned_name(row, claim.terms) and not _is_quoted(claim, twin):
            return f"the text names {name}, whose {fact.label or 'value'} is {_shown(twin)}"
    return ""


def mentioned_name(row: Node, said: frozenset[str]) -> str:
    """The first of an item's names that is wholly among the terms said."""
    names = [name for _, name in row.names] + ([str(row.key)] if telling_terms(row.key) else [])
    return next((name for name in names if (words := label_terms(name)) and words <= said), "")


def _is_alike(fact: Fact, other: Fact) -> bool:
    """Whether they are different values of the same kind."""
    if fact.form or other.form:
        return fact.form != other.form and fact.form[:2] == other.form[:2] and fact.form.startswith("@")
    units = [each.unit.dimension for each in (fact, other) if each.unit]
    return fact.value != other.value and len(set(units)) < 2


def _is_quoted(claim: Mention, fact: Fact) -> bool:
    """Whether the sentence gives that value too, so that the name belongs to it."""
    if fact.form:
        return sum(char.isdigit() for char in claim.clause) > 0 or _shown(fact)[:5] in claim.sentence
    stated = [amount for amount in claim.amounts if conversions(amount.unit, fact.unit)]
    fits = (
        interval(a, claim.hedge).holds(fact.value * factor) for a in stated for factor in conversions(a.unit, fact.unit)
    )
    return any(fits) or bool(re.search(rf"(?<![0-9.]){int(abs(fact.value))}(?![0-9])", claim.clause.replace(",", "")))


def _shown(fact: Fact) -> str:
    return fact.form.lstrip("@T") or show(fact.value)
