"""Reads identifiers: codes, versions, addresses and phone numbers, which are compared as a whole."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .readings import Reading

MAX_LENGTH = 200
"""A longer token in a result is an encoded blob, which is not indexed."""

_TOKEN = re.compile(r"[A-Za-z0-9]++(?:(?:[-.@]|_++)[A-Za-z0-9]++)*+")
_DIGIT_GROUPS = re.compile(
    r"[0-9]{1,5}(?:\.[0-9]{1,5}){2,5}(?![0-9])(?:-?[a-z]++[0-9.]*[0-9])?"
    r"|[0-9]{3}\) ?[0-9]{3}-[0-9]{4}|[0-9]{1,6}(?:-[0-9]{2,8}){2,6}(?![0-9A-Za-z]|[.,][0-9]| ?=)"
    r"|(?<=\+)[0-9]{1,3}(?:(?:[ -]\(?[0-9]{2,4}\)?){2,4}|[0-9]{7,8})[ -]?[0-9]{2,4}(?![0-9])"
    r"|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
)
_PUNCTUATION = str.maketrans("", "", "-_ ()#")
_VERSION_MARK = re.compile(r"^v(?=[0-9])")
_DIGITS = re.compile("[0-9]+")
_VERSION = re.compile(r"[0-9]+(?:\.[0-9]+)+")
_PLAIN_HEX = re.compile("[0-9a-f]{8,64}")
# Names of standards and the like, which state no fact about the world that the tools saw.
_TERM = re.compile(
    r"(?:sha|md|utf|iso|rfc|aes|rsa|base|u?int|float|fp|bf|ipv|x|arm|amd|win|covid|gpt|oauth|http|tls|soc|[qh]|p|log)"
    r"[0-9][0-9.]{0,4}[a-z]?|[0-9]{1,2}[dgk]|401k|[1-5]xx|k8s|i18n|[0-9]{2,4}s|10[qk]|pm2.5"
)


def key_of(identifier: str) -> str:
    """The same for INV-0042, inv_0042 and #INV0042, and for v1.2.3 and 1.2.3."""
    key = identifier.lower().replace("-", "")
    key = key if key.isalnum() else key.translate(_PUNCTUATION)
    return _VERSION_MARK.sub("", key) if key[:1] == "v" else key


def shapes_of(key: str) -> tuple[str, ...]:
    """What identifiers of one series have in common: A-17 and A-18, or the seats 12A and 14C."""
    shape = _DIGITS.sub("#", key)
    return (shape, "#a") if len(shape) == 2 and shape[0] == "#" and len(key) > 2 else (shape,)


def is_term(key: str) -> bool:
    return bool(_TERM.fullmatch(key))


def read_token(text: str, start: int) -> Reading:
    """The identifier that starts at `start` and holds a digit."""
    found = _TOKEN.match(text, start)
    assert found is not None  # it starts with a letter or a digit
    token = found[0]
    key = key_of(token)
    digits = len(token) - len(_DIGITS.sub("", token))
    is_code = digits >= 3 or (token.isupper() and (len(key) >= 5 or (digits == 2 and "-" in token)))
    is_code = is_code or bool(_VERSION.fullmatch(key)) or len(_DIGITS.findall(key)) > 1
    return Reading(start, found.end(), "identifier", keys=(key,), optional=not is_code or is_term(key))


def read_digit_groups(text: str, at: int) -> Reading | None:
    """A version, address, phone number or other identifier that starts with groups of digits."""
    found = _DIGIT_GROUPS.match(text, at)
    if found is None:
        return None
    start = at - 1 if text[at - 1 : at] in ("+", "(") and (")" in found[0] or text[at - 1] == "+") else at
    return Reading(start, found.end(), "identifier", keys=(key_of(found[0]),))


def partial_keys(identifier: str) -> Iterator[str]:
    """The keys by which people shorten an identifier: its digits, a segment, a version's start, a hash's start."""
    lower = identifier.lower()
    if _PLAIN_HEX.fullmatch(lower) and not lower.isdigit():
        yield from (lower[:length] for length in (7, 8, 10, 12))
        return
    versions = _VERSION.findall(lower)
    for version in versions:
        numbers = version.split(".")
        yield from (".".join(numbers[:length]) for length in range(2, len(numbers) + 1))
    runs = [] if versions else _DIGITS.findall(lower)
    if 0 < len(runs) <= 2:
        yield from runs
        yield from (run.lstrip("0") for run in runs if run.startswith("0"))
    digits = "".join(runs)
    if runs and len(runs[-1]) >= 4 < len(digits):
        yield "*" + digits[-4:]
    if identifier.startswith("+"):  # a phone number without its country code
        yield from (digits[length:] for length in (1, 2, 3))
    if not lower.isalnum():
        segments = re.split("[-_.@]+", lower)[:12]
        pairs = map("".join, pairwise(segments))
        pieces = (*segments, *pairs, key_of(re.split("[.@]", lower)[0]))
        yield from (piece for piece in pieces if not piece.isalpha() and not piece.isdigit() and len(piece) > 1)
