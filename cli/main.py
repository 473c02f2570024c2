"""The entry point: registers the commands."""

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
    side_by_side,
    study,
    trace,
    verify,
)
from .failures import run_or_refuse
from .terminal import escape_what_stdout_cannot_encode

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
_study = typer.Typer(help="Measure, on your own model, what goes wrong and what stops it.", no_args_is_help=True)
_study.command()(side_by_side.side_by_side)
_study.command()(study.run)
_study.command()(study.report)
app.add_typer(_study, name="study")


def main() -> None:
    escape_what_stdout_cannot_encode()
    run_or_refuse(app)
