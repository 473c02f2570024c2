"""The entry point: registers the commands and turns the pack's errors into exit status 2."""

import importlib
import pkgutil
import sys

import typer

from . import commands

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


for _module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{_module.name}").register(app)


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
