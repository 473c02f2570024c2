"""`onrecord ground`: traces the numbers in saved answers."""

from pathlib import Path
from typing import Annotated

import typer


def ground(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A transcript, or JSON Lines of cases.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each case.")] = False,
    locale: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="How numbers are written, such as de. A case's own locale comes first."),
    ] = None,
    sources: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES",
            help="What may support a number: tools (the default), and any of arguments, context, instructions, user.",
        ),
    ] = None,
    untrusted_tool: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="A tool whose results are no evidence. Repeatable.")
    ] = None,
    calculator: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB", help="A tool whose result counts only if its operands do. Repeatable. Default: calculate."
        ),
    ] = None,
    ignore_field: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="A field of a JSON answer not to check. Repeatable.")
    ] = None,
) -> None:
    """Trace each number in the last assistant message to a tool result.

    Exit status: 0 if every number passes, 1 if one does not, 2 for bad input.
    """
    from ..ground.cases import Options, ground_file, parse_sources
    from ..ground.report import print_json, print_report

    allowed = parse_sources(sources or ["tools"])
    options = Options(locale, allowed, untrusted_tool or [], calculator or ["calculate"], ignore_field or [])
    results = ground_file(file, options)
    if as_json:
        print_json(results)
    else:
        print_report(results, allowed)
    raise typer.Exit(1 if any(result.failed for result in results) else 0)
