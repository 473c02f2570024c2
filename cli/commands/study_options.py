"""What the commands under `onrecord study` share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ...plugins.settings.models import ModelSettings
    from ...plugins.settings.sections import Settings

Names = list[str] | None
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the plan, the record and the report.")]
BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="An OpenAI-compatible endpoint.")]
AzureEndpoint = Annotated[str | None, typer.Option(metavar="URL", help="An Azure OpenAI endpoint.")]
ApiKeyEnv = Annotated[str | None, typer.Option(metavar="NAME", help="The variable that holds the key.")]


def planned(text: str, *names: str) -> Any:
    return typer.Option(*names, help=f"Plan: {text}", show_default=False)


def require_extra() -> None:
    from ...record.errors import import_extra

    for module in ("scipy", "matplotlib"):
        import_extra(module, "study")


def listed(values: Names) -> tuple[str, ...] | None:
    names = (name.strip() for value in values or () for name in value.split(","))
    return tuple(dict.fromkeys(filter(None, names))) or None


def given_among(fields: Iterable[str], choices: Mapping[str, Any]) -> dict[str, Any]:
    """An option that was left out keeps the value of a plan that is already fixed."""
    return {name: choices[name] for name in fields if choices.get(name) is not None}


@contextmanager
def without_logs() -> Iterator[None]:
    """A rejected summary or a bad tool call is a result in a study, and the report counts it."""
    import logging

    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def model_of(name: str, settings: "Settings", address: dict[str, str | None]) -> "ModelSettings":
    from ...plugins.settings.models import ModelSettings
    from ...plugins.settings.validation import validated

    if name in settings.models and any(address.values()):
        raise typer.BadParameter(f"[models.{name}] in the settings gives its endpoint. Leave the endpoint options out.")
    return settings.models.get(name) or validated(ModelSettings, {"model": name, **address}, "the study's options")
