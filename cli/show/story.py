"""A conversation arranged for a reader. The page and the terminal both show these values."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Literal, TypeVar

from ...record.events import AnswerChecked, Compacted, ModelCalled
from ...record.findings import Claim, TracedNumber
from ...record.messages import ToolCall
from ...record.permissions.labels import Labels

Tone = Literal["plain", "quiet", "good", "warn", "stop"]
Topic = Literal["claims", "calls", "answers", "fallbacks"]

Mark = TypeVar("Mark")


@dataclass(frozen=True, slots=True)
class Link:
    """`anchor` is made of event numbers only, so no conversation text becomes part of an address."""

    text: str
    anchor: str = ""


@dataclass(frozen=True, slots=True)
class Piece(Generic[Mark]):
    """A stretch of a text, and what a checker found there, if anything."""

    text: str
    mark: Mark | None = None


def pieces_of(text: str, marks: Iterable[tuple[int, int, Mark]]) -> Iterator[Piece[Mark]]:
    """Cut a text at its marks. The pieces join to the whole text, even if marks overlap or overrun."""
    position = 0
    for start, end, mark in sorted(marks, key=lambda span: span[:2]):
        if start > position:
            yield Piece(text[position:start])
            position = start
        if end > position:
            yield Piece(text[position:end], mark)
            position = end
    if position < len(text):
        yield Piece(text[position:])


@dataclass(frozen=True, slots=True)
class ShownNumber:
    traced: TracedNumber
    failed: bool
    results: tuple[Link, ...]

    @property
    def source(self) -> str:
        if self.traced.verdict == "prompt" and not self.failed:
            return f"{self.traced.source or 'the prompt'}, an accepted source"
        if self.traced.verdict == "prompt":
            place = f"the prompt, not a tool ({self.traced.source})" if self.traced.source else "the prompt, not a tool"
            needs = " and ".join(f'"{name}"' for choice in self.traced.passes_with[:1] for name in choice)
            return f"{place}; it passes with {needs} in sources" if needs else place
        right = f"; the right value is {self.traced.expected}" if self.traced.expected else ""
        weak = "; a weak match" if self.traced.strength == "weak" and not self.failed else ""
        return (self.traced.source or "no tool result supports it") + right + weak


@dataclass(frozen=True, slots=True)
class ShownAnswer:
    sequence: int
    checked: AnswerChecked
    numbers: tuple[ShownNumber, ...]

    @property
    def anchor(self) -> str:
        return f"a{self.sequence}"

    @property
    def pieces(self) -> list[Piece[ShownNumber]]:
        return list(pieces_of(self.checked.text, ((n.traced.start, n.traced.end, n) for n in self.numbers)))

    @property
    def fate(self) -> str:
        fate = _FATES[self.checked.outcome][0]
        return (
            f"Not enforced, so sent as it was. It would have been {self.checked.outcome}" if self.is_watched else fate
        )

    @property
    def is_watched(self) -> bool:
        return not self.checked.enforced and bool(self.checked.failed)

    @property
    def tone(self) -> Tone:
        return "warn" if self.is_watched else _FATES[self.checked.outcome][1]


_FATES: dict[str, tuple[str, Tone]] = {
    "passed": ("Every number traced", "good"),
    "retried": ("Held back, and the model was asked again", "stop"),
    "blocked": ("Blocked, and never sent", "stop"),
    "redacted": ("Sent with a marker in place of each untraced number", "stop"),
    "annotated": ("Sent with a note on its untraced numbers", "warn"),
    "reported": ("Sent as it was, with untraced numbers", "warn"),
}


@dataclass(frozen=True, slots=True)
class Quote:
    """Evidence for or against a claim. `source` links to the message if only one holds these words."""

    source: Link
    text: str


@dataclass(frozen=True, slots=True)
class Finding:
    claim: Claim
    anchor: str
    fate: Literal["kept", "withheld", "sent anyway", "would be cut"]
    evidence: tuple[Quote, ...]
    first_said: Quote | None

    @property
    def tone(self) -> Tone:
        return "good" if self.claim.verdict == "supported" else "stop" if self.fate == "withheld" else "warn"


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    """A summary draft. `delivered` is the text that went on; it is empty if the draft was rejected."""

    number: int
    sequence: int
    kind: Literal["delivered", "interim", "rejected", "not enforced"]
    about: str
    text: str
    findings: tuple[Finding, ...]
    delivered: str = ""
    notes: str = ""
    """The user's words and the work log, which were sent before it."""
    remarks: tuple[str, ...] = ()
    ids: tuple[tuple[str, str], ...] = ()

    @property
    def anchor(self) -> str:
        return f"s{self.number}"

    @property
    def is_doubted(self) -> bool:
        return any(finding.fate != "kept" for finding in self.findings)

    @property
    def pieces(self) -> list[Piece[Finding]]:
        return list(pieces_of(self.text, ((f.claim.start, f.claim.end, f) for f in self.findings)))


