"""Chooses among the facts that have a claim's value: it must belong to what the text names, and be no coincidence."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from heapq import nlargest

from ....record.pacing import give_way
from ..evidence.facts import Fact, Node, needing
from ..evidence.shelf import Shelf
from ..evidence.store import FactStore
from ..read.claims import AnswerLayout, Mention
from ..read.readings import show
from ..read.vocabulary import label_terms
from .agreement import Hit, is_named
from .attribution import Rival, Subjects
from .chance import strength
from .labels import named_value, other_field
from .lookup import hits_of
from .precision import states
from .support import Support, of_fact

_MAX_HITS, _MAX_TRIES = 12, 6000
"""How many places with the right value are weighed for one claim, and about how many for one text."""


class Matcher:
    """Looks up the `claims` of one text."""

    def __init__(self, layout: AnswerLayout, claims: Sequence[Mention], store: FactStore, is_expression: bool) -> None:
        self._store, self._is_expression = store, is_expression
        self.subjects = Subjects(layout, claims, store)
        self.cited: set[Node] = set()
        """The records and small results that the text quotes firmly. The caller fills it after a first pass."""
        self._tries = max(2, min(_MAX_HITS, _MAX_TRIES // (len(claims) or 1)))

    def match(self, claim: Mention) -> Support | None:
        """The best direct support, or the reason against it. A tool's value wins, unless only a prompt's is exact."""
        found = self.on(claim, self._store.tools)
        if found and found.fact and _is_exact(claim, found):
            return found
        prompted = self._in_prompts(claim)
        if found and found.fact:
            return prompted if prompted and prompted.fact and _is_exact(claim, prompted) else found
        return prompted if prompted and (prompted.fact or not found) else found

    def correction(self, claim: Mention) -> Support | None:
        """What the results have for the record and field that the text names, if it names both."""
        if (fact := named_value(claim, self._store, self.subjects)) and not states(claim, fact):
            return Support("unsupported", note=f"{fact.where()} is {fact.shown()}", expected=fact.shown())
        return None

    def _in_prompts(self, claim: Mention) -> Support | None:
        found = [each for shelf in self._store.prompts.shelves() if (each := self.on(claim, shelf))]
        sound = [each for each in found if each.fact]
        needs = frozenset(choice for each in sound for choice in each.needs)
        given = [
            each.fact.form or abs(each.fact.value) for each in sound if each.fact and each.needs == needing("user")
        ]
        if given and not self._store.prompts.arguments().isdisjoint((*given, *claim.reading.keys)):
            needs |= needing("arguments")
        return replace(sound[-1], needs=needs) if sound else next(iter(found), None)

    def on(self, claim: Mention, shelf: Shelf) -> Support | None:
        """The support among some facts. If they have the value only for something else, it is `unsupported`."""
        store, subjects = self._store, self.subjects
        objection: tuple[Fact, Support] | None = None
        give_way()
        hits = hits_of(claim, shelf, store)
        for hit in nlargest(self._tries, hits, key=lambda hit: self._rank(claim, hit)) if len(hits) > 1 else hits:
            fact = hit.fact
            rival = subjects.rival(claim, fact)
            # The record that the text names may have this value too, further back than a look-up by value goes.
            if same := next((twin for twin in rival.facts if states(claim, twin)), None) if rival else None:
                fact, rival = same, None
                hit = hit._replace(fact=fact, value=hit.value * fact.value / (hit.fact.value or 1))
            if against := self._against(claim, fact, rival):
                objection = objection or (fact, against)
                continue
            link = strength(claim, hit, store, subjects) or ("weak" if self._is_at_hand(fact) else None)
            is_outweighed = objection and is_named(claim, objection[0]) and link == "weak"
            if link and not is_outweighed:
                return replace(_support(claim, hit, store), strength=link)
        return objection[1] if objection else None

    def _is_at_hand(self, fact: Fact) -> bool:
        """An expression has no words to link by. A text needs none for a record or small result that it quotes."""
        return self._is_expression or not self.cited.isdisjoint(fact.surroundings())

    def _rank(self, claim: Mention, hit: Hit) -> tuple[int, ...]:
        fact = hit.fact
        nearness = self.subjects.nearness(claim, self.subjects.names(fact.node))
        fit = 2 * len(label_terms(fact.label) & claim.near) + len(fact.context() & claim.terms)
        return hit.is_exact, fit, -nearness, fact.node.source.sequence

    def _against(self, claim: Mention, fact: Fact, rival: Rival | None) -> Support | None:
        if rival:
            owner = self.subjects.fields(fact.node)[rival.name.field]
            expected = rival.facts[-1].shown() if len({twin.shown() for twin in rival.facts}) == 1 else ""
            right = f"which has {expected}" if expected else "which does not have it"
            note = f"belongs to {owner[:60]}, not to {rival.name.text[:60]}, {right}"
        elif stranger := self.subjects.stranger(claim, fact):
            expected, note = "", f"belongs to {stranger[1][:60]}, not to {stranger[0]}"
        elif other := other_field(claim, fact, self.subjects):
            expected = other.shown()
            note = f"is {fact.label[:60]}, not {other.label[:60]}, which is {expected}"
        else:
            return None
        return Support("unsupported", places=(fact.where(),), note=note, expected=expected)


def _is_exact(claim: Mention, found: Support) -> bool:
    return not claim.amounts or any(abs(found.value) == abs(amount.value) for amount in claim.amounts)


def _support(claim: Mention, hit: Hit, store: FactStore) -> Support:
    fact = hit.fact
    if hit.amount is None:
        return of_fact(fact, claim.amounts[0].value if claim.amounts else Decimal(0))
    if not hit.is_exact or hit.how:
        stated = fact.shown() + (f" {fact.unit.name}" if fact.unit and not fact.unit.vague else "")
        how = ", ".join(filter(None, (stated, hit.how, "" if hit.is_exact else "rounded")))
    else:
        how = f"read as {show(hit.amount.value)}" if _has_decimal_comma(claim, store) else ""
    return of_fact(fact, hit.value, hit.amount.unit, how)


def _has_decimal_comma(claim: Mention, store: FactStore) -> bool:
    if store.locale.decimal_comma:
        return "," in claim.written or "." in claim.written
    return 0 < claim.written.find(".") < claim.written.find(",")
