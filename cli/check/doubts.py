"""Finds what would not work as meant, in settings and in a prompt."""

import os
from collections.abc import Iterator
from pathlib import Path

from ...audit.policy import vague_approval_wording
from ...plugins.permissions.prompt import CLEAR_SENTENCE, uses_clear_sentence
from ...plugins.settings.sections import Settings
from ...record.errors import ConfigurationError
from ...record.files import line_at, read_text
from ...record.permissions.doubts import miswritten, title_of
from ...record.permissions.ledger import LedgerState
from ...telemetry import TelemetrySettings

_READ_BY = {"endpoint": "otlp", "headers": "otlp", "connection_string": "azure_monitor"}


def doubt_lines(settings: Settings) -> Iterator[str]:
    """What is valid, and yet would fail or do nothing."""
    if permissions := settings.permissions:
        yield from miswritten(*permissions.rules, *permissions.grants)
        for state in map(LedgerState().state_of, permissions.grants):
            if state.status == "expired":
                yield f"{title_of(state.grant)} expired on {state.grant.expires:%Y-%m-%d}. Renew it or take it out."
    elif not (settings.compaction or settings.grounding):
        yield "No guard is on. Add [compaction], [grounding] or [permissions]."
    for name, model in settings.models.items():
        try:
            if model.credential == "none":
                model.client()
        except ConfigurationError as error:
            yield f"models.{name}: {error}"
    yield from _telemetry_doubts(settings.telemetry)


def _telemetry_doubts(telemetry: TelemetrySettings) -> Iterator[str]:
    for key, exporter in _READ_BY.items():
        if getattr(telemetry, key) and telemetry.exporter != exporter:
            yield f'telemetry.{key} has no effect. Set exporter = "{exporter}" beside it, or take it out.'
    variable = "APPLICATIONINSIGHTS_CONNECTION_STRING"
    if telemetry.exporter == "azure_monitor" and not (telemetry.connection_string or os.environ.get(variable)):
        yield f"The exporter azure_monitor has no connection string. Set the variable {variable}."


def vague_lines(path: Path, settings: Settings) -> Iterator[str]:
    text = read_text(path)
    if uses_clear_sentence(settings.prompt.clear_sentence, has_ledger=settings.permissions is not None):
        remedy = f'With these settings the model sees instead: "{CLEAR_SENTENCE}"'
    else:
        remedy = "Name the actions, or list them under [permissions]."
    for start, end in vague_approval_wording(text):
        line = line_at(text, start)
        yield f'{path}:{line}: "{text[start:end]}" does not say which actions need approval. {remedy}'
