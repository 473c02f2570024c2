"""Which part of the record a command is about: a time range and labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from ..record import survey
from ..record.errors import InputError
from ..record.permissions.labels import Labels
from ..record.store import ConversationInfo, Scanned, Store

_AGO = re.compile(r"(\d{1,6})\s*([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def time_of(text: str, option: str, *, may_be_relative: bool = True) -> datetime:
    try:
        if may_be_relative and (ago := _AGO.fullmatch(text.strip())):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        time = datetime.fromisoformat(text.strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        ago_too = ", or how long ago, as 90m, 24h or 7d" if may_be_relative else ""
        raise InputError(
            f"{option} {text!r} is not an ISO date. Write 2026-01-31 or 2026-01-31T09:00+01:00{ago_too}."
        ) from None


def labels_of(pairs: Sequence[str] | None) -> Labels:
    labels: dict[str, str] = {}
    for name, _, value in (pair.partition("=") for pair in pairs or ()):
        if not (name and value) or labels.setdefault(name, value) != value:
            raise InputError("Write each --label as NAME=VALUE, such as tenant=acme, and give each name once.")
    return labels


@dataclass(frozen=True)
class Selection:
    store: Store
    since: datetime | None
    until: datetime | None
    labels: Labels
    conversations: dict[str, ConversationInfo]
    """Those that have the labels, and that began before the range's end and went on after its start."""

    @classmethod
    def of(cls, store: Store, since: str | None, until: str | None, labels: Sequence[str] | None) -> "Selection":
        start, end = time_of(since, "--since") if since else None, time_of(until, "--until") if until else None
        if start and end and start >= end:
            raise InputError("--since is not before --until, so the range is empty. Swap them.")
        wanted = labels_of(labels)
        names = survey.labelled(store, wanted) if wanted else None
        found = {
            info.id: info
            for info in store.conversations()
            if (names is None or info.id in names) and info.updated >= (start or info.updated)
            if end is None or info.started < end
        }
        return cls(store, start, end, wanted, found)

    def only(self, conversation: str) -> "Selection":
        return replace(self, conversations={k: v for k, v in self.conversations.items() if k == conversation})

    def scan(self, *types: str, like: str | None = None) -> Iterator[Scanned]:
        return self.store.scan(*types, like=like, since=self.since, until=self.until, among=self.conversations)

    def holds(self, time: datetime) -> bool:
        return (self.since or time) <= time and (self.until is None or time < self.until)

    def in_words(self) -> str:
        times = (("from", self.since), ("before", self.until))
        period = " ".join(f"{word} {time:%Y-%m-%d %H:%M} UTC" for word, time in times if time)
        return ", ".join([period or "all time", *(f"{name}={value}" for name, value in self.labels.items())])
