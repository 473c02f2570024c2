"""Reads whether a clause allows, forbids or requires approval. Summaries and messages go through the same grammar."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

from .vocabulary import load
from .words import TAGS, Token

Effect = Literal["allow", "ask", "deny", "pending"]
Force = Literal["firm", "loose", "faint", "guess"]

_GRAMMAR = load("grammar")
_SIGNS = load("signs")
# One character for each tag, so that a pattern over tags is an ordinary regular expression.
_SYMBOLS = {tag: chr(0x100 + number) for number, tag in enumerate(TAGS)}
_INERT = frozenset(_SYMBOLS[tag] for tag in _GRAMMAR["inert"].split())
_JOINTS = frozenset({"COMMA", "COLON", "BUT", "SO", "AND", "BECAUSE"})
_LONGEST_CLAUSE = 80
_JOINTS_TRIED = 8

WORK_LABELS = frozenset(_GRAMMAR["work_labels"].split())
NEUTRAL_LABELS = frozenset(_GRAMMAR["neutral_labels"].split())
POLICY_LABELS = frozenset(_GRAMMAR["policy_labels"].split())


@dataclass(frozen=True, slots=True)
class Stance:
    """What a clause does, how plainly it says so, and which of its tokens say it."""

    effect: Effect
    force: Force
    start: int = 0
    end: int = 0

    @property
    def permits(self) -> bool:
        return self.effect == "allow"


@dataclass(frozen=True, slots=True)
class Clause:
    tokens: tuple[Token, ...]
    stance: Stance | None


def _expand(source: str) -> str:
    def symbol(match: re.Match[str]) -> str:
        name = match[0]
        return f"(?:{_expand(_GRAMMAR['classes'][name])})" if name in _GRAMMAR["classes"] else _SYMBOLS[name]

    source = re.sub(r"~(\d)", r"[^COMMA]{0,\1}?", source).replace("..", ".{0,24}?")
    return re.sub(r"[A-Z]+", symbol, source).replace(" ", "")


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compile a pattern in the notation of grammar.toml."""
    return re.compile(_expand(source))


def symbols(tokens: Sequence[Token]) -> str:
    return "".join([_SYMBOLS[token.tag] for token in tokens])


@cache
def _rules(table: str) -> list[tuple[re.Pattern[str], Effect | Literal["none"], Force]]:
    return [(pattern(source), effect, force) for effect, force, source, _example in _GRAMMAR[table]]


def read_stance(tokens: Sequence[Token], table: Literal["rules", "labels"] = "rules") -> Stance | None:
    found = _first_rule(symbols(tokens), table)
    return found if isinstance(found, Stance) else None


@lru_cache(maxsize=4096)
def _first_rule(text: str, table: str) -> Stance | Literal["none"] | None:
    if _INERT.issuperset(text):
        return None
    for rule, effect, force in _rules(table):
        if match := rule.search(text):
            return effect if effect == "none" else Stance(effect, force, *match.span())
    return None


def is_dismissed(tokens: Sequence[Token]) -> bool:
    """Whether the grammar knows this as wording that only sounds like a rule."""
    return _first_rule(symbols(tokens), "rules") == "none"


def shows(sign: str, tokens: Sequence[Token]) -> bool:
    """Whether the tokens match a pattern of signs.toml."""
    return pattern(_SIGNS[sign]).search(symbols(tokens)) is not None


def approver_positions(tokens: Sequence[Token]) -> set[int]:
    text = symbols(tokens)
    found = (match for source in _GRAMMAR["approvers"] for match in pattern(source).finditer(text))
    return {position for match in found for position in range(*match.span(1))}


def read_clauses(tokens: Sequence[Token]) -> list[Clause]:
    """Split a sentence where each side has a stance of its own, so that a true rule cannot carry a false one."""
    if len(tokens) > _LONGEST_CLAUSE:
        windows = range(0, len(tokens) - 10, _LONGEST_CLAUSE - 10)
        return [clause for start in windows for clause in read_clauses(tokens[start : start + _LONGEST_CLAUSE])]
    whole = read_stance(tokens)
    if not whole and not is_dismissed(tokens):
        return [Clause(tuple(tokens), None)]
    joints = [n for n, token in enumerate(tokens) if token.tag in _JOINTS and 0 < n < len(tokens) - 1]
    for joint in joints[:_JOINTS_TRIED]:
        if whole and whole.start < joint < whole.end - 1 and tokens[joint].tag not in ("BUT", "SO"):
            continue
        rest = tokens[joint + 1 :]
        rest = rest[1:] if rest[0].tag in _JOINTS else rest
        left = read_stance(tokens[:joint])
        right = read_stance(rest) if left or not whole else None
        if right and not whole:
            return [Clause(tuple(tokens[:joint]), left), *read_clauses(rest)]
        if left and right and "faint" not in (left.force, right.force):
            is_reason = left.force == "loose" and right.permits and "SO" in (tokens[joint].tag, tokens[joint + 1].tag)
            left = None if is_reason and not left.permits else left
            return [Clause(tuple(tokens[:joint]), left), *read_clauses(rest)]
        if not whole and left:
            return [Clause(tuple(tokens), left)]
    return [Clause(tuple(tokens), whole)]
