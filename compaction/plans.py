"""Rebuilds the current view from the logged compactions, so that it is the same in every process."""

from collections.abc import Container, Iterator, Sequence
from operator import itemgetter

from ..record.events import Compacted, ViewEntry
from ..record.messages import MARK, Message
from ..record.permissions.ledger import resumed_id
from .history import History
from .tokens import message_tokens
from .view import Coverage, Item

_WAITS = f"{MARK} A tool call was waiting here, and had not run."
_RESUMES = f"{MARK} Automatic notice, not a message from the user. The tool call that was waiting follows."


def latest_plan(compactions: Sequence[Compacted], history: History) -> Compacted | None:
    """The newest compaction of this very history. One whose messages the host has rewound or edited is passed over."""
    for event in reversed(compactions):
        if event.trigger != "handoff" and history.digest(event.seen) == event.digest:
            return event
    return None


def coverage_of(
    compactions: Sequence[Compacted], history: History, plan: Compacted | None
) -> tuple[Coverage | None, bool]:
    """The newest summary whose covered messages are unchanged, and whether it is the one that `plan` shows."""
    for event in reversed(compactions):
        if event.summary and event.trigger != "handoff" and history.digest(event.covered) == event.covered_digest:
            shown = plan is not None and plan.summary_id == event.summary.delivered_id
            return Coverage(event.summary, event.covered), shown
    return None, False


def entries_of(plan: Compacted | None, history: History) -> tuple[list[ViewEntry | int], int]:
    """The plan's view followed by the indexes of the messages since, and the tokens of both."""
    if plan is None:
        return list(range(len(history))), history.tokens_from(0)
    entries: list[ViewEntry | int] = [*plan.view, *range(plan.seen, len(history))]
    tokens = plan.view_tokens + history.tokens_from(plan.seen)
    if restored := _needed_again(plan, history):
        entries = sorted([*entries, *restored], key=lambda entry: -1 if is_note(entry) else index_of(entry))
    return entries, tokens + sum(map(history.tokens_of, restored))


def _needed_again(plan: Compacted, history: History) -> set[int]:
    """A late result, or a call that builds on earlier reasoning, brings back what it depends on."""
    wanted = [
        earlier
        for index in range(plan.seen, len(history))
        for earlier in (*history.ties[index], history.reasoning_behind(index))
        if earlier is not None and earlier < plan.seen
    ]
    shown = {entry.index for entry in plan.view if entry.kind != "note"} if wanted else set()
    restored: set[int] = set()
    while wanted:
        index = wanted.pop()
        if index < plan.seen and index not in shown and index not in restored:
            restored.add(index)
            wanted += [*history.ties[index], *history.followers.get(index, ())]
            wanted += [at for at in (history.reasoning_behind(index), history.opener(index)) if at is not None]
    return restored


def is_note(entry: ViewEntry | int) -> bool:
    return not isinstance(entry, int) and entry.kind == "note"


def index_of(entry: ViewEntry | int) -> int:
    return entry if isinstance(entry, int) else entry.index


def sendable(entries: Sequence[ViewEntry | int], history: History) -> Sequence[ViewEntry | int]:
    """Services want a call's results right behind it. One that the user spoke past is held back, and sent with them."""
    if not history.pauses:
        return entries
    places: dict[int, int | None] = {}
    for index in (index_of(entry) for entry in entries if not is_note(entry)):
        if history.messages[index].calls and history.was_interrupted(index):
            group = (*history.ties[index], index, *history.followers.get(index, ()))
            places |= dict.fromkeys(group, None if history.awaits_result(index) else max(group))
    if places:
        placed = ((-1 if is_note(entry) else places.get(index_of(entry), index_of(entry)), entry) for entry in entries)
        entries = [entry for _, entry in sorted(((at, e) for at, e in placed if at is not None), key=itemgetter(0))]
    return list(_bridged(entries, history, places))


def _bridged(entries: Sequence[ViewEntry | int], history: History, moved: Container[int]) -> Iterator[ViewEntry | int]:
    """The entries, with a note wherever a pause would make two turns of one side meet."""
    last, role, is_paused = -1, "", False
    resumable: set[str] = set()  # A call that the pack gave a stand-in result comes again under one of these ids.
    for entry in entries:
        index = index_of(entry)
        message = history.messages[index]
        if not is_note(entry) and (message.text or message.calls or message.results or message.attachments):
            user_again = message.role == "user" and role in ("user", "tool")
            agent_again = message.role == role == "assistant" and last not in moved
            if user_again and (is_paused or any(at in moved for at in range(last + 1, index))):
                yield ViewEntry(index=index, kind="note", message=Message("assistant", _WAITS, origin="pack"))
            if agent_again and (index in moved or any(call.id in resumable for call in message.calls)):
                yield ViewEntry(index=index, kind="note", message=Message("user", _RESUMES, origin="pack"))
            stood_in = [resumed_id(result.call_id) for result in message.results if result.origin == "pack"]
            resumable.update(stood_in)
            last, role, is_paused = index, message.role, message.role == "tool" and (is_paused or bool(stood_in))
        yield entry


def items_of(entries: Sequence[ViewEntry | int], history: History) -> tuple[Item, ...]:
    """The history messages among the entries. A `View` writes its own notes."""
    return tuple(_item(entry, history) for entry in entries if not is_note(entry))


def _item(entry: ViewEntry | int, history: History) -> Item:
    if not isinstance(entry, int) and entry.message is not None:
        return Item(entry.index, entry.message, message_tokens(entry.message))
    index = index_of(entry)
    return Item(index, history.messages[index], history.tokens_of(index))
