"""Notices when the text calls a value by the name of another field of its record."""

import re
from collections.abc import Iterator

from ..evidence.facts import Fact
from ..evidence.store import FactStore
from ..read.claims import Mention
from ..read.naming import name_tokens
from ..read.scopes import AS_NAME
from ..read.units import conversions
from ..read.vocabulary import FUNCTION_WORDS
from .attribution import Subjects
from .precision import is_comparable
from .said import said_in

_WORD = re.compile(r"[^\W_]+|[,;:()]")
_MAX_FIELDS = 60


def other_field(claim: Mention, fact: Fact, subjects: Subjects) -> Fact | None:
    """The field that the text names for this number, if that is not the fact's own."""
    neighbours = () if fact.in_prose else _neighbours(fact)
    others = [other for other in neighbours if other.label != fact.label and _can_be_confused(fact, other)]
    others = [other for other in others if not (claim.counted and other.value % 1)]
    if not others:
        return None
    own, clause = name_tokens(fact.label), subjects.outline.scopes(claim)[0]
    record = said_in(subjects.names(fact.node)) | name_tokens(str(fact.node.key))
    called = [tokens for phrase in _phrases(claim) if (tokens := name_tokens(phrase) - record - own)]
    for other in others:
        named = name_tokens(other.label)
        if not named - own - record or not (own - named).isdisjoint(clause.tokens):
            continue
        # In a map such as {"Leeds": 412}, or a table with a column for each year, the field is itself a name.
        is_name = (not other.label.islower() and not claim.label) or any(map(str.isdigit, other.label))
        is_named = is_name and all(clause.tokens.get(token) == AS_NAME for token in named - own)
        start, end = clause.extent or (0, 0)
        is_called = is_named or (named - own in called and named <= clause.tokens.keys())
        if is_called and not subjects.is_stated(claim, [other], (start, max(end, claim.sentence_end))):
            return other
    return None


def named_value(claim: Mention, store: FactStore, subjects: Subjects) -> Fact | None:
    """What the results have for the field and the record that the text names for a number, if it names both."""
    for tokens in filter(None, map(name_tokens, _phrases(claim))):
        newest = (store.tools.latest_in(column) for column in store.tools.fields.get(tokens, ())[-4:])
        columns = [subjects.twins(fact) for fact in newest if is_comparable(claim, fact)]
        lone = {record: column for column in columns for record in column.records.lone}
        if len(nearest := subjects.nearest(claim, lone)) == 1:
            values, records = lone[nearest[0]]
            return values[records.lone[nearest[0]]]
    return None


def _neighbours(fact: Fact) -> Iterator[Fact]:
    lines = fact.node.parent.children if fact.key == "" and fact.node.parent else [fact.node]
    named = (line for line in lines[:_MAX_FIELDS] if line.names[1:] == fact.node.names[1:])
    return (other for line in named for other in line.facts[:_MAX_FIELDS] if not other.in_prose)


def _can_be_confused(fact: Fact, other: Fact) -> bool:
    """Whether they are different values of one kind."""
    if fact.form or other.form:
        return fact.form != other.form and fact.form[:1] == other.form[:1] == "@" and len(fact.form) == len(other.form)
    return abs(fact.value) != abs(other.value) and bool(conversions(fact.unit, other.unit))


def _phrases(claim: Mention) -> list[str]:
    """What the number is called: its label, or else the last unbroken run of words before it and what it counts."""
    if claim.label:
        return [claim.label]
    run: list[str] = []
    for word in reversed(_WORD.findall(claim.before)):
        if word.isalpha() and word not in FUNCTION_WORDS:
            run.insert(0, word)
        elif run or word not in FUNCTION_WORDS:
            break
    following = _WORD.findall(claim.after[:30])[:1]
    return [" ".join(claim.counted)] if claim.counted else [" ".join(run), *following]
