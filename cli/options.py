"""The options that several commands share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ..record.store import Store

RecordOption = Annotated[
    str | None,
    typer.Option("--record", metavar="URL-OR-PATH", help="The record. Default: the one that the settings name."),
]
SettingsOption = Annotated[
    Path | None,
    typer.Option("--settings", metavar="FILE", help="The settings file. Default: onrecord.toml, if there is one."),
]
SinceOption = Annotated[
    str | None, typer.Option(metavar="TIME", help="From this ISO date or time (UTC if no offset), or as 24h or 7d ago.")
]
UntilOption = Annotated[str | None, typer.Option(metavar="TIME", help="Before this time, written as for --since.")]
LabelOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="Only conversations with this label. May be repeated.")
]
JobsOption = Annotated[
    int, typer.Option("--jobs", min=1, max=64, help="Summaries read at once. Use 1 for a server that queues requests.")
]


def open_store(record: str | None = None, settings: Path | None = None) -> "Store":
    """The existing record that the options name. With both, `record` replaces only the settings' URL."""
    from ..plugins.settings import load_settings
    from ..plugins.settings.sections import RecordSettings

    url = None if record is None else as_url(record)
    if url and (settings is None or url.startswith("sqlite")):
        return RecordSettings().open(url, create=False)
    return load_settings(settings).record.open(url, create=False)


def not_on_record(store: "Store", conversations: list[str]) -> Exception:
    """The error for ids that the record does not hold, with the nearest one that it does."""
    from difflib import get_close_matches

    from ..record.errors import InputError

    nearest = get_close_matches(conversations[0], [info.id for info in store.conversations()], n=1)
    remedy = f"Did you mean {nearest[0]!r}?" if nearest else "Check the id, and --record or --settings."
    return InputError(
        f"The record at {store.location} has no conversation {', '.join(map(repr, conversations))}. {remedy}"
    )


def as_url(record: str) -> str:
    # A mistyped connection string must not be taken for a path, which an error would repeat with its password.
    if re.search(r"://|^postgres\w*:|password\s*=", record, re.IGNORECASE):
        return record
    path = Path(record)
    if path.is_dir():
        path = next((p for p in (path / "record.db", path / ".onrecord" / "record.db") if p.is_file()), path)
    return f"sqlite:///{path}"
