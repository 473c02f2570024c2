"""Decides what conversation text may leave the process."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from ...record.text import well_formed
from .names import Capture

logger = logging.getLogger("onrecord.telemetry")


@dataclass(unsafe_hash=True)
class TextPolicy:
    """The `capture_text` switch and the redaction hook. Packs with the same two have equal policies."""

    capture_text: bool
    redact: Callable[[str], str] | None = field(hash=False)
    _failure_logged: bool = field(default=False, init=False, compare=False)

    def exported(self, text: str) -> str | None:
        """The text as it may be exported, or None if it may not."""
        if not self.capture_text:
            return None
        if self.redact is None:
            return well_formed(text)
        try:
            redacted: object = self.redact(text)
            if not isinstance(redacted, str):
                raise TypeError
        except Exception as error:
            if not self._failure_logged:
                self._failure_logged = True
                logger.warning(
                    "The redaction hook failed with %s, so that text is left out of the trace. "
                    "The hook must take a string and return one.",
                    type(error).__name__,
                )
            return None
        return well_formed(redacted)


class TextScreen:
    """Applies a policy to the texts of one report, and remembers what it had to do."""

    def __init__(self, policy: TextPolicy) -> None:
        self._policy = policy
        self.capture: Capture = "full" if policy.capture_text else "off"

    def text(self, text: str) -> str | None:
        if self.capture in ("off", "redaction_failed"):
            return None
        exported = self._policy.exported(text)
        if exported is None:
            self.capture = "redaction_failed"
        elif self._policy.redact is not None and exported != well_formed(text):
            self.capture = "redacted"
        return exported

    def hides(self, excerpt: str, exported_whole: str | None) -> bool:
        """Whether the hook took an excerpt out of its text. Alone, "6789" does not look like part of an id number."""
        if self._policy.redact is None:
            return False
        exported = self.text(excerpt)
        return exported_whole is None or exported is None or exported not in exported_whole
