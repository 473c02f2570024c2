"""Judges the recorded answers, calls and requests again under other settings. It calls no model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...audit.numbers import failing, trace_numbers
from ...plugins.grounding.settings import GroundingSettings
from ...plugins.settings import Settings
from ...record.events import AnswerChecked, Entry, GateDecided, MessageLogged, ModelCalled, PermissionsSet
from ...record.messages import Message
from ...record.permissions.ledger import LedgerState
from ...record.permissions.rules import Permissions
from ...record.permissions.tool_names import name_forms
from ..incidents import Redrafts
from ..selection import Selection

_EXAMPLES = 3
_DONE = {"allow": "allowed", "ask": "asked about", "deny": "denied"}


@dataclass(frozen=True)
class Change:
    """`subject` is "answers", or a tool's name. `examples` are conversations."""

    subject: str
    before: str
    after: str
    count: int
    of: int
    examples: list[str]

    def in_words(self) -> str:
        share = f"{self.count:,} of the {self.of:,}"
        if self.subject == "answers":
            return f"{share} answers that {self.before} would {self.after.removesuffix('ed')}."
        return f"{share} calls of {self.subject} that were {self.before} would be {self.after}."


@dataclass
class Replayed:
    answers: int = 0
    calls: int = 0
    requests_over_budget: int = 0
    changes: list[Change] = field(default_factory=list)


def replayed(selection: Selection, settings: Settings) -> Replayed:
    """A part that `settings` leave out is not replayed."""
    result = Replayed()
    before: Counter[tuple[str, str]] = Counter()
    changed: dict[tuple[str, str, str], list[str]] = {}
    shared_uses: dict[tuple[str, str], int] = {}
    ledger = LedgerState(settings.permissions).in_words() if settings.permissions else ()
    for name in selection.conversations:
        entries = selection.store.read(name)
        answers = list(_answers(entries, settings.grounding, ledger, selection)) if settings.grounding else []
        calls = list(_calls(entries, settings.permissions, shared_uses, selection)) if settings.permissions else []
        result.answers, result.calls = result.answers + len(answers), result.calls + len(calls)
        for subject, was, now in (*answers, *calls):
            before[subject, was] += 1
            if was != now:
                changed.setdefault((subject, was, now), []).append(name)
        if limits := settings.compaction:
            sizes = (e.event for e in entries if isinstance(e.event, ModelCalled) and selection.holds(e.time))
            result.requests_over_budget += sum(each.stored_tokens > limits.max_tokens for each in sizes)
    for (subject, was, now), names in sorted(changed.items(), key=lambda item: -len(item[1])):
        examples = list(dict.fromkeys(names))[:_EXAMPLES]
        result.changes.append(Change(subject, was, now, len(names), before[subject, was], examples))
    return result


def _answers(
    entries: Sequence[Entry], settings: GroundingSettings, ledger: Sequence[str], selection: Selection
) -> Iterator[tuple[str, str, str]]:
    index, redrafts = settings.new_index(), Redrafts()
    index.add_permissions(ledger)
    waiting: list[Message] = []
    for entry in entries:
        if isinstance(event := entry.event, MessageLogged):
            waiting.append(event.message)
        elif isinstance(event, AnswerChecked):
            is_redraft = redrafts.see(event.thread, event.attempt, event.outcome)
            if selection.holds(entry.time) and not is_redraft:
                for message in waiting:
                    index.add(message)
                waiting.clear()
                numbers = trace_numbers(event.text, index, ignore_fields=settings.ignore_fields)
                yield "answers", _verdict(bool(event.failed)), _verdict(bool(failing(numbers, settings.sources)))


def _verdict(fails: bool) -> str:
    return "failed" if fails else "passed"


def _calls(
    entries: Sequence[Entry], permissions: Permissions, shared_uses: dict[tuple[str, str], int], selection: Selection
) -> Iterator[tuple[str, str, str]]:
    """Each call as the gate saw it, or as the model wrote it where the gate was off."""
    ledger, gate_was_on = LedgerState(permissions), False
    ledger.shared_uses = shared_uses
    asked: set[str] = set()
    for entry in entries:
        seen = []
        match event := entry.event:
            case PermissionsSet():
                gate_was_on = True
            case MessageLogged(message=message) if not gate_was_on:
                seen = [(call, "allow") for call in message.calls]
            case GateDecided() if event.call.id in asked:  # The same call, as it resumes.
                asked.remove(event.call.id)
            case GateDecided() if gate_was_on and not event.untraced:
                seen = [(event.call, event.effect)]
                asked.update([event.call.id] if event.effect == "ask" and event.enforced else ())
            case GateDecided():
                pass
            case _:
                ledger.apply(event)
        for call, was in seen:
            decision = ledger.decide(name_forms(call.name), call.parsed_arguments(), entry.time)
            if decision.grant_id:
                ledger.apply(decision.on(call))
            if selection.holds(entry.time):
                yield call.name, _DONE[was], _DONE[decision.effect]
