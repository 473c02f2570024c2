"""`onrecord demo`: one task through a real agent, stock and then with the pack."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="An OpenAI-compatible server. It is sent OPENAI_API_KEY, if set.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A real model. Default: a scripted one.")] = None,
    html: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the page.")] = Path("onrecord-demo.html"),
) -> None:
    """See what the pack does, with no key and no network.

    Exit status: 0 done, 1 compaction changed the stored history, 2 bad usage or an unusable model.
    """
    from ..demo.main import run_demo

    raise typer.Exit(0 if run_demo(base_url, model, html) else 1)
