"""Whether a value of the right size is also the right kind of thing: its sign, its unit, and what it counts."""

from decimal import Decimal
from typing import NamedTuple

from ...text.words import stem
from ..evidence.facts import GENERIC_TERMS, Fact
from ..evidence.store import FactStore
from ..read.claims import Mention
from ..read.moments import may_be_year
from ..read.readings import Amount
from ..read.units import COUNT
from ..read.vocabulary import NEGATIVE, label_terms, terms

_COUNT_TERMS = terms("count total number num size length quantity qty found sum")
_QUANTITY_TERMS = _COUNT_TERMS | terms("amount price cost balance average")
_NEVER_COUNTS = terms("page priority level rank index position line floor month day hour status code type offset")


class Hit(NamedTuple):
    """A fact that a claim may state. A date, time or identifier has no `amount`."""

    fact: Fact
    amount: Amount | None = None
    value: Decimal = Decimal(0)
    """The fact's value in the claim's unit and scale."""
    how: str = ""

    @property
    def is_exact(self) -> bool:
        return self.amount is None or abs(self.value) == abs(self.amount.value)


def is_named(claim: Mention, fact: Fact) -> bool:
    """Whether the sentence names the value's field, or shares a word with the words beside it."""
    if fact.in_prose:
        return not label_terms(fact.label).isdisjoint(claim.near)
    own_name = fact.node.title() if isinstance(fact.node.key, str) and fact.node.key else frozenset()
    return not (label_terms(fact.label) | own_name).isdisjoint(claim.terms)


def is_said_to_be_a_quantity(claim: Mention) -> bool:
    return not claim.near.isdisjoint(_QUANTITY_TERMS) and not claim.header


def sign_agrees(claim: Mention, amount: Amount, hit: Hit) -> bool:
    sign, fact = claim.reading.sign, hit.fact
    if sign == "?" or fact.field.sign_unsure or not hit.value or (hit.value < 0) == (amount.value < 0):
        return True
    if sign == "-":
        is_paired = fact.in_prose and "+" in claim.sentence  # as in a diff's "+27 / -64"
        return is_paired or bool(NEGATIVE.search(f"{fact.label} {claim.clause}".lower().replace("_", " ")))
    said = f"{claim.before} {claim.after} {claim.header}".lower()
    # A ledger's debits are spoken of without their sign, and the words for a loss are known in English only.
    is_unsigned = fact.label.lower() == "amount" or fact.node.source.formula or not claim.is_english
    return claim.direction <= 0 and bool(is_unsigned or NEGATIVE.search(said))


def type_agrees(claim: Mention, amount: Amount, hit: Hit, store: FactStore) -> bool:
    fact, unit = hit.fact, amount.unit
    if unit is None and fact.unit and fact.unit.dimension == "ratio" and hit.how and abs(amount.value) >= 1:
        return False
    if claim.counted and unit is None:
        is_close = hit.is_exact or bool(claim.hedge) or amount.value >= 100 or is_named(claim, fact)
        return is_close and _may_count(claim, fact, store)
    is_year = fact.in_prose and fact.unit is None and may_be_year(fact.value)
    if (claim.is_year or is_year) and not hit.is_exact:
        return False
    return hit.is_exact or not (claim.reading.in_range and amount.value < 1000 * amount.step)


def _may_count(claim: Mention, fact: Fact, store: FactStore) -> bool:
    """Whether a value can be a count of the things that the claim counts."""
    label = label_terms(fact.label)
    if fact.unit and stem(fact.unit.name) == claim.counted[-1]:  # "7 free days"
        return True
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
        is_generic = not fact.in_prose and label <= GENERIC_TERMS | _COUNT_TERMS
        return is_about or (not is_inside and (is_generic or claim.counted[-1] in fact.node.title() - label))
    return fact.in_prose or not label or not label.isdisjoint(claim.terms) or not label <= _NEVER_COUNTS
