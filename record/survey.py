"""Questions about many conversations at once. They read single events, so no hash is checked."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from .permissions.labels import Labels
from .store import Scanned, Store


def labels_in(store: Store, among: Collection[str]) -> dict[str, Labels]:
    """Each labelled conversation's latest labels."""
    return {row.conversation: row.event["labels"] for row in store.scan("labels", among=among)}


def labelled(store: Store, wanted: Labels) -> set[str]:
    """The conversations that have had all of these labels at once, at any time."""
    return {row.conversation for row in store.scan("labels") if wanted.items() <= row.event["labels"].items()}


def with_unanswered_requests(store: Store) -> list[str]:
    """The conversations that may have an open approval request. Only reading one settles whether it has."""
    asked = {
        (row.conversation, row.event["call"]["id"]): row.sequence
        for row in store.scan("gate", like='%"effect":"ask"%')
        if row.event["effect"] == "ask" and row.event.get("enforced", True)
    }
    for row in store.scan("approval"):
        if asked.get(key := (row.conversation, row.event["call"]["id"]), row.sequence) < row.sequence:
            del asked[key]
    return list(dict.fromkeys(conversation for conversation, _ in asked))


def mentions(scan: Callable[..., Iterator[Scanned]], text: str) -> Iterator[Scanned]:
    """The events that hold this text, in any case, among those that `scan` gives."""
    # The database finds the candidates. SQLite folds only ASCII, so any other letter matches any character there.
    stored = json.dumps(text, ensure_ascii=False)[1:-1]
    like = re.sub(r"[\\%]|[^\x00-\x7f]", lambda found: "_" if _is_wild(found[0]) else found[0], stored)
    return (row for row in scan(like=f"%{like}%") if any(text.lower() in each.lower() for each in _texts(row.event)))


def _is_wild(char: str) -> bool:
    return char in "\\%" or char.lower() != char.upper() or not char.isprintable()


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, dict):
        yield from _texts([each for key, each in value.items() if key not in ("type", "role", "key", "digest")])
