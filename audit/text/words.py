"""Words as both judges compare them."""

from functools import lru_cache

import snowballstemmer


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """A lower-case English word without its ending. A stemmer holds state, so threads do not share one."""
    return str(snowballstemmer.stemmer("english").stemWord(word))
