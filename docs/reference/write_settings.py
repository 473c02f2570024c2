"""Writes the tables of keys in settings.md from the settings' schema. Run it after a change to a settings model."""

import json
import re
from pathlib import Path
from typing import Any

from onrecord.plugins.settings.schema import schema_text

PAGE = Path(__file__).with_name("settings.md")

_TABLE = re.compile(r"(<!-- keys of (\w+) -->\n)(?:\|.*\n)*")
_LONGEST_DEFAULT = 60


def with_tables(page: str) -> str:
    """The page, with a fresh table under each comment that names a settings model."""
    schema = json.loads(schema_text())
    models = {schema["title"]: schema, **schema["$defs"]}
    return _TABLE.sub(lambda found: found[1] + _table(models[found[2]]), page)


def _table(model: dict[str, Any]) -> str:
    rows = [
        f"| `{key}` | {'Required' if key in model.get('required', ()) else _default(field)} | {_meaning(field)} |\n"
        for key, field in model["properties"].items()
    ]
    return "| Key | Default | Meaning |\n|---|---|---|\n" + "".join(rows)


def _default(field: dict[str, Any]) -> str:
    default = field.get("default")
    if default in (None, ""):
        return ""
    return "Built in" if len(text := json.dumps(default)) > _LONGEST_DEFAULT else f"`{text}`"


def _meaning(field: dict[str, Any]) -> str:
    kinds = (field, field.get("items", {}), *field.get("anyOf", ()))
    choices = ", ".join(f"`{choice}`" for kind in kinds for choice in kind.get("enum", ()))
    return (
        str(field["description"])
        + (f" {'Any' if 'items' in field else 'One'} of {choices}." if choices else "")
        + (f" At most {field['maximum']:,}." if "maximum" in field else "")
    )


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
