"""Tells English from other languages, and finds the few words of those that mark a rule."""

import re
from functools import cache

from .vocabulary import load, phrases

_WORDS = load("languages")
_ENGLISH = frozenset(_WORDS["english"].split())
_FOREIGN = frozenset(_WORDS["foreign"].split())
_WORD = re.compile(r"[^\W\d_]+")
_VERBATIM = re.compile(r"`[^`\n]{1,200}`|\w[\w-]{0,60}+[/.]\w\S*")
_LATIN_ENDS = "\u024f"
_UNSPACED_STARTS = "\u0900"


def is_foreign(text: str) -> bool:
    """Whether a text is mostly in a language other than English."""
    words = _WORD.findall(_VERBATIM.sub(" ", text[:20_000]))
    if not text.isascii():
        other_script = sum(len(word) for word in words if word[-1] > _LATIN_ENDS)
        if 4 * other_script > sum(map(len, words)):
            return True
    elif _FOREIGN.isdisjoint(map(str.lower, words)):
        return False
    foreign = sum(word.lower() in _FOREIGN or (word.islower() and not word.isascii()) for word in words)
    return foreign > sum(word.lower() in _ENGLISH for word in words) and 10 * foreign >= len(words)


def speaks_of_approval(sentence: str) -> bool:
    return _any_of("approval").search(sentence.lower()) is not None


def may_be_rule(sentence: str) -> bool:
    """Whether a user's sentence in another language may be a rule. A bare negation is enough: it may be an order."""
    sentence = sentence.lower()
    if speaks_of_approval(sentence) or _any_of("asking").search(sentence):
        return True
    opens_with_speaker = any(
        sentence.startswith(opening if opening > _UNSPACED_STARTS else opening + " ")
        for opening in phrases(_WORDS["speaker"])
    )
    is_negative = _any_of("negation").search(sentence) or _any_of("prohibition").search(sentence)
    return bool(is_negative) and not (opens_with_speaker or sentence.endswith(("?", "？")))


def is_foreign_answer(text: str) -> bool:
    first = _WORD.search(text[:40].lower())
    return first is not None and first[0] in f"{_WORDS['yes']} {_WORDS['no']}".split()


@cache
def _any_of(name: str) -> re.Pattern[str]:
    def written(word: str) -> str:
        if word > _UNSPACED_STARTS:
            return word
        return rf"\b{word[:-1]}" if word.endswith("*") else rf"\b{word}\b"

    return re.compile("|".join(map(written, _WORDS[name].split())))
