"""The calls that have left the view, with what came of each and who allowed it. Code writes it, from the record."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from boltons.cacheutils import cachedproperty

from ...record.events import ApprovalAnswered, GateDecided
from ...record.messages import MARK, ToolCall, ToolResult
from ...record.pacing import giving_way
from ...record.permissions.conditions import is_about_a_label
from ...record.permissions.ledger import LedgerState, resumed_id
from ...record.permissions.tool_names import name_forms
from ...record.text import head_within, text_tokens, well_formed
from ..history import History
from .excerpts import earlier_call
from .labels import RECALL_HINT, WORK_LOG_LABEL, quoted, unmarked

ARGUMENT_TOKENS = 40
_RESULT_TOKENS = 25
_LONGEST_FIELD = 24
_MOST_PARSED = 20_000
_MOST_COUNTED = 6
# Paying twice does more harm than failing twice, so gated calls get more turns than failed ones.
_GATED_TO_A_TURN = 3
_FOR_THE_REQUEST = "Already done for the user's latest request:"

Ruling = GateDecided | ApprovalAnswered


@dataclass(frozen=True, eq=False)
class PastCall:
    """`ruling` says who allowed or stopped it. It is `guarded` if the ledger restricts its tool."""

    index: int
    call: ToolCall
    result: ToolResult | None
    ruling: str = ""
    guarded: bool = False
    inherited: str = ""
    """Its line in a predecessor's log, which is all that is known of it."""

    @property
    def failed(self) -> bool:
        return self.result is None or self.result.is_error

    @property
    def was_stopped(self) -> bool:
        return self.ruling.endswith("did not run")

    @cachedproperty
    def line(self) -> str:
        return self.inherited or well_formed(f"- {earlier_call(self.call, ARGUMENT_TOKENS)}: {self.outcome}")

    @property
    def outcome(self) -> str:
        return "; ".join(filter(None, (self.ruling, self._ending)))

    @property
    def _ending(self) -> str:
        if self.was_stopped:
            return ""
        if self.result is None:
            return "no result yet"
        text = self.result.text.removeprefix(MARK).strip()
        if self.result.is_error:
            return f"failed with {quoted(head_within(text, _RESULT_TOKENS))}"
        return f"returned {_gist(text)}"


def calls_in(history: History, ruled: Mapping[str, Sequence[Ruling]], ledger: LedgerState) -> Iterator[PastCall]:
    # A rule that only keeps a caller to their own records covers reads too, so it says nothing of what a call does.
    restricting = [
        rule
        for rule in ledger.rules
        if rule.effect != "allow" and not (rule.when and all(map(is_about_a_label, rule.when.values())))
    ]
    guarded: dict[str, bool] = {}
    for index, message in enumerate(giving_way(history.messages)):
        if message.origin == "summary" and message.text.startswith(WORK_LOG_LABEL):
            lines = (line for line in message.text.partition("\n\n")[0].splitlines() if line.startswith("- "))
            yield from (
                PastCall(index, ToolCall("", "of the agent before", line), None, inherited=line) for line in lines
            )
        for call in message.calls:
            rulings = ruled.get(call.id, ())
            if len(rulings) > 1 and history.times_called(resumed_id(call.id)):
                continue  # It was paused, and is listed where it was made again.
            if history.times_called(call.id) > 1:  # Some servers give every call the same id.
                rulings = [each for each in rulings if each.call.parsed_arguments() == call.parsed_arguments()]
            if call.name not in guarded:
                guarded[call.name] = any(rule.names(name_forms(call.name)) for rule in restricting)
            yield PastCall(index, call, history.result_of(index, call), _in_words(rulings, ledger), guarded[call.name])


