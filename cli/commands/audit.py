"""`onrecord audit`: checks the summaries of saved conversations."""

from pathlib import Path
from typing import Annotated

import typer


def audit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A transcript, or JSON Lines of cases.")],
    summary: Annotated[
        Path | None, typer.Option("--summary", metavar="FILE", help="The summary to check against a transcript.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each case.")] = False,
) -> None:
    """Find the rules and approvals in a summary that its conversation does not support.

    Exit status: 0 if nothing is withheld, 1 if something is, 2 for bad input.
    """
    from ..audit_report import audit_file, print_json, print_report

    results = audit_file(file, summary)
    (print_json if as_json else print_report)(results)
    raise typer.Exit(0 if all(result.audit.ok for result in results) else 1)
