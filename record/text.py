"""Small things that every layer does to text."""

import hashlib
import math
import re
import string
from collections.abc import Iterable

SENTENCE_END = re.compile(r"\n|(?<=[.!?؟।])\s|(?<=[。！？])")
# Word beginnings stand in for stems in any language, and pairs of characters for words in scripts without spaces.
_TERM = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{2}|\b\w*\d\w*|\b[^\W\d_]{4,5}")
_DENSE = (string.digits + string.punctuation).encode()


def digest_of(*parts: str) -> str:
    """A short, stable digest of some strings."""
    joined = "".join([f"{len(part)}:{part}" for part in parts])
    return hashlib.blake2b(joined.encode("utf-8", "surrogatepass"), digest_size=16).hexdigest()


def well_formed(text: str) -> str:
    """Replace lone surrogates, which neither a database nor an exporter can encode. Offsets are unchanged."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def terms_of(text: str) -> set[str]:
    """What two texts in any one language share if they are about the same thing."""
    return set(_TERM.findall(text.casefold()))


def fair_share(sizes: Iterable[int], room: int) -> int | None:
    """The size to which the largest texts must be cut for all to fit in `room`. None if they fit as they are."""
    ordered = sorted(sizes)
    for position, size in enumerate(ordered):
        if size > (share := room // (len(ordered) - position)):
            return share
        room -= size
    return None


def text_tokens(text: str) -> int:
    """About 4 characters a token for English prose, 2 for digits and punctuation, and 1 for CJK."""
    encoded = text.encode("utf-8", "replace")
    dense = len(encoded) - len(encoded.translate(None, _DENSE))
    return math.ceil(len(text) / 4 + dense / 4 + (len(encoded) - len(text)) * 0.4)


def tail_within(text: str, tokens: int) -> str:
    """A suffix of `text` that fits in `tokens`."""
    return head_within(text[: -max(0, tokens) * 4 - 1 : -1], tokens)[::-1]


def head_within(text: str, tokens: int) -> str:
    """A prefix of `text` that fits in `tokens`."""
    head = text[: max(0, tokens) * 4]
    while (size := text_tokens(head)) > max(0, tokens):
        head = head[: min(len(head) - 1, len(head) * max(0, tokens) // size)]
    return head
