"""Turns text into tokens, each with a tag for the grammar and terms for comparing one text with another."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ...text.words import stem as regular_stem
from ...text.words import word_set
from .vocabulary import load, phrases


class Token(NamedTuple):
    text: str
    tag: str
    terms: tuple[str, ...] = ()
    """Its meaning, with endings and synonyms folded. Cues have none, and an identifier has one for each part."""


_PLAIN = str.maketrans("’‘“”‐‑\u00a0\u202f", "''\"\"--  ", "\u200b\u200c\u200d\u2060\ufeff\u00ad")
_CONTRACTIONS = {
    "can't": "can not", "cannot": "can not", "won't": "will not", "shan't": "shall not", "dont": "do not",
    "cant": "can not", "it's": "it is", "that's": "that is", "there's": "there is", "let's": "let us",
    "what's": "what is", "he's": "he is", "she's": "she is",
    "n't": " not", "'re": " are", "'m": " am", "'ve": " have", "'ll": " will", "'d": " would",
}  # fmt: skip
_CONTRACTION = re.compile("|".join(rf"\b{c}\b" if c[0] not in "'n" else rf"{c}\b" for c in _CONTRACTIONS), re.I)
_HAS_CONTRACTION = re.compile("'|an(?:no)?t|ont|AN(?:NO)?T|ONT")
_PIECE = re.compile(
    r"""`[^`\n]{1,200}`|"[^"\n]{1,400}"|(?<=\w)'s\b|(?<=s)'(?=\s)|[$£€]?\d+(?:,\d{3})*(?:\.\d+)?(?:\s?%|k\b)?(?![\w/-])"""
    r"|[#@~/.]{0,2}\w+(?:[-/.@:*]{1,3}\w+)*(?:[/_-]\*|/)?|[<>]=?|[≤≥,:;()—–=→✅✓✔❌✗⛔🚫]|(?<=\s)-{1,2}>?(?=\s)"
)
# A quotation is one opaque word, unless it is the whole text or someone is said to have said it.
_SAYS = re.compile(
    r'^\W*"|(?:said|says|wrote|replied|answered|rules?|policy|instructions?|user|:)[,:*]{0,3} "', re.IGNORECASE
)
_NUMBER = re.compile(r"[$£€]?(\d+(?:,\d{3})*(?:\.\d+)?)(?:\s?%|k)?")
_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_A-Za-z]+")
_PUNCTUATION = dict.fromkeys(",;()", "COMMA") | dict.fromkeys([":", "—", "–", "=", "→", "-", "--", "->"], "COLON")
_PUNCTUATION |= dict.fromkeys("⛔🚫", "BANNED") | dict.fromkeys("✅✓✔❌✗", "FILLER")
_CALENDAR = re.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|june|july|august|\w+[mo]ber"
)

_THESAURUS = load("thesaurus")
_IRREGULAR: dict[str, str] = _THESAURUS["irregular"]
_EMPTY = frozenset(_THESAURUS["empty"].split())
_DESCRIPTIVE = frozenset(_THESAURUS["descriptive"].split())
_PARTICLES = {"offs": "off", "ups": "up", "outs": "out", "backs": "back"}
_NOUNS = frozenset(word + ending for word in _THESAURUS["nouns"].split() for ending in ("", "s", "es"))
_BEFORE_VERB = word_set(
    "TO MAY COULD MUST SHOULD WILL NOT NEVER JUST ONLY AND OR SO BUT I WE YOU COMMA COLON FREE FINE"
)
_SMALL_NUMBERS = {word: str(value) for value, word in enumerate(_THESAURUS["numbers"].split(), 1)}
_LENGTHS = _SMALL_NUMBERS | {"a": "1", "an": "1"}
_PERIOD = re.compile("(?:hour|day|week|month|year)s?")


def stem(word: str) -> str:
    return regular_stem(_IRREGULAR.get(word, word))


def _key(phrase: str) -> str:
    first, space, rest = phrase.partition(" ")
    return stem(first) + space + rest


def _synonyms(groups: Iterable[str]) -> dict[str, str]:
    return {_key(phrase): _key(group[0]) for group in map(phrases, groups) for phrase in group}


_CUES = {phrase: tag for tag, listed in load("cues").items() for phrase in phrases(listed)}
_ACTIONS = _synonyms(_THESAURUS["actions"])
_CONCEPTS = _synonyms(_THESAURUS["things"]) | _ACTIONS
_OPENINGS = {(stem(words[0]), words[1]) for words in map(str.split, _CUES) if len(words) > 1}
_OPENINGS |= {(words[0], words[1]) for words in map(str.split, _CONCEPTS) if len(words) > 1}
_LONGEST_PHRASE = 4
# These cues also name things and actions, as in "stop the job" and "email the owner".
_MEANINGFUL = frozenset({"PERSON", "NOUN", "STOP", "AVOID", "SENSE", "FAILED"})

ACTIONS = frozenset(_ACTIONS.values())
ANY_ACTION = "touch"
TAGS = (*dict.fromkeys(_CUES.values()), "VERB", "VERBS", "VERBING", "VERBED", "PROPER", "NAME", "NUMBER", "QUOTE")
TAGS += ("WORD", "COMMA", "COLON")


def plain(text: str) -> str:
    """Text with typographic variants folded and invisible characters removed."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text.translate(_PLAIN))


def bare(text: str) -> str:
    """Only the words of a text, for finding a quotation whatever its case and punctuation."""
    return " ".join(re.findall(r"[^\W_]+", plain(text).casefold()))


def spaced(identifier: str) -> str:
    """A key or tool name as words: "canDeploy" and "can_deploy" both give "can deploy"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", identifier).lower()


@lru_cache(maxsize=20_000)
def term(word: str) -> str:
    root = stem(word)
    return _CONCEPTS.get(root) or (root.startswith("re") and len(root) > 5 and _ACTIONS.get(root[2:])) or root


@lru_cache(maxsize=20_000)
def terms_in(identifier: str) -> tuple[str, ...]:
    """The terms of an identifier, a path or any short text, without regard to grammar."""
    words = [part.lower() for part in _PARTS.findall(identifier)]
    terms = [_CONCEPTS[pair] for a, b in pairwise(words) if (pair := f"{stem(a)} {b}") in _CONCEPTS]
    if len(words) == 2 and terms:
        return tuple(terms)
    content = (
        word
        for word in words
        if word not in _EMPTY and (_CUES.get(word, "NOUN") in _MEANINGFUL or word in _DESCRIPTIVE)
    )
    return (
        *terms,
        *(stem(w) if w in _NOUNS and w != words[0] else term(w) for w in content if len(w) > 1 or w.isdigit()),
    )


def number_of(token: Token) -> float:
    return float(token.terms[0])


@lru_cache(maxsize=256)
def tokenize(text: str) -> tuple[Token, ...]:
    text = plain(text).replace(" w/ ", " with ").replace("👍", " yes ").replace("👎", " no ")
    if _HAS_CONTRACTION.search(text):
        text = _CONTRACTION.sub(lambda match: _CONTRACTIONS.get(match[0].lower(), match[0]), text)
    pieces: list[str] = []
    if '"' in text and _SAYS.search(text):
        text = text.replace('"', " ")
    for piece in _PIECE.findall(text):
        if piece.isalpha():
            pieces.append(piece)
            continue
        parts = piece.strip("_").split("-")
        pieces += parts if all(map(str.isalpha, parts)) else [piece]
    lowered = [_PARTICLES.get(word, word) for word in map(str.lower, pieces)]
    tokens: list[Token] = []
    position = 0
    while position < len(pieces):
        token, length = _phrase_at(lowered, position) or (_word(pieces[position], position == 0), 1)
        before = tokens[-1].tag if tokens else "COMMA"
        if token.text in _NOUNS and (before not in _BEFORE_VERB or token.tag == "VERBS"):
            token = Token(token.text, "WORD", (stem(token.text),))
        elif token.text in _SMALL_NUMBERS and before in ("UNDER", "OVER"):
            token = Token(token.text, "NUMBER", (_SMALL_NUMBERS[token.text],))
        elif before in ("COUNT", "DET") and _PERIOD.fullmatch(token.text) and tokens[-1].text in _LENGTHS:
            tokens[-1] = Token(tokens[-1].text, "NUMBER", (_LENGTHS[tokens[-1].text],))
        elif token.tag == "VERBING" and before in ("STOP", "AVOID"):
            tokens[-1] = tokens[-1]._replace(terms=())
        if token.tag != "FILLER":
            tokens.append(token)
        position += length
    return tuple(_retagged(tokens))


def _retagged(tokens: list[Token]) -> list[Token]:
    """Correct tags by position: a verb in "do not offboard", and no cue in "camera permission string"."""
    for position, token in enumerate(tokens):
        neighbours = tokens[position - 1 : position + 2 : 2] if position else []
        if token.tag == "APPROVAL" and [t.tag for t in neighbours if t.terms] == ["WORD", "WORD"]:
            tokens[position] = Token(token.text, "NOUN", (stem(token.text),))
        elif position == 0 and token.text == "may" and [t.tag for t in tokens[1:2]] in (["WORD"], ["NUMBER"]):
            tokens[position] = Token("may", "WORD", ("may",))
        elif token.tag == "WORD" and token.terms and not token.text.endswith(("s", "ly")):
            before = [t.tag for t in tokens[max(0, position - 2) : position]]
            after = tokens[position + 1].tag if position + 1 < len(tokens) else ""
            if before in (["DO", "NOT"], ["YOU", "MAY"]) or (before in ([], ["NEVER"]) and after in ("DET", "ALL")):
                tokens[position] = token._replace(tag="VERB")
    return tokens


def _phrase_at(words: Sequence[str], position: int) -> tuple[Token, int] | None:
    if position + 1 == len(words) or (stem(words[position]), words[position + 1]) not in _OPENINGS:
        return None
    for length in range(min(_LONGEST_PHRASE, len(words) - position), 1, -1):
        phrase = " ".join(words[position : position + length])
        if tag := _CUES.get(phrase):
            return Token(phrase, tag, terms_in(phrase) if tag in ("NOUN", "PERSON") else ()), length
        if concept := _CONCEPTS.get(_key(phrase)):
            return Token(phrase, _form(words[position]) if concept in ACTIONS else "WORD", (concept,)), length
    return None


def _form(verb: str) -> str:
    if verb.endswith(("ing", "ion", "ment", "al")):
        return "VERBING"
    if verb.endswith("ed") or verb in _IRREGULAR:
        return "VERBED"
    return "VERBS" if verb.endswith("s") and not verb.endswith("ss") else "VERB"


@lru_cache(maxsize=20_000)
def _word(piece: str, opens_sentence: bool) -> Token:
    word = "'s" if piece == "'" else piece.lower()
    if piece in _PUNCTUATION:
        return Token(piece, _PUNCTUATION[piece])
    if piece == "May" and not opens_sentence:
        return Token(word, "WORD", (word,))
    if tag := _CUES.get(word):
        return Token(word, tag, (term(word),) if tag in _MEANINGFUL or word in _DESCRIPTIVE else ())
    if piece[0] == '"':
        return Token(word, "QUOTE", terms_in(piece))
    if number := _NUMBER.fullmatch(word):
        value = float(number[1].replace(",", "")) * (1000 if word.endswith("k") else 1)
        return Token(word, "NUMBER", (f"{value:.15g}",))
    if not word.isalpha():
        name = word.strip("`")
        coded = any(map(str.isdigit, name)) and "/" not in name and "_" not in name
        return Token(name, "NAME", (name,) if coded else terms_in(piece))
    if word in _EMPTY:
        return Token(word, "WORD")
    meaning = term(word)
    if meaning in ACTIONS or (len(word) > 5 and word.endswith(("ing", "ed"))):
        return Token(word, _form(word), (meaning,))
    is_proper = piece.istitle() and not opens_sentence and not _CALENDAR.fullmatch(word)
    return Token(word, "PROPER" if is_proper else "WORD", (meaning,))


def split_at(tokens: Sequence[Token], *joints: str) -> list[tuple[Token, ...]]:
    pieces: list[list[Token]] = [[]]
    for token in tokens:
        if token.tag in joints:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return [tuple(piece) for piece in pieces if piece]
