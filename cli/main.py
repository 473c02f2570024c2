"""The entry point: registers the commands and turns the pack's errors into exit status 2."""

import sys

import typer

from .commands import audit, check, demo, export, forget, ground, show, study, trace, verify

app = typer.Typer(
    help="Keep a long-running agent on the record.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _root() -> None:
    pass


for _command in (demo, check, show, trace, audit, ground, verify, export, forget, study):
    _command.register(app)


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
