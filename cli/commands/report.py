"""`onrecord report`: what each guard did, or would have done."""

from pathlib import Path
from typing import Annotated

import typer

from ..options import LabelOption, RecordOption, SettingsOption, SinceOption, UntilOption, open_store


def report(
    since: SinceOption = None,
    until: UntilOption = None,
    label: LabelOption = None,
    against: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also judge the record again under these settings.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", min=0, max=1000, help="How many conversations to list.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    html: Annotated[
        Path | None, typer.Option("--html", metavar="FILE", help="Write a page with trends instead.")
    ] = None,
    record: RecordOption = None,
    settings: SettingsOption = None,
) -> None:
    """Count what each guard did or would have done, and list the causes and the worst conversations."""
    from ...plugins.settings import load_settings
    from ...record.errors import InputError
    from ..report import text
    from ..report.replay import replayed
    from ..report.totals import totals_of
    from ..selection import Selection
    from ..show.screen import Screen

    if as_json and html:
        raise InputError("--json prints and --html writes a page. Give one of the two options.")
    other = load_settings(against) if against else None
    with open_store(record, settings) as store:
        selection = Selection.of(store, since, until, label)
        totals, replay = totals_of(selection, top), replayed(selection, other) if other else None
        if html:
            from ..report.page import write_report

            folder = write_report(totals, replay, store, html)
            pages = f" The pages in {folder} hold the conversations' text, so share them with care." if folder else ""
            Screen().line(f"Wrote {html}.{pages}")
        else:
            (text.print_json if as_json else text.print_report)(totals, replay)
