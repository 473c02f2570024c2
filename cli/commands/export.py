"""`onrecord export`: the record as JSON Lines."""

import json
import sys
from collections.abc import Iterator
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from ..options import RecordOption, SettingsOption, not_on_record, open_store

if TYPE_CHECKING:
    from ...record.store import Store


class Per(StrEnum):
    conversation = "conversation"
    summary = "summary"
    answer = "answer"
    event = "event"


def export(
    conversations: Annotated[list[str] | None, typer.Argument(help="The conversations. Default: all.")] = None,
    per: Annotated[
        Per,
        typer.Option(
            help="What each line is: a conversation; a summary draft or a checked answer, with the conversation "
            "as it stood then; or a raw event."
        ),
    ] = Per.conversation,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write a private file, not standard output.")
    ] = None,
    record: RecordOption = None,
    settings: SettingsOption = None,
) -> None:
    """Write the record as JSON Lines of cases, which `audit` and `ground` read, or of raw events."""
    from ...record.files import require_replaceable, write_whole

    with open_store(record, settings) as store:
        known = dict.fromkeys(info.id for info in store.conversations())
        if unknown := [name for name in conversations or () if name not in known]:
            raise not_on_record(store, unknown)
        # ASCII-only JSON is inert in a terminal, and survives any shell's redirection.
        lines = (
            json.dumps(value, default=repr) + "\n"
            for name in conversations or known
            for value in _values(store, name, per)
        )
        first = next(lines, "")
        if output is None:
            sys.stdout.writelines(chain([first], lines))
        else:
            require_replaceable(output, lambda start: start.startswith(b"{"), "an earlier export", option="--output")
            write_whole(output, map(str.encode, chain([first], lines)), option="--output", private=True)
    if not first:
        print(f"onrecord: the record holds no {per.value} to export.", file=sys.stderr)


def _values(store: "Store", conversation: str, per: Per) -> Iterator[object]:
    from ...record.transcripts.export import Unit, cases_of
    from ...record.transcripts.writing import case_as_json

    if per is Per.event:
        yield from (row._asdict() for row in store.stored_rows(conversation))
        return
    case = None
    for case in cases_of(store.read(conversation), cast(Unit, per.value)):
        yield case_as_json(case)
    if case is None and per is Per.conversation:
        print(f"onrecord: left out {conversation!r}, which has no reply. --per event exports it.", file=sys.stderr)
