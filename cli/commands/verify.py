"""`onrecord verify`: finds edited and missing events."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from ..options import RecordOption, SettingsOption, not_on_record, open_store
from ..terminal import plain


def verify(
    conversation: Annotated[str | None, typer.Argument(help="The conversation to check. Default: all.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON line.")] = False,
    record: RecordOption = None,
    settings: SettingsOption = None,
) -> None:
    """Check that no event in the record was edited or removed.

    Exit status: 0 intact, 1 damaged, 2 bad usage or an unreadable record.
    """
    with open_store(record, settings) as store:
        result = store.verify(conversation)
        if conversation is not None and not result.conversations:
            raise not_on_record(store, [conversation])
    if as_json:
        print(json.dumps({"ok": result.ok, **asdict(result)}))
    else:
        for problem in result.problems:
            print(plain(f"{problem.conversation!r}: {problem.detail}"))
        verdict = "Intact" if result.ok else "DAMAGED"
        checked = f"Conversations: {result.conversations}, events: {result.events}"
        print(f"{verdict}. {checked}, problems: {len(result.problems)}.")
    raise typer.Exit(0 if result.ok else 1)
