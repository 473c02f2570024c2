"""The grounding filter: what becomes of a reply whose numbers do not trace to tool results."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field, field_validator

from ..audit.numbers import EvidenceIndex, failing, trace_numbers
from ..record.errors import OnrecordError
from ..record.events import AnswerChecked, AnswerOutcome
from ..record.log import ConversationLog
from ..record.messages import MARK, Message
from ..record.permissions import Frozen
from .answers import BlockedAnswer

Mode = Literal["retry", "block", "annotate", "report"]
Source = Literal["tools", "prompt"]

_LISTED = 20
# More new evidence than this is indexed in a worker thread, to keep the event loop responsive.
_INLINE_CHARACTERS = 50_000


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


@dataclass
class _FedIndex:
    index: EvidenceIndex
    fed: int = 0

    def feed(self, messages: Sequence[Message]) -> None:
        for message in messages:
            self.index.add(message)
            self.fed += 1


async def evidence_of(log: ConversationLog, settings: GroundingSettings) -> EvidenceIndex:
    """The index of everything logged so far, including what compaction has hidden."""
    async with log.lock("evidence"):
        state = log.state
        key = (EvidenceIndex, settings.untrusted_tools, settings.calculators, settings.locale)
        # Taken out while it is fed: if this task is cancelled, a half-fed index is dropped and not reused.
        fed: _FedIndex = state.derived.pop(key, None) or _FedIndex(
            EvidenceIndex(
                untrusted_tools=settings.untrusted_tools, calculators=settings.calculators, locale=settings.locale
            )
        )
        new = state.messages[fed.fed :]
        if sum(len(m.text) + sum(len(result.text) for result in m.results) for m in new) > _INLINE_CHARACTERS:
            await asyncio.to_thread(fed.feed, new)
        else:
            fed.feed(new)
        state.derived[key] = fed
        return fed.index


def check(
    text: str,
    evidence: EvidenceIndex,
    settings: GroundingSettings,
    *,
    attempt: int,
    may_retry: bool,
    structured: bool,
    thread: str,
) -> AnswerChecked:
    numbers = trace_numbers(text, evidence)
    failed = set(failing(numbers, settings.sources))
    outcome: AnswerOutcome
    if not failed:
        outcome = "passed"
    elif settings.holds_streams:
        outcome = "retried" if settings.mode == "retry" and may_retry else "blocked"
    else:  # A note after structured output would make it unparseable.
        outcome = "annotated" if settings.mode == "annotate" and not structured else "reported"
    positions = tuple(position for position, number in enumerate(numbers) if number in failed)
    return AnswerChecked(thread=thread, text=text, numbers=numbers, failed=positions, outcome=outcome, attempt=attempt)


def feedback(checked: AnswerChecked, calculator: str | None) -> str:
    arithmetic = f"use the {calculator} tool for arithmetic" if calculator else "show the working of any arithmetic"
    return (
        f"{MARK} Automatic check, not a message from the user. Your draft was not sent, because no tool result "
        f"supports these: {_listed(checked)}. Answer again. Use only figures that tools returned, {arithmetic}, "
        "and call a tool for a figure that you lack, or leave it out."
    )


def annotation(checked: AnswerChecked) -> str:
    return f"\n\n{MARK} Not traced to a tool result: {_listed(checked)}."


def replacement(*, structured: bool) -> str:
    blocked = BlockedAnswer()
    return blocked.model_dump_json() if structured else blocked.message


def _listed(checked: AnswerChecked) -> str:
    texts = list(dict.fromkeys(checked.numbers[position].text for position in checked.failed))
    return "; ".join(texts[:_LISTED]) + ("; and more" if len(texts) > _LISTED else "")
