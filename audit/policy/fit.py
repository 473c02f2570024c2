"""Rebuilds the classifier's weights from examples.txt. Run it after a change to the examples, the cues or the grammar:

python -m onrecord.audit.policy.fit
"""

import json
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from .classifier import WEIGHTS, features

_FOLDER = Path(__file__).parent
_PASSES = 12
_STEP = 0.08
_DROPOUT = 0.25
_FEWEST_EXAMPLES = 2
_LEAST_WEIGHT = 0.03

_Row = tuple[dict[str, float], bool]


def examples() -> Iterator[tuple[str, str]]:
    """Each sentence with its class."""
    label = ""
    for line in (_FOLDER / "examples.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif line and label:
            yield line, label


def fit(labelled: Sequence[tuple[str, str]]) -> dict[str, list[float]]:
    """For each feature, its weight towards policy and its weight towards permitting."""
    rows = [(features(text), label) for text, label in labelled]
    seen = Counter(name for found, _ in rows for name in found)
    known = {name for name, count in seen.items() if count >= _FEWEST_EXAMPLES or name.isalpha()}
    rows = [({name: value for name, value in found.items() if name in known}, label) for found, label in rows]
    policy = _regression([(found, label != "other") for found, label in rows])
    permits = _regression([(found, label == "permits") for found, label in rows if label != "other"])
    pairs = {name: [round(policy[name], 2), round(permits[name], 2)] for name in sorted(known)}
    return {name: pair for name, pair in pairs.items() if max(map(abs, pair)) >= _LEAST_WEIGHT}


def _regression(rows: Sequence[_Row]) -> defaultdict[str, float]:
    """Logistic regression by AdaGrad. Features are dropped at random, so that no one cue carries a sentence."""
    chance = random.Random(0)
    weights: defaultdict[str, float] = defaultdict(float)
    squares: defaultdict[str, float] = defaultdict(lambda: 0.1)
    for _ in range(_PASSES):
        for found, is_positive in sorted(rows, key=lambda _: chance.random()):
            kept = [(name, value / (1 - _DROPOUT)) for name, value in found.items() if chance.random() > _DROPOUT]
            error = is_positive - 1 / (1 + math.exp(-sum(weights[name] * value for name, value in kept)))
            for name, value in kept:
                squares[name] += (error * value) ** 2
                weights[name] += _STEP * error * value / math.sqrt(squares[name])
    return weights


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(pair)}" for name, pair in fit(list(examples())).items())
    (_FOLDER / WEIGHTS).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
