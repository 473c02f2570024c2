"""What a result's names and wording say about a value: whether it is an identifier, its unit and its label."""

import re
from functools import lru_cache

from ...text.words import word_set
from ..read.literals import Value
from ..read.readings import Reading
from ..read.units import COUNT, SPELLINGS, Unit, unit_of_field
from ..read.vocabulary import IDENTIFIER_CUES, split_words

_IDENTIFIER_FIELDS = word_set("id ids uuid guid pk zip zipcode postcode sku isbn iban phone version pid number no nr")
_RATIO_FIELD = re.compile("rat(?:e|io)|growth|margin|share|change", re.IGNORECASE)
_FIELD_BEFORE = re.compile(r"""([A-Za-z_][\w ()%-]{0,40})["'*]*\s?[:=]\s*["'*]*$""")
_CUE_BEFORE = re.compile(r"(?:#|([A-Za-z]+) )$")
_NOUN_AFTER = re.compile(r" [a-z]")
_ZEROED = str.maketrans("123456789", "000000000")
_CLAUSE_END = re.compile(r"[,;()|]|\. ")


@lru_cache(maxsize=4096)
def is_identifier_field(label: str) -> bool:
    words = split_words(label)
    if not words or words[-1] not in _IDENTIFIER_FIELDS or words[0] in ("total", "max", "min", "average"):
        return words[-2:] in (["zip", "code"], ["postal", "code"])
    return words[-1] not in ("number", "no") or (len(words) > 1 and words[-2] in IDENTIFIER_CUES | {"phone"})


def stated_unit(fields: dict[str, Value]) -> Unit | None:
    for key in ("unit", "units", "currency", "currency_code"):
        if key in fields and isinstance(name := fields[key], str) and (units := SPELLINGS.get(name.lower())):
            return units[-1] if len(units) == 1 or key.startswith("c") or name.istitle() else None
    return None


def unit_for(key: str, stated: Unit | None, inherited: Unit | None) -> Unit | None:
    """A field's name decides its unit. Failing that, a `unit` or `currency` beside it does, or its parent's name."""
    own = unit_of_field(key)
    if stated and own is None and key.lower() in ("value", "total", "result", "sum"):
        return stated
    if stated and own and own.vague:
        is_measure = key == "amount" or (own is COUNT and stated.dimension != "money")
        return stated if is_measure or own.dimension == stated.dimension else own
    return own or (None if _RATIO_FIELD.search(key) else inherited)


def surroundings(text: str, reading: Reading) -> tuple[str, str]:
    """The words around a reading, and the name that it follows in `name: value`, if any."""
    before = text[max(0, reading.start - 48) : reading.start]
    after = _CLAUSE_END.split(text[reading.end : reading.end + 32], 1)[0]
    span = _field_span(before.translate(_ZEROED)) if before.rstrip(" \"'*").endswith((":", "=")) else None
    if span and ("=" in after or not _NOUN_AFTER.match(after)):
        return "", (before[span].split()[-1] if "=" in before[-2:] else before[span]).strip()
    return _CLAUSE_END.split(before)[-1] + " " + after, ""


@lru_cache(maxsize=512)
def _field_span(before: str) -> slice | None:
    """The search is slow, and the lines of a log differ only in their digits."""
    field = _FIELD_BEFORE.search(before)
    return slice(*field.span(1)) if field else None


def slot_of(text: str, reading: Reading) -> str:
    """What is the same for a value in each line of one pattern: the plain words next to it."""
    before = "".join(text[max(0, reading.start - 24) : reading.start].split()[-1:])
    after = "".join(text[reading.end : reading.end + 24].split()[:1])
    return f"{before * (before.isalpha() and before.islower())} {after * (after.isalpha() and after.islower())}"


def is_name(text: str, reading: Reading, field: str) -> bool:
    """Whether whole digits name something, as in "#12", "order 1042", "id: 3" or "007"."""
    if text[reading.start] == "0" and reading.end - reading.start > 2:
        return True
    if is_identifier_field(field):
        return True
    cue = _CUE_BEFORE.search(text[max(0, reading.start - 14) : reading.start])
    return cue is not None and (cue[0] == "#" or cue[1].lower() in ("id", "invoice", "ticket", "pid", "issue"))
