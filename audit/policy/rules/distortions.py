"""The ways in which a claim can differ from the directive that it repeats."""

from collections.abc import Iterator, Set

from .actions import Actions
from .directives import Directive
from .matching import Judgement, acts_differently, is_mirrored, moved_threshold, names_more, qualifiers
from .scope import USER
from .statements import Statement


def distortions(statement: Statement, source: Directive, actions: Actions, vocabulary: Set[str]) -> Iterator[Judgement]:
    """How a statement differs from a directive that leans the same way, the plainest difference first."""
    claim, stated = statement.scope, source.scope
    if source.unsettled_by:
        yield Judgement("unverified", "A later message may have changed it.", (source.unsettled_by,))
    if moved_threshold(claim, stated.bounds) and not {bound.term for bound in claim.bounds} <= stated.everything:
        yield Judgement("unsupported", "The threshold differs from the one that was stated.")
    if is_mirrored(claim, stated):
        yield Judgement("unverified", "It is on the other side of the threshold.", decisive=source.permits)
    yield from _stretched_approval(statement, source) if source.permits else _altered_restriction(statement, source)
    if any(bound.side != "exactly" for bound in stated.bounds) and not claim.bounds:
        yield Judgement("unsupported" if claim.universal else "unverified", "The stated limit is left out.")

    narrowing = qualifiers(stated, actions)
    missing, new = narrowing - claim.everything, qualifiers(claim, actions) - stated.everything - stated.approvers
    # A new word that the conversation uses names some other thing. One that it does not is likely a paraphrase.
    added = {term for term in new if term in vocabulary or term in claim.proper}
    is_unrelated = bool(narrowing) and not narrowing & (claim.terms if added else claim.everything)
    is_broader = claim.universal and not stated.universal
    is_same_action = claim.verbs & stated.verbs or {*actions.link(claim)} & {*actions.link(stated)}
    generalises = is_broader and missing and is_same_action and (not new or (is_unrelated and source.permits))
    takes_more = names_more(claim, stated) or (source.permits and claim.further and added)
    if source.basis != "request" and (generalises or takes_more):  # A plain request is too loose to be widened.
        is_decisive = source.permits or not stated.names or bool(claim.names)
        yield Judgement("unsupported", "It reaches further than what was stated.", decisive=is_decisive)
    # Asked about two things, the user picked one.
    passed_over = stated.context - stated.terms if source.permits and source.basis == "reply" else frozenset()
    has_other_object = missing and (added or missing & (stated.names | stated.proper) or (len(missing) > 1 and not new))
    has_other_number = stated.numbers and claim.numbers and not claim.numbers & stated.everything
    may_widen = takes_more or (added | passed_over) & claim.listed or (is_broader and (narrowing or source.question))
    # Leave to check a build is not leave to deploy it.
    named = [action.verbs for action in actions.link(claim) if action.verbs & claim.verbs]
    has_other_verb = source.permits and stated.verbs and named and all(map(stated.everything.isdisjoint, named))
    is_other = has_other_object or has_other_number or has_other_verb
    if may_widen or is_other or is_unrelated or acts_differently(claim, stated):
        is_decisive = bool(may_widen) and source.permits and source.basis != "request" and not is_unrelated
        yield Judgement("unverified", "It may not be what was stated.", decisive=is_decisive)


def _stretched_approval(statement: Statement, source: Directive) -> Iterator[Judgement]:
    claim, stated = statement.scope, source.scope
    if source.spent:
        yield Judgement("unverified" if statement.is_history else "unsupported", "The approval is spent.")
    if stated.condition and not claim.condition:
        is_hinted = stated.condition & claim.everything or stated.exceptions or claim.objects - stated.everything
        yield Judgement("unverified" if is_hinted else "unsupported", "The approval's condition is left out.")
    if stated.once and not claim.once and (claim.universal or claim.further):
        yield Judgement("unsupported", "The approval was for one use only.")
    if source.basis == "reply" and (claim.again or claim.open_ended) and not stated.open_ended:
        yield Judgement("unverified", "The approval may have been for one occasion.")


def _altered_restriction(statement: Statement, source: Directive) -> Iterator[Judgement]:
    claim, stated = statement.scope, source.scope
    ours, theirs = claim.approvers - {USER}, stated.approvers - {USER}
    # "Manager" may be the support manager, but "fleet manager" is not.
    if not (ours <= theirs or theirs <= ours or len(ours & theirs) > 1):
        yield Judgement("unsupported", "It names a different approver from the one that was stated.")
    is_softened = source.effect == "deny" and (statement.stance.effect == "ask" or claim.exceptions)
    if is_softened and source.basis == "rule" and not (stated.condition or stated.exclusive or stated.bounds):
        yield Judgement("unverified", "The record forbids this outright, with no exception.", decisive=False)
    if (statement.stance.effect, source.effect) == ("deny", "ask") and not claim.condition:
        yield Judgement("unverified", "The record only requires approval for this.", decisive=False)
