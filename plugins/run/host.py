"""What an adapter gives the core: a way to translate its framework's messages, each request, and each reply."""

import re
import secrets
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_letters, digits
from typing import Any, Generic, Protocol, TypeVar, cast, get_args

from ...audit.model import TextModel
from ...record.events import ModelCalled
from ...record.messages import CONTEXT_KEY, ORIGIN_KEY, Attachment, Message, Origin, ToolCall, ToolResult, ToolSpec
from ...record.text import digest_of
from ..grounding.control import Control

Native = TypeVar("Native")
Raw = TypeVar("Raw")

# A Bedrock inference profile does not say which model it stands for.
_MAYBE_CLAUDE = re.compile(r"anthropic|claude|application-inference-profile", re.IGNORECASE)
_EARLIER_CLAUDE = re.compile(r"claude-(?:[a-z]+-)?[34]\b", re.IGNORECASE)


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


class CallIds:
    """Gives an id to each call of one reply that came without one. Approvals, grants and evidence all go by it."""

    def __init__(self) -> None:
        self._made: dict[Hashable, str | None] = {}

    def of(self, given: str | None, name: str | None, place: Hashable) -> str | None:
        """The id for a call, or for a piece of one. A stream's pieces share a `place`; a whole call may have None."""
        is_first = place not in self._made and (given or name)
        if is_first or (name and (given or place is None)):
            # Nine letters and digits suit the strictest service.
            self._made[place] = None if given else "".join(secrets.choice(ascii_letters + digits) for _ in range(9))
        return self._made.get(place) or given


def binds_reasoning(provider: str, model: str) -> bool:
    """Recent Claude models do. One that only may be Claude counts too, since leaving reasoning out is allowed."""
    return bool(_MAYBE_CLAUDE.search(f"{provider} {model}")) and not _EARLIER_CLAUDE.search(model)


def bound_to(prefix: str, attachment: Attachment) -> Attachment:
    is_bound = prefix and attachment.kind == "reasoning"
    return replace(attachment, digest=digest_of(prefix, attachment.digest)) if is_bound else attachment


def asks_for_json(options: Mapping[str, Any]) -> bool:
    """Whether a call's options ask for structured output, in the words of OpenAI, Ollama, Gemini or Anthropic."""
    nested = (each.get("format") for each in map(options.get, ("text", "output_config")) if isinstance(each, Mapping))
    forms = (*map(options.get, ("response_format", "format", "response_schema", "response_json_schema")), *nested)
    is_asked = any(form not in (None, "", "text", {"type": "text"}) for form in forms)
    return is_asked or options.get("response_mime_type") == "application/json"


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
