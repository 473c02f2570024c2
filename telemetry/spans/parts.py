"""Long text as parts that every back end keeps whole."""

import hashlib

PART_BYTES = 8000
"""Fits Azure's 8,192 with both bars, whether it counts bytes, UTF-16 units or characters."""

# A bar at each end stops back ends from trimming a part, and viewers from reformatting one that looks like JSON.
BAR = "|"


def sha256_of(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def split(text: str, size: int = PART_BYTES) -> list[str]:
    """Cut well-formed text between code points into barred parts of at most `size` bytes. Empty text is one part."""
    data = text.encode()
    parts, start = [], 0
    while True:
        piece = data[start : start + size].decode(errors="ignore")
        parts.append(BAR + piece + BAR)
        start += len(piece.encode())
        if start >= len(data):
            return parts


def unwrap(part: str) -> str | None:
    """The text of a part, or None if it has lost a bar."""
    return part[1:-1] if len(part) >= 2 and part[0] == part[-1] == BAR else None


def clip(text: str, size: int) -> str:
    """At most `size` bytes of well-formed text, ending in an ellipsis if it was cut."""
    data = text[: size + 1].encode()
    return text if len(data) <= size else data[: size - 3].decode(errors="ignore") + "…"
