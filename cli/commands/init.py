"""`onrecord init`: a first settings file."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from ..terminal import plain

_SCHEMA_FILE = "onrecord.schema.json"
_NEXT = """Wrote {file}. It only watches: nothing changes until you set enforce = true.
Editors complete and check it from {schema}.

On Agent Framework, wrap your chat client:
  from onrecord.plugins.agent_framework import ClientBuilder
  client = ClientBuilder.from_settings(chat_client, {file!r}).build()

On Semantic Kernel, wrap your chat service:
  from onrecord.plugins.semantic_kernel import ServiceBuilder
  service = ServiceBuilder.from_settings(chat_service, {file!r}).build(kernel)

After some conversations, run: onrecord report"""


def init(
    file: Annotated[Path, typer.Argument(metavar="[FILE]", help="The file to write.")] = Path("onrecord.toml"),
) -> None:
    """Write a commented settings file with recommended values, in watch mode. It never overwrites."""
    from ...plugins.settings.schema import schema_text
    from ...record.errors import InputError

    if file.suffix.lower() != ".toml":
        raise InputError(f"The file is written in TOML, so name it {file.stem or 'onrecord'}.toml.")
    schema = file.with_name(_SCHEMA_FILE)
    try:
        with file.open("x", encoding="utf-8") as new:
            new.write(files("onrecord.cli").joinpath("starter.toml").read_text(encoding="utf-8"))
        if not schema.exists():
            schema.write_text(schema_text(), encoding="utf-8")
    except FileExistsError:
        raise InputError(f"{file} exists, and was left as it is. Name another file, or run onrecord check.") from None
    except OSError as error:
        raise InputError(f"{error.filename} cannot be written ({error.strerror}). Name another place.") from None
    print(plain(_NEXT.format(file=str(file), schema=schema)))
