"""What an adapter gives the core: a way to translate its framework's messages, each request, and each reply."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar, cast, get_args

from ...audit.model import TextModel
from ...record.errors import InputError
from ...record.events import ModelCalled
from ...record.messages import CONTEXT_KEY, ORIGIN_KEY, Message, Origin, ToolCall, ToolResult, ToolSpec
from ..grounding.control import Control
from .providers import bound_to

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
    instruction_blocks: Sequence[str] = ()
    """The parts of `instructions`, if the host gave them as blocks that must stay apart."""
    provided: str = ""
    """The end of `instructions`, which context providers added."""
    tools: Sequence[ToolSpec] = ()
    agent_tools: frozenset[str] = frozenset()
    """The tools that are agents, whose results are prose and not evidence."""
    injected: frozenset[int] = frozenset()
    """The positions of messages that the host adds to this call alone, and that are not history."""
    own_notes: frozenset[int] = frozenset()
    """Those of them that hold what a model wrote, such as its to-do list. The others are context."""
    structured: bool = False
    control: Control | None = None
    """Set if a team's manager asks for a decision or a plan."""
    binds_reasoning: bool = False
    """Whether the model refuses its own reasoning once anything that came before it has changed."""


class StreamScreen(Protocol):
    """Redacts a stream. Only the text that it gives back may reach the caller, and no raw form of any chunk."""

    async def admit(self, results: Iterable[ToolResult], /) -> None:
        """Take in evidence that came with the reply itself."""

    async def feed(self, text: str, /) -> str: ...

    async def end_part(self) -> str:
        """All that is left. Call this before passing on a tool call, and at the end."""


@dataclass(frozen=True)
class Outgoing(Generic[Native]):
    """The call as it is to be made."""

    messages: list[Native]
    instructions: str
    sizes: ModelCalled
    compacted: bool = False
    """Whether the messages leave out or shorten any of the history."""
    hold: bool = False
    """Whether a stream must be held back until the whole reply is checked."""
    screen: StreamScreen | None = None
    """What a stream's text must pass through."""
    instruction_blocks: Sequence[str] = ()
    """`instructions` in the request's blocks, with one more for what the pack adds."""
    prefix: str = ""
    """A digest of the whole call, if the model binds its reasoning to it."""

    def for_record(self, reply: Message) -> Message:
        """A message of the reply. The digest of bound reasoning covers this call, so any worker can check it later."""
        return replace(reply, attachments=tuple(bound_to(self.prefix, each) for each in reply.attachments))


@dataclass(frozen=True)
class ModelReply(Generic[Raw]):
    """A whole reply. `raw` is whatever the adapter needs in order to deliver it."""

    messages: Sequence[Message]
    input_tokens: int | None
    raw: Raw
    found: Sequence[ToolResult] = ()
    """Evidence that came with it but is in no message, such as the passages that it cites."""
    screened: int = 0
    """How many of `messages`, from the first, hold text that has already passed the `StreamScreen`."""

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages if message.text)

    @property
    def hosted_results(self) -> tuple[ToolResult, ...]:
        return tuple(result for message in self.messages for result in message.results)

    @property
    def evidence(self) -> list[ToolResult]:
        calls = [call for message in self.messages for call in message.calls]
        return [*named_after(calls, self.hosted_results), *self.found]

    @property
    def open_calls(self) -> list[ToolCall]:
        """The calls that are yet to run. One that the service ran has its result in the same reply."""
        ran = {result.call_id for result in self.hosted_results}
        return [call for message in self.messages for call in message.calls if call.id not in ran]

    @property
    def is_answer(self) -> bool:
        return not self.open_calls


def named_after(calls: Iterable[ToolCall], results: Iterable[ToolResult]) -> list[ToolResult]:
    """A hosted result is logged before its call, so it needs the tool's name for `untrusted_tools` to apply."""
    names = {call.id: call.name for call in calls if call.name}
    return [replace(result, name=result.name or names.get(result.call_id, "")) for result in results]


def as_marked(message: Message, metadata: Mapping[str, Any]) -> Message:
    """The message as context, if the host's metadata says that it is."""
    return message.as_injected() if metadata.get(CONTEXT_KEY) is True else message


def marked_origin(metadata: Mapping[str, Any]) -> Origin | None:
    """The origin in a message's metadata. A mark that is not understood still takes its authority away."""
    if ORIGIN_KEY not in metadata:
        return None
    return cast(Origin, metadata[ORIGIN_KEY]) if metadata[ORIGIN_KEY] in get_args(Origin) else "notice"


def not_a_response(given: object) -> InputError:
    return InputError(
        f"This grounding_of or decisions_of cannot read a {type(given).__name__}. Pass the finished response, and "
        "import them for its framework: from onrecord.plugins.agent_framework or onrecord.plugins.semantic_kernel."
    )
