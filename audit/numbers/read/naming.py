"""The tokens by which a text and a result name the same thing, in any script."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import accumulate

from ...text.words import stem
from .vocabulary import FUNCTION_WORDS

_PIECE = re.compile(
    r"(?P<unspaced>[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)|[0-9]+|[A-Z]+(?![a-zß-ž])"
    r"|[^\W\d_][^\W\d_A-Z\u3040-\ud7af]*"
)
_GLUE = ("", " ", "-", "_", ".", " #")
_GLUE_BYTES = "".join(_GLUE).encode()
_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_LOWERED = bytes(range(256)).lower()


def tokens_at(text: str) -> Iterator[tuple[int, int, str, bool]]:
    """Each token with its span, and whether it is written as a name is: with a capital or a digit, or in CJK.

    A number or a lone letter joins the piece before it, so that "Line C", line_c and "web-01" are tokens too.
    """
    last = None
    for piece in _PIECE.finditer(text):
        word, (start, end) = piece[0].casefold(), piece.span()
        if piece["unspaced"]:
            yield from ((at, at + 2, text[at : at + 2], True) for at in range(start, end - 1))
        elif len(word) > 3 if word.isdigit() else len(word) > 2 - piece[0].isupper() and word not in FUNCTION_WORDS:
            yield (
                start,
                end,
                word if word.isdigit() else _root(word),
                not piece[0].islower() or text[start - 1 : start] == "`",
            )
        if last and (gap := text[last.end() : start]) in _GLUE:
            is_tag = (word.isdigit() and not last[0].isdigit()) or (
                len(word) == 1 and (gap != " " or piece[0].isupper())
            )
            if is_tag or (last[0].isdigit() and not gap) or (len(last[0]) == 1 and gap == "-"):
                yield last.start(), end, last[0].casefold() + word, True
        last = piece


@lru_cache(maxsize=8192)
def _root(word: str) -> str:
    """The start of a word without its accents, so that Kraków is still known in "w Krakowie"."""
    return "".join(char for char in unicodedata.normalize("NFKD", stem(word)) if not unicodedata.combining(char))[:5]


@lru_cache(maxsize=4096)
def name_tokens(name: str) -> frozenset[str]:
    return frozenset(tokens_of(name))


def tokens_of(name: str) -> Collection[str]:
    """Names that differ only in their digits, as those in a column do, have their tokens in the same places."""
    if not name.isascii():
        return [token for _, _, token, _ in tokens_at(name)]
    plain = name.encode()
    words, places = _layout(plain.translate(_ZEROED))
    if not places:
        return words
    squeezed = plain.translate(_LOWERED, _GLUE_BYTES).decode()
    return [*words, *map(squeezed.__getitem__, places)]


@lru_cache(maxsize=1024)
def _layout(zeroed: bytes) -> tuple[tuple[str, ...], tuple[slice, ...]]:
    """The tokens without digits, and where the others are in the name once its glue is taken out."""
    found = list(tokens_at(zeroed.decode()))
    kept = [0, *accumulate(byte not in _GLUE_BYTES for byte in zeroed)]
    places = tuple(slice(kept[start], kept[end]) for start, end, token, _ in found if "0" in token)
    return tuple(token for _, _, token, _ in found if "0" not in token), places
