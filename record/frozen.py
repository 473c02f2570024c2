"""The base of every setting and stored value."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Enforce = Annotated[
    bool | None,
    Field(
        description="With false, this guard only records what it would have done. Unset, the top-level `enforce` holds."
    ),
]


class Frozen(BaseModel):
    """An immutable value that refuses unknown keys and keeps its input, which may be secret, out of errors."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True)
