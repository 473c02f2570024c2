"""One run of an agent: which conversation it belongs to, and whose permissions it works under."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Generic

from ...record.events import AnswerChecked
from ...record.log import ConversationLog
from ...record.messages import ToolSpec
from ...record.permissions.tool_names import ToolNames, name_alone
from ..permissions.gate import Gate
from . import scope
from .host import Codec, Native
from .pack import Pack


class Run(Generic[Native]):
    """`thread` names the agent's history within the conversation. A run inside a tool works for the `caller`.

    `other_tools` gives those that a rule may be meant for although a request does not offer them: a sub-agent's.
    """

    def __init__(
        self,
        pack: Pack,
        codec: Codec[Native],
        *,
        session_id: str | None = None,
        thread: str = "",
        tool_names: ToolNames = name_alone,
        other_tools: Callable[[], Iterable[ToolSpec]] = tuple,
    ) -> None:
        self.session_id, self.other_tools = session_id, other_tools
        self.pack, self.codec, self.thread, self.tool_names = pack, codec, thread, tool_names
        named, self.caller = scope.named_conversation(), scope.current_tool()
        joined = self.caller if self.caller and named in (None, self.caller.conversation_id) else None
        self.conversation_id = joined.conversation_id if joined else named or session_id
        self.is_unnamed = self.conversation_id is None and joined is None
        self.checks: list[AnswerChecked] = []
        """Every grounding check so far. Retries are counted over the whole run."""
        self._log = joined.log if joined else None

    @property
    def log(self) -> ConversationLog:
        if self._log is None:
            self._log = self.pack.record.open(self.conversation_id or f"unnamed-{uuid.uuid4().hex}")
        return self._log

    @property
    def gate(self) -> Gate:
        inherited = self.caller.permissions if self.caller else ()
        own = () if self.pack.permissions is None or self.pack.permissions in inherited else (self.pack.permissions,)
        user_tools = self.pack.auditor.user_tools
        return Gate(self.log, self.conversation_id, self.pack.telemetry, (*inherited, *own), user_tools)

    @property
    def delegation(self) -> scope.Delegation | None:
        """Set if this run is a that of an agent which the framework offers as a tool."""
        return self.caller.delegation if self.caller else None

    def recognise(self, history: Sequence[Native], fingerprints: Sequence[object]) -> None:
        """Go on with the conversation in which this history was last answered, if the host named none."""
        if self._log is None and self.is_unnamed:
            known = self.pack.continuations.claim(fingerprints, lambda at: self.codec.read(history[at]))
            self._log = self.pack.record.open(known) if known else None
