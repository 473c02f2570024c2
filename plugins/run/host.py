"""What an adapter gives the core: a way to translate its framework's messages, each request, and each reply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar, cast, get_args

from ...audit.model import TextModel
from ...record.events import ModelCalled
from ...record.messages import ORIGIN_KEY, Message, Origin, ToolCall, ToolResult, ToolSpec

Native = TypeVar("Native")
Raw = TypeVar("Raw")


class Codec(Protocol[Native]):
    """Translates a framework's messages. It never changes the ones that it is given."""

    def fingerprint(self, native: Native, /) -> object:
        """A value that changes with the content. It is taken of every message on every call: keep it cheap."""

    def read(self, native: Native, /) -> Message: ...

    def write(self, message: Message, /) -> Native:
        """A new framework message, with its `origin` in its metadata."""

    def edit(self, native: Native, message: Message, /) -> Native | None:
        """A copy with the texts, arguments and attachments of `message`; None if nothing would be left of it."""


@dataclass(frozen=True, kw_only=True)
class Request(Generic[Native]):
    """A model call as the host would make it."""

    messages: Sequence[Native]
    model: TextModel
    instructions: str = ""
    may_edit_instructions: bool = True
    """False if the host gave them in a form other than text."""
    tools: Sequence[ToolSpec] = ()
    agent_tools: frozenset[str] = frozenset()
    """The tools that are agents, whose results are prose and not evidence."""
    injected: frozenset[int] = frozenset()
    """The positions of messages that the host adds to this call alone, and that are not history."""
    structured: bool = False


@dataclass(frozen=True)
class Outgoing(Generic[Native]):
    """The call as it is to be made."""

    messages: list[Native]
    instructions: str
    sizes: ModelCalled
    hold: bool
    """Whether a stream must be held back until the whole reply is checked."""


@dataclass(frozen=True)
class ModelReply(Generic[Raw]):
    """A whole reply. `raw` is whatever the adapter needs in order to deliver it."""

    messages: Sequence[Message]
    input_tokens: int | None
    raw: Raw

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages if message.text)

    @property
    def hosted_results(self) -> tuple[ToolResult, ...]:
        return tuple(result for message in self.messages for result in message.results)

    @property
    def open_calls(self) -> list[ToolCall]:
        """The calls that are yet to run. One that the service ran has its result in the same reply."""
        ran = {result.call_id for result in self.hosted_results}
        return [call for message in self.messages for call in message.calls if call.id not in ran]

    @property
    def is_answer(self) -> bool:
        return not self.open_calls


def marked_origin(metadata: Mapping[str, Any]) -> Origin | None:
    """The origin in a message's metadata. A mark that is not understood still takes its authority away."""
    if ORIGIN_KEY not in metadata:
        return None
    return cast(Origin, metadata[ORIGIN_KEY]) if metadata[ORIGIN_KEY] in get_args(Origin) else "notice"
