"""Words as both judges compare them."""

from functools import lru_cache

from Stemmer import Stemmer

from ...record.text import well_formed


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def stem(word: str) -> str:
    """A lower-case English word without its ending. A figure or an id has none, and most are met only once."""
    return word if word[-1:].isdigit() and word[0] != "'" else _stem(word)


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    return str(Stemmer("english", 0).stemWord(well_formed(word)))  # A stemmer holds state, so threads share none.
