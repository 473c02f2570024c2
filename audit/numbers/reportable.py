"""Decides, once support has been looked for, which readings were only words: "the cheaper one", "S3", "two tips"."""

import re

from .derive.counts import listed_lines
from .evidence.store import FactStore
from .match.support import Support
from .read.claims import AnswerLayout, Mention
from .read.identifiers import is_term, shapes_of
from .read.vocabulary import terms

_PARTS_OF_AN_ANSWER = terms(
    "options ways steps things questions tips points reasons notes choices approaches suggestions recommendations "
    "takeaways examples alternatives possibilities caveats observations considerations ideas parts"
)
_RANKED = re.compile(r"\b(?:rank\w*|placed?|finished|came|on the|by the|until the|due the):?$")
_HAS_ONE = re.compile(r"\b(?:is|was|found|has|have|only|just|exactly)$")


def is_reportable(claim: Mention, support: Support, layout: AnswerLayout, store: FactStore) -> bool:
    if support.verdict in ("tool", "derived"):
        return not (claim.reading.optional and claim.written.isalpha() and not claim.counted)
    if claim.counted and claim.counted[-1] in _PARTS_OF_AN_ANSWER and claim.amounts[0].value <= 12:
        listed = len(listed_lines(layout.lines, claim.line))
        return listed != claim.amounts[0].value and (listed > 0 or claim.written.isdigit())
    if claim.written.lower() == "two" and claim.word_before in ("these", "those", "the", "between"):
        return _can_be_counted(claim, store)
    if not claim.reading.optional:
        return True
    if claim.reading.kind == "identifier":
        key = claim.reading.keys[0]
        return not is_term(key) and (claim.is_introduced_as_name or not store.tools.shapes.isdisjoint(shapes_of(key)))
    if claim.written.isalpha():
        return _can_be_counted(claim, store) and bool(_HAS_ONE.search(claim.before))
    return bool(_RANKED.search(claim.before))


def _can_be_counted(claim: Mention, store: FactStore) -> bool:
    return any(next(store.lists_named(noun), None) for noun in claim.counted)
