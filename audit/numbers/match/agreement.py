"""Whether a value of the right size is also the right kind of thing: its sign, its unit, and what it counts."""

from decimal import Decimal
from typing import NamedTuple

from ..evidence.facts import GENERIC_TERMS, Fact
from ..evidence.store import FactStore
from ..read.claims import Mention
from ..read.readings import Amount
from ..read.units import COUNT
from ..read.vocabulary import NEGATIVE, label_terms, terms
from .attribution import mentioned_name

_COUNT_TERMS = terms("count total number num size length quantity qty found sum")
_QUANTITY_TERMS = _COUNT_TERMS | terms("amount price cost balance average")
_NEVER_COUNTS = terms("page priority level rank index position line floor month day hour status code type offset")
CROWD = 4
"""How many values must lie close together before finding one of them says little."""


class Hit(NamedTuple):
    fact: Fact
    amount: Amount
    value: Decimal
    """The fact's value in the claim's unit and scale."""
    how: str


def is_named(claim: Mention, fact: Fact) -> bool:
    """Whether the sentence names the value's field, or shares a word with the words beside it."""
    if fact.in_prose:
        return not label_terms(fact.label).isdisjoint(claim.near)
    in_table = fact.node.parent is not None and fact.node.parent.is_table
    return not (fact.context() if in_table else label_terms(fact.label) | _own_name(fact)).isdisjoint(claim.terms)


def _own_name(fact: Fact) -> frozenset[str]:
    return fact.node.title() if isinstance(fact.node.key, str) and fact.node.key else frozenset()


def is_said_to_be_a_quantity(claim: Mention) -> bool:
    return not claim.near.isdisjoint(_QUANTITY_TERMS) and not claim.header


def sign_agrees(claim: Mention, hit: Hit) -> bool:
    sign = claim.reading.sign
    if sign == "?" or hit.fact.sign_unsure or not hit.value or (hit.value < 0) == (hit.amount.value < 0):
        return True
    if sign == "-":
        return bool(NEGATIVE.search(f"{hit.fact.label} {claim.clause}".lower().replace("_", " ")))
    said = f"{claim.before} {claim.after} {claim.header}".lower()
    return claim.direction <= 0 and (bool(NEGATIVE.search(said)) or bool(hit.fact.node.source.formula))


def type_agrees(claim: Mention, hit: Hit, crowd: list[Fact], store: FactStore) -> bool:
    fact, unit = hit.fact, hit.amount.unit
    is_exact = abs(hit.value) == abs(hit.amount.value)
    if claim.reading.kind == "identifier" and not claim.amounts:
        return fact.unit is None and not hit.how
    if unit is None and fact.unit and fact.unit.dimension == "ratio" and hit.how and abs(hit.amount.value) >= 1:
        return False
    if claim.counted and unit is None:
        is_close = is_exact or bool(claim.hedge) or hit.amount.value >= 100 or is_named(claim, fact)
        return is_close and _may_count(claim, fact, bool(crowd), store)
    is_year = fact.in_prose and fact.unit is None and 1990 <= fact.value <= 2040
    if (claim.is_year or is_year) and not is_exact:
        return False
    if is_exact:
        return _unit_is_credible(claim, hit, bool(crowd))
    if claim.reading.in_range and hit.amount.value < 1000 * hit.amount.step and not hit.how:
        return is_named(claim, fact) and not crowd
    # Among many values, one would round to this by chance, so the text must name its field or item.
    alike = sum(other.label == fact.label for other in crowd)
    return not crowd or (is_named(claim, fact) and alike < CROWD) or _is_item_named(claim, fact)


def _unit_is_credible(claim: Mention, hit: Hit, is_crowded: bool) -> bool:
    """Whether a value that has no unit may be taken to be in the claim's."""
    fact, unit = hit.fact, hit.amount.unit
    if (unit is None and not hit.how) or fact.unit is not None or is_named(claim, fact):
        return True
    if fact.in_prose:
        return not is_crowded and abs(fact.value) >= 10
    return not is_crowded or _is_generic(fact) or (unit is not None and unit.dimension == "money")


def _is_item_named(claim: Mention, fact: Fact) -> bool:
    return not fact.in_prose and bool(mentioned_name(fact.node, claim.terms))


def _is_generic(fact: Fact) -> bool:
    return not fact.in_prose and label_terms(fact.label) <= GENERIC_TERMS | _COUNT_TERMS


def _may_count(claim: Mention, fact: Fact, crowded: bool, store: FactStore) -> bool:
    """Whether a value can be a count of the things that the claim counts."""
    label = label_terms(fact.label)
    if claim.counted[-1] in label:
        return fact.unit is None or fact.unit.vague or bool(claim.label)
    if fact.unit not in (None, COUNT) and fact.label != "amount" and not claim.label:
        return False
    if abs(fact.value) >= 100:
        return True
    listed = list(store.lists_named(claim.counted[-1]))
    if listed and fact.node.source.verdict == "tool":
        # The things can be counted, so another field that happens to hold this number is no support.
        is_inside = any(node in listed for node in fact.node.lineage()) and not fact.in_prose
        is_about = not label.isdisjoint(claim.counted) and label <= _COUNT_TERMS | claim.terms
        return is_about or (not is_inside and (_is_generic(fact) or claim.counted[-1] in fact.node.title() - label))
    if not label.isdisjoint(claim.terms):
        return True
    if not fact.in_prose and label and label <= _NEVER_COUNTS:
        return False
    is_tally = not fact.in_prose and (not label.isdisjoint(_COUNT_TERMS) or fact.label.endswith("s"))
    return not crowded or is_tally or is_named(claim, fact) or _is_item_named(claim, fact)
