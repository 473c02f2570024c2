"""`onrecord audit`: checks the summaries of saved conversations."""

from pathlib import Path
from typing import Annotated

import typer

from ..options import JobsOption


def audit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A transcript, or JSON Lines of cases.")],
    summary: Annotated[
        Path | None, typer.Option("--summary", metavar="FILE", help="The summary to check against a transcript.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each case.")] = False,
    settings: Annotated[
        Path | None, typer.Option("--settings", metavar="FILE", help="Use its readers. Default: the rules alone.")
    ] = None,
    jobs: JobsOption = 4,
) -> None:
    """Find the rules, approvals and requests in a summary that its conversation does not support.

    Exit status: 0 if nothing is withheld, 1 if something is, 2 for bad input.
    """
    import asyncio

    from ..audit.cases import audit_cases, auditor_from, cases_in
    from ..audit.report import print_json, print_report

    results = asyncio.run(audit_cases(cases_in(file, summary), auditor_from(settings), jobs))
    (print_json if as_json else print_report)(results)
    raise typer.Exit(0 if all(result.audit.ok for result in results) else 1)
