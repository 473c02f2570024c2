"""The settings in words."""

from collections.abc import Iterator

from ...plugins.grounding.settings import GroundingSettings
from ...plugins.settings.enforcement import PARTS, enforces
from ...plugins.settings.sections import Settings
from ...record.permissions.ledger import LedgerState, permissions_in_words


def settings_lines(settings: Settings) -> Iterator[str]:
    settings.record.open().close()  # Checks the URL, and connects to nothing.
    compaction, grounding = settings.compaction, settings.grounding
    within = f"{', '.join(compaction.strategies)} within {compaction.max_tokens} tokens" if compaction else "off"
    parts = (part for part in PARTS if getattr(settings, part) is not None)
    if watched := [part for part in parts if not enforces(settings.enforce, getattr(settings, part).enforce)]:
        yield f"  watching:    {', '.join(watched)} (recorded, and not enforced)"
    yield f"  compaction:  {within}"
    unnamed = "none" if settings.audit.names_readers else "the agent's model"
    readers, audited = ", ".join(settings.reader_names) or unnamed, "" if compaction else " (of handoffs only)"
    yield f"  audit:       {settings.audit.on_unsupported}{audited}; readers: {readers}"
    yield f"  grounding:   {grounding.mode + ' on ' + ', '.join(grounding.sources) if grounding else 'off'}"
    yield from (f"    {line}" for line in _grounding_lines(grounding)) if grounding else ()
    yield f"  telemetry:   {settings.telemetry.exporter}, {'with' if settings.telemetry.capture_text else 'no'} text"
    yield f"  permissions: {'on' if settings.permissions else 'off'}"
    if settings.permissions:
        ledger = LedgerState(settings.permissions)
        grants = (state.in_words() for state in map(ledger.state_of, ledger.every_grant) if state.status == "active")
        yield from (f"    {line}" for line in (*permissions_in_words(settings.permissions), *grants))


def _grounding_lines(grounding: GroundingSettings) -> Iterator[str]:
    if grounding.ignore_fields:
        yield f"Fields left unchecked: {', '.join(grounding.ignore_fields)}."
    if grounding.check_arguments:
        yield f"Run only if the numbers in their arguments trace: {', '.join(grounding.check_arguments)}."
    if "blocked_text" in grounding.model_fields_set:
        yield f"A blocked answer reads: {' '.join(grounding.blocked_text.split())}"
