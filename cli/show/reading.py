"""Reads a conversation's events, in one pass, into a `Story`."""

from collections.abc import Sequence
from typing import Any

from ...record import events as e
from ...record.messages import Message, ToolResult
from ..phrases import counted
from .drafts import Drafts, notes_of
from .permissions import PermissionTrail
from .story import Link, ShownAnswer, ShownCall, ShownNumber, Story, TimelineRow

_ORIGINS = {
    "notice": "An automatic notice",
    "agent": "Written by another agent",
    "summary": "A machine-written summary",
    "pack": "Written by onrecord",
}
_TRIGGERS = {
    "budget": "Over the token budget",
    "step": "At a fixed step",
    "handoff": "For a handoff",
    "ledger": "After a change in the ledger",
    "ahead": "Ahead of need",
}


def story_of(entries: Sequence[e.Entry]) -> Story:
    """`entries` are all of one conversation, which has at least one."""
    reader = _StoryReader()
    for entry in entries:
        reader.read(entry)
    return Story(
        id=entries[0].conversation,
        labels=reader.permissions.labels,
        started=entries[0].time,
        updated=entries[-1].time,
        events=len(entries),
        messages=sum(isinstance(entry.event, e.MessageLogged) for entry in entries),
        steps=reader.steps,
        instructions=reader.instructions,
        drafts=reader.drafts.all,
        answers=reader.answers,
        rulings=reader.permissions.rulings,
        requests=reader.requests,
        ledger=reader.permissions.in_words(entries[-1].time),
    )


class _StoryReader:
    def __init__(self) -> None:
        self.steps: list[TimelineRow] = []
        self.instructions: list[TimelineRow] = []
        self.answers: list[ShownAnswer] = []
        self.requests: list[ShownCall] = []
        self.drafts = Drafts()
        self.permissions = PermissionTrail()
        self._parts = 0
        self._tool_names: dict[str, str] = {}
        self._results: dict[str, Link] = {}
        """The latest result so far for each call id, since some services use an id again."""
        self._compactions: dict[str, tuple[int, e.Compacted]] = {}

    def read(self, entry: e.Entry) -> None:
        self._parts = 0
        match event := entry.event:
            case e.MessageLogged():
                self._message(entry, event.message)
            case e.ModelCalled():
                self.requests.append(ShownCall(event, self._compactions.pop(event.thread, None)))
            case e.AnswerChecked():
                self._answer(entry, event)
            case e.Compacted():
                self._compaction(entry, event)
            case e.WindowLearned():
                headline = f"The provider refused a request as too long. Views now keep within {event.tokens:,} tokens."
                self._add(entry, "fallback", headline=headline, tone="warn")
            case e.SummaryRejected():
                draft = self.drafts.of_rejection(entry.sequence, event)
                self._add(
                    entry, "summary", headline=f"A draft was rejected: {event.reason}.", tone="warn", drafts=(draft,)
                )
            case _:
                self._add(entry, **vars(self.permissions.follow(entry, event)))

    def _add(self, entry: e.Entry, who: str, **fields: Any) -> TimelineRow:
        anchor = f"e{entry.sequence}-{self._parts}" if self._parts else f"e{entry.sequence}"
        self._parts += 1
        thread = getattr(entry.event, "thread", "")
        fields["trace_id"] = getattr(entry.event, "trace_id", "") if self._parts == 1 else ""
        self.steps.append(
            TimelineRow(sequence=entry.sequence, time=entry.time, anchor=anchor, who=who, thread=thread, **fields)
        )
        return self.steps[-1]

    def _message(self, entry: e.Entry, message: Message) -> None:
        if message.text or not (message.calls or message.results or message.attachments):
            self._words(entry, message)
        for attachment in message.attachments:
            headline = "Reasoning" if attachment.kind == "reasoning" else f"Attached {attachment.kind}"
            self._add(entry, message.role, headline=headline, text=attachment.text, tone="quiet")
        for call in message.calls:
            self._tool_names[call.id] = call.name
            self._add(entry, "call", headline=f"{call.name} · {call.id}", text=call.arguments, is_data=True)
        for result in message.results:
            self._result(entry, result)

    def _words(self, entry: e.Entry, message: Message) -> None:
        before = self.steps[-1] if self.steps else None
        answer = before.answer if before and before.who == "check" else None
        # An answer that passed is logged twice, as checked and as delivered. One row shows both.
        if answer and answer.tone == "good" and (message.role, message.text) == ("assistant", answer.checked.text):
            self.steps.pop()
        else:
            answer = None
        origin = f"{_ORIGINS[message.origin]}; it carries no authority." if message.origin else ""
        step = self._add(entry, message.role, headline=origin, text=message.text, answer=answer)
        self.drafts.hear(message.role, message.text, step.anchor)
        if message.has_authority and message.role != "user":
            self.instructions.append(step)

    def _result(self, entry: e.Entry, result: ToolResult) -> None:
        name = result.name or self._tool_names.get(result.call_id, "")
        origin = _ORIGINS[result.origin].lower() if result.origin else ""
        headline = " · ".join(filter(None, (name, result.call_id, "failed" if result.is_error else "", origin)))
        tone = "warn" if result.is_error else "plain"
        step = self._add(entry, "result", headline=headline, text=result.text, is_data=True, tone=tone)
        self.drafts.hear("tool", result.text, step.anchor)
        if result.origin is None:  # No other result is evidence for a number.
            self._results[result.call_id] = Link(f"{name or 'result'} #{entry.sequence}", step.anchor)

    def _answer(self, entry: e.Entry, event: e.AnswerChecked) -> None:
        failed = set(event.failed)
        numbers = tuple(
            ShownNumber(traced, at in failed, tuple(self._results[i] for i in traced.call_ids if i in self._results))
            for at, traced in enumerate(event.numbers)
        )
        self.answers.append(answer := ShownAnswer(entry.sequence, event, numbers))
        self._add(entry, "check", headline=answer.fate, text=event.text, tone=answer.tone, answer=answer)

    def _compaction(self, entry: e.Entry, event: e.Compacted) -> None:
        if event.trigger != "handoff" and event.enforced:
            self._compactions[event.thread] = (entry.sequence, event)
        drafts = self.drafts.of_compaction(entry.sequence, event)
        reused = None if event.summary else self.drafts.by_delivered_id.get(event.summary_id)
        edited = sum(view.kind == "edited" for view in event.view)
        headline = (
            ("" if event.enforced else "Not enforced, so the model got the whole history. ")
            + f"{_TRIGGERS[event.trigger]}: {event.tokens_before:,} to {event.tokens_after:,} tokens. "
            f"{event.hidden:,} of {counted(event.seen, 'message')} left out of the view"
            + (f", {edited:,} shortened" if edited else "")
            + (f" ({', '.join(event.strategies)})." if event.strategies else ".")
        )
        links = (Link(f"Summary {reused.number} stays in the view", reused.anchor),) if reused else ()
        notes = "" if event.summary else notes_of(event)
        self._add(entry, "compaction", headline=headline, text=notes, links=links, drafts=drafts)
        for problem in event.problems:
            self._add(entry, "fallback", headline=problem, tone="warn")
