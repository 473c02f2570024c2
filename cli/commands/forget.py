"""`onrecord forget`: erases conversations."""

import sys
from datetime import UTC, datetime
from typing import Annotated

import typer

from ..options import RecordOption, SettingsOption, not_on_record, open_store
from ..terminal import plain


def forget(
    conversations: Annotated[list[str] | None, typer.Argument(help="The conversations to erase.")] = None,
    before: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Erase those last written before this ISO date or time (UTC if no offset)."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="With --before, do not ask first.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would be erased, and erase nothing.")] = False,
    record: RecordOption = None,
    settings: SettingsOption = None,
) -> None:
    """Erase conversations from the record, by id or by age. This cannot be undone."""
    from ...record.errors import InputError

    if bool(conversations) == (before is not None):
        raise InputError("Name the conversations to erase, or give --before DATE, but not both.")
    named = list(dict.fromkeys(conversations or ()))
    cutoff = None if before is None else _time_of(before)
    with open_store(record, settings) as store:
        if cutoff is None:
            erased = [name for name in named if store.verify(name).conversations] if dry_run else store.forget(*named)
        else:
            erased = [info.id for info in store.conversations() if info.updated < cutoff]
            if not dry_run:
                if not yes:
                    _confirm(f"Conversations last written before {cutoff.isoformat()}: {len(erased)}.")
                erased = store.forget_before(cutoff)
        for name in erased:
            print(plain(repr(name)))
        print(f"Conversations {'that would be erased' if dry_run else 'erased'}: {len(erased)}.")
        if unknown := [name for name in named if name not in erased]:
            raise not_on_record(store, unknown)


def _time_of(text: str) -> datetime:
    from ...record.errors import InputError

    try:
        time = datetime.fromisoformat(text.strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InputError(f"--before {text!r} is not an ISO date. Write 2026-01-31 or 2026-01-31T09:00+01:00.") from None


def _confirm(what: str) -> None:
    from ...record.errors import InputError

    if not sys.stdin.isatty():
        raise InputError(f"{what} Nothing was erased: add --yes to erase them, or --dry-run to list them.")
    typer.confirm(f"{what} Erase them for good?", abort=True)
