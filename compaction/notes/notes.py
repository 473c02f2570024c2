"""Puts the notes together: the user's earlier words as one turn, and the work log and the summary as the next."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Literal

from ...record.findings import Summary
from ...record.messages import MARK, Message
from . import user_words, work_log
from .labels import RECALL_HINT
from .statements import Utterance
from .work_log import PastCall


@dataclass(frozen=True)
class Notes:
    """The notes of one view. `left_out` counts the user's messages that are in none of them."""

    messages: tuple[Message, ...] = ()
    user_words: str = ""
    work_log: str = ""
    left_out: int = 0


@dataclass(frozen=True, kw_only=True)
class NoteWriter:
    """Everything that the notes of a history could hold, and the room for each."""

    statements: Sequence[Utterance]
    calls: Sequence[PastCall]
    word_tokens: int
    log_tokens: int
    role: Literal["assistant", "system"] = "assistant"
    keep_all_words: bool = False
    can_recall: bool = False

    def write(self, shown: Container[int], request: int | None, summary: Summary | None, unsummarized: int) -> Notes:
        """The notes for a view that shows these messages. `unsummarized` others are in neither it nor `summary`."""
        said = [statement for statement in self.statements if statement.index not in shown]
        standing = summary.standing if summary else ()
        words = user_words.note_of(
            said, standing, self.word_tokens, keep_all=self.keep_all_words, can_recall=self.can_recall
        )
        made = [past for past in self.calls if past.index not in shown]
        log = work_log.note_of(made, self.log_tokens, request, can_recall=self.can_recall)
        gap = f"{MARK} {unsummarized} earlier messages are neither shown nor summarized."
        gap += f" {RECALL_HINT}" if self.can_recall else ""
        account = "\n\n".join(filter(None, (log, summary.delivered if summary else "", gap if unsummarized else "")))
        messages = (
            Message("system" if self.role == "system" else "user", words.text, origin="pack"),
            Message(self.role, account, origin="summary"),
        )
        return Notes(messages, words.text, log, words.left_out)
