"""The `[grounding]` section."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field, field_validator

from ...audit.numbers import EvidenceIndex
from ...record.errors import OnrecordError
from ...record.findings import NumberSource
from ...record.frozen import Enforce, Frozen
from ...record.messages import ToolSpec
from ...record.permissions.tool_names import is_named, name_forms
from .answers import BLOCKED_TEXT

Mode = Literal["retry", "block", "redact", "annotate", "report"]


class GroundingSettings(Frozen):
    mode: Mode = Field(
        default="retry", description="What happens to a reply with a number that has no accepted source."
    )
    sources: tuple[NumberSource, ...] = Field(
        default=("tools",), min_length=1, description="Where a number may come from."
    )
    retries: int = Field(
        default=2,
        ge=0,
        le=10,
        description="How often a reply is sent back in one run of the agent, before it is blocked.",
    )
    locale: str | None = Field(
        default=None, description="How answers write numbers and dates, such as `de` or `en-IN`."
    )
    untrusted_tools: tuple[str, ...] = Field(default=(), description="Globs of tools whose results are not evidence.")
    calculators: tuple[str, ...] = Field(
        default=("calculate",), description="Globs of tools whose results count only if their operands do."
    )
    ignore_fields: tuple[str, ...] = Field(
        default=(), description="Globs of fields in structured output that are not checked."
    )
    check_arguments: tuple[str, ...] = Field(
        default=(),
        description="Globs of tools that run only if the numbers in their arguments have an accepted source.",
    )
    blocked_text: str = Field(
        default=BLOCKED_TEXT, description="What the caller gets in place of a blocked answer. It is not checked."
    )
    enforce: Enforce = None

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
