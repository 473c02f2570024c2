"""Decides, once support has been looked for, which readings were only words: "the cheaper one", "S3", "two tips"."""

import re

from .derive.counts import listed_lines
from .evidence.store import FactStore
from .match.support import Support
from .read.claims import AnswerLayout, Mention
from .read.identifiers import is_term
from .read.naming import name_tokens
from .read.vocabulary import terms

_PARTS_OF_AN_ANSWER = terms(
    "options ways steps things questions tips points reasons notes choices approaches suggestions recommendations "
    "takeaways examples alternatives possibilities caveats observations considerations ideas parts"
)
_RANKED = re.compile(r"\b(?:rank\w*|placed?|finished|came|on the|by the|until the|due the):?$")
_PROPER_NAME = re.compile(r"([a-z]?[A-Z][A-Za-z&]+) $")
_NAME_NUMBER = re.compile(r"[1-9][0-9]{0,3}(?:\.[0-9]{1,2})?")
_TALLIES = name_tokens("total sum count average score")
_OPERATOR_BEFORE = re.compile(r"[a-z)] (?:[×x*/÷]|[-+<>≤≥]=?(?<![a-z] -))$")
_OPERATOR_AFTER = re.compile(r" [×x*] [^\W\d]")
_HAS_ONE = re.compile(r"\b(?:is|was|found|has|have|only|just|exactly)$")


def is_mere_word(claim: Mention) -> bool:
    """Whether it is never reported, whatever the evidence holds."""
    return claim.reading.optional and claim.written.isalpha() and not claim.counted


def is_reportable(claim: Mention, support: Support, layout: AnswerLayout, store: FactStore) -> bool:
    if support.verdict in ("tool", "derived"):
        return not is_mere_word(claim)
    if claim.counted and claim.counted[-1] in _PARTS_OF_AN_ANSWER and claim.amounts[0].value <= 12:
        listed = len(listed_lines(layout.lines, claim.line))
        return listed != claim.amounts[0].value and (listed > 0 or claim.written.isdigit())
    if claim.written.lower() == "two" and claim.word_before in ("these", "those", "the", "between"):
        return _can_be_counted(claim, store)
    is_refuted = support.verdict == "unsupported" and support.source
    if (_is_in_a_name(claim, store) and not is_refuted) or _is_constant(claim):
        return False
    if not claim.reading.optional:
        return True
    if claim.reading.kind == "identifier":
        key = claim.reading.keys[0]
        return not is_term(key) and (claim.is_introduced_as_name or store.tools.has_series_of(key))
    if claim.written.isalpha():
        return _can_be_counted(claim, store) and bool(_HAS_ONE.search(claim.before))
    return bool(_RANKED.search(claim.before))


def _is_in_a_name(claim: Mention, store: FactStore) -> bool:
    """Whether it follows a proper name that no result uses, as in "S&P 500". A result's "Fedora 40" is checked."""
    name = _PROPER_NAME.search(claim.lead)
    if not name or not _NAME_NUMBER.fullmatch(claim.written) or claim.is_introduced_as_name or claim.hedge:
        return False
    # A capital says nothing at the start of a sentence, or in German.
    is_plain = claim.counted or store.locale.language == "de" or not any(map(str.isalpha, claim.lead[: name.start()]))
    tokens = name_tokens(name[1])
    return not (name[1][1:].islower() and (is_plain or not tokens)) and not (
        tokens & _TALLIES or tokens & store.tools.words()
    )


def _is_constant(claim: Mention) -> bool:
    """Whether it is a plain factor or bound in a formula, as in "profit / revenue x 100" and "1 GBP = 112 INR"."""
    if claim.written in ("0", "1", "2", "12", "100", "365", "1000"):
        return bool(_OPERATOR_BEFORE.search(claim.before) or _OPERATOR_AFTER.match(claim.after))
    return claim.written.startswith("1 ") and claim.after.startswith(" = ")


def _can_be_counted(claim: Mention, store: FactStore) -> bool:
    return any(next(store.lists_named(noun), None) for noun in claim.counted)