_STOPPED = ("refused", "denied")


@dataclass(slots=True)
class Ruling:
    """What became of one call at the gate, over all the events that concern it."""

    call: ToolCall
    sequence: int
    status: Literal["allowed", "approved", "waiting", "refused", "denied", "would ask", "would deny"]
    reason: str
    authority: Link | None = None
    """The grant or the person's answer that settled it. None if the rules alone did."""
    is_due: bool = False
    """Whether it is approved and has not come back to the gate."""

    @property
    def fate(self) -> str:
        return "rejected" if self.status == "refused" else self.status

    @property
    def anchor(self) -> str:
        return f"g{self.sequence}"

    @property
    def is_notable(self) -> bool:
        return self.status != "allowed" or self.authority is not None

    @property
    def tone(self) -> Tone:
        return "good" if self.status in ("allowed", "approved") else "stop" if self.status in _STOPPED else "warn"


@dataclass(frozen=True, slots=True, kw_only=True)
class TimelineRow:
    """One row of the timeline. An event with several parts, such as a reply with calls, has a row for each."""

    sequence: int
    time: datetime
    anchor: str
    who: str
    thread: str = ""
    headline: str = ""
    text: str = ""
    is_data: bool = False
    tone: Tone = "plain"
    links: tuple[Link, ...] = ()
    answer: ShownAnswer | None = None
    drafts: tuple[Draft, ...] = ()
    trace_id: str = ""


@dataclass(slots=True)
class Alert:
    """Something that was stopped or went wrong, with every place where the same thing happened."""

    topic: Topic
    fate: str
    tone: Tone
    subject: str
    reason: str
    places: list[tuple[int, str]] = field(default_factory=list)
    """The sequence number and the anchor of each."""


@dataclass(frozen=True, slots=True)
class ShownCall:
    """A model call, and the compaction just before it, if any."""

    sizes: ModelCalled
    compaction: tuple[int, Compacted] | None = None


@dataclass(frozen=True, slots=True)
class Tally:
    """One count of the overview. `label` reads on from the count."""

    topic: Topic
    count: int
    label: str
    detail: str
    hint: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Story:
    id: str
    labels: Labels
    started: datetime
    updated: datetime
    events: int
    messages: int
    steps: list[TimelineRow]
    instructions: list[TimelineRow]
    drafts: list[Draft]
    answers: list[ShownAnswer]
    rulings: list[Ruling]
    requests: list[ShownCall]
    ledger: tuple[str, ...]
    """The ledger after the last event; empty if none was configured."""

    @property
    def stored_tokens(self) -> int:
        return sum(request.sizes.stored_tokens for request in self.requests)

    @property
    def sent_tokens(self) -> int:
        return sum(request.sizes.sent_tokens for request in self.requests)

    @property
    def has_threads(self) -> bool:
        return len({step.thread for step in self.steps} - {""}) > 1
