"""What an adapter gives the core: a way to translate its framework's messages, and each request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from ..audit.model import TextModel
from ..record.messages import Message, ToolSpec

Native = TypeVar("Native")


class Codec(Protocol[Native]):
    """Translates a framework's messages. It never changes the ones that it is given."""

    def fingerprint(self, native: Native, /) -> object:
        """A value that changes with the content. It is taken of every message on every call: keep it cheap."""

    def read(self, native: Native, /) -> Message: ...

    def write(self, message: Message, /) -> Native:
        """A new framework message, with its `origin` in its metadata."""

    def edit(self, native: Native, message: Message, /) -> Native | None:
        """A copy with the text, result texts and attachments of `message`; None if nothing would be left of it."""


@dataclass(frozen=True, kw_only=True)
class Request(Generic[Native]):
    """A model call as the host would make it."""

    messages: Sequence[Native]
    model: TextModel
    instructions: str = ""
    tools: Sequence[ToolSpec] = ()
    agent_tools: frozenset[str] = frozenset()
    """The tools that are agents, whose results are prose and not evidence."""
    injected: frozenset[int] = frozenset()
    """The positions of messages that the host adds to this call alone, and that are not history."""


@dataclass(frozen=True)
class Outgoing(Generic[Native]):
    """The call as it is to be made."""

    messages: list[Native]
    instructions: str
