"""`onrecord check`: validates a settings file, and points out vague approval wording in a prompt."""

from pathlib import Path
from typing import Annotated

import typer


def check(
    settings: Annotated[Path | None, typer.Argument(help="The settings file. [default: onrecord.toml]")] = None,
    prompt: Annotated[list[Path] | None, typer.Option(help="A file with an agent's instructions.")] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print the settings' JSON Schema, and stop.")] = False,
) -> None:
    """Validate settings, and find what would not work as meant, or vague approval wording in a prompt.

    Exit status: 0 clean, 1 a finding, 2 bad input.
    """
    from ...plugins.settings.loading import DEFAULT_FILE, read_settings
    from ...plugins.settings.schema import schema_text
    from ...record import InputError
    from ..check.doubts import doubt_lines, vague_lines
    from ..check.overview import settings_lines
    from ..terminal import plain

    if schema:
        print(schema_text(), end="")
        return
    file = settings or (DEFAULT_FILE if DEFAULT_FILE.exists() or not prompt else None)
    if file and not settings and not file.exists():
        raise InputError(f"There is no {file} in this folder. Write one with `onrecord init`, or name your file.")
    loaded, dropped = read_settings(file)
    doubts = [f"{file}: {line}" for line in filter(None, (dropped, *doubt_lines(loaded)))] if file else []
    vague = [line for path in prompt or () for line in vague_lines(path, loaded)]
    state = "would not work as meant" if doubts else "valid"
    lines = [f"{file}: {state}", *settings_lines(loaded), *doubts] if file else []
    for line in (*lines, *(vague or (["No vague approval wording."] if prompt else []))):
        print(plain(line))
    raise typer.Exit(1 if doubts or vague else 0)
