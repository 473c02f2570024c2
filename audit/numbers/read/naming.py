"""The tokens by which a text and a result name the same thing, in any script."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from ...text.words import stem
from .vocabulary import FUNCTION_WORDS

_PIECE = re.compile(
    r"(?P<unspaced>[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)|[0-9]+|[A-Z]+(?![a-zß-ž])"
    r"|[^\W\d_][^\W\d_A-Z\u3040-\ud7af]*"
)
_GLUE = ("", " ", "-", "_", ".", " #")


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


@lru_cache(maxsize=8192)
def name_tokens(name: str) -> frozenset[str]:
    return frozenset(token for _, _, token, _ in tokens_at(name))
