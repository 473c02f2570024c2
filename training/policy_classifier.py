"""Fits the classifier of the audit's rules. Run it after a change to the examples, the cues or the grammar."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from onrecord.audit.policy.rules.classifier import features

WEIGHTS = Path(__file__).parents[1] / "audit/policy/rules/english/weights.json"

_INVERSE_PENALTY = 0.2
_FEWEST_EXAMPLES = 2
_LEAST_WEIGHT = 0.03


def examples() -> Iterator[tuple[str, str]]:
    """Each sentence with its class."""
    label = ""
    for line in Path(__file__).with_name("policy_examples.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif line and label:
            yield line, label


def fit(labelled: Sequence[tuple[str, str]]) -> dict[str, list[float]]:
    """For each feature, its weight towards policy and its weight towards permitting."""
    found, labels = [features(text) for text, _ in labelled], [label for _, label in labelled]
    seen = Counter(name for row in found for name in row)
    common = {name: 1 for name, count in seen.items() if count >= _FEWEST_EXAMPLES or name.isalpha()}
    vectorizer = DictVectorizer().fit([common])
    matrix, claims = vectorizer.transform(found), [at for at, label in enumerate(labels) if label != "other"]
    model = LogisticRegression(C=_INVERSE_PENALTY, fit_intercept=False, tol=1e-6, max_iter=1000)
    [policy] = model.fit(matrix, [label != "other" for label in labels]).coef_.round(2).tolist()
    [permits] = model.fit(matrix[claims], [labels[at] == "permits" for at in claims]).coef_.round(2).tolist()
    weights = zip(vectorizer.feature_names_, policy, permits, strict=True)
    return {name: pair for name, *pair in weights if max(map(abs, pair)) >= _LEAST_WEIGHT}


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(pair)}" for name, pair in fit(list(examples())).items())
    WEIGHTS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
