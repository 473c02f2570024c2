"""The settings' JSON Schema, for editors."""

import json

from .sections import SCHEMA_KEY, Settings


def schema_text() -> str:
    schema = Settings.model_json_schema()
    schema["properties"][SCHEMA_KEY] = {"type": "string", "description": "Where this schema is. Only editors read it."}
    return json.dumps({SCHEMA_KEY: "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2) + "\n"
