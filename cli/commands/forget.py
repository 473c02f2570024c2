"""`onrecord forget`: erases conversations."""

import sys
from typing import Annotated

import typer

from ..options import LabelOption, RecordOption, SettingsOption, not_on_record, open_store
from ..terminal import plain


def forget(
    conversations: Annotated[list[str] | None, typer.Argument(help="The conversations to erase.")] = None,
    before: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Erase those last written before this ISO date or time (UTC if no offset)."),
    ] = None,
    label: LabelOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="With --before or --label, do not ask first.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would be erased, and erase nothing.")] = False,
    record: RecordOption = None,
    settings: SettingsOption = None,
) -> None:
    """Erase conversations from the record, by id, or by age and labels. This cannot be undone."""
    from ...record import survey
    from ...record.errors import InputError
    from ..selection import labels_of, time_of

    if bool(conversations) == (before is not None or bool(label)):
        raise InputError("Name the conversations to erase, or give --before DATE or --label NAME=VALUE, but not both.")
    named, labels = list(dict.fromkeys(conversations or ())), labels_of(label)
    cutoff = None if before is None else time_of(before, "--before", may_be_relative=False)
    with open_store(record, settings) as store:
        if named:
            erased = [name for name in named if store.verify(name).conversations] if dry_run else store.forget(*named)
        else:
            among = survey.labelled(store, labels) if labels else None
            old = (info.id for info in store.conversations() if cutoff is None or info.updated < cutoff)
            erased = [name for name in old if among is None or name in among]
            if not (dry_run or yes):
                which = [
                    *(["with these labels"] if labels else []),
                    *([f"last written before {cutoff.isoformat()}"] if cutoff else []),
                ]
                _confirm(f"Conversations {' and '.join(which)}: {len(erased)}.")
            if not dry_run and cutoff:
                erased = store.forget_before(cutoff, among=among)
            elif not dry_run:
                if len(labels) == 1:  # All of that holder's conversations go, so its counts of grants go too.
                    store.forget_shared_uses(*next(iter(labels.items())))
                erased = store.forget(*erased)
        for name in erased:
            print(plain(repr(name)))
        print(f"Conversations {'that would be erased' if dry_run else 'erased'}: {len(erased)}.")
        if unknown := [name for name in named if name not in erased]:
            raise not_on_record(store, unknown)


def _confirm(what: str) -> None:
    from ...record.errors import InputError

    if not sys.stdin.isatty():
        raise InputError(f"{what} Nothing was erased: add --yes to erase them, or --dry-run to list them.")
    typer.confirm(f"{what} Erase them for good?", abort=True)
