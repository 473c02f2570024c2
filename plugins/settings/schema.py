"""The settings' JSON Schema, for editors."""

import json

from .sections import SCHEMA_KEY, Settings


def schema_text() -> str:
    schema = Settings.model_json_schema()
    schema["properties"][SCHEMA_KEY] = {"type": "string", "description": "Where this schema is. Only editors read it."}
    for section in schema["$defs"].values():
        for field in section.get("properties", {}).values():
            if field.get("format") == "password":  # Its default is shown as stars, which an editor would fill in.
                field.pop("default", None)
    return json.dumps({SCHEMA_KEY: "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2) + "\n"
