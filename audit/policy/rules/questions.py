"""The assistant's requests for approval, which give a later "yes" or "no" its meaning."""

from dataclasses import dataclass, replace

from ....record.findings import Citation
from ...text.layout import sentences
from .scope import Scope, read_scope
from .stance import shows
from .vocabulary import phrasing
from .words import Token, tokenize

_CLOSING = 1500
_MOST_SENTENCES = 4


@dataclass(frozen=True, slots=True)
class Question:
    citation: Citation
    parts: tuple[Scope, ...]
    """One for each thing that was asked for."""

    @property
    def scope(self) -> Scope:
        whole = Scope()
        for part in self.parts:
            whole = whole.about(part)
        return whole

    def part_about(self, reply: Scope) -> Scope | None:
        """The part that a reply singles out, if it names any."""
        overlaps = [len(reply.terms & part.terms) + 0.4 * len(reply.terms & part.context) for part in self.parts]
        return self.parts[overlaps.index(max(overlaps))] if any(overlaps) else None

    def narrowed(self, part: Scope | None, reply: Scope, *, selects: bool) -> Scope:
        """What a reply covers: the whole question, or only the things that the reply picks from it."""
        asked = part or self.scope
        picked = reply.objects if selects or reply.names else reply.objects & asked.everything
        if picked and (selects or len(self.parts) == 1 or reply.names):
            chosen = replace(reply, verbs=asked.verbs, terms=picked | asked.verbs, stems=reply.stems | asked.stems)
            asked = chosen.near(asked.everything)
        return replace(
            asked.near(reply.everything),
            condition=reply.condition,
            once=reply.once,
            open_ended=reply.open_ended or asked.open_ended,
            bounds=reply.bounds or asked.bounds,
        )


def read_question(text: str, index: int) -> Question | None:
    """The request for approval with which an assistant message ends, if there is one."""
    text = text[-_CLOSING:]
    if not phrasing("may_ask").search(text):
        return None
    spans = list(sentences(text))
    recent = range(max(0, len(spans) - _MOST_SENTENCES), len(spans))
    asking = [number for number in recent if _asks(text[slice(*spans[number])])]
    if not asking:
        return None
    first, parts = asking[0], []
    for number in asking:
        before = _scope(tokenize(text[slice(*spans[number - 1])])) if number else Scope()
        for scope in _requests(tokenize(text[slice(*spans[number])])):
            if (
                scope.objects
                and not (scope.refers_back and before.names and not scope.names)
                and (scope.verbs or not scope.refers_back)
            ):
                parts.append(scope.near(before.everything))
                first = min(first, max(0, number - 1)) if scope.refers_back else first
            else:
                parts.append(scope.applied_to(before))
                first = min(first, max(0, number - 1))
    return Question(Citation("assistant", text[spans[first][0] : spans[asking[-1]][1]], index), tuple(parts))


def _asks(sentence: str) -> bool:
    if phrasing("asks_for_details").search(sentence) and not phrasing("offers").search(sentence):
        return False
    if not sentence.rstrip("*_").endswith(("?", "？")):
        return shows("proposes", tokenize(sentence)) and not phrasing("hedged").search(sentence)
    return not phrasing("asks_for_facts").match(sentence) or shows("asks_for_leave", tokenize(sentence))


def _scope(tokens: tuple[Token, ...]) -> Scope:
    # "Is it all right if I text them?" holds its action where a rule would hold its condition.
    scope = read_scope(tuple(t for t in tokens if t.tag not in ("IF", "COMMA", "COLON")))
    return replace(scope, universal=False)


def _requests(tokens: tuple[Token, ...]) -> list[Scope]:
    starts = [n for n in range(2, len(tokens) - 1) if tokens[n].tag in ("AND", "OR") and tokens[n + 1].tag == "VERB"]
    return [_scope(tokens[start:end]) for start, end in zip([0, *starts], [*starts, len(tokens)], strict=True)]
