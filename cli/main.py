"""The entry point: registers the commands and turns the pack's errors into exit status 2."""

import sys

import typer

from .commands import audit, check, demo, export, forget, ground, score_reader, show, study, trace, verify

app = typer.Typer(
    help="Keep a long-running agent on the record.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_inspecting = (demo.demo, check.check, show.show, trace.trace, audit.audit, score_reader.score_reader, ground.ground)
for _command in (*_inspecting, verify.verify, export.export, forget.forget):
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
