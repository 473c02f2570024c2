"""A study's folder: the plan that is fixed there before the first episode, and how its files are written."""

import json
from contextlib import suppress
from pathlib import Path

from ..plugins.settings.validation import Model, validated
from ..record.errors import ConfigurationError, InputError
from ..record.files import read_text, write_whole
from ..record.frozen import Frozen
from ..record.text import well_formed

PLAN_FILE = "plan.json"


def read_plan(directory: Path, kind: type[Model]) -> Model | None:
    path = directory / PLAN_FILE
    if not path.exists():
        return None
    values = read_json(path)
    if isinstance(values, dict) and ("templates" in values) != ("templates" in kind.model_fields):
        other = "run" if "templates" in values else "side-by-side"
        raise ConfigurationError(f"{path} is the plan of `onrecord study {other}`. Use that, or another folder.")
    return validated(kind, values, str(path))


def fix_plan(directory: Path, plan: Frozen) -> None:
    """Write the plan, unless the directory has this very plan already. Any other plan there is an error."""
    path = directory / PLAN_FILE
    if not path.exists():
        save(path, plan.model_dump_json(indent=2) + "\n")
    fixed = read_plan(directory, type(plan))
    if changed := [name for name, value in plan if value != getattr(fixed, name)]:
        raise ConfigurationError(
            f"{path} was fixed before the run, and these now differ from it: {', '.join(changed)}. "
            "Leave those options out to resume, or give a new study another --out."
        )


def read_json(path: Path) -> object:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Restore it, or give a new study another --out.") from None


def save(path: Path, content: str, encoding: str = "utf-8") -> None:
    """Write one of the study's files, so that a kill or another machine's write never leaves part of it."""
    with suppress(OSError):  # The write then says what is wrong.
        path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, [well_formed(content).encode(encoding)], option="--out")
