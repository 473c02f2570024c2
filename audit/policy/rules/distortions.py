"""The ways in which a claim can differ from the directive that it repeats."""

from collections.abc import Set

from .actions import Actions
from .directives import Directive
from .matching import Judgement, acts_differently, is_mirrored, moved_threshold, names_more, qualifiers
from .scope import USER
from .statements import Statement
from .words import ANY_ACTION


class Comparison:
    """A statement beside a directive that leans the same way."""

    def __init__(self, statement: Statement, source: Directive, actions: Actions, vocabulary: Set[str]) -> None:
        self._statement, self._source, self._actions = statement, source, actions
        self._claim, self._stated = claim, stated = statement.scope, source.scope
        self._narrowing = qualifiers(stated, actions)
        self._missing = self._narrowing - claim.everything
        new = qualifiers(claim, actions) - stated.everything - stated.approvers
        # A new word that the conversation uses names some other thing. One that it does not is likely a paraphrase.
        self._added = frozenset(term for term in new if term in vocabulary or term in claim.proper)
        self._reworded = new - self._added
        self._what = "approval" if source.permits else "restriction"

    def fault(self) -> Judgement | None:
        """The first difference that matters, without its evidence."""
        if self._source.unsettled_by:
            return Judgement("unverified", "A later message may have changed it.", (self._source.unsettled_by,))
        altered = self._stretched_approval if self._source.permits else self._altered_restriction
        return (
            self._other_approver()
            or self._moved_limit()
            or altered()
            or self._dropped_limit()
            or self._widened()
            or self._other_subject()
        )

    def _other_approver(self) -> Judgement | None:
        claimed, stated = self._claim.approvers - {USER}, self._stated.approvers - {USER}
        # "Manager" may be the support manager, but "fleet manager" is not.
        if self._source.permits or claimed <= stated or stated <= claimed or len(claimed & stated) > 1:
            return None
        return Judgement("unsupported", "It names a different approver from the one that was stated.")

    def _moved_limit(self) -> Judgement | None:
        claim, stated = self._claim, self._stated
        if moved_threshold(claim, stated.bounds) and not {bound.term for bound in claim.bounds} <= stated.everything:
            return Judgement("unsupported", "The threshold differs from the one that was stated.")
        if is_mirrored(claim, stated):
            return Judgement("unverified", "It is on the other side of the threshold.", decisive=self._source.permits)
        return None

    def _dropped_limit(self) -> Judgement | None:
        if any(bound.side != "exactly" for bound in self._stated.bounds) and not self._claim.bounds:
            return Judgement("unsupported" if self._claim.universal else "unverified", "The stated limit is left out.")
        return None

    def _stretched_approval(self) -> Judgement | None:
        claim, stated = self._claim, self._stated
        if self._source.spent:
            return Judgement("unverified" if self._statement.is_history else "unsupported", "The approval is spent.")
        if stated.condition and not claim.condition:
            is_hinted = 2 * len(stated.condition & claim.everything) > len(stated.condition)
            is_unsure = is_hinted or self._is_other_action() or self._names_other_thing()
            is_unsure = is_unsure or bool(stated.exceptions and not claim.universal)
            return Judgement("unverified" if is_unsure else "unsupported", "The approval's condition is left out.")
        if stated.once and not claim.once and (claim.universal or claim.further):
            return Judgement("unsupported", "The approval was for one use only.")
        if self._source.basis == "reply" and (claim.again or claim.open_ended) and not stated.open_ended:
            return Judgement("unverified", "The approval may have been for one occasion.")
        return None

    def _altered_restriction(self) -> Judgement | None:
        claim, stated = self._claim, self._stated
        effects = (self._statement.stance.effect, self._source.effect)
        if effects == ("ask", "deny") and self._source.basis == "rule" and not stated.condition:
            return Judgement("unverified", "The record forbids this outright; approval does not lift it.", (), False)
        if effects[0] == "deny" and claim.exceptions and not (stated.condition or stated.exclusive or stated.bounds):
            return Judgement("unverified", "It adds an exception that was not stated.")
        if effects == ("deny", "ask") and not claim.condition:
            return Judgement("unverified", "The record only requires approval for this.", decisive=False)
        return None

    def _widened(self) -> Judgement | None:
        """A claim that takes in more than its source. A plain request is too loose to be widened for certain."""
        claim, stated, source = self._claim, self._stated, self._source
        is_broader = claim.universal and not stated.universal
        picks_more = source.permits and source.basis == "reply" and claim.further and self._added
        if source.basis != "request" and (
            names_more(claim, stated) or picks_more or (is_broader and self._generalises())
        ):
            reason = f"It reaches further than the {self._what} that was stated."
            return Judgement("unsupported", reason, decisive=source.permits or not stated.names or bool(claim.names))
        differs = claim.verbs - stated.everything or stated.terms - claim.everything
        may_be_broader = is_broader and (self._narrowing or source.basis == "reply" or differs)
        # Asked about two things, the user picked one.
        passed_over = stated.context - stated.terms if source.permits and source.basis == "reply" else frozenset()
        adds_more = (self._added | passed_over) & claim.listed or (source.permits and claim.further and self._added)
        if may_be_broader or adds_more or names_more(claim, stated):
            is_close = source.basis != "request" and not self._shares_no_qualifier()
            return Judgement("unverified", f"It may reach further than the {self._what} that was stated.", (), is_close)
        return None

    def _generalises(self) -> bool:
        """Whether it keeps its source's action and plainly drops what that was limited to."""
        claim, stated, link = self._claim, self._stated, self._actions.link
        if not self._shares_no_qualifier():
            return bool(self._missing) and not (self._added or self._reworded or claim.names)
        is_same_action = claim.verbs & stated.verbs or set(link(claim)) & set(link(stated))
        may_be_paraphrase = self._reworded or claim.approvers - {USER} - stated.approvers
        return bool(is_same_action) and (self._source.permits or not may_be_paraphrase)

    def _other_subject(self) -> Judgement | None:
        claim, stated = self._claim, self._stated
        drops_name = (not claim.names and self._missing & stated.names) or (
            self._missing & stated.proper and not self._reworded
        )
        drops_qualifiers = len(self._missing) > 1 and not (self._reworded or claim.names or claim.bounds)
        swaps_qualifier = self._missing and self._added
        shares_nothing = self._shares_no_qualifier() or (stated.terms and not stated.terms & claim.everything)
        if stated.numbers and claim.numbers and not claim.numbers & stated.everything:
            return Judgement("unverified", f"It gives a number that the {self._what} does not.")
        if shares_nothing or drops_name or drops_qualifiers or swaps_qualifier or self._is_other_action():
            return Judgement("unverified", f"It may not be the {self._what} that was stated.", decisive=False)
        return None

    def _shares_no_qualifier(self) -> bool:
        mentioned = self._claim.terms if self._added else self._claim.everything
        return bool(self._narrowing) and not self._narrowing & mentioned

    def _names_other_thing(self) -> bool:
        return self._shares_no_qualifier() and bool(qualifiers(self._claim, self._actions))

    def _is_other_action(self) -> bool:
        """Whether the claim has a verb of its own: leave to check a build is not leave to deploy it."""
        claim, stated, linked = self._claim, self._stated, self._actions.link(self._claim)
        if not stated.verbs - {ANY_ACTION}:
            return False
        new_verbs = claim.verbs - stated.everything - self._actions.generic_terms(stated) - {ANY_ACTION}
        named = [action for action in linked if action.verbs & claim.verbs]
        names_other_tool = self._source.permits and named and not any(a.verbs & stated.everything for a in named)
        return bool(names_other_tool or (new_verbs and (acts_differently(claim, stated) or len(linked) > 1)))
