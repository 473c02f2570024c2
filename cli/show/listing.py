"""Lists conversations for a terminal, and conversations or events as JSON lines."""

import json
from collections.abc import Iterable
from datetime import datetime

from ...record import survey
from ...record.events import Entry
from ..phrases import counted, labels_in_words
from ..selection import Selection
from .screen import Screen

_MOST_EVENTS = 5


def print_conversations(
    selection: Selection, found: dict[str, list[int]] | None, is_filtered: bool, *, as_json: bool
) -> None:
    """The latest comes last, where a terminal shows it."""
    listed = [info for info in selection.conversations.values() if found is None or info.id in found]
    listed.sort(key=lambda info: info.updated)
    labels, screen = survey.labels_in(selection.store, among={info.id for info in listed}), Screen()
    if as_json:
        for info in listed:
            facts = {"conversation": info.id, "events": info.events, "started": info.started, "updated": info.updated}
            _print({**facts, "labels": labels.get(info.id, {}), "matches": (found or {}).get(info.id, [])})
        return
    if not listed:
        location = selection.store.location
        screen.line(
            "No conversation matches." if is_filtered else f"The record at {location} holds no conversation yet."
        )
        return
    screen.line((f"{'Started (UTC)':<18}{'Last event':<18}{'Events':>7}  Conversation", "bold"))
    for info in listed:
        events = (found or {}).get(info.id, [])
        at = " ".join(f"#{sequence}" for sequence in events[:_MOST_EVENTS]) + (" …" if events[_MOST_EVENTS:] else "")
        columns = (info.id, labels_in_words(labels.get(info.id, {})), at)
        times = f"{info.started:%Y-%m-%d %H:%M}  {info.updated:%Y-%m-%d %H:%M}"
        screen.bare_line(f"{times}  {info.events:>7,}  {'  '.join(filter(None, columns))}")
    screen.line()
    count = f"{counted(len(listed), 'conversation')}. " if is_filtered else ""
    screen.line((f"{count}To read one: onrecord show CONVERSATION [--html FILE]", "dim"))


def print_entries(entries: Iterable[Entry]) -> None:
    for entry in entries:
        place = {"conversation": entry.conversation, "sequence": entry.sequence, "time": entry.time}
        _print({**place, **entry.event.model_dump()})


def _print(value: object) -> None:
    print(json.dumps(value, default=datetime.isoformat))
