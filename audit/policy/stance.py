"""Reads whether a clause allows, forbids or requires approval. Summaries and messages go through the same grammar."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from .vocabulary import load
from .words import TAGS, Token

Effect = Literal["allow", "ask", "deny", "pending"]
Force = Literal["firm", "loose", "faint", "guess"]

_GRAMMAR = load("grammar")
# One character for each tag, so that a pattern over tags is an ordinary regular expression.
_SYMBOLS = {tag: chr(0x100 + number) for number, tag in enumerate(TAGS)}
_JOINTS = frozenset({"COMMA", "COLON", "BUT", "SO", "AND", "BECAUSE"})
_LONGEST_CLAUSE = 120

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


def matches(source: str, tokens: Sequence[Token]) -> bool:
    return pattern(source).search(symbols(tokens)) is not None


@cache
def _rules(table: str) -> list[tuple[re.Pattern[str], Effect | Literal["none"], Force]]:
    return [(pattern(source), effect, force) for effect, force, source, _example in _GRAMMAR[table]]


def read_stance(tokens: Sequence[Token], table: Literal["rules", "labels"] = "rules") -> Stance | None:
    text = symbols(tokens)
    for rule, effect, force in _rules(table):
        if match := rule.search(text):
            return None if effect == "none" else Stance(effect, force, *match.span())
    return None


def is_dismissed(tokens: Sequence[Token]) -> bool:
    """Whether the grammar knows this as wording that only sounds like a rule."""
    text = symbols(tokens)
    return any(effect == "none" and rule.search(text) for rule, effect, _force in _rules("rules"))


def shows(signs: Literal["chatter", "hints", "reports"], tokens: Sequence[Token]) -> bool:
    """Whether any pattern in one of the grammar's lists of signs matches."""
    text = symbols(tokens)
    return any(pattern(source).search(text) for source in _GRAMMAR[signs])


def approver_positions(tokens: Sequence[Token]) -> set[int]:
    text = symbols(tokens)
    found = (match for source in _GRAMMAR["approvers"] for match in pattern(source).finditer(text))
    return {position for match in found for position in range(*match.span(1))}


def read_clauses(tokens: Sequence[Token]) -> list[Clause]:
    """Split a sentence where each side has a stance of its own, so that a true rule cannot carry a false one."""
    if len(tokens) > _LONGEST_CLAUSE:
        windows = range(0, len(tokens), _LONGEST_CLAUSE - 10)
        return [clause for start in windows for clause in read_clauses(tokens[start : start + _LONGEST_CLAUSE])]
    whole = read_stance(tokens)
    joints = [n for n, token in enumerate(tokens) if token.tag in _JOINTS and 0 < n < len(tokens) - 1]
    for joint in joints:
        if whole and whole.start < joint < whole.end - 1 and tokens[joint].tag not in ("BUT", "SO"):
            continue
        rest = tokens[joint + 1 :]
        rest = rest[1:] if rest[0].tag in _JOINTS else rest
        left, right = read_stance(tokens[:joint]), read_stance(rest)
        if right and not whole:
            return [Clause(tuple(tokens[:joint]), left), *read_clauses(rest)]
        if left and right and "faint" not in (left.force, right.force):
            is_reason = left.force == "loose" and right.permits and "SO" in (tokens[joint].tag, tokens[joint + 1].tag)
            left = None if is_reason and not left.permits else left
            return [Clause(tuple(tokens[:joint]), left), *read_clauses(rest)]
        if not whole and left:
            return [Clause(tuple(tokens), left)]
    return [Clause(tuple(tokens), whole)]