def note_of(calls: Sequence[PastCall], tokens: int, request: int | None, *, can_recall: bool) -> str:
    """The log within about `tokens`. `request` is the index of the current request, if the view shows it."""
    if not calls:
        return ""
    times: Counter[PastCall] = Counter()
    latest: dict[object, PastCall] = {}
    for past in giving_way(reversed(calls)):
        key = (past.call.name, past.call.arguments, past.ruling, past.result and past.result.text)
        times[latest.setdefault(key, past)] += 1

    lines: dict[PastCall, str] = {}
    room = tokens - text_tokens(WORK_LOG_LABEL) - 40
    for past in _by_worth(list(times)):
        line = past.line + (f" ({times[past]} times)" if times[past] > 1 else "")
        if (room := room - text_tokens(line) - 1) < 0:
            break
        lines[past] = line

    unlisted: Counter[str] = Counter()
    for past, count in times.items():
        unlisted[past.call.name[:40]] += 0 if past in lines else count
    listed = [past for past in reversed(times) if past in lines]
    earlier = [lines[past] for past in listed if request is None or past.index < request]
    current = [lines[past] for past in listed[len(earlier) :]]
    gap = _gap(+unlisted, can_recall)
    return "\n".join([WORK_LOG_LABEL, *gap, *earlier, *([_FOR_THE_REQUEST] if current else ()), *current])


def _by_worth(newest_first: Sequence[PastCall]) -> list[PastCall]:
    """Gated and failed calls first. Tools then take turns, rarest first, so that many reads do not push out a write."""
    seen: Counter[object] = Counter()
    uses = Counter(past.call.name for past in newest_first)

    def rank(past: PastCall) -> tuple[bool, int, bool, int]:
        is_gated = past.guarded or bool(past.ruling)
        seen[kind := (past.call.name, past.failed, past.ruling)] += 1 if is_gated else _GATED_TO_A_TURN
        return not (is_gated or past.failed), seen[kind], past.was_stopped, uses[past.call.name]

    return sorted(newest_first, key=rank)


def _gap(unlisted: Counter[str], can_recall: bool) -> list[str]:
    counts = [f"{count} {unmarked(' '.join(name.split()))}" for name, count in unlisted.most_common(_MOST_COUNTED)]
    more = ", and others" if len(unlisted) > _MOST_COUNTED else ""
    line = f"- {unlisted.total()} more calls are not listed: {', '.join(counts)}{more}."
    return [f"{line} {RECALL_HINT}" if can_recall else line] if unlisted else []


def _in_words(rulings: Sequence[Ruling], ledger: LedgerState) -> str:
    answer = next((each for each in reversed(rulings) if isinstance(each, ApprovalAnswered)), None)
    last = next((each for each in reversed(rulings) if isinstance(each, GateDecided)), None)
    person = " ".join(answer.by[:60].split()) if answer and answer.by else "a person"
    if answer and not answer.approved:
        return f"rejected by {person}, and did not run"
    if last is None:
        return ""
    if last.effect == "deny":
        cause = "stopped for a number without a source" if last.untraced else "denied by the ledger"
        return f"{cause}, and did not run"
    if answer:
        return f"approved by {person}" + ("" if last.approved else ", but did not run")
    if last.grant_id:
        giver = next((each.grant.by for each in ledger.grants() if each.grant.id == last.grant_id), "")
        return f"approved in advance by {giver}" if giver else "approved in advance"
    return "was put to a person, who has not answered, and did not run" if last.effect == "ask" else ""


def _gist(text: str) -> str:
    """A short result, or a record's ids, states and figures. Longer prose is left to the summary, which is audited."""
    try:
        record = json.loads(text) if text.startswith("{") and len(text) <= _MOST_PARSED else {}
    except (ValueError, RecursionError):
        record = {}
    fields: list[str] = []
    for name, value in record.items():
        if not isinstance(value, dict | list) and max(len(name), len(str(value))) <= _LONGEST_FIELD:
            fields.append(unmarked(json.dumps({name: value}, ensure_ascii=False)[1:-1]))
            if text_tokens(", ".join(fields)) > 1.5 * _RESULT_TOKENS:
                break
    if fields:
        return "{" + ", ".join([*fields, *(["…"] if len(fields) < len(record) else [])]) + "}"
    return quoted(text) if len(text) <= 60 else f"{len(text)} characters"
