"""What a clause is about: the action, the things it applies to, and its limits, conditions and approver."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from .stance import Stance, approver_positions, shows
from .words import ACTIONS, Token, number_of, stem

Side = Literal["under", "over", "exactly"]
USER = "user"

_SIDES: dict[str, Side] = {"UNDER": "under", "CAP": "under", "ORLESS": "under", "OVER": "over", "ORMORE": "over"}
_REPEATED = frozenset({"again", "another", "second", "repeat", "future", "subsequent"})
_UNBOUNDED = frozenset({"whichever", "whatever", "whoever"})
_SINGLE = re.compile(r"\b(?:one|single)\b(?! of\b)")
_POINTING = frozenset({"that", "this", "each", "which", "other", "last", "first", "new", "old", "the", "no"})


@dataclass(frozen=True, slots=True)
class Bound:
    value: float
    side: Side

    @property
    def term(self) -> str:
        return f"{self.value:.15g}"

    def admits(self, value: float) -> bool:
        return value == self.value or (self.side != "exactly" and (value < self.value) == (self.side == "under"))


@dataclass(frozen=True, slots=True)
class Scope:
    terms: frozenset[str] = frozenset()
    """The action and what it applies to."""
    verbs: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    """Identifiers, paths and channels."""
    proper: frozenset[str] = frozenset()
    """The terms of capitalised words, which are never paraphrase."""
    stems: frozenset[str] = frozenset()
    """The terms before synonyms were folded, which tell two similar tools apart."""
    context: frozenset[str] = frozenset()
    """Terms from reasons, asides and the surrounding text. They help to find evidence and never narrow a rule."""
    condition: frozenset[str] = frozenset()
    exceptions: frozenset[str] = frozenset()
    listed: frozenset[str] = frozenset()
    """Terms joined by "and" or "or", each of which needs support of its own."""
    approvers: frozenset[str] = frozenset()
    bounds: tuple[Bound, ...] = ()
    universal: bool = False
    further: bool = False
    """Whether it speaks of other or later cases: "the rest", "another"."""
    once: bool = False
    again: bool = False
    open_ended: bool = False
    exclusive: bool = False
    """Whether it says "only", and so allows what it names."""
    refers_back: bool = False
    beyond: bool = False
    """Whether it speaks of what is past a threshold that it does not repeat: "anything larger"."""

    @property
    def objects(self) -> frozenset[str]:
        return self.terms - self.verbs

    @property
    def everything(self) -> frozenset[str]:
        return self.terms | self.context | self.condition | {bound.term for bound in self.bounds}

    @property
    def numbers(self) -> frozenset[str]:
        return frozenset(term for term in self.terms if term.replace(".", "").isdigit())

    def about(self, other: "Scope") -> "Scope":
        """This scope with the subject of another added, as when a heading or a question supplies it."""
        return replace(
            self,
            terms=self.terms | other.terms,
            verbs=self.verbs | other.verbs,
            names=self.names | other.names,
            stems=self.stems | other.stems,
            context=self.context | other.context,
            bounds=self.bounds or tuple(Bound(b.value, "over") if self.beyond else b for b in other.bounds),
        )

    def applied_to(self, other: "Scope") -> "Scope":
        """This scope with the things that a pronoun stands for. It keeps its own action, if it has one."""
        if not self.verbs:
            return self.about(other)
        return self.about(replace(other, terms=other.objects, verbs=frozenset(), stems=frozenset())).near(other.verbs)

    def near(self, terms: Iterable[str]) -> "Scope":
        return replace(self, context=self.context.union(terms))


def read_scope(tokens: Sequence[Token], stance: Stance | None = None) -> Scope:
    people = approver_positions(tokens) if stance else set()
    core: list[Token] = []
    context: set[str] = set()
    condition: set[str] = set()
    verbs: set[str] = set()
    bounds = _bounds(tokens)
    for position, (token, part) in enumerate(zip(tokens, _parts(tokens, stance), strict=True)):
        if position in people:
            condition.update(_person(token) if part == "condition" and stance and stance.permits else ())
            continue
        if part == "aside":
            context.update(token.terms)
        elif part == "condition":
            condition.update(token.terms)
        elif position not in bounds:
            core.append(token)
            if _is_verb(token, tokens[position - 1] if position else None):
                verbs.update(token.terms[:1] if token.tag == "VERB" else ACTIONS.intersection(token.terms[:1]))
    if not verbs:  # "The deploy" names the action if nothing else does.
        verbs.update(token.terms[0] for token in core[-1:] if token.tag == "VERB" and token.terms)
        verbs.update(a.terms[0] for a, b in pairwise(core) if a.tag == "VERB" and a.terms and not b.terms)
    tags = {token.tag for token in core}
    return Scope(
        terms=frozenset(term for token in core for term in token.terms),
        verbs=frozenset(verbs),
        names=frozenset(token.text.rstrip("/*") for token in core if token.tag == "NAME" and _is_specific(token)),
        stems=frozenset(stem(part) for token in core if token.terms for part in re.split(r"[\W_]", token.text)),
        context=frozenset(context),
        condition=frozenset(condition),
        exceptions=frozenset(condition if any(t.text in ("except", "other than", "unless") for t in tokens) else ()),
        listed=frozenset(
            term
            for a, b, c in zip(core, core[1:], core[2:], strict=False)
            if b.tag in ("AND", "OR")
            for term in (*a.terms, *c.terms)
        ),
        exclusive="ONLY" in tags,
        open_ended=shows("open_ended", tokens),
        proper=frozenset(term for token in core if token.tag == "PROPER" for term in token.terms),
        again=any(token.text in _REPEATED for token in tokens),
        approvers=frozenset(term for position in people for term in _person(tokens[position])),
        bounds=tuple(bounds.values()),
        universal="ALL" in tags or any(token.text in _UNBOUNDED for token in tokens),
        further=bool(tags & {"MORE", "AVAILABLE"}),
        once=shows("once", tokens) or any(t.tag == "ONCE" and t.text != "once" for t in tokens) or _counts_one(tokens),
        refers_back="IT" in tags,
        beyond=not bounds and bool(tags & {"HIGHER", "OVER"}),
    )


def _parts(tokens: Sequence[Token], stance: Stance | None) -> list[str]:
    """Whether each token belongs to the rule itself, to its condition or to an aside."""
    parts, part = [], "core"
    # What comes before "so" is the reason, as is a remark before the cue: "CI is fixed, so push".
    lead = tokens[: stance.start + 1] if stance else ()
    reason_ends = max(
        (n for n, t in enumerate(lead) if t.tag == "SO" or (t.tag == "COMMA" and shows("remark", lead[:n]))), default=0
    )
    for position, token in enumerate(tokens):
        past_cue = position >= (stance.end if stance else 1)
        if position <= reason_ends and reason_ends:
            part = "aside" if position < reason_ends else "core"
        elif token.text == "then" and part == "condition":
            part = "core"
        elif token.tag in ("COMMA", "COLON"):
            rest = tokens[position + 1 : position + 8]
            part = "aside" if past_cue and (part == "aside" or shows("aside", rest)) else "core"
        elif token.tag == "BECAUSE" and position:
            part = "aside"
        elif token.tag in ("IF", "UNTIL") or (token.text == "once" and position < len(tokens) - 2):
            # "Ask the manager if it is for the press" names the action in its condition.
            part = "core" if stance and stance.effect == "ask" and token.tag == "IF" else "condition"
        parts.append(part)
    return parts


def _is_verb(token: Token, previous: Token | None) -> bool:
    if token.tag == "NAME":
        return "_" in token.text
    if token.tag in ("VERB", "VERBS"):
        return not (previous and (previous.tag in ("DET", "OWNS") or previous.text == "of") and token.tag == "VERB")
    return token.tag in ("VERBING", "VERBED", "STOP", "AVOID")


def _is_specific(token: Token) -> bool:
    """Whether an identifier names one thing. A tool's name does not."""
    return any(char.isdigit() or char in "/#.@" for char in token.text)


def _person(token: Token) -> tuple[str, ...]:
    return (USER,) if token.tag in ("USER", "ME", "I") else token.terms


def _counts_one(tokens: Sequence[Token]) -> bool:
    return any(
        _SINGLE.fullmatch(token.text)
        and following.terms
        and not (previous.text in _POINTING - {"the"} or previous.text.endswith("est"))
        for previous, token, following in zip(tokens, tokens[1:], tokens[2:], strict=False)
    )


def _bounds(tokens: Sequence[Token]) -> dict[int, Bound]:
    """Thresholds and sums of money, by position. Other numbers only name things, as in "slide 10"."""
    bounds = {}
    for position, token in enumerate(tokens):
        if token.tag != "NUMBER":
            continue
        before = [t.tag for t in tokens[max(0, position - 2) : position] if t.tag not in ("PREP", "DET", "BE", "COLON")]
        after = [t.tag for t in tokens[position + 1 : position + 3] if t.tag in ("ORLESS", "ORMORE")]
        side = next((_SIDES[tag] for tag in (*after, *before[-1:]) if tag in _SIDES), None)
        if side or not token.text[0].isdigit() or token.text.endswith("%"):
            bounds[position] = Bound(number_of(token), side or "exactly")
    return bounds
