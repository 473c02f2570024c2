"""Reads a user's sentence as the answer to the assistant's question."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from ....record.findings import Citation
from .directives import Directive
from .questions import Question
from .scope import Scope, read_scope
from .stance import Stance, read_stance, shows
from .words import Token, split_at

_Answer = Literal["allow", "deny"] | None


def read_replies(
    tokens: Sequence[Token], citation: Citation, question: Question, stated: Sequence[Directive], *, opens_reply: bool
) -> list[Directive]:
    """Each answer takes its action from the question, narrowed to the things that it names.

    `stated` is what the sentence directs on its own. The result is empty if the sentence is no answer.
    """
    if citation.quote.endswith("?") and not shows("answers_first", tokens):
        return []
    replies: list[Directive] = []
    for half in split_at(tokens, "BUT"):
        own = read_scope(half, Stance("allow", "firm"))
        asked = question.part_about(own)
        effect = _answer(half, own, asked)
        moves_on = (own.further and not own.terms) or (asked is None and (own.everything or effect is None))
        if moves_on and (replies or not opens_reply):
            if replies:  # "Yes, but only after the backup."
                last = replies[-1].scope
                replies[-1].scope = replace(
                    last,
                    condition=last.condition | own.condition,
                    once=last.once or own.once,
                    bounds=own.bounds or last.bounds,
                )
        elif effect:
            scope = question.narrowed(asked, own, selects=shows("selects", half))
            replies.append(Directive(effect, scope, citation, "reply", question.citation))
    adds = [d for d in stated if d.scope.verbs and not d.scope.refers_back]
    return replies and [*replies, *(d for d in adds if not d.permits or not d.scope.verbs & question.scope.verbs)]


def _answer(tokens: Sequence[Token], own: Scope, asked: Scope | None) -> _Answer:
    pieces = [piece for piece in split_at(tokens, "COMMA", "COLON")[:3] if not shows("not_an_answer", piece)]
    said = next(filter(None, map(_yes_or_no, pieces)), None)
    if said:
        # "OK, export the report" acknowledges the question and changes the subject.
        return None if said == "allow" and tokens[0].tag == "OK" and own.verbs and not asked else said
    if stance := read_stance(tokens):
        is_about_question = stance.force != "faint" and (asked or not own.terms)
        return ("allow" if stance.permits else "deny") if is_about_question else None
    return "allow" if asked and own.verbs & asked.verbs and shows("request", tokens) else None


def _yes_or_no(piece: Sequence[Token]) -> _Answer:
    stance = read_stance(piece)
    if stance and stance.force == "firm" and stance.permits:  # "No need to ask."
        return "allow"
    if shows("no", piece):
        return "deny"
    return "allow" if shows("yes", piece) or shows("selects", piece) else None
