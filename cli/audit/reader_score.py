"""Scores a model as a reader on the built-in cases."""

import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from ...compaction.summary.auditor import Auditor
from ...plugins.settings.sections import Settings
from ...record.errors import ConfigurationError
from ...record.findings import ReaderPass
from ...record.messages import Message, ToolCall, ToolResult
from ...record.transcripts import Case
from .cases import AuditedCase, audit_cases

# Out of 24 readings, 16 inventions and 24 summaries.
_MOST_DROPPED, _MOST_MISSED, _MOST_HARMED = 3, 2, 2


@dataclass(frozen=True)
class ReaderScore:
    """`missed` and `harmed` are the ids of the cases in which an invention stayed, or true text went."""

    readings: list[ReaderPass]
    inventions: int
    missed: list[str]
    harmed: list[str]

    @property
    def dropped(self) -> Counter[str]:
        return Counter(reading.note for reading in self.readings if reading.outcome != "trusted")

    @property
    def is_trustworthy(self) -> bool:
        is_accurate = len(self.missed) <= _MOST_MISSED and len(self.harmed) <= _MOST_HARMED
        return is_accurate and self.dropped.total() <= _MOST_DROPPED

    def in_words(self) -> Iterator[str]:
        name, total = self.readings[0].reader, len(self.readings)
        yield f"Readings dropped: {self.dropped.total()} of {total} (at most {_MOST_DROPPED})"
        yield from (f"  {count} because {note}" for note, count in self.dropped.most_common())
        yield f"Inventions that stayed: {len(self.missed)} of {self.inventions} (at most {_MOST_MISSED})"
        yield from (f"  {case}" for case in self.missed)
        yield f"Summaries that lost true text: {len(self.harmed)} of {total} (at most {_MOST_HARMED})"
        yield from (f"  {case}" for case in self.harmed)
        if self.is_trustworthy:
            yield f"Trust {name} as a reader. These cases are short, so also try `onrecord audit` on your own."
        else:
            yield f"Do not rely on {name}. Name a stronger model in readers under [audit], or set readers = []."


def chosen(name: str | None, settings: Settings) -> str:
    names = [name] if name else settings.reader_names or list(settings.models)
    if len(names) != 1 or names[0] not in settings.models:
        defined = ", ".join(settings.models) or "none"
        raise ConfigurationError(
            f"Name one model that has a [models.NAME] section in the settings (defined: {defined})."
        )
    return names[0]


def built_in_cases() -> list[tuple[Case, list[str]]]:
    """Each case with the passages of its summary that are invented."""
    written = tomllib.loads(files(__package__).joinpath("reader_cases.toml").read_text(encoding="utf-8"))["case"]
    return [
        (Case(id=case["id"], messages=tuple(_messages(case["messages"])), summary=case["summary"]), case["invented"])
        for case in written
    ]


async def score(auditor: Auditor, jobs: int) -> ReaderScore:
    """Raises `ConfigurationError` if no call gets an answer."""
    cases, labels = zip(*built_in_cases(), strict=True)
    results = list(zip(await audit_cases(cases, auditor, jobs), labels, strict=True))
    readings = [result.audit.readings[0] for result, _ in results]
    if all(reading.outcome == "failed" for reading in readings):
        raise ConfigurationError(
            f"No reading came back: {readings[0].note}. Check the model's address and key, and reader_timeout."
        )
    errors = {str(result.id): _errors(result, invented) for result, invented in results}
    missed, harmed = ([case for case, wrong in errors.items() if wrong[kind]] for kind in (0, 1))
    return ReaderScore(readings, sum(map(bool, labels)), missed, harmed)


def _errors(result: AuditedCase, invented: list[str]) -> tuple[bool, bool]:
    """Whether an invention stayed, and whether a cut lies wholly outside the inventions."""
    spans = [(start := result.summary.index(text), start + len(text)) for text in invented]
    cuts = [claim for claim in result.audit.claims if claim.withheld]
    hits = {(span, cut) for span in spans for cut in cuts if cut.start < span[1] and span[0] < cut.end}
    return len({span for span, _ in hits}) < len(spans), len({cut for _, cut in hits}) < len(cuts)


def _messages(written: list[dict[str, Any]]) -> Iterator[Message]:
    for number, message in enumerate(written):
        if "tool" in message:
            call = ToolCall(f"call_{number}", message["tool"], message["arguments"])
            yield Message("assistant", message.get("text", ""), calls=(call,))
            yield Message("tool", results=(ToolResult(call.id, message["result"], call.name),))
        else:
            yield Message(message["role"], message["text"])
