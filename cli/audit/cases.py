"""Audits saved conversations, several at a time, with the readers that the settings name."""

import asyncio
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ...audit.numbers import EvidenceIndex, trace_numbers
from ...audit.policy import PolicyRecord, SummaryAudit
from ...audit.policy.auditor import require_auditable
from ...compaction.summary.auditor import Auditor, as_dialogue
from ...record.errors import InputError
from ...record.files import read_text
from ...record.findings import TracedNumber
from ...record.permissions.ledger import LedgerState
from ...record.transcripts import Case, read_cases


@dataclass(frozen=True, slots=True)
class AuditedCase:
    id: str | int | float
    summary: str
    audit: SummaryAudit
    numbers: tuple[TracedNumber, ...]


def auditor_from(path: Path | None) -> Auditor:
    """The rules alone without a settings file. With one, its readers, or else its summarizer."""
    if path is None:
        return Auditor()
    from ...plugins.settings import load_settings

    settings = load_settings(path)
    if not settings.reader_names and not settings.audit.names_readers:
        remedy = "Name a model under [models], and list it in readers under [audit]."
        print(f"onrecord: {path} names no reader or summarizer, so the rules alone judge. {remedy}", file=sys.stderr)
    return settings.audit.auditor(settings.endpoints(settings.reader_names))


def cases_in(path: Path, summary_path: Path | None) -> list[Case]:
    """Every case is checked before any is audited, so that bad input costs no model call and leaves no half report."""
    given = None if summary_path is None else read_text(summary_path)
    cases: list[Case] = []
    for case in read_cases(path):
        if given is not None and cases:
            raise InputError(f"{path} holds several cases, and --summary is for one. Give each case its own summary.")
        case = case if given is None else replace(case, summary=given)
        found = list(_compactions(case)) if case.summary is None else [case]
        if not found:
            raise InputError(f'{path}: {case.id} has no summary. Give --summary FILE, or add a "summary" to the case.')
        for each in found:
            try:
                require_auditable(each.summary or "")
            except InputError as error:
                raise InputError(f"{path}, case {each.id}: {error}") from None
        cases += found
    return cases


def _compactions(case: Case) -> Iterator[Case]:
    """A case for each summary among the messages, with what came before it."""
    places = [at for at, message in enumerate(case.messages) if message.origin == "summary" and message.text]
    for number, at in enumerate(places, 1):
        earlier, case_id = case.messages[:at], f"{case.id}#summary{number}"
        if any(message.role == "user" and message.origin in (None, "agent") for message in earlier):
            yield replace(case, id=case_id, messages=earlier, summary=case.messages[at].text)
        else:  # Every true rule in it would be called invented.
            print(f"onrecord: {case_id} is not audited, as the file lacks the messages before it.", file=sys.stderr)


async def audit_cases(cases: Sequence[Case], auditor: Auditor, jobs: int) -> list[AuditedCase]:
    slots = asyncio.Semaphore(jobs if auditor.readers else 1)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), disable=not auditor.readers) as progress:
        task = progress.add_task("Reading", total=len(cases))

        async def in_turn(case: Case) -> AuditedCase:
            async with slots:
                result = await _audited(case, auditor)
            progress.advance(task)
            return result

        return await asyncio.gather(*map(in_turn, cases))


async def _audited(case: Case, auditor: Auditor) -> AuditedCase:
    record, index, summary = PolicyRecord(), EvidenceIndex(), case.summary or ""
    for message in case.messages:
        record.add(as_dialogue(message, auditor.user_tools))
        index.add(message)
    ledger = LedgerState.replay(case.permissions, case.messages) if case.permissions else None
    audit = await auditor.judge(summary, record, ledger, case.tools)
    return AuditedCase(case.id, summary, audit, tuple(trace_numbers(summary, index)))
