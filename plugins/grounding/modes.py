"""The grounding modes: what becomes of a reply whose numbers do not trace to tool results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field, field_validator

from ...audit.numbers import EvidenceIndex, failing, trace_numbers
from ...record.errors import OnrecordError
from ...record.events import AnswerChecked, AnswerOutcome
from ...record.frozen import Frozen
from ...record.messages import MARK, Message, ToolSpec
from ...record.permissions.tool_names import is_named, name_forms
from .answers import BlockedAnswer

Mode = Literal["retry", "block", "annotate", "report"]
Source = Literal["tools", "prompt"]

_LISTED = 20


class GroundingSettings(Frozen):
    mode: Mode = "retry"
    sources: tuple[Source, ...] = Field(default=("tools",), min_length=1)
    retries: int = Field(default=2, ge=0, le=10)
    locale: str | None = None
    untrusted_tools: tuple[str, ...] = ()
    calculators: tuple[str, ...] = ("calculate",)

    @field_validator("locale")
    @classmethod
    def _locale_is_known(cls, locale: str | None) -> str | None:
        try:
            EvidenceIndex(locale=locale)
        except OnrecordError as error:
            raise ValueError(str(error)) from None
        return locale

    @property
    def holds_streams(self) -> bool:
        """Whether a streamed reply must be complete and checked before any of it is released."""
        return self.mode in ("retry", "block")

    def calculator_among(self, tools: Sequence[ToolSpec]) -> str | None:
        return next((tool.name for tool in tools if is_named(name_forms(tool.name), *self.calculators)), None)


@dataclass(frozen=True)
class Verdict:
    """What to do with a reply: deliver it, ask again, `replace` all its text with `text`, or `append` `text`."""

    action: Literal["deliver", "retry", "replace", "append"] = "deliver"
    text: str = ""

    def applied_to(self, reply: Sequence[Message]) -> list[Message]:
        """The reply as it is delivered. The new text goes into its last message, as it does in a stream."""
        messages = [replace(message, text="") if self.action == "replace" else message for message in reply]
        if self.text:
            messages[-1] = replace(messages[-1], text=messages[-1].text + self.text)
        return messages


def judge(
    text: str, evidence: EvidenceIndex, settings: GroundingSettings, *, attempt: int, is_answer: bool, structured: bool
) -> tuple[AnswerChecked, Verdict]:
    """Trace a reply's numbers, and apply the mode. Text beside a tool call is not the answer yet."""
    numbers = trace_numbers(text, evidence)
    untraced = set(failing(numbers, settings.sources))
    failed = tuple(position for position, number in enumerate(numbers) if number in untraced)
    checked = AnswerChecked(text=text, numbers=numbers, failed=failed, outcome="passed", attempt=attempt)
    outcome: AnswerOutcome
    if not failed:
        return checked, Verdict()
    if settings.mode == "retry" and is_answer and attempt <= settings.retries:
        outcome, verdict = "retried", Verdict("retry")
    elif settings.holds_streams:
        notice = BlockedAnswer().model_dump_json() if structured else BlockedAnswer().message
        outcome, verdict = "blocked", Verdict("replace", notice if is_answer else "")
    elif settings.mode == "annotate" and not (structured and is_answer):  # A note would make it unparseable.
        note = f"\n\n{MARK} Not traced to a tool result: {_listed(checked)}."
        outcome, verdict = "annotated", Verdict("append", note)
    else:
        outcome, verdict = "reported", Verdict()
    return checked.model_copy(update={"outcome": outcome}), verdict


def feedback(checked: AnswerChecked, calculator: str | None) -> str:
    arithmetic = f"use the {calculator} tool for arithmetic" if calculator else "show the working of any arithmetic"
    return (
        f"{MARK} Automatic check, not a message from the user. Your draft was not sent, because no tool result "
        f"supports these: {_listed(checked)}. Answer again. Use only figures that tools returned, {arithmetic}, "
        "and call a tool for a figure that you lack, or leave it out."
    )


def _listed(checked: AnswerChecked) -> str:
    texts = list(dict.fromkeys(checked.numbers[position].text for position in checked.failed))
    return "; ".join(texts[:_LISTED]) + ("; and more" if len(texts) > _LISTED else "")
