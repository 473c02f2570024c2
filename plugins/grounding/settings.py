"""The `[grounding]` section."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field, field_validator

from ...audit.numbers import EvidenceIndex
from ...record.errors import OnrecordError
from ...record.findings import NumberSource
from ...record.frozen import Frozen
from ...record.messages import ToolSpec
from ...record.permissions.tool_names import is_named, name_forms
from .answers import BLOCKED_TEXT

Mode = Literal["retry", "block", "redact", "annotate", "report"]


class GroundingSettings(Frozen):
    mode: Mode = "retry"
    sources: tuple[NumberSource, ...] = Field(default=("tools",), min_length=1)
    retries: int = Field(default=2, ge=0, le=10)
    locale: str | None = None
    untrusted_tools: tuple[str, ...] = ()
    calculators: tuple[str, ...] = ("calculate",)
    ignore_fields: tuple[str, ...] = ()
    check_arguments: tuple[str, ...] = ()
    blocked_text: str = BLOCKED_TEXT
    enforce: bool | None = None

    @field_validator("locale")
    @classmethod
    def _locale_is_known(cls, locale: str | None) -> str | None:
        try:
            EvidenceIndex(locale=locale)
        except OnrecordError as error:
            raise ValueError(str(error)) from None
        return locale

    @field_validator("ignore_fields", "check_arguments")
    @classmethod
    def _globs_are_not_blank(cls, globs: tuple[str, ...]) -> tuple[str, ...]:
        if not all(glob.strip() for glob in globs):
            raise ValueError("a blank name matches nothing. Write a name or a glob, or take it out.")
        return globs

    @field_validator("blocked_text")
    @classmethod
    def _text_is_not_blank(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("the caller would get an empty answer. Write a message, or leave the key out.")
        return text

    def mode_for(self, *, structured: bool) -> Mode:
        """A marker would make structured output unparseable, so there `redact` blocks."""
        return "block" if structured and self.mode == "redact" else self.mode

    def new_index(self) -> EvidenceIndex:
        return EvidenceIndex(untrusted_tools=self.untrusted_tools, calculators=self.calculators, locale=self.locale)

    def calculator_among(self, tools: Sequence[ToolSpec]) -> str | None:
        return next((tool.name for tool in tools if is_named(name_forms(tool.name), *self.calculators)), None)
