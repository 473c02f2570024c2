"""Rebuilds the current view from the logged compactions, so that it is the same in every process."""

from collections.abc import Sequence

from ..record.events import Compacted, ViewEntry
from .history import History
from .tokens import message_tokens
from .view import Coverage, Item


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
    """Services refuse a call without its result, so one that waits is held back until it has one."""
    waiting = history.waiting()
    return [entry for entry in entries if is_note(entry) or index_of(entry) not in waiting] if waiting else entries


def items_of(entries: Sequence[ViewEntry | int], history: History) -> tuple[Item, ...]:
    """The history messages among the entries. A `View` writes its own notes."""
    return tuple(_item(entry, history) for entry in entries if not is_note(entry))


def _item(entry: ViewEntry | int, history: History) -> Item:
    if not isinstance(entry, int) and entry.message is not None:
        return Item(entry.index, entry.message, message_tokens(entry.message))
    index = index_of(entry)
    return Item(index, history.messages[index], history.tokens_of(index))
