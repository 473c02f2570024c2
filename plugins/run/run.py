"""One run of an agent: which conversation it belongs to, and whose permissions it works under."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Generic

from ...record.events import AnswerChecked, GateDecided
from ...record.log import ConversationLog
from ...record.messages import ToolSpec
from ...record.permissions.tool_names import ToolNames, name_alone
from ..permissions.gate import Gate
from ..permissions.watching_gate import WatchingGate
from . import scope
from .host import Codec, Native
from .pack import Pack
from .shadow import Job


class Run(Generic[Native]):
    """`thread` names the agent's history within the conversation. A run inside a tool works for the `caller`.

    `other_tools` gives those that a rule may be meant for although a request does not offer them: a sub-agent's.
    `paused_in` is the conversation in which this history waits for an approval, if it does.
    """

    def __init__(
        self,
        pack: Pack,
        codec: Codec[Native],
        *,
        session_id: str | None = None,
        paused_in: str | None = None,
        thread: str = "",
        tool_names: ToolNames = name_alone,
        other_tools: Callable[[], Iterable[ToolSpec]] = tuple,
    ) -> None:
        self.session_id, self.paused_in, self.other_tools = session_id, paused_in, other_tools
        self.pack, self.codec, self.thread, self.tool_names = pack, codec, thread, tool_names
        named, self.caller = scope.named_conversation(), scope.current_tool()
        joined = self.caller if self.caller and named in (None, self.caller.conversation_id) else None
        self.conversation_id = joined.conversation_id if joined else named or paused_in or session_id
        self.is_unnamed = self.conversation_id is None and joined is None
        given = scope.given_labels()
        self.labels = joined.gate.labels if joined and given is None else given
        self.decisions: list[GateDecided] = self.caller.gate.decisions if self.caller else []
        self.checks: list[AnswerChecked] = []
        """Every grounding check so far. Retries are counted over the whole run."""
        self.agent = self.caller.gate.agent if self.caller and self.delegation else ""
        """A digest of the instructions and tools of the agent that the host runs, which outlasts any session."""
        self._log = joined.log if joined else None

    @property
    def log(self) -> ConversationLog:
        if self._log is None:
            self._log = self.pack.record.open(self.conversation_id or scope.new_unnamed_id())
        return self._log

    @property
    def gate(self) -> Gate:
        return self.gate_among(())

    def gate_among(self, peers: Iterable[Pack]) -> Gate:
        """Under the permissions of the callers, of `peers` and of this pack. If any are enforced, only those count."""
        above = self.caller.gate if self.caller else None
        held = [(each, above.enforces) for each in above.permissions] if above else []
        held += [(p.permissions, "permissions" in p.enforced) for p in (*peers, self.pack) if p.permissions is not None]
        enforces = any(is_enforced for _, is_enforced in held) if held else "permissions" in self.pack.enforced
        enforces |= above is not None and above.enforces and not held
        chosen = [each for each, is_enforced in held if is_enforced == enforces]
        permissions = tuple(each for at, each in enumerate(chosen) if each not in chosen[at + 1 :])
        reporter = replace(self.pack.reporter("permissions"), enforced=enforces)
        parts = (self.log, reporter, permissions, self.labels, self.pack.auditor.user_tools, self.decisions)
        return Gate(*parts, self.agent) if enforces else WatchingGate(*parts, aside=self.aside)

    @property
    def only_watches(self) -> bool:
        """An agent whose pack only watches is still held to the permissions of a caller that enforces."""
        above = self.caller.gate if self.caller else None
        return self.pack.only_watches and not (above and above.enforces and above.ledger.is_configured)

    @property
    def queue(self) -> Hashable:
        """The work of watching guards is done in this order."""
        return self.conversation_id or (self.caller.log.id if self.caller else self)

    @property
    def compaction_queue(self) -> Hashable:
        return self.queue, self.thread

    async def aside(self, job: Job) -> None:
        """Do a job so that no fault of it, and no long delay, reaches the run."""
        await self.pack.shadow.do(self.queue, job)

    async def now_or_aside(self, job: Job) -> None:
        await (self.aside(job) if self.only_watches else job())

    async def settle(self) -> None:
        """Wait a little for what was set aside, and for the host's callbacks."""
        await self.pack.shadow.wait(self.queue)
        await self.pack.shadow.wait(self.compaction_queue)
        for subscriber in self.pack.subscribers:
            await subscriber.catch_up()

    @property
    def delegation(self) -> scope.Delegation | None:
        """Set if this run is that of an agent which the framework offers as a tool."""
        return self.caller.delegation if self.caller else None

    def recognise(self, history: Sequence[Native], fingerprints: Sequence[object]) -> None:
        """Go on with the conversation in which this history was last answered, if the host named none."""
        if self._log is None and self.is_unnamed:
            known = self.pack.continuations.claim(fingerprints, lambda at: self.codec.read(history[at]))
            self._log = self.pack.record.open(known) if known else None
