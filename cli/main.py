"""The entry point: registers the commands and turns the pack's errors into exit status 2."""

import sys

import typer

from .commands import (
    audit,
    check,
    demo,
    desk,
    export,
    forget,
    ground,
    init,
    report,
    score_reader,
    show,
    study,
    trace,
    verify,
)

app = typer.Typer(
    help="Keep a long-running agent on the record.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    *(init.init, demo.demo, check.check, report.report, show.show, trace.trace),
    *(desk.pending, desk.approve, desk.reject, desk.grant, desk.revoke),
    *(audit.audit, score_reader.score_reader, ground.ground, verify.verify, export.export, forget.forget),
):
    app.command()(_command)
_study = typer.Typer(help="Measure how often a model invents policy, and what stops it.", no_args_is_help=True)
_study.command()(study.run)
_study.command()(study.report)
app.add_typer(_study, name="study")


def main() -> None:
    try:
        app()
    except Exception as error:
        from ..record.errors import OnrecordError
        from .terminal import plain

        if not isinstance(error, OnrecordError):
            raise
        print(f"onrecord: {plain(str(error))}", file=sys.stderr)
        sys.exit(2)
