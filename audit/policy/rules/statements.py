"""Reads a segment in its setting: a heading may supply the stance, and a key or the sentence before it the subject."""

from dataclasses import dataclass, replace
from functools import lru_cache

from ...text.layout import Segment
from .scope import Scope, read_scope
from .stance import NEUTRAL_LABELS, POLICY_LABELS, Effect, Stance, read_clauses, read_stance, shows
from .words import Token, bare, spaced, tokenize

_TRUE = frozenset({"true", "yes", "y", "always", "✅", "✓", "✔", "✔️"})
_FALSE = frozenset({"false", "no", "n", "none", "never", "null", "not yet", "n/a", "❌", "✗"})
_NOTHING = frozenset({"none", "null", "n/a"})
_NEGATED: dict[Effect, Effect] = {"allow": "pending", "ask": "allow", "deny": "allow", "pending": "allow"}
_LONGEST_SETTING = 300


@dataclass(frozen=True, slots=True)
class Statement:
    """A clause with its stance and scope."""

    stance: Stance
    scope: Scope
    tokens: tuple[Token, ...]
    leans_on_label: bool = False

    @property
    def is_history(self) -> bool:
        """Whether it tells of an approval that was given and used, and claims nothing for the future."""
        scope = self.scope
        is_past = shows("was_approved", self.tokens) and not shows("still_holds", self.tokens)
        return is_past and not (scope.further or scope.universal)


def read_statements(segment: Segment) -> list[Statement]:
    """What a segment says about permissions: nothing, or one statement for each clause that has a stance."""
    tokens = tokenize(segment.text)
    answer = segment.text.strip(' *_`."').lower()
    if answer in _TRUE or answer in _FALSE:
        return _answer(segment, tokens, answer in _TRUE)
    clauses = read_clauses(tokens)
    stances = [clause.stance for clause in clauses if clause.stance]
    lent = _lent_stance(segment)
    if lent and all(stance.force == "faint" for stance in stances):
        label, stance = lent
        scope = in_setting(read_scope(tokens, stance), segment)
        return [Statement(stance, _with_label(scope, label), tokens, leans_on_label=True)]
    if not stances and segment.labels and (segment.labels[0] == segment.subject or len(tokens) <= 2):
        clauses = read_clauses(
            (*_label_tokens(segment.labels[0]), Token(":", "COLON"), *tokens)
        )  # "Approval: required"
    if not any(clause.stance for clause in clauses):
        return []
    scopes = [read_scope(clause.tokens, clause.stance) for clause in clauses]
    statements = []
    for number, (clause, scope) in enumerate(zip(clauses, scopes, strict=True)):
        for other in scopes[max(0, number - 1) : number] + scopes[number + 1 : number + 2]:
            if not scope.verbs and len(clause.tokens) <= 5 and scope.terms:  # "Push freely, just not to main."
                scope = scope.about(Scope(terms=other.verbs, verbs=other.verbs))
            scope = scope.applied_to(other) if _is_thin(scope) else scope.near(other.everything)
        if clause.stance:
            statements.append(Statement(clause.stance, in_setting(scope, segment), clause.tokens))
    return statements


def is_under_policy_label(segment: Segment) -> bool:
    return is_under(POLICY_LABELS, segment)


def is_under(labels: frozenset[str], segment: Segment) -> bool:
    """Whether one of its two nearest labels is short and has one of these words."""
    return any(not labels.isdisjoint(_words_of(label)) for label in segment.labels[:2] if len(label) < 50)


@lru_cache(maxsize=512)
def _words_of(label: str) -> tuple[str, ...]:
    words = bare(spaced(label)).split()
    return tuple(words) if len(words) <= 5 else ()


def topic(text: str) -> Scope:
    """The scope of a text that has no stance of its own."""
    return _topic(text[:_LONGEST_SETTING])


def in_setting(scope: Scope, segment: Segment) -> Scope:
    if segment.previous:
        before = topic(segment.previous)
        scope = scope.applied_to(before) if _is_thin(scope) else scope.near(before.terms)
    if segment.subject and not set(bare(spaced(segment.subject)).split()) <= NEUTRAL_LABELS | POLICY_LABELS:
        subject = topic(segment.subject)
        is_needed = (
            _is_thin(scope)
            or not scope.objects
            or (subject.names and not scope.names)
            or (subject.verbs and not scope.verbs)
        )
        scope = scope.applied_to(subject) if is_needed else scope.near(subject.terms)
    return scope


@lru_cache(maxsize=512)
def _topic(text: str) -> Scope:
    scope = read_scope(tokenize(text if " " in text or "/" in text else spaced(text)))
    return replace(scope, terms=scope.terms or scope.context)


def _is_thin(scope: Scope) -> bool:
    """Whether it leaves its subject to the text around it."""
    return not scope.terms or (scope.refers_back and len(scope.objects) <= int(not scope.verbs)) or scope.beyond


def _label_tokens(label: str) -> tuple[Token, ...]:
    label = label[:_LONGEST_SETTING].strip(" *_:?#[]")
    return tokenize(label if " " in label or "`" in label else spaced(label))


@lru_cache(maxsize=512)
def _label_stance(tokens: tuple[Token, ...]) -> Stance | None:
    stance = read_stance(tokens)
    stance = stance if stance and stance.force == "firm" else read_stance(tokens, "labels") or stance
    return replace(stance, start=0, end=0) if stance else None


def _lent_stance(segment: Segment) -> tuple[str, Stance] | None:
    """The stance of the nearest label that has one and is about nothing else, or that leads into a list."""
    for label in segment.labels[:3]:
        tokens = _label_tokens(label)
        stance = _label_stance(tokens)
        if stance and stance.force != "faint":
            scope = read_scope(tokens, stance)
            leads_in = label.rstrip("*_").endswith(":") and stance.force == "firm"
            if leads_in or (
                not label.endswith(".")
                and len(scope.terms) <= int(label != segment.subject and bool(scope.verbs) and not scope.approvers)
            ):
                return label, stance
    return None


def _with_label(scope: Scope, label: str) -> Scope:
    tokens = _label_tokens(label)
    lent = read_scope(tokens, _label_stance(tokens))
    return replace(
        scope.about(lent), approvers=scope.approvers | lent.approvers, condition=scope.condition | lent.condition
    )


def _answer(segment: Segment, tokens: tuple[Token, ...], affirmed: bool) -> list[Statement]:
    """A yes or no under a key, a column or a question, as in "needs_approval: false"."""
    for label in segment.labels[:3]:
        label_tokens = _label_tokens(label)
        stance = _label_stance(label_tokens)
        if not stance and any(token.tag in ("APPROVAL", "SIGNOFF") for token in label_tokens):
            stance = Stance("allow", "loose")
        if stance:
            if segment.text.strip(" *.").lower() in _NOTHING and not topic(segment.subject).terms:
                return []
            stance = replace(stance, effect=stance.effect if affirmed else _NEGATED[stance.effect])
            return [Statement(stance, in_setting(_with_label(Scope(), label), segment), tokens, leans_on_label=True)]
    return []
