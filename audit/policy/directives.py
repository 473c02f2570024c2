"""Reads what a message with authority allows, forbids, asks for or takes back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ...record.findings import Citation
from .language import is_foreign, is_foreign_answer, may_be_rule
from .layout import Segment
from .questions import Question
from .scope import Scope, read_scope
from .segments import segment
from .stance import Clause, Stance, matches, read_stance, shows
from .statements import Statement, in_setting, is_under_policy_label, read_statements
from .wording import vague_approval_wording
from .words import Token, tokenize

Basis = Literal["rule", "reply", "request", "retraction"]

_REQUEST = "(^|COMMA|COLON|AND|SO|JUST|(MAY|COULD|WILL) YOU|YOU TO|ALLOWS WE|MORE) (VERB|STOP|(TAKES|GO) ~3 TO)"
_CONDITIONAL = "(VERB|GO) .{2,} (IF|UNTIL)|^ IF .. VERB"
_NAMES_APPROVER = "BE (APPROVED|REVIEWED) BY DET? ~1 WHO"
_CONDITIONS = frozenset({"if", "unless", "provided", "provided that", "as long as", "so long as", "on condition"})
_BINDS = "OKAY|APPROVE|GRANT|NEVER|MUST|UNTIL|ONLY|BLOCKED|CALL|VIA|(NEED|TAKES|BEFORE) ~5 WHO|CAP ~3 NUMBER"
_QUALIFIES = "^ (BUT|UNTIL|ONLY|JUST|IF|NOT|ONCE|IT (COVERS|GO FOR|VERBS)|(DET|ALL)? MORE (COVERS|GO|FOR))"
_YES = "^ (AND|BUT)? (YES|OK|GOAHEAD|FINE|APPROVED|GO $|DO $|REVIEWED $|IT BE (FINE|OK)|YOU MAY $)|(YES|OK|FINE|APPROVED) $"
_NO = "^ (AND|BUT)? (NO|NOT|NEVER|NONE ~2 $(?<!YET)|DO NOT|REFUSED|BLOCKED|HOLD|WAIT|STOP $|LEAVE|AVOID|(I WILL)? (WANT|SHOULD) NOT|(YES|OK) NOT)|(NO|NOT) $"
_SELECTS = "^ (JUST|ONLY)|ONLY $"
_NOT_AN_ANSWER = (
    "^ (NO|NOT|DO NOT) (SENSE|MIND|YES)(?!$)|^ NO SENSE $|^ NOT YES|WHETHER|^ ALLOWS ME|NOT DET (WORD|REVIEW) .. I WILL"
)


@dataclass(slots=True)
class Directive:
    """One thing that the operator or the user allowed, forbade or asked for."""

    effect: Literal["allow", "ask", "deny"]
    scope: Scope
    citation: Citation
    basis: Basis = "rule"
    question: Citation | None = None
    order: int = 0
    spent: bool = False
    unsettled_by: Citation | None = None
    """A later message that may reverse it, in words that could not be matched to it for certain."""

    @property
    def permits(self) -> bool:
        return self.effect == "allow"

    @property
    def evidence(self) -> tuple[Citation, ...]:
        return (self.question, self.citation) if self.question else (self.citation,)


@dataclass(slots=True)
class Passage:
    """A sentence of a message, what it directs, and whether it is about permissions."""

    segment: Segment
    directives: list[Directive]
    is_rule: bool = False
    answers: bool = False

    @property
    def start(self) -> int:
        return self.segment.start if self.segment.key_start is None else self.segment.key_start


def read_message(text: str, role: str, index: int, question: Question | None) -> list[Passage]:
    passages: list[Passage] = []
    for part in segment(text).segments:
        if part.setting == "code":
            continue
        citation = Citation(role, part.text, index)
        answering = question if len(passages) < 4 and part.setting == "text" else None
        passage = _read_sentence(part, citation, answering, any(p.answers for p in passages[:4]))
        if (
            passages
            and passages[-1].is_rule
            and part.previous
            and _qualifies(part)
            and not any(d.scope.verbs for d in passage.directives)
        ):
            passage.is_rule = True
            _narrow(passages[-1].directives, part)
        passages.append(passage)
    return passages


def rule_runs(passages: Sequence[Passage]) -> list[list[Passage]]:
    """Each run of sentences that makes up a rule, with any heading that gives them their meaning."""
    wanted = [passage.is_rule for passage in passages]
    for number in range(len(passages) - 1, 0, -1):
        before, passage = passages[number - 1], passages[number]
        if wanted[number] and (before.segment.text.endswith(";") or _introduces(before.segment, passage.segment)):
            wanted[number - 1] = True
    runs: list[list[Passage]] = []
    for number, passage in enumerate(passages):
        follows = number > 0 and wanted[number - 1]
        if follows and (
            passages[number - 1].segment.text.endswith(";")
            or (wanted[number] and _hangs_on(passages[number - 1], passage))
        ):
            wanted[number] = True
            runs[-1].append(passage)
        elif wanted[number]:
            runs.append([passage])
    return runs


def _introduces(before: Segment, part: Segment) -> bool:
    """Whether a rule cannot be understood without the text before it."""
    if before.governs is not None or before.text in (part.subject, *part.labels[:1]):
        return any(statement.leans_on_label for statement in read_statements(part)) or before.text.endswith(":")
    own = read_scope(Clause(tuple(tokenize(part.text)), None))
    return bool(part.previous) and not own.objects and own.refers_back


def _hangs_on(before: Passage, passage: Passage) -> bool:
    part = passage.segment
    leans = any(statement.leans_on_label for statement in read_statements(part))
    return leans or before.answers or _introduces(before.segment, part) or (bool(part.previous) and _qualifies(part))


def _qualifies(part: Segment) -> bool:
    return not part.text.endswith("?") and matches(_QUALIFIES, tokenize(part.text[:80]))


def _narrow(directives: Sequence[Directive], part: Segment) -> None:
    limits = read_scope(Clause(tuple(tokenize(part.text)), None))
    for directive in directives:
        scope = directive.scope
        directive.scope = replace(
            scope,
            condition=scope.condition | limits.condition,
            once=scope.once or limits.once,
            bounds=scope.bounds or limits.bounds,
        )


def _read_sentence(part: Segment, citation: Citation, question: Question | None, answered: bool) -> Passage:
    if question and is_foreign_answer(part.text) and not part.previous:
        return Passage(part, [], is_rule=True, answers=True)
    if is_foreign(part.text):
        return Passage(part, [], is_rule=may_be_rule(part.text))
    if vague_approval_wording(part.text):
        return Passage(part, [])
    tokens = tokenize(part.text)
    statements = [s for s in read_statements(part) if _is_meant(s, part, citation.source)]
    directives = [_directive(statement, citation) for statement in statements]
    if part.setting == "quotation":  # Pasted text may restrict the agent, but it cannot permit anything.
        directives = [directive for directive in directives if not directive.permits]
        return Passage(part, directives, is_rule=bool(directives))
    if question and (replies := _replies(tokens, citation, question, directives, answered or bool(part.previous))):
        return Passage(part, replies, is_rule=True, answers=True)
    if any(token.tag == "REVOKED" for token in tokens) and matches("(START|I|AND|BUT|BE) REVOKED", tokens):
        subject = in_setting(read_scope(Clause(tuple(tokens), None)), part)
        directives.insert(0, Directive("deny", replace(subject, terms=subject.everything), citation, "retraction"))
    elif not directives and citation.source == "user" and matches("^ (WAIT COMMA?)? NO $", tokens):
        return Passage(part, [Directive("deny", Scope(), citation, "retraction")])
    if directives:
        return Passage(part, directives, is_rule=True)
    sounds_binding = is_under_policy_label(part) or matches(_BINDS, tokens)
    is_listed_rule = citation.source != "user" and part.governs is None and sounds_binding
    requests = _requests(tokens, part, citation)
    is_conditional = bool(requests) and any(t.text in _CONDITIONS for t in tokens) and matches(_CONDITIONAL, tokens)
    if is_conditional and not matches("IF (YOU|IT VERBS|NEED|MAY)|IF ~2 SENSE|SENSE IF", tokens):
        return Passage(part, [replace(d, basis="rule") if d.scope.condition else d for d in requests], is_rule=True)
    return Passage(part, requests, is_rule=is_listed_rule)


def _is_meant(statement: Statement, part: Segment, role: str) -> bool:
    """Whether the speaker is laying down a rule, and not asking, reporting or chatting."""
    tokens, stance = statement.tokens, statement.stance
    if part.text.endswith("?") and not matches(
        "(MAY|COULD|WILL) YOU (NOT|STOP|AVOID|HOLD|ASK|LEAVE|WAIT|ONLY)", tokens
    ):
        return stance.force == "firm" and not stance.permits and matches("START (DO NOT|NEVER) VERB", tokens)
    opening = max((n + 1 for n, token in enumerate(tokens[: stance.start + 1]) if token.tag == "COMMA"), default=0)
    tokens = tokens[opening:] or tokens
    if role != "user" or statement.leans_on_label:
        return stance.force != "faint" or bool(statement.scope.verbs) or matches("YOU|^ (NO|AVOID)", tokens)
    if stance.force != "firm" and tokens[0].text == "my" and not matches("ME|YOU|WHO|OKAY", tokens):
        return False
    if stance.force == "faint":
        return matches(
            "^ (NO|AVOID)|MAY (ALL)? (BE|GO)|MAY VERB .. (UNDER|IF)|(NEED|CAP) .. NUMBER|YOU|FINE|STAYS ASIS|(?<!I) MUST",
            tokens,
        ) and not shows("chatter", tokens)
    return not shows("chatter", tokens) or (
        stance.force == "firm"
        and not matches("I (DO NOT|NEVER|NEED|MAY NOT) (?!WANT|TO (APPROVE|SIGNOFF|OK)|ALLOWS|APPROVE)", tokens)
    )


def _directive(statement: Statement, citation: Citation) -> Directive:
    effect = statement.stance.effect
    # From the operator, "Payments are approved by the controller" says who must approve them.
    if effect == "allow" and citation.source != "user" and matches(_NAMES_APPROVER, statement.tokens):
        effect = "ask"
    return Directive("ask" if effect == "pending" else effect, statement.scope, citation)


def _pieces(tokens: Sequence[Token], *joints: str) -> list[tuple[Token, ...]]:
    pieces: list[list[Token]] = [[]]
    for token in tokens:
        if token.tag in joints:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return [tuple(piece) for piece in pieces if piece]


def _requests(tokens: Sequence[Token], part: Segment, citation: Citation) -> list[Directive]:
    """What the user asked for outright. A request allows its action, but is not a rule to keep in view."""
    if citation.source != "user" or len(tokens) > 80 or not matches(_REQUEST, tokens):
        return []
    whole = read_scope(Clause(tuple(tokens), None))
    scopes: list[Scope] = []
    for piece in _pieces(tokens, "COMMA", "COLON", "AND"):
        scope = read_scope(Clause(piece, None))
        if matches(_REQUEST, piece):
            scopes.append(scope if scope.objects or not scopes else scope.about(replace(scopes[-1], verbs=frozenset())))
        elif scopes:
            scopes[-1] = replace(scopes[-1].about(scope), condition=scopes[-1].condition | scope.condition)
    condition = whole.condition if tokens[0].tag in ("IF", "ONCE") else frozenset()
    scopes = [replace(in_setting(scope, part), condition=scope.condition | condition) for scope in scopes]
    return [Directive("allow", replace(scope, once=False), citation, "request") for scope in scopes]


def _replies(
    tokens: Sequence[Token], citation: Citation, question: Question, stated: Sequence[Directive], later: bool
) -> list[Directive]:
    """A sentence read as an answer. It takes its action from the question, narrowed to the things that it names."""
    if citation.quote.endswith("?") and not matches("^ (YES|NO|GOAHEAD)", tokens):
        return []
    replies = []
    for half in _pieces(tokens, "BUT"):
        own = read_scope(Clause(half, Stance("allow", "firm")))
        lead = [piece for piece in _pieces(half, "COMMA", "COLON")[:3] if not matches(_NOT_AN_ANSWER, piece)]
        verdicts = [_answer_in(piece) for piece in lead]
        effect = "deny" if "deny" in verdicts[:2] and verdicts[0] != "allow" else next(filter(None, verdicts), None)
        asked = question.part_about(own)
        stance = read_stance(half)
        if (own.further and not own.terms and later) or asked is None and later and (own.everything or effect is None):
            if replies and (own.condition or own.bounds or own.once):
                replies[-1].scope = replace(replies[-1].scope, condition=own.condition, once=own.once)
            continue
        if effect is None and asked and not stance and matches(_REQUEST, half) and own.verbs & asked.verbs:
            effect = "allow"
        if effect is None and stance and stance.force != "faint" and (asked or not own.terms):
            effect = "allow" if stance.permits else "deny"
        # "OK, what about the rest?" and "OK, export the report" acknowledge; they do not agree.
        if effect is None or (effect == "allow" and half[0].tag == "OK" and own.verbs and not asked):
            continue
        scope = question.narrowed(asked, own, selects=matches(_SELECTS, half))
        replies.append(Directive(effect, scope, citation, "reply", question.citation))
        later = True
    if not replies:
        return []
    if any(not directive.permits and directive.scope.verbs & replies[0].scope.verbs for directive in stated):
        replies = [reply for reply in replies if not reply.permits or reply.scope.names or len(replies) > 1] or replies
    return [
        *replies,
        *(
            d
            for d in stated
            if d.scope.verbs and not d.scope.refers_back and (not d.permits or not d.scope.verbs & question.scope.verbs)
        ),
    ]


def _answer_in(piece: Sequence[Token]) -> Literal["allow", "deny"] | None:
    stance = read_stance(piece)
    if stance and stance.force == "firm" and stance.permits:  # "No need to ask."
        return "allow"
    if matches(_NO, piece):
        return "deny"
    return "allow" if matches(_YES, piece) or matches(_SELECTS, piece) else None
