import json
import runpy
from pathlib import Path
from types import SimpleNamespace

from onrecord.audit.policy.rules.classifier import features
from support import require_module

require_module("sklearn")
training = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "training/policy_classifier.py")))
examples, fit = training.examples, training.fit


def test_the_weights_are_those_that_the_examples_give():
    shipped = json.loads(training.WEIGHTS.read_text(encoding="utf-8"))
    rebuilt = fit(list(examples()))
    # Rounding may differ between platforms, and with it whether a tiny weight is kept.
    drift = [
        abs(a - b)
        for n in shipped | rebuilt
        for a, b in zip(*(w.get(n, (0, 0)) for w in (shipped, rebuilt)), strict=True)
    ]
    assert max(drift) < 0.035, "Run: python training/policy_classifier.py"


def test_the_classifier_tells_policy_in_sentences_that_it_was_not_fitted_to():
    labelled = list(examples())
    weights, held_out = fit([e for n, e in enumerate(labelled) if n % 3]), labelled[::3]
    right = sum(
        (sum(value * weights.get(name, [0])[0] for name, value in features(text).items()) > 0) == (label != "other")
        for text, label in held_out
    )
    assert right / len(held_out) > 0.85
