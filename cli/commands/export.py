"""`onrecord export`: the record as JSON Lines."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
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


def register(app: typer.Typer) -> None:
    app.command()(export)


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
        count = _print(lines) if output is None else _save(lines, output)
    if not count:
        print(f"onrecord: the record holds no {per.value} to export.", file=sys.stderr)


def _values(store: "Store", conversation: str, per: Per) -> Iterator[object]:
    from ...record.export import Unit, cases_of
    from ...record.transcripts.writing import case_as_json

    if per is Per.event:
        yield from (row._asdict() for row in store.stored_rows(conversation))
        return
    case = None
    for case in cases_of(store.read(conversation), cast(Unit, per.value)):
        yield case_as_json(case)
    if case is None and per is Per.conversation:
        print(f"onrecord: left out {conversation!r}, which has no reply. --per event exports it.", file=sys.stderr)


def _print(lines: Iterable[str]) -> int:
    return sum(1 for line in lines if sys.stdout.write(line))


def _save(lines: Iterable[str], path: Path) -> int:
    """Replace the file only once the whole export has been written."""
    import tempfile

    from ...record.errors import InputError

    try:
        target = path.resolve()
        if target.exists() and not (target.is_file() and _may_be_replaced(target)):
            raise InputError(f"{path} exists and is not an earlier export. Choose another name, or remove it.")
        descriptor, partial = tempfile.mkstemp(dir=target.parent, prefix=".onrecord-export-")
        try:
            with open(descriptor, "w", encoding="ascii", newline="\n") as file:
                count = sum(1 for line in lines if file.write(line))
            os.replace(partial, target)
        finally:
            Path(partial).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None
    return count


def _may_be_replaced(path: Path) -> bool:
    """Keeps a slip of the hand from replacing the record itself."""
    with path.open("rb") as file:
        return file.read(1) in (b"", b"{")
