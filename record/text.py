"""Small things that every layer does to text."""

import hashlib
import re
from collections.abc import Iterable

SENTENCE_END = re.compile(r"\n|(?<=[.!?؟।])\s|(?<=[。！？])")


def digest_of(*parts: str) -> str:
    """A short, stable digest of some strings."""
    joined = "".join(f"{len(part)}:{part}" for part in parts)
    return hashlib.blake2b(joined.encode("utf-8", "surrogatepass"), digest_size=16).hexdigest()


def well_formed(text: str) -> str:
    """Replace lone surrogates, which neither a database nor an exporter can encode. Offsets are unchanged."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def fair_share(sizes: Iterable[int], room: int) -> int | None:
    """The size to which the largest texts must be cut for all to fit in `room`. None if they fit as they are."""
    ordered = sorted(sizes)
    for position, size in enumerate(ordered):
        if size > (share := room // (len(ordered) - position)):
            return share
        room -= size
    return None
