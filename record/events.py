"""The events of a conversation: frozen, and stored as JSON under `FORMAT_VERSION`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from .decided import Decided
from .findings import Claim, NumberSource, ReaderPass, Summary, TracedNumber
from .frozen import Frozen
from .messages import Message
from .permissions.events import ApprovalAnswered as ApprovalAnswered
from .permissions.events import GateDecided as GateDecided
from .permissions.events import GrantGiven as GrantGiven
from .permissions.events import GrantRevoked as GrantRevoked
from .permissions.events import Labelled as Labelled
from .permissions.events import LedgerEvent
from .permissions.events import PermissionsSet as PermissionsSet
from .permissions.events import RuleAdded as RuleAdded
from .permissions.events import RuleRemoved as RuleRemoved

FORMAT_VERSION = 1

Trigger = Literal["budget", "step", "handoff", "ledger", "ahead"]
AnswerOutcome = Literal["passed", "retried", "blocked", "redacted", "annotated", "reported"]
HELD_OUTCOMES: tuple[AnswerOutcome, ...] = ("retried", "blocked", "redacted")
"""Those in which the answer did not go out as the model wrote it."""


class MessageLogged(Frozen):
    """A message, a model reply with its tool calls, or one tool result."""

    type: Literal["message"] = "message"
    key: str
    """Recognises the message when the host's history shows it again."""
    message: Message
    thread: str = ""
    """Which agent's history it belongs to, where several agents share a conversation."""


class ModelCalled(Frozen):
    """The size of one request: estimated for the stored history and for the view, and as the service reported it."""

    type: Literal["model_call"] = "model_call"
    thread: str = ""
    stored_tokens: int
    sent_tokens: int
    reported_tokens: int | None = None
    watched_tokens: int | None = None
    """What would have been sent, if compaction was only watching."""


class ViewEntry(Frozen):
    """One place in a compacted view: a history message by index, perhaps with shorter content, or a note."""

    index: int
    """The message's index; a note stands before the history, or in older records after this message."""
    kind: Literal["kept", "edited", "note"] = "kept"
    message: Message | None = None


class Compacted(Decided):
    """A compaction: `view` stands in for the first `seen` history messages while they still match `digest`."""

    type: Literal["compaction"] = "compaction"
    thread: str = ""
    trigger: Trigger
    strategies: tuple[str, ...]
    seen: int
    digest: str
    view: tuple[ViewEntry, ...]
    hidden: int
    """How many history messages the view leaves out."""
    tokens_before: int
    tokens_after: int
    view_tokens: int = 0
    """The part of `tokens_after` that is `view`, and not instructions or tool schemas."""
    summary: Summary | None = None
    """Set if this compaction wrote a summary."""
    interim: tuple[Summary, ...] = ()
    """The summaries of a long backlog's earlier pieces. Each fed the next; none was shown to the agent."""
    summary_id: str = ""
    """The `delivered_id` of the summary in the view, which an earlier compaction may have written."""
    covered: int = 0
    """That summary stands for the first `covered` messages."""
    covered_digest: str = ""
    ledger_digest: str = ""
    """The ledger that the summary was audited against."""
    rules: str = ""
    """The exact note of the user's earlier words in the view."""
    words_left_out: int = 0
    """How many of the user's messages it had no room for, repeats aside."""
    work_log: str = ""
    problems: tuple[str, ...] = ()
    """What went wrong and what was done instead."""


class WindowLearned(Frozen):
    """The provider refused a request as too long. Views stay within `tokens`, estimated, until `max_tokens` changes."""

    type: Literal["window"] = "window"
    thread: str = ""
    tokens: int
    max_tokens: int


class SummaryRejected(Decided):
    """A draft that was never delivered. `draft` is empty if the summarizer gave none."""

    type: Literal["summary_rejected"] = "summary_rejected"
    thread: str = ""
    reason: str
    draft_id: str = ""
    draft: str = ""
    claims: tuple[Claim, ...] = ()
    readings: tuple[ReaderPass, ...] = ()
    tokens: int = 0
    """What the summarizer reported that it read and wrote."""


class AnswerChecked(Decided):
    """The grounding verdict on a model reply. After `retried`, `blocked` or `redacted`, `text` is the draft."""

    type: Literal["answer"] = "answer"
    thread: str = ""
    text: str
    numbers: tuple[TracedNumber, ...]
    failed: tuple[int, ...] = ()
    """The indexes in `numbers` of those that the configured sources do not support."""
    outcome: AnswerOutcome
    attempt: int = 1
    passes_with: tuple[NumberSource, ...] = ()
    """The `sources` that would also pass the numbers which failed only because theirs is off."""

    @property
    def failures(self) -> list[TracedNumber]:
        return [self.numbers[position] for position in self.failed]


Event = Annotated[
    MessageLogged | ModelCalled | Compacted | WindowLearned | SummaryRejected | AnswerChecked | LedgerEvent,
    Field(discriminator="type"),
]


@dataclass(frozen=True, slots=True)
class Entry:
    """An event as stored. `sequence` counts from 1 in each conversation, and `hash` covers all that came before."""

    conversation: str
    sequence: int
    time: datetime
    hash: str
    event: Event
    size: int = field(default=0, compare=False, repr=False)
    """About how many bytes its texts take in memory."""
