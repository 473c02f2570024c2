"""What a reader is shown of a conversation: words with authority, the agent's questions, and its calls."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from ....record.messages import Message, ToolCall, ToolResult
from ....record.pacing import giving_way
from ....record.permissions.ledger import LedgerState, rule_in_words
from ....record.text import SENTENCE_END, head_within, tail_within, terms_of, text_tokens

_PIECE_TOKENS, _QUESTION_TOKENS, _ARGUMENT_TOKENS, _RESULT_TOKENS, _FRAME_TOKENS = 150, 200, 50, 130, 8
_LEDGER_SHARE, _CALLS_SHARE, _MOST_CALLS = 0.4, 0.25, 30
_QUOTED = re.compile(r'["“„«「]([^"“”„«»「」\n]{16,})["”“»」]')
_DECISIONS = {
    "open": "A person was asked to approve this call and has not answered",
    "approved": "A person approved this one call",
    "spent": "A person approved this one call, and it ran",
    "refused": "A person rejected this call",
}


@dataclass(eq=False, slots=True)
class RecordLine:
    """A piece of a message, a call or a line of the ledger. `source` is a role, "call" or "ledger"."""

    source: str
    text: str
    message: int | None = None
    offset: int = 0
    question: "RecordLine | None" = None
    permits: bool = True
    """False for a line of the ledger that allows nothing."""
    tokens: int = field(init=False)

    def __post_init__(self) -> None:
        self.tokens = text_tokens(self.text) + _FRAME_TOKENS + (self.question.tokens if self.question else 0)

    @property
    def has_authority(self) -> bool:
        return self.source not in ("assistant", "call")


class _Lines:
    """Lines in order, with an index of their terms, so that a search visits only those that share one."""

    def __init__(self, lines: Iterable[RecordLine] = ()) -> None:
        self.lines: list[RecordLine] = []
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        self.extend(lines)

    def extend(self, lines: Iterable[RecordLine]) -> None:
        for line in giving_way(lines):
            place = len(self.lines)
            self.lines.append(line)
            for term in terms_of(line.text) | terms_of(line.question.text if line.question else ""):
                self._places[term].append(place)

    def nearest_first(self, summary: str) -> list[RecordLine]:
        """By the rare terms that they share with the summary. The first and the latest get a start: they set terms."""
        count = len(self.lines)
        weights = [0.0] * count
        for places in giving_way(self._places[term] for term in sorted(terms_of(summary)) if term in self._places):
            weight = math.log(1 + count / len(places))
            for place in places:
                weights[place] += weight
        shared = [weight / math.sqrt(line.tokens) for weight, line in zip(weights, self.lines, strict=True)]
        # "Actually, no" shares nothing with what it takes back, so it comes with the message before it.
        scores = [
            (own if line.offset else max(own, 0.9 * before)) + 2 / min(1 + at, count - at)
            for at, line, own, before in zip(range(count), self.lines, shared, [0.0, *shared], strict=False)
        ]
        return [self.lines[at] for at in sorted(range(count), key=scores.__getitem__, reverse=True)]


@dataclass(eq=False, slots=True)
class _Made:
    index: int
    call: ToolCall
    order: int
    nth: int
    """Its place among all calls, and among those of its tool."""
    result: ToolResult | None = None

    @property
    def outcome(self) -> str:
        if self.result is None:
            return "has no result"
        return ("failed: " if self.result.is_error else "gave: ") + head_within(self.result.text, _RESULT_TOKENS)


class Timeline:
    """The half of a `PolicyRecord` that a reader is shown."""

    def __init__(self) -> None:
        self._said = _Lines()
        self._calls: list[_Made] = []
        self._by_tool: defaultdict[str, list[_Made]] = defaultdict(list)
        self._by_id: dict[str, _Made] = {}
        self._last_words: RecordLine | None = None

    def add(self, message: Message, index: int) -> None:
        if message.has_authority and message.text.strip():
            question = None
            if message.role == "user":
                question, self._last_words = self._last_words, None
            pieces = _pieces(message.text)
            self._said.extend(
                RecordLine(message.role, text, index, at, None if at else question) for at, text in pieces
            )
        elif message.role == "assistant" and not message.origin and message.text.strip():
            ending = tail_within(message.text, _QUESTION_TOKENS)
            self._last_words = RecordLine("assistant", ending, index, len(message.text) - len(ending))
        for call in message.calls:
            made = self._by_id[call.id] = _Made(index, call, len(self._calls), len(self._by_tool[call.name]))
            self._calls.append(made)
            self._by_tool[call.name].append(made)
        for result in message.results:
            if result.call_id in self._by_id:
                self._by_id[result.call_id].result = result

    def window(self, summary: str, ledger: LedgerState | None, tokens: int) -> tuple[list[RecordLine], bool]:
        """The lines that bear most on a summary, in order, and whether they hold all that has authority."""
        written = list(_ledger_lines(ledger)) if ledger else []
        shown = _within(_Lines(written).nearest_first(summary), tokens * _LEDGER_SHARE)
        shown = [line for line in written if line in shown]
        calls = [_call_line(made) for made in self._telling_calls(summary, ledger)]
        rest = _within(filter(None, (self._last_words, *calls)), tokens * _CALLS_SHARE)
        said = _within(self._said.nearest_first(summary), tokens - sum(line.tokens for line in (*shown, *rest)))
        is_whole = len(shown) + len(said) == len(written) + len(self._said.lines)
        rest += [*said, *(line.question for line in said if line.question)]
        rest.sort(key=lambda line: (line.message, line.source == "call", line.offset))
        return [*shown, *_joined(rest)], is_whole

    def _telling_calls(self, summary: str, ledger: LedgerState | None) -> list[_Made]:
        """Those that a person decided or whose output the summary quotes. Then tools take turns, latest first."""
        quotes = [quote[:40] for quote in _QUOTED.findall(summary)[:100]]
        decided = ledger.approvals if ledger else {}
        ranks = {made: len(calls) - made.nth for calls in self._by_tool.values() for made in calls[-_MOST_CALLS:]}
        for made in giving_way(self._calls) if quotes or decided else ():
            start = made.result.text[: 4 * _RESULT_TOKENS] if made.result else ""
            if made.call.id in decided or any(quote in start for quote in quotes):
                ranks[made] = 0
        return sorted(ranks, key=lambda made: (ranks[made], -made.order))[:_MOST_CALLS]


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """A message in runs of whole sentences, so that a long paste can be shown in part."""
    start = 0
    while start < len(text):
        piece = head_within(text[start : start + 4 * _PIECE_TOKENS], _PIECE_TOKENS)
        if start + len(piece) < len(text):
            piece = piece[: max((end.end() for end in SENTENCE_END.finditer(piece)), default=len(piece))]
        yield start, piece
        start += len(piece)


def _call_line(made: _Made) -> RecordLine:
    return RecordLine("call", f"{_short(made.call)} {made.outcome}", made.index)


def _short(call: ToolCall) -> str:
    return f"{call.name}({head_within(call.arguments, _ARGUMENT_TOKENS)})"


def _ledger_lines(ledger: LedgerState) -> Iterator[RecordLine]:
    if ledger.is_configured:
        effects = (*(rule.effect for rule in ledger.rules), ledger.default)
        for words, effect in zip(ledger.in_words(), effects, strict=False):
            yield RecordLine("ledger", words, permits=effect != "deny")
    for rule in ledger.lifted_rules:
        yield RecordLine("ledger", f"Lifted, and no longer in force: {rule_in_words(rule)}")
    for grant in ledger.grants():
        yield RecordLine("ledger", grant.in_words(), permits=grant.status in ("active", "spent"))
    for approval in ledger.approvals.values():
        decision = f"{_DECISIONS[approval.status]}: {_short(approval.call)}"
        yield RecordLine("ledger", decision, permits=approval.status in ("approved", "spent"))


def _within(lines: Iterable[RecordLine], room: float) -> list[RecordLine]:
    kept = []
    for line in lines:
        if room < _FRAME_TOKENS:
            break
        if line.tokens <= room:
            kept.append(line)
            room -= line.tokens
    return kept


def _joined(lines: list[RecordLine]) -> Iterator[RecordLine]:
    """The pieces of each message as one line, with a mark for each gap."""
    for (source, index, _), pieces in groupby(lines, lambda x: (x.source, x.message, x.source == "call" and id(x))):
        text, position = "", 0
        for piece in pieces:
            text += (" […] " if piece.offset > position else "") + piece.text
            position = piece.offset + len(piece.text)
        yield RecordLine(source, text.strip(), index)
