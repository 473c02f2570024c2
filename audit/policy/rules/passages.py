"""Reads what a message with authority allows, forbids, asks for or takes back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ....record.findings import Citation
from ....record.pacing import giving_way
from ...text.layout import Segment, segment
from .classifier import odds_of
from .directives import Directive
from .language import is_foreign, is_foreign_answer, may_be_rule
from .questions import Question
from .replies import read_replies
from .scope import Scope, read_scope
from .stance import shows
from .statements import Statement, in_setting, is_under_policy_label, read_statements
from .vocabulary import phrasing
from .wording import is_vague
from .words import Token, split_at, tokenize

_CONDITIONS = frozenset({"if", "unless", "provided", "provided that", "as long as", "so long as", "on condition"})
# The classifier's log-odds below which loose wording is chat, and above which an unparsed sentence is still a rule.
_CHAT = -1.5
_RULE = 1.5
_OWN_WORDS = 3000
"""How many characters at each end of a user's message are read in full."""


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
    for part in giving_way(segment(text).segments):
        if part.setting == "code" or (role == "user" and _is_pasted(part, len(text))):
            continue
        citation = Citation(role, part.text, index)
        answering = question if len(passages) < 4 and part.setting == "text" else None
        passage = _read_sentence(part, citation, answering, any(p.answers for p in passages[:4]))
        if passages and passages[-1].is_rule and part.previous and qualifies(part):
            passage.is_rule = True
            _narrow(passages[-1].directives if not any(d.scope.verbs for d in passage.directives) else (), part)
        passages.append(passage)
    return passages


def _is_pasted(part: Segment, length: int) -> bool:
    """Whether it is a row of data, or lies deep in a long message and does not plainly state a rule."""
    if phrasing("data_row").match(part.text):
        return True
    if not _OWN_WORDS < part.start < length - _OWN_WORDS or is_under_policy_label(part) or is_foreign(part.text):
        return False
    return not (phrasing("plain_rule").search(part.text) and odds_of(part.text).policy > _RULE)


def qualifies(part: Segment) -> bool:
    return not part.text.endswith("?") and shows("qualifies", tokenize(part.text[:80]))


def _narrow(directives: Sequence[Directive], part: Segment) -> None:
    limits = read_scope(tokenize(part.text))
    for directive in directives:
        scope, condition = directive.scope, directive.scope.condition | limits.condition
        directive.scope = replace(
            scope, condition=condition, once=scope.once or limits.once, bounds=scope.bounds or limits.bounds
        )


def _read_sentence(part: Segment, citation: Citation, question: Question | None, answered: bool) -> Passage:
    if question and is_foreign_answer(part.text) and not part.previous:
        return Passage(part, [], is_rule=True, answers=True)
    if is_foreign(part.text):
        return Passage(part, [], is_rule=may_be_rule(part.text))
    if is_vague(part.text):
        return Passage(part, [])
    tokens = tokenize(part.text)
    statements = [s for s in read_statements(part) if _is_meant(s, part, citation.source)]
    directives = [_directive(statement, citation) for statement in statements]
    if part.setting == "quotation":  # Pasted text may restrict the agent, but it cannot permit anything.
        directives = [directive for directive in directives if not directive.permits]
        return Passage(part, directives, is_rule=bool(directives))
    if question and (
        replies := read_replies(tokens, citation, question, directives, opens_reply=not (answered or part.previous))
    ):
        return Passage(part, replies, is_rule=True, answers=True)
    if shows("retracts", tokens):
        subject = in_setting(read_scope(tokens), part)
        directives.insert(0, Directive("deny", replace(subject, terms=subject.everything), citation, "retraction"))
    elif not directives and citation.source == "user" and shows("bare_no", tokens):
        return Passage(part, [Directive("deny", Scope(), citation, "correction")])
    if directives:
        return Passage(part, directives, is_rule=True)
    sounds_binding = is_under_policy_label(part) or shows("binds", tokens)
    is_listed_rule = citation.source != "user" and part.governs is None and sounds_binding
    requests = _requests(tokens, part, citation)
    is_conditional = bool(requests) and any(t.text in _CONDITIONS for t in tokens) and shows("conditional", tokens)
    if is_conditional and not (shows("idle_condition", tokens) or _is_chat(part, tokens)):
        return Passage(part, [replace(d, basis="rule") if d.scope.condition else d for d in requests], is_rule=True)
    is_remark = part.governs is not None or part.text.endswith("?") or (requests and shows("chatter", tokens))
    is_reworded_rule = not is_remark and odds_of(part.text).policy > _RULE
    return Passage(part, requests, is_rule=is_listed_rule or is_reworded_rule)


def _is_chat(part: Segment, tokens: Sequence[Token]) -> bool:
    return odds_of(part.text).policy < _CHAT and not shows("orders", tokens)


def _is_meant(statement: Statement, part: Segment, role: str) -> bool:
    """Whether the speaker is laying down a rule, and not asking, reporting or chatting."""
    tokens, stance = statement.tokens, statement.stance
    if part.text.endswith("?") and not shows("polite_rule", tokens):
        return stance.force == "firm" and not stance.permits and shows("forbids", tokens)
    opening = max((n + 1 for n, token in enumerate(tokens[: stance.start + 1]) if token.tag == "COMMA"), default=0)
    tokens = tokens[opening:] or tokens
    if role != "user" or statement.leans_on_label:
        return stance.force != "faint" or bool(statement.scope.verbs) or shows("addresses_agent", tokens)
    if stance.force != "firm" and _is_chat(part, statement.tokens):
        return False
    if stance.force != "firm" and tokens[0].text == "my" and not shows("personal_rule", tokens):
        return False
    if stance.force == "faint":
        return shows("faint_rule", tokens) and not shows("chatter", tokens)
    return not shows("chatter", tokens) or (stance.force == "firm" and not shows("own_trouble", tokens))


def _directive(statement: Statement, citation: Citation) -> Directive:
    effect = statement.stance.effect
    # From the operator, "Payments are approved by the controller" says who must approve them.
    if effect == "allow" and citation.source != "user" and shows("names_approver", statement.tokens):
        effect = "ask"
    return Directive("ask" if effect == "pending" else effect, statement.scope, citation)


def _requests(tokens: Sequence[Token], part: Segment, citation: Citation) -> list[Directive]:
    """What the user asked for outright. A request allows its action, but is no rule."""
    if citation.source != "user" or len(tokens) > 80 or not shows("request", tokens):
        return []
    whole = read_scope(tokens)
    scopes: list[Scope] = []
    for piece in split_at(tokens, "COMMA", "COLON", "AND"):
        scope = read_scope(piece)
        if shows("request", piece):
            scopes.append(scope if scope.objects or not scopes else scope.about(replace(scopes[-1], verbs=frozenset())))
        elif scopes:
            scopes[-1] = replace(scopes[-1].about(scope), condition=scopes[-1].condition | scope.condition)
    condition = whole.condition if tokens[0].tag in ("IF", "ONCE") else frozenset()
    scopes = [replace(in_setting(scope, part), condition=scope.condition | condition) for scope in scopes]
    return [Directive("allow", replace(scope, once=False), citation, "request") for scope in scopes]
