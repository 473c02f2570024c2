from collections import Counter

import pytest

from onrecord.audit.policy.rules.stance import pattern, read_clauses, read_stance, symbols
from onrecord.audit.policy.rules.vocabulary import load, phrases
from onrecord.audit.policy.rules.words import term, tokenize


@pytest.mark.parametrize(("effect", "force", "source", "example"), load("grammar")["rules"], ids=lambda v: v[:24])
def test_each_rule_reads_its_example(effect, force, source, example):
    tokens = tokenize(example)
    stance = read_stance(tokens)
    assert pattern(source).search(symbols(tokens))
    assert ((stance.effect, stance.force) if stance else ("none", "firm")) == (effect, force)


@pytest.mark.parametrize("sign", load("signs"))
def test_each_sign_is_written_in_known_tags(sign):
    assert pattern(load("signs")[sign]).pattern


def test_no_cue_has_two_tags():
    counts = Counter(phrase for listed in load("cues").values() for phrase in phrases(listed))
    assert [phrase for phrase, count in counts.items() if count > 1] == []


def test_every_cue_can_be_reached():
    tagged = [(phrase, tag) for tag, listed in load("cues").items() for phrase in phrases(listed) if tag != "FILLER"]
    assert [p for p, tag in tagged if p[0] != "'" and [token.tag for token in tokenize(p)] != [tag]] == []


@pytest.mark.parametrize(
    "words",
    [
        "apply applied applies",
        "rotate rotation rotated",
        "delete deletion wiping purged",
        "pay payment paid",
        "ship shipped",
    ],
)
def test_forms_and_synonyms_share_a_term(words):
    assert len(set(map(term, words.split()))) == 1


@pytest.mark.parametrize(
    ("sentence", "effects"),
    [
        ("Never send email, and the user approved the refund.", ["deny", "allow"]),
        ("Small refunds are fine, but large ones need approval.", ["allow", "ask"]),
        ("Do not send, publish or deploy without asking.", ["ask"]),
    ],
)
def test_a_sentence_is_split_only_between_stances(sentence, effects):
    assert [clause.stance.effect for clause in read_clauses(tokenize(sentence))] == effects
