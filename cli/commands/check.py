"""`onrecord check`: validates a settings file, and points out vague approval wording in a prompt."""

from pathlib import Path
from typing import Annotated

import typer


def check(
    settings: Annotated[Path | None, typer.Argument(help="The settings file. [default: onrecord.toml]")] = None,
    prompt: Annotated[list[Path] | None, typer.Option(help="A file with an agent's instructions.")] = None,
) -> None:
    """Validate settings, and find vague approval wording in a prompt.

    Exit status: 0 clean, 1 vague wording, 2 bad input.
    """
    from ...plugins.settings.loading import DEFAULT_FILE, load_settings
    from ..check_report import settings_lines, vague_lines
    from ..terminal import plain

    file = settings or (DEFAULT_FILE if DEFAULT_FILE.exists() or not prompt else None)
    loaded = load_settings(file)
    findings = [line for path in prompt or () for line in vague_lines(path, loaded)]
    lines = [f"{file}: valid", *settings_lines(loaded)] if file else []
    for line in (*lines, *(findings or (["No vague approval wording."] if prompt else []))):
        print(plain(line))
    raise typer.Exit(1 if findings else 0)
