"""Finds what was said with authority in a history. Nothing here judges what it means."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from boltons.cacheutils import cachedproperty

from ...record.messages import Message, ToolResult
from ...record.pacing import giving_way
from ...record.permissions.tool_names import is_named, name_forms
from ...record.text import SENTENCE_END, tail_within, text_tokens
from ..history import History
from .labels import quoted

_QUESTION_MARK = re.compile("[?？؟]")
_WORD = re.compile(r"[^\W_]{4,}")
# A bare reply, such as "Yes please.", makes no sense alone, and a short one may not.
_BARE_CHARACTERS, _SHORT_TOKENS = 16, 30
_QUESTION_TOKENS = 50


@dataclass(frozen=True, eq=False)
class Utterance:
    """One message of the user's. `before` is what the agent had just said, and `acted` the tools that it ran next."""

    index: int
    text: str
    speaker: str = "user"
    before: str = ""
    acted: tuple[str, ...] = ()

    @property
    def is_bare(self) -> bool:
        return len(self.text) <= _BARE_CHARACTERS

    @cachedproperty
    def question(self) -> str:
        """The end of what the agent said, if this may be a reply to it."""
        if self.speaker == "tool":
            return tail_within(self.before, _QUESTION_TOKENS)
        ending = tail_within(self.before, 2 * _QUESTION_TOKENS) if text_tokens(self.text) <= _SHORT_TOKENS else ""
        marks = list(_QUESTION_MARK.finditer(ending))
        if not (marks or self.is_bare):
            return ""
        asked = tail_within(ending[: marks[-1].end()] if marks else ending, _QUESTION_TOKENS).rstrip()
        boundary = None if self.before.startswith(asked) else SENTENCE_END.search(asked[:-1])
        return (asked[boundary.end() :] if boundary else asked).strip()

    @cachedproperty
    def is_settled_reply(self) -> bool:
        """Whether it is a bare reply to a question that names a tool, which the agent then ran."""
        verbs = (word for name in self.acted if self.is_bare for word in _WORD.findall(name.casefold())[:1])
        return any(verb in self.question.casefold() for verb in verbs)

    @cachedproperty
    def line(self) -> str:
        return self.line_with(self.text)

    @cachedproperty
    def tokens(self) -> int:
        return text_tokens(self.line) + 1

    def line_with(self, text: str) -> str:
        if self.speaker == "predecessor":
            return text
        if self.speaker in ("system", "developer"):
            return f'- The {self.speaker} message said: "{text}"'
        return f'- In reply to {quoted(self.question)}: "{text}"' if self.question else f'- "{text}"'


def is_users(result: ToolResult, user_tools: Sequence[str]) -> bool:
    """Whether a tool's result is the user's own words."""
    return (
        bool(user_tools) and not (result.origin or result.is_error) and is_named(name_forms(result.name), *user_tools)
    )


def statements_in(history: History, user_tools: Sequence[str]) -> Iterator[Utterance]:
    """Everything said with authority, and any such note that a predecessor handed over."""
    before = ""
    for index, message in enumerate(giving_way(history.messages)):
        if message.origin == "pack" and message.text:
            yield Utterance(index, message.text, "predecessor")
        elif message.has_authority and (text := _with_media(message)):
            is_user = message.role == "user"
            yield Utterance(index, text, message.role, before if is_user else "", _called_after(history, index))
        before = message.text if message.role == "assistant" and not message.origin else ""
        for result in (result for result in message.results if is_users(result, user_tools)):
            calls = (call for at in history.ties[index] for call in history.messages[at].calls)
            asked = (value for call in calls if call.id == result.call_id for value in call.parsed_arguments().values())
            yield Utterance(index, result.text, "tool", " ".join(map(str, asked)))


def _with_media(message: Message) -> str:
    media = (f"[{item.kind} not shown]" for item in message.attachments if item.kind in ("image", "audio", "file"))
    return " ".join(filter(None, (message.text, *media)))


def _called_after(history: History, index: int) -> tuple[str, ...]:
    """The tools that the agent's next message called, and that returned."""
    calls = history.messages[index + 1].calls if index + 1 < len(history) else ()
    results = ((call, history.result_of(index + 1, call)) for call in calls)
    return tuple(
        name_forms(call.name)[1] for call, result in results if result and not (result.is_error or result.origin)
    )
