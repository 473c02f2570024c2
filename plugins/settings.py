"""The sections of a settings file, and loading them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from ..compaction.auditor import OnUnsupported
from ..compaction.compactor import Limits
from ..record.permissions import Frozen, Permissions
from ..record.store import DEFAULT_URL, Store
from ..telemetry import TelemetrySettings
from ..telemetry.exporters import azure_credential
from ..telemetry.settings import CredentialKind
from .grounding import GroundingSettings
from .models import ModelSettings
from .settings_sources import read_environment, read_file
from .validation import Location, validated

DEFAULT_FILE = Path("onrecord.toml")

StrategyName = Literal["mask_tool_results", "excerpt_tool_results", "audited_summary", "sliding_window"]


class RecordSettings(Frozen):
    url: SecretStr = SecretStr(DEFAULT_URL)
    credential: CredentialKind = "none"
    client_id: str | None = None
    cached_conversations: int = Field(default=256, ge=1)

    def open(self, *, create: bool = True) -> Store:
        credential = azure_credential(self.credential, self.client_id)
        return Store(self.url.get_secret_value(), credential=credential, create=create)


class CompactionSettings(Limits):
    strategies: tuple[StrategyName, ...] = Field(default=("mask_tool_results", "audited_summary"), min_length=1)
    excerpt_tokens: int = Field(default=200, ge=1)
    summarizer: str | None = None
    summarizer_timeout: float = Field(default=120, gt=0)
    summarizer_max_input_tokens: int | None = Field(default=None, ge=1)


class AuditSettings(Frozen):
    on_unsupported: OnUnsupported = "withhold"
    regenerations: int = Field(default=2, ge=0, le=10)
    readers: tuple[str, ...] = ()
    reader_timeout: float = Field(default=30, gt=0)


class PromptSettings(Frozen):
    clear_sentence: bool | None = None


class Settings(Frozen):
    """Everything that a settings file can say. A part whose section is absent is off."""

    record: RecordSettings = Field(default_factory=RecordSettings)
    compaction: CompactionSettings | None = None
    audit: AuditSettings = Field(default_factory=AuditSettings)
    grounding: GroundingSettings | None = None
    permissions: Permissions | None = None
    prompt: PromptSettings = Field(default_factory=PromptSettings)
    telemetry: TelemetrySettings = Field(default_factory=TelemetrySettings)
    models: dict[str, ModelSettings] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _named_models_exist(self) -> Self:
        summarizer = self.compaction.summarizer if self.compaction else None
        for name in (*self.audit.readers, *([summarizer] if summarizer else ())):
            if name not in self.models:
                defined = ", ".join(self.models) or "none"
                raise ValueError(f"no model is named '{name}'. Add a [models.{name}] section (defined: {defined}).")
        return self


def load_settings(path: str | os.PathLike[str] | None = None) -> Settings:
    """Read a TOML, YAML or JSON file, then let `.env` and `ONRECORD_*` variables override it, in that order.

    With no path, `onrecord.toml` is read if it is there.
    """
    file = Path(path) if path is not None else DEFAULT_FILE if DEFAULT_FILE.exists() else None
    layers: list[tuple[str, dict[str, Any]]] = [
        *([(str(file), read_file(file))] if file else ()),
        *read_environment(Settings),
    ]
    merged: dict[str, Any] = {}
    for _, values in layers:
        merged = _merged(merged, values)

    def source(location: Location) -> str:
        depths = range(len(location), 0, -1)
        holders = (name for depth in depths for name, values in layers[::-1] if _has(values, location[:depth]))
        return next(holders, str(file or "settings"))

    return validated(Settings, merged, source)


def _merged(base: Mapping[str, Any], override: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in override.items():
        both_sections = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merged(merged[key], value) if both_sections else value
    return merged


def _has(values: Any, location: Location) -> bool:
    for step in location:
        if not isinstance(values, Mapping) or step not in values:
            return False
        values = values[step]
    return True
