"""The parts that a builder put together, shared by every conversation of one client."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ...compaction.compactor import Compactor
from ...compaction.summary.auditor import Auditor
from ...record.errors import ConfigurationError
from ...record.log import Record
from ...record.permissions.doubts import miswritten
from ...record.permissions.rules import Permissions
from ...telemetry import Telemetry
from ...telemetry.reporter import Reporter
from ...telemetry.spans.describe import Reportable
from ...telemetry.spans.names import Operation
from ..grounding.settings import GroundingSettings
from ..permissions.ledger import Ledger
from ..settings.enforcement import PARTS, Part, enforces
from ..settings.validation import validated
from .callbacks import Subscriber
from .continuations import Continuations
from .guard_events import event_of, log_if_stopped
from .shadow import Shadow
from .warnings import Warnings

_NO_GUARD = (
    "onrecord was built with no guard on. Call use_compaction, use_grounding or use_permissions, or give from_settings "
    "the path of a file that has such a section. Without a path it reads only onrecord.toml in the current folder."
)


@dataclass(kw_only=True, eq=False)
class Pack:
    record: Record
    telemetry: Telemetry
    auditor: Auditor
    compactor: Compactor | None
    permissions: Permissions | None
    grounding: GroundingSettings | None
    clear_sentence: bool | None
    enforce: bool = True
    """For each part that has no `enforce` of its own. `enforced` holds the outcome."""
    subscribers: Sequence[Subscriber] = ()
    enforced: frozenset[Part] = field(init=False)
    shadow: Shadow = field(default_factory=Shadow)
    continuations: Continuations = field(default_factory=Continuations)
    warnings: Warnings = field(default_factory=Warnings)
    checked: set[str] = field(default_factory=set)
    """The rules and globs that have been held against an agent's tools."""

    def __post_init__(self) -> None:
        self._choose_what_enforces()
        if self.permissions is not None:
            self.set_permissions(self.permissions)
        elif self.compactor is None and self.grounding is None:
            self.warnings.once(_NO_GUARD)
        if self.compactor:
            self.compactor = replace(self.compactor, reporter=self.reporter("compaction"))

    @property
    def only_watches(self) -> bool:
        return not self.enforced

    @property
    def is_strict(self) -> bool:
        return self.permissions is not None and self.permissions.strict and "permissions" in self.enforced

    @property
    def grounding_or_default(self) -> GroundingSettings:
        """Numbers in summaries are traced even when answers are not."""
        return self.grounding or GroundingSettings()

    @property
    def offers_recall(self) -> bool:
        return self.compactor is not None and self.compactor.limits.recall and "compaction" in self.enforced

    def ledger(self, conversation_id: str | Callable[[], str]) -> Ledger:
        if "permissions" not in self.enforced:
            self.warnings.once("The gate only watches, so what you change in a ledger is recorded and not enforced.")
        return Ledger(self.record, conversation_id, self.permissions)

    def set_permissions(self, permissions: Permissions | Mapping[str, Any]) -> None:
        valid = validated(Permissions, permissions, "permissions")
        is_strict = valid.strict and enforces(self.enforce, valid.enforce)
        self.warnings.once(*miswritten(*valid.rules, *valid.grants), strict=is_strict)
        self.permissions = valid
        self._choose_what_enforces()

    def reporter(self, part: Part) -> Reporter:
        return Reporter(self.telemetry, part in self.enforced, self._announce)

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Around a check of the wiring. A pack that only watches warns of what it would refuse."""
        try:
            yield
        except ConfigurationError as error:
            if not self.only_watches:
                raise
            self.warnings.once(f"This will be an error once a guard enforces. {error}")

    def _choose_what_enforces(self) -> None:
        limits = self.compactor.limits if self.compactor else None
        sections = zip(PARTS, (limits, self.grounding, self.permissions), strict=True)
        given = {part: enforces(self.enforce, section.enforce) for part, section in sections if section is not None}
        # Without a section, the gate still holds what the host adds to a ledger, unless all else only watches.
        given.setdefault("permissions", enforces(self.enforce, None) and any(given.values() or [True]))
        self.enforced = frozenset(part for part, is_enforced in given.items() if is_enforced)

    def _announce(self, operation: Operation, value: Reportable, conversation: str, enforced: bool) -> None:
        if operation != "audit":  # Its verdict is that of the summary around it.
            state = self.record.known(conversation)
            event = event_of(value, conversation, enforced, state.ledger.labels if state else {})
            log_if_stopped(event, value)
            for subscriber in self.subscribers:
                subscriber.send(event)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Pack":
        # Orchestrations deep-copy agents and filters; the copies must still write to the one record.
        return self
