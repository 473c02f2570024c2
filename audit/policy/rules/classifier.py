"""A linear model of how a sentence sounds. It reaches wording for which the grammar has no rule."""

import json
import re
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

from .stance import is_dismissed, read_stance
from .words import plain, stem, tokenize

_WORD = re.compile(r"`[^`]{1,200}`|[a-z]+(?:'[a-z]+)?|\d+|[,:?]")
_CHARACTERS_READ = 400
_USUAL_FEATURES = 60
_CLEAR_LEAN = 0.5


class PolicyOdds(NamedTuple):
    """Two log-odds."""

    policy: float
    """That it restricts or allows something."""
    permits: float
    """That it allows, if it does either."""

    def contradicts(self, *, permits: bool) -> bool:
        """Whether it clearly leans the other way from a reading of the grammar's."""
        return (-self.permits if permits else self.permits) > _CLEAR_LEAN


@lru_cache(maxsize=1024)
def odds_of(text: str) -> PolicyOdds:
    weights = _weights()
    policy = permits = 0.0
    for name, value in features(text).items():
        if pair := weights.get(name):
            policy += value * pair[0]
            permits += value * pair[1]
    return PolicyOdds(policy, permits)


def features(text: str) -> dict[str, float]:
    """Words, the grammar's tags, short runs of each, and the stance that the grammar reads."""
    tokens = tokenize(text[:_CHARACTERS_READ])
    words = ["^", *map(_shape, _WORD.findall(plain(text[:_CHARACTERS_READ]).lower())), "$"]
    tags = ["^", *(token.tag for token in tokens), "$"]
    # With the names of things left out, "is the dean's to sign" and "is the owner's to give" look alike.
    frame = ["^", *(token.tag if token.terms else token.text for token in tokens), "$"]
    cues = [tag for tag in tags if tag not in ("WORD", "DET", "PREP", "NAME", "NUMBER", "PROPER")]
    names = [*map(stem, words), *tags]
    for run in (words, tags, frame):
        names += map(" ".join, pairwise(run))
    names += map(" ".join, zip(tags, tags[1:], tags[2:], strict=False))
    names += map("..".join, (*pairwise(cues), *zip(cues, cues[2:], strict=False)))
    distinct = dict.fromkeys(names)
    # A long sentence must not pile up evidence by its length alone.
    found = dict.fromkeys(distinct, min(1.0, (_USUAL_FEATURES / len(distinct)) ** 0.5))
    stance = read_stance(tokens)
    found["=" + (stance.force if stance else "dismissed" if is_dismissed(tokens) else "none")] = 1.5
    found["=" + (f"{stance.force} {stance.effect}" if stance else "any")] = 1.5
    return found


def _shape(word: str) -> str:
    return "`" if word[0] == "`" else "0" if word.isdigit() else word


@cache
def _weights() -> dict[str, tuple[float, ...]]:
    weights = json.loads(files(__package__).joinpath("english", "weights.json").read_text(encoding="utf-8"))
    return {name: tuple(pair) for name, pair in weights.items()}  # The garbage collector passes over tuples.
