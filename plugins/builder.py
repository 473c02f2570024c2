"""The part of a builder that both frameworks share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

from ..audit.model import OUTPUT_TOKENS, TextModel
from ..compaction import AuditedSummarizer, ExcerptToolResults, MaskToolResults, SlidingWindow, Strategy
from ..compaction.budget import Limits
from ..compaction.compactor import Compactor
from ..compaction.summary.auditor import Auditor, OnUnsupported
from ..record.errors import ConfigurationError
from ..record.findings import NumberSource
from ..record.log import Record
from ..record.permissions.rules import Permissions
from ..record.store import Store
from ..telemetry import Telemetry, TelemetrySettings
from .grounding.answers import BLOCKED_TEXT
from .grounding.settings import GroundingSettings, Mode
from .run.callbacks import OnEvent, Subscriber
from .run.pack import Pack
from .settings.loading import load_settings
from .settings.models import EndpointModel
from .settings.sections import AuditSettings, CompactionSettings, RecordSettings, Settings
from .settings.validation import Model, validated

SettingsSource = str | os.PathLike[str] | Settings | None


class PackBuilder(ABC):
    """Each `use_` method switches one part on, or replaces what the settings said of it.

    Their arguments are the keys of that part's section in docs/reference/settings.md. Each returns the builder,
    and raises `ConfigurationError` for a value that the section would refuse.
    """

    def __init__(self) -> None:
        self._store: Store | None = None
        self._record = RecordSettings()
        self._telemetry: Telemetry | TelemetrySettings = TelemetrySettings()
        self._strategies: tuple[Strategy, ...] = ()
        self._limits = Limits()
        self._auditor = Auditor()
        self._permissions: Permissions | None = None
        self._grounding: GroundingSettings | None = None
        self._clear_sentence: bool | None = None
        self._enforce = True
        self._callbacks: list[OnEvent] = []

    def use_compaction(
        self,
        *strategies: object,
        max_tokens: int = 8000,
        keep_recent: int = 4,
        every_steps: int | None = None,
        summary_tokens: int | None = None,
        reasoning: Literal["keep", "omit"] = "keep",
        on_rules_overflow: Literal["fail", "announce"] = "announce",
        note_role: Literal["assistant", "system"] = "assistant",
        recall: bool = False,
        background: bool = False,
        enforce: bool | None = None,
    ) -> Self:
        """Shrink the model's view with `strategies`, in order: ours, the framework's own, or yours."""
        self._limits = _section(Limits, locals(), "use_compaction")
        self._strategies = tuple(map(self._strategy, strategies or (MaskToolResults(), AuditedSummarizer())))
        return self

    def use_audit(
        self,
        *,
        on_unsupported: OnUnsupported = "withhold",
        regenerations: int = 2,
        readers: Mapping[str, object] | None = None,
        reader_timeout: float = 120,
        reader_record_tokens: int | None = None,
        reader_max_output_tokens: int = OUTPUT_TOKENS,
        withhold_unverified: bool = False,
        user_tools: Sequence[str] = (),
    ) -> Self:
        """Change how summaries are audited, as they are in any case.

        `readers` maps names to clients or models. With None the summarizer's model reads, and with `{}` none does.
        """
        audit = _section(AuditSettings, {**locals(), "readers": ()}, "use_audit")
        models = {name: self._model(reader) for name, reader in (readers or {}).items()}
        self._auditor = audit.auditor(None if readers is None else models)
        return self

    def use_permissions(self, permissions: Permissions | Mapping[str, Any]) -> Self:
        """Gate every tool call by the rules and grants in `permissions`, and show them to the model."""
        self._permissions = validated(Permissions, permissions, "use_permissions")
        return self

    def use_grounding(
        self,
        mode: Mode = "retry",
        *,
        sources: Sequence[NumberSource] = ("tools",),
        retries: int = 2,
        locale: str | None = None,
        untrusted_tools: Sequence[str] = (),
        calculators: Sequence[str] = ("calculate",),
        ignore_fields: Sequence[str] = (),
        check_arguments: Sequence[str] = (),
        blocked_text: str = BLOCKED_TEXT,
        enforce: bool | None = None,
    ) -> Self:
        """Require every number in a reply to trace to a tool result, or to another of `sources`."""
        self._grounding = _section(GroundingSettings, locals(), "use_grounding")
        return self

    def use_clear_sentence(self, enabled: bool = True) -> Self:
        """Force the clear approval sentence on or off. By default it is on when there is a ledger."""
        self._clear_sentence = enabled
        return self

    def use_enforcement(self, enforce: bool = True) -> Self:
        """With False, each part that has no `enforce` of its own only records what it would have done."""
        self._enforce = validated(Settings, {"enforce": enforce}, "use_enforcement").enforce
        return self

    def on_event(self, callback: OnEvent) -> Self:
        """Also give each decision, as a `GuardEvent`, to `callback`: a function, or an async one."""
        if not callable(callback):
            raise ConfigurationError("on_event needs a function that takes the event.")
        self._callbacks.append(callback)
        return self

    def use_record(self, store: str | Store) -> Self:
        """Keep the record in `store`, which is a `Store` or a database URL."""
        self._store = store if isinstance(store, Store) else Store(store)
        return self

    def use_telemetry(self, telemetry: Telemetry) -> Self:
        """Send spans and metrics through `telemetry`."""
        self._telemetry = telemetry
        return self

    @abstractmethod
    def _framework_strategy(self, strategy: object) -> Strategy | None:
        """One of the framework's own strategies as one of ours; None if it is not one."""

    @abstractmethod
    def _framework_model(self, model: object) -> TextModel | None:
        """One of the framework's clients as a `TextModel`; None if it is not one."""

    def _use_settings(self, source: SettingsSource) -> Self:
        settings = source if isinstance(source, Settings) else load_settings(source)
        self._enforce = settings.enforce
        self._record = settings.record
        self._telemetry = settings.telemetry
        self._permissions = settings.permissions
        self._grounding = settings.grounding
        self._clear_sentence = settings.prompt.clear_sentence
        audit = settings.audit
        self._auditor = audit.auditor(settings.endpoints(audit.readers) if audit.names_readers else None)
        if settings.compaction:
            self._limits = settings.compaction
            self._strategies = _named_strategies(settings.compaction, settings)
        return self

    def _pack(self) -> Pack:
        telemetry = self._telemetry if isinstance(self._telemetry, Telemetry) else Telemetry(self._telemetry)
        limits = self._record.model_dump(include={"cached_conversations", "cached_megabytes"})
        return Pack(
            record=Record(self._store or self._record.open(), **limits),
            telemetry=telemetry,
            auditor=self._auditor,
            compactor=Compactor(self._strategies, self._limits, self._auditor) if self._strategies else None,
            permissions=self._permissions,
            grounding=self._grounding,
            clear_sentence=self._clear_sentence,
            enforce=self._enforce,
            subscribers=[*map(Subscriber, self._callbacks)],
        )

    def _strategy(self, strategy: Any) -> Strategy:
        if isinstance(strategy, type):
            raise ConfigurationError(f"use_compaction needs an instance: write {strategy.__name__}().")
        if isinstance(strategy, AuditedSummarizer) and strategy.model is not None:
            return replace(strategy, model=self._model(strategy.model))
        adapted: Strategy | None = strategy if hasattr(strategy, "compact") else self._framework_strategy(strategy)
        if adapted is None:
            raise ConfigurationError(
                f"A {type(strategy).__name__} is not a strategy. Pass one from onrecord.compaction, one of the "
                "framework's own, or an object with `async def compact(view, context)`."
            )
        return adapted

    def _model(self, model: Any) -> TextModel:
        adapted: TextModel | None = model if hasattr(model, "complete") else self._framework_model(model)
        if adapted is None:
            raise ConfigurationError(
                f"A {type(model).__name__} cannot summarize or read. Pass a chat client of the framework, or an "
                "object with `async def complete(instructions, prompt, *, max_tokens)`."
            )
        return adapted


def _section(section: type[Model], arguments: Mapping[str, Any], method: str) -> Model:
    return validated(section, {key: value for key, value in arguments.items() if key in section.model_fields}, method)


def _named_strategies(compaction: CompactionSettings, settings: Settings) -> tuple[Strategy, ...]:
    strategies: dict[str, Strategy] = {
        "mask_tool_results": MaskToolResults(),
        "excerpt_tool_results": ExcerptToolResults(max_tokens=compaction.excerpt_tokens),
        "sliding_window": SlidingWindow(),
        "audited_summary": AuditedSummarizer(
            EndpointModel(settings.models[compaction.summarizer]) if compaction.summarizer else None,
            max_input_tokens=compaction.summarizer_max_input_tokens,
            timeout=compaction.summarizer_timeout,
            max_output_tokens=compaction.summarizer_max_output_tokens,
        ),
    }
    return tuple(strategies[name] for name in compaction.strategies)
