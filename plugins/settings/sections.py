"""The sections of a settings file."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from ...audit.model import OUTPUT_TOKENS, TextModel
from ...compaction.budget import Limits
from ...compaction.summary.auditor import Auditor, OnUnsupported
from ...record.cache import CACHED_CONVERSATIONS, CACHED_MEGABYTES
from ...record.frozen import Frozen
from ...record.permissions.rules import Permissions
from ...record.store import DEFAULT_URL, Store
from ...telemetry import TelemetrySettings
from ...telemetry.settings import CredentialKind, azure_credential
from ..grounding.settings import GroundingSettings
from .models import EndpointModel, ModelSettings

SCHEMA_KEY = "$schema"

StrategyName = Literal["mask_tool_results", "excerpt_tool_results", "audited_summary", "sliding_window"]


class RecordSettings(Frozen):
    url: SecretStr = SecretStr(DEFAULT_URL)
    credential: CredentialKind = "none"
    client_id: str | None = None
    cached_conversations: int = Field(default=CACHED_CONVERSATIONS, ge=1)
    cached_megabytes: int = Field(default=CACHED_MEGABYTES, ge=1)

    def open(self, url: str | None = None, *, create: bool = True) -> Store:
        """The store that this section names, or the one at `url`. An SQLite `url` has no use for the credential."""
        credential = None if url and url.startswith("sqlite") else azure_credential(self.credential, self.client_id)
        return Store(url or self.url.get_secret_value(), credential=credential, create=create)


class CompactionSettings(Limits):
    strategies: tuple[StrategyName, ...] = Field(default=("mask_tool_results", "audited_summary"), min_length=1)
    excerpt_tokens: int = Field(default=200, ge=1)
    summarizer: str | None = None
    summarizer_timeout: float = Field(default=120, gt=0)
    summarizer_max_input_tokens: int | None = Field(default=None, ge=1)
    summarizer_max_output_tokens: int | None = Field(default=None, ge=1)


class AuditSettings(Frozen):
    on_unsupported: OnUnsupported = "withhold"
    regenerations: int = Field(default=2, ge=0, le=10)
    readers: tuple[str, ...] = ()
    """Left unset, the summarizer's model reads. Set to nothing, the rules alone decide."""
    reader_timeout: float = Field(default=120, gt=0)
    reader_record_tokens: int | None = Field(default=None, ge=100)
    reader_max_output_tokens: int = Field(default=OUTPUT_TOKENS, ge=1)
    withhold_unverified: bool = False
    user_tools: tuple[str, ...] = ()

    @property
    def names_readers(self) -> bool:
        return "readers" in self.model_fields_set

    def auditor(self, readers: Mapping[str, TextModel] | None) -> Auditor:
        return Auditor(**{**dict(self), "readers": readers})


class PromptSettings(Frozen):
    clear_sentence: bool | None = None


class Settings(Frozen):
    """Everything that a settings file can say. A part whose section is absent is off."""

    enforce: bool = True
    record: RecordSettings = Field(default_factory=RecordSettings)
    compaction: CompactionSettings | None = None
    audit: AuditSettings = Field(default_factory=AuditSettings)
    grounding: GroundingSettings | None = None
    permissions: Permissions | None = None
    prompt: PromptSettings = Field(default_factory=PromptSettings)
    telemetry: TelemetrySettings = Field(default_factory=TelemetrySettings)
    models: dict[str, ModelSettings] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _without_the_editors_key(cls, values: Any) -> Any:
        return {k: v for k, v in values.items() if k != SCHEMA_KEY} if isinstance(values, dict) else values

    @model_validator(mode="after")
    def _named_models_exist(self) -> Self:
        summarizer = self.compaction.summarizer if self.compaction else None
        for name in (*self.audit.readers, *([summarizer] if summarizer else ())):
            if name not in self.models:
                defined = ", ".join(self.models) or "none"
                raise ValueError(f"no model is named '{name}'. Add a [models.{name}] section (defined: {defined}).")
        return self

    @property
    def reader_names(self) -> tuple[str, ...]:
        """The models that read summaries, as far as they have names. The agent's own has none."""
        summarizer = self.compaction.summarizer if self.compaction else None
        return self.audit.readers if self.audit.names_readers or not summarizer else (summarizer,)

    def endpoints(self, names: Iterable[str]) -> dict[str, TextModel]:
        return {name: EndpointModel(self.models[name]) for name in names}
