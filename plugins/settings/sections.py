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
    # The schema would give this default as stars, which an editor would fill in.
    url: SecretStr = Field(
        default=SecretStr(DEFAULT_URL),
        json_schema_extra={"default": DEFAULT_URL},
        description="The database: `postgresql://...`, or `sqlite:///...` relative to the current folder.",
    )
    credential: CredentialKind = Field(
        default="none", description="How to sign in to PostgreSQL with Entra ID, in place of a password."
    )
    client_id: str | None = Field(default=None, description="The client id of a user-assigned managed identity.")
    cached_conversations: int = Field(
        default=CACHED_CONVERSATIONS, ge=1, description="How many conversations a client keeps in memory."
    )
    cached_megabytes: int = Field(
        default=CACHED_MEGABYTES, ge=1, description="How much memory they may take with their indexes, by estimate."
    )

    def open(self, url: str | None = None, *, create: bool = True) -> Store:
        """The store that this section names, or the one at `url`. An SQLite `url` has no use for the credential."""
        credential = None if url and url.startswith("sqlite") else azure_credential(self.credential, self.client_id)
        return Store(url or self.url.get_secret_value(), credential=credential, create=create)


class CompactionSettings(Limits):
    strategies: tuple[StrategyName, ...] = Field(
        default=("mask_tool_results", "audited_summary"),
        min_length=1,
        description="What shrinks the view. They run in this order until it fits.",
    )
    excerpt_tokens: int = Field(default=200, ge=1, description="The size of an excerpt by `excerpt_tool_results`.")
    summarizer: str | None = Field(
        default=None, description="A name under `[models]`. Unset, the agent's own model writes the summaries."
    )
    summarizer_timeout: float = Field(default=120, gt=0, description="Seconds for each summarizer request.")
    summarizer_max_input_tokens: int | None = Field(
        default=None, ge=1, description="The size of each summarizer request. Unset, `max_tokens`."
    )
    summarizer_max_output_tokens: int | None = Field(
        default=None,
        ge=1,
        description="The cap on each summarizer reply, thinking included. Unset, four times the summary's size, from "
        "1,024 to 8,000.",
    )


class AuditSettings(Frozen):
    on_unsupported: OnUnsupported = Field(
        default="withhold", description="What happens to a draft with an unsupported claim."
    )
    regenerations: int = Field(default=2, ge=0, le=10, description="How many further drafts `regenerate` asks for.")
    # A factory keeps the default out of the schema, where `[]` would mean the rules alone.
    readers: tuple[str, ...] = Field(
        default_factory=tuple,
        description="Names under `[models]` that read each draft. Unset, the summarizer's model reads. With `[]`, "
        "the rules alone decide.",
    )
    reader_timeout: float = Field(default=120, gt=0, description="Seconds for each reading.")
    reader_record_tokens: int | None = Field(
        default=None,
        ge=100,
        description="The most that a reader is shown of the conversation; the draft and about 900 tokens come on "
        "top. Unset, 12,000, or less if the summarizer's model reads and its window is smaller.",
    )
    reader_max_output_tokens: int = Field(
        default=OUTPUT_TOKENS, ge=1, description="The cap on each reading, thinking included."
    )
    withhold_unverified: bool = Field(default=False, description="Also withhold doubtful restrictions and requests.")
    user_tools: tuple[str, ...] = Field(
        default=(),
        description="Globs of tools, such as `ask_user`, whose results are the user's own words. They can support a "
        "claim, and they stay in the view.",
    )

    @property
    def names_readers(self) -> bool:
        return "readers" in self.model_fields_set

    def auditor(self, readers: Mapping[str, TextModel] | None) -> Auditor:
        return Auditor(**{**dict(self), "readers": readers})


class PromptSettings(Frozen):
    clear_sentence: bool | None = Field(
        default=None,
        description="Whether to tell the model that only actions said to need approval require it. Unset, this is on "
        "if there is a ledger.",
    )


class Settings(Frozen):
    """Everything that a settings file can say. A part whose section is absent is off."""

    enforce: bool = Field(
        default=True,
        description="With false, each guard that has no `enforce` of its own only records what it would have done.",
    )
    record: RecordSettings = Field(default_factory=RecordSettings, description="Where the record is kept.")
    compaction: CompactionSettings | None = Field(default=None, description="Switches compaction on, even when empty.")
    audit: AuditSettings = Field(
        default_factory=AuditSettings, description="How summaries are audited, as they are in any case."
    )
    grounding: GroundingSettings | None = Field(
        default=None, description="Switches the check of numbers on, even when empty."
    )
    permissions: Permissions | None = Field(default=None, description="Switches the gate on, even when empty.")
    prompt: PromptSettings = Field(
        default_factory=PromptSettings, description="What the pack adds to the instructions."
    )
    telemetry: TelemetrySettings = Field(
        default_factory=TelemetrySettings, description="Where spans, metrics and events go."
    )
    models: dict[str, ModelSettings] = Field(
        default_factory=dict, description="Endpoints for the summarizer and the readers, by name."
    )

    @model_validator(mode="before")
    @classmethod
    def _without_the_editors_key(cls, values: Any) -> Any:
        return {k: v for k, v in values.items() if k != SCHEMA_KEY} if isinstance(values, dict) else values

    @model_validator(mode="after")
    def _named_models_exist(self) -> Self:
        for name in (*self.audit.readers, *self._summarizer_names):
            if name not in self.models:
                defined = ", ".join(self.models) or "none"
                raise ValueError(f"no model is named '{name}'. Add a [models.{name}] section (defined: {defined}).")
        return self

    @property
    def reader_names(self) -> tuple[str, ...]:
        """The models that read summaries, as far as they have names. The agent's own has none."""
        return self.audit.readers if self.audit.names_readers else self._summarizer_names

    @property
    def _summarizer_names(self) -> tuple[str, ...]:
        return (self.compaction.summarizer,) if self.compaction and self.compaction.summarizer else ()

    def endpoints(self, names: Iterable[str]) -> dict[str, TextModel]:
        return {name: EndpointModel(self.models[name]) for name in names}
