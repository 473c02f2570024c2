"""The grounding modes: what becomes of a reply whose numbers do not trace to an accepted source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ...audit.numbers import failing
from ...audit.numbers.check import widening
from ...record.events import AnswerChecked, AnswerOutcome
from ...record.findings import TracedNumber
from ...record.messages import Message
from .answers import BlockedAnswer
from .feedback import note
from .settings import GroundingSettings


@dataclass(frozen=True)
class Verdict:
    """What to do with a reply: deliver it, ask again, `append` `texts` to it, or `replace` all its text with them."""

    action: Literal["deliver", "retry", "replace", "append"] = "deliver"
    texts: tuple[str, ...] = ()
    """For the reply's last messages, one each."""

    @property
    def text(self) -> str:
        return "\n".join(filter(None, self.texts))

    def applied_to(self, reply: Sequence[Message]) -> list[Message]:
        """The reply as it is delivered."""
        texts = ("",) * (len(reply) - len(self.texts)) + self.texts
        return [
            replace(message, text=text if self.action == "replace" else message.text + text)
            for message, text in zip(reply, texts, strict=True)
        ]


def judge(
    text: str,
    numbers: Sequence[TracedNumber],
    settings: GroundingSettings,
    *,
    attempt: int,
    is_answer: bool,
    structured: bool,
) -> tuple[AnswerChecked, Verdict]:
    """Apply the mode to a traced reply. Text beside a tool call is not the answer yet.

    Under `redact` the verdict is to deliver, since a `Redactor` has already taken out what fails.
    """
    untraced = set(failing(numbers, settings.sources))
    failed = tuple(position for position, number in enumerate(numbers) if number in untraced)
    checked = AnswerChecked(text=text, numbers=tuple(numbers), failed=failed, outcome="passed", attempt=attempt)
    if not failed:
        return checked, Verdict()
    mode = settings.mode_for(structured=structured)
    outcome: AnswerOutcome
    if mode == "retry" and is_answer and attempt <= settings.retries:
        outcome, verdict = "retried", Verdict("retry")
    elif mode in ("retry", "block"):
        blocked = BlockedAnswer(message=settings.blocked_text)
        notice = blocked.model_dump_json() if structured else blocked.message
        outcome, verdict = "blocked", Verdict("replace", (notice,) if is_answer else ())
    elif mode == "redact":
        outcome, verdict = "redacted", Verdict()
    elif mode == "annotate" and not (structured and is_answer):  # A note would make it unparseable.
        outcome, verdict = "annotated", Verdict("append", (note(checked),))
    else:
        outcome, verdict = "reported", Verdict()
    wider = tuple(widening(list(untraced), settings.sources) or ())
    return checked.model_copy(update={"outcome": outcome, "passes_with": wider}), verdict
