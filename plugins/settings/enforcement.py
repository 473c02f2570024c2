"""Which guards enforce, and which only watch."""

import os
from collections.abc import Mapping
from typing import Literal, get_args

from pydantic import TypeAdapter, ValidationError

from ...record.errors import ConfigurationError

Part = Literal["compaction", "grounding", "permissions"]
PARTS: tuple[Part, ...] = get_args(Part)
SWITCH = "ONRECORD_ENFORCE"


def enforces(general: bool, own: bool | None) -> bool:
    """A part's own setting beats the general one. The variable, if false, beats both, and code as well."""
    return switch_in(os.environ) is not False and (general if own is None else own)


def switch_in(variables: Mapping[str, str | None]) -> bool | None:
    value = next((value for name, value in variables.items() if name.upper() == SWITCH and value), None)
    try:
        return TypeAdapter(bool).validate_python(value.strip()) if value else None
    except ValidationError:
        raise ConfigurationError(f"{SWITCH} must be true or false. Correct it, or unset it.") from None
