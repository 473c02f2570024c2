"""What `onrecord check` prints."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..audit.policy import vague_approval_wording
from ..plugins.grounding.settings import GroundingSettings
from ..plugins.permissions.prompt import CLEAR_SENTENCE, uses_clear_sentence
from ..plugins.settings.enforcement import PARTS, enforces
from ..plugins.settings.sections import Settings
from ..record.errors import ConfigurationError
from ..record.files import line_at, read_text
from ..record.permissions.doubts import miswritten, title_of
from ..record.permissions.ledger import LedgerState, permissions_in_words
from ..telemetry import TelemetrySettings

_READ_BY = {"endpoint": "otlp", "headers": "otlp", "connection_string": "azure_monitor"}


def settings_lines(settings: Settings) -> Iterator[str]:
    settings.record.open().close()  # Checks the URL, and connects to nothing.
    compaction, grounding = settings.compaction, settings.grounding
    within = f"{', '.join(compaction.strategies)} within {compaction.max_tokens} tokens" if compaction else "off"
    parts = (part for part in PARTS if getattr(settings, part) is not None)
    if watched := [part for part in parts if not enforces(settings.enforce, getattr(settings, part).enforce)]:
        yield f"  watching:    {', '.join(watched)} (recorded, and not enforced)"
    yield f"  compaction:  {within}"
    unnamed = "none" if settings.audit.names_readers else "the agent's model"
    yield f"  audit:       {settings.audit.on_unsupported}; readers: {', '.join(settings.reader_names) or unnamed}"
    yield f"  grounding:   {grounding.mode + ' on ' + ', '.join(grounding.sources) if grounding else 'off'}"
    yield from (f"    {line}" for line in _grounding_lines(grounding)) if grounding else ()
    yield f"  telemetry:   {settings.telemetry.exporter}, {'with' if settings.telemetry.capture_text else 'no'} text"
    yield f"  permissions: {'on' if settings.permissions else 'off'}"
    if settings.permissions:
        ledger = LedgerState(settings.permissions)
        grants = (state.in_words() for state in map(ledger.state_of, ledger.every_grant) if state.status == "active")
        yield from (f"    {line}" for line in (*permissions_in_words(settings.permissions), *grants))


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


def _grounding_lines(grounding: GroundingSettings) -> Iterator[str]:
    if grounding.ignore_fields:
        yield f"Fields left unchecked: {', '.join(grounding.ignore_fields)}."
    if grounding.check_arguments:
        yield f"Run only if the numbers in their arguments trace: {', '.join(grounding.check_arguments)}."
    if "blocked_text" in grounding.model_fields_set:
        yield f"A blocked answer reads: {' '.join(grounding.blocked_text.split())}"


def vague_lines(path: Path, settings: Settings) -> Iterator[str]:
    text = read_text(path)
    if uses_clear_sentence(settings.prompt.clear_sentence, has_ledger=settings.permissions is not None):
        remedy = f'With these settings the model sees instead: "{CLEAR_SENTENCE}"'
    else:
        remedy = "Name the actions, or list them under [permissions]."
    for start, end in vague_approval_wording(text):
        line = line_at(text, start)
        yield f'{path}:{line}: "{text[start:end]}" does not say which actions need approval. {remedy}'
