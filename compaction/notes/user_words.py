"""The note of the user's earlier words, and the order in which they give way once they outgrow their share."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

from ...record.findings import Citation
from ...record.pacing import giving_way
from ...record.text import fair_share, text_tokens
from .excerpts import ends_of
from .labels import RECALL_HINT, RULES_LABEL
from .statements import Utterance

FRAME_TOKENS = text_tokens(RULES_LABEL) + 40
"""What the label and the line about a gap take."""

_SHORTEST_PASTE = 250
# Shares of the room: for sentences named as lasting, and for the opening messages, which mostly set the terms.
_LASTING, _OPENING = 0.5, 0.25
# Messages that begin alike, figures aside, are mostly one routine request. Only the newest few of them come first.
_FORM_CHARACTERS, _OF_ONE_FORM = 12, 5
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class UserWords:
    """The note, and how many messages it has no part of, repeats and settled replies aside."""

    text: str
    left_out: int


def note_of(
    statements: Sequence[Utterance], standing: Sequence[Citation], tokens: int, *, keep_all: bool, can_recall: bool
) -> UserWords:
    """The note within `tokens`. Repeats and settled replies give way first, then long pastes, then the oldest.

    `standing` sentences outlast the rest of their message. With `keep_all`, only exact repeats are left out.
    """
    room = tokens - FRAME_TOKENS
    needed, spare = _split(statements, keep_all)
    lines = _within(((each, each.line) for each in needed), room)
    if len(lines) == len(needed):
        lines = _within(((each, each.line) for each in (*needed, *spare)), room)
    else:
        lines = _shortened(needed, standing, room, keep_all)

    left_out, gap = sum(statement not in lines for statement in needed), ""
    if left_out:
        gap = f"- {len(statements) - len(lines)} older statements did not fit here. "
        gap += RECALL_HINT if can_recall else "Ask the user before acting where they may apply."
    elif len(lines) < len(statements):
        gap = f"- Repeats and replies that were acted on are not shown ({len(statements) - len(lines)})."
    body = [*filter(None, [gap]), *(lines[statement] for statement in statements if statement in lines)]
    return UserWords("\n".join([RULES_LABEL, *(body or ["(Nothing before the message that follows.)"])]), left_out)


def _split(statements: Sequence[Utterance], keep_all: bool) -> tuple[list[Utterance], list[Utterance]]:
    """Those that say something new, newest first, and those that do not, with the ones most worth keeping first."""
    times = Counter(statement.text for statement in statements)
    seen: set[str] = set()
    needed: list[Utterance] = []
    spare: list[Utterance] = []
    for statement in giving_way(reversed(statements)):
        key = statement.line if keep_all else statement.text
        (spare if key in seen or (statement.is_settled_reply and not keep_all) else needed).append(statement)
        seen.add(key)
    # A rare reply, such as one "no" among many "yes", outlasts the others.
    return needed, sorted(spare, key=lambda statement: (statement.is_settled_reply, times[statement.text]))


def _shortened(
    newest_first: Sequence[Utterance], standing: Sequence[Citation], room: int, keep_all: bool
) -> dict[Utterance, str]:
    lasting: dict[int | None, list[str]] = defaultdict(list)
    for sentence in standing:
        lasting[sentence.message].append(sentence.quote)
    could_fit = newest_first[: max(1, room // 4)]
    longest = max(min(_SHORTEST_PASTE, room * 3 // 4), fair_share((each.tokens for each in could_fit), room) or room)

    def line_of(statement: Utterance) -> str:
        is_paste = statement.tokens > longest
        return _excerpt(statement, longest, lasting.get(statement.index, ())) if is_paste else statement.line

    if keep_all:
        return {statement: line_of(statement) for statement in newest_first}
    named = ((each, _excerpt(each, 0, lasting[each.index])) for each in newest_first if each.index in lasting)
    sizes = accumulate(min(each.tokens, longest) for each in reversed(newest_first))
    opening = max(1, len(list(takewhile(lambda size: size <= room * _OPENING, sizes))))
    forms: Counter[str] = Counter()

    def rank(statement: Utterance) -> bool:
        forms[form := _DIGITS.sub("", statement.text[: 2 * _FORM_CHARACTERS])[:_FORM_CHARACTERS]] += 1
        return statement.speaker not in ("system", "developer") and forms[form] > _OF_ONE_FORM

    in_order = (*newest_first[: -opening - 1 : -1], *sorted(newest_first[:-opening], key=rank))
    return _within(((each, line_of(each)) for each in in_order), room, _within(named, int(room * _LASTING)))


def _within(
    candidates: Iterable[tuple[Utterance, str]], room: int, already: Mapping[Utterance, str] | None = None
) -> dict[Utterance, str]:
    """The lines, from the first on, that fit. Each takes the place of one that `already` has for its statement."""
    lines = dict(already or {})
    room -= sum(text_tokens(line) + 1 for line in lines.values())
    for statement, line in candidates:
        room -= text_tokens(line) - (text_tokens(lines[statement]) if statement in lines else -1)
        if room < 0:
            break
        lines[statement] = line
    return lines


def _excerpt(statement: Utterance, tokens: int, sentences: Sequence[str]) -> str:
    """Its line with the start and end that fit in `tokens`, and those of `sentences` that stand between them."""
    text = statement.text
    spans = [(at, at + len(sentence)) for sentence in sentences if (at := text.find(sentence)) >= 0]
    taken = text_tokens(statement.line_with("")) + sum(text_tokens(text[start:end]) + 8 for start, end in spans)
    head, tail = ends_of(text, tokens - taken - 12, head_share=0.5)
    shown, position = "", 0
    for start, end in sorted([(0, len(head)), *spans, (len(text) - len(tail), len(text))]):
        between = text[position:start]
        shown += f" [{len(between)} characters left out] " if between.strip() else between
        shown, position = shown + text[max(start, position) : end], max(position, end)
    return statement.line_with(min(text, shown.strip(), key=len))
