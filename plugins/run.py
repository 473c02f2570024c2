"""One run of an agent: the steps that an adapter calls around each model call and each tool call."""

import logging
import uuid
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Generic, Literal

from ..compaction import AuditedSummarizer
from ..compaction.compactor import Compactor, Occasion
from ..compaction.plans import sendable
from ..compaction.tokens import message_tokens
from ..record.errors import BudgetError, StoreError
from ..record.events import AnswerChecked, Event, MessageLogged, ModelCalled, ViewEntry
from ..record.log import ConversationLog, ConversationState
from ..record.messages import Message, ToolCall, ToolResult, name_forms
from . import grounding, scope
from .answers import CheckedReply, Grounding
from .gate import Gate, configured
from .handoff import Handoff
from .host import Codec, Native, Outgoing, Request
from .intake import Thread, keyed_parts, unlogged_once, with_origin
from .layout import Layout
from .pack import Pack
from .prompt import uses_clear_sentence

logger = logging.getLogger("onrecord")

_DEFAULT_GROUNDING = grounding.GroundingSettings()


@lru_cache(maxsize=64)
def _warn_of_unguarded_agent(name: str) -> None:
    logger.warning(
        "%s is an agent without the pack, so the ledger does not reach its tools. "
        "Build its client or service with onrecord.",
        name,
    )


@dataclass(frozen=True)
class Verdict:
    """What to do with a reply: deliver it, ask again, `replace` all its text with `text`, or `append` `text`."""

    action: Literal["deliver", "retry", "replace", "append"]
    text: str = ""

    def applied_to(self, reply: Sequence[Message]) -> list[Message]:
        """The reply as it is delivered. The new text goes into its last message, as it does in a stream."""
        messages = [replace(message, text="") if self.action == "replace" else message for message in reply]
        if self.text:
            messages[-1] = replace(messages[-1], text=messages[-1].text + self.text)
        return messages


class Run(Generic[Native]):
    """Call `prepare` before each model call and `review` after it; go round again while the verdict is `retry`."""

    def __init__(self, pack: Pack, codec: Codec[Native], *, session_id: str | None = None, thread: str = "") -> None:
        self.pack = pack
        self._codec = codec
        self._thread = thread
        named, caller = scope.named_conversation(), scope.current_tool()
        self._caller = caller
        self._joins_caller = caller is not None and named in (None, caller.conversation_id)
        self.conversation_id = caller.conversation_id if caller and self._joins_caller else named or session_id
        self._log = caller.log if caller and self._joins_caller else None

        self._replies: list[CheckedReply] = []
        self._retries = 0
        self._rejected: tuple[Message, ...] = ()
        self._sizes = (0, 0)
        self._fingerprints: list[object] = []
        self._calculator: str | None = None

    @property
    def log(self) -> ConversationLog:
        if self._log is None:
            self._log = self.pack.record.open(self.conversation_id or f"unnamed-{uuid.uuid4().hex}")
        return self._log

    @property
    def gate(self) -> Gate:
        inherited = self._caller.permissions if self._caller else ()
        own = () if self.pack.permissions is None or self.pack.permissions in inherited else (self.pack.permissions,)
        return Gate(self.log, self.conversation_id, self.pack.telemetry, (*inherited, *own))

    @property
    def holds_streams(self) -> bool:
        return self.pack.grounding is not None and self.pack.grounding.holds_streams

    @property
    def grounding(self) -> Grounding | None:
        """The checks so far, for the adapter to attach to the response."""
        return Grounding(replies=tuple(self._replies)) if self._replies else None

    async def prepare(self, request: Request[Native]) -> Outgoing[Native]:
        """Take the history into the record, and return what the model is to see."""
        layout = Layout(request, self._codec)
        self._find_conversation(layout)
        if self._caller:
            self._caller.ran_an_agent = True
        settings = self.pack.grounding or _DEFAULT_GROUNDING
        self._calculator = next(
            (tool.name for tool in request.tools if name_forms(tool.name)[1] in settings.calculators), None
        )
        async with self.log.lock("view"):
            thread = await self._take_in(layout)
            ledger = self.log.state.ledger
            clear = uses_clear_sentence(self.pack.clear_sentence, has_ledger=ledger.is_configured)
            note, note_tokens = layout.note(ledger, clear=clear)
            fixed = layout.fixed_tokens + note_tokens
            try:
                entries, tokens = await self._view(layout, thread, fixed + sum(map(message_tokens, self._rejected)))
            except BudgetError:
                if len(self._rejected) < 2:
                    raise
                self._rejected = self._rejected[1:]  # The feedback can stand without a draft too long to show.
                entries, tokens = await self._view(layout, thread, fixed + message_tokens(self._rejected[0]))
            entries = sendable(entries, thread.history)
            self._sizes = (layout.fixed_tokens + thread.history.tokens_from(0), tokens)
        return layout.assemble(entries, note, self._rejected, clear=clear)

    async def review(
        self, reply: Sequence[Message], *, reported_tokens: int | None = None, structured: bool = False
    ) -> Verdict:
        """Check a reply, and log it as it will be delivered."""
        if hosted := [result for message in reply for result in message.results]:
            await self.log.append(*self._logged([Message("tool", results=tuple(hosted))]))
        stored, sent = self._sizes
        events: list[Event] = [
            ModelCalled(thread=self._thread, stored_tokens=stored, sent_tokens=sent, reported_tokens=reported_tokens)
        ]
        # A hosted call has its result in the same reply; any other call means that the answer is still to come.
        is_answer = all(call.id in {r.call_id for r in hosted} for message in reply for call in message.calls)
        text = "\n".join(message.text for message in reply if message.text)
        checked = await self._check(text, may_retry=is_answer, structured=structured and is_answer)
        verdict = self._verdict(checked, is_answer=is_answer, structured=structured)

        self._rejected = ()
        events += [checked] if checked and checked.numbers else []
        if checked and verdict.action == "retry":
            self._retries += 1
            told = Message("user", grounding.feedback(checked, self._calculator), origin="pack")
            self._rejected = (Message("assistant", text), told)
        else:
            self._replies += [CheckedReply.of(checked)] if checked else []
            delivered = verdict.applied_to(reply)
            events += self._logged([replace(message, results=()) for message in delivered])
            if self.conversation_id is None and not self._joins_caller:
                self.pack.continuations.expect(self.log.id, self._fingerprints, delivered)
        await self.log.append(*events)
        return verdict

    def running_tool(self) -> AbstractContextManager[scope.ToolScope]:
        """Wrap a tool's execution in this, so that agents and the pack's own tools inside it find the conversation."""
        return scope.running_tool(scope.ToolScope(self.log, self.conversation_id, self.gate.permissions))

    async def log_call(self, call: ToolCall) -> None:
        """Log a call that is in no model reply, such as one that the host makes itself."""
        await self.log.append(*self._logged([Message("assistant", calls=(call,))]))

    def warn_of_unguarded_agent(self, name: str) -> None:
        if self.log.state.ledger.is_configured:
            _warn_of_unguarded_agent(name)

    async def log_result(self, result: ToolResult, *, from_agent: bool) -> None:
        """Log a result at once, since a run may end, or pass to another agent, before a model sees it."""
        try:
            await self.log.append(
                *self._logged([Message("tool", results=(with_origin(result, from_agent=from_agent),))])
            )
        except StoreError as error:
            # The tool has run, so its result must reach the host. The next model call logs it, or fails.
            logger.warning("A result of %s is not in the record yet: %s", result.name, error)

    async def handoff(self, request: Request[Native]) -> Handoff[Native]:
        """Summarize the whole history for a successor."""
        layout = Layout(request, self._codec)
        self._find_conversation(layout)
        usual = self.pack.compactor or Compactor((), auditor=self.pack.auditor, telemetry=self.pack.telemetry)
        summarizer = next((s for s in usual.strategies if isinstance(s, AuditedSummarizer)), AuditedSummarizer())
        async with self.log.lock("view"):
            thread = await self._take_in(layout)
            event = await replace(usual, strategies=(summarizer,)).compact(self._occasion(layout, thread, 0), "handoff")
            assert event is not None  # Only a fixed step can find nothing to do.
            return Handoff.of(event, self.log.state.compactions, thread.history, self._codec)

    def _find_conversation(self, layout: Layout[Native]) -> None:
        self._fingerprints = list(map(self._codec.fingerprint, layout.history))
        if self._log is None and self.conversation_id is None:
            known = self.pack.continuations.claim(self._fingerprints, lambda at: self._codec.read(layout.history[at]))
            self._log = self.pack.record.open(known) if known else None

    async def _take_in(self, layout: Layout[Native]) -> Thread:
        if not self.log.state.head.sequence:
            await self.log.refresh()  # Who said what is needed to read the history.
        thread = Thread.of(self.log.state, self._thread)
        thread.follow(self._fingerprints, lambda at: self._read(layout.history[at]), layout.request.agent_tools)
        permissions = self.gate.own_permissions

        def decide(state: ConversationState) -> list[Event]:
            ledger, events = configured(state, permissions)
            return [*events, *unlogged_once(layout.fixed_messages, state, thread.name), *thread.unlogged(state, ledger)]

        await self.log.commit(decide)
        thread.mark_logged(self.log.state)
        return thread

    def _read(self, native: Native) -> Message:
        message = self._codec.read(native)
        if message.role != "user" or message.origin is not None:
            return message
        # A sub-agent's "user" is the agent that called it, also when that message later shows up in a shared history.
        # So is an agent whose answer the host passes on as a user message.
        state = self.log.state
        relayed = state.repliers.get(message.text, self._thread) != self._thread
        origin = state.speakers.get(message.text, "agent" if self._caller or relayed else None)
        return replace(message, origin="agent") if origin == "agent" else message

    async def _view(self, layout: Layout[Native], thread: Thread, fixed: int) -> tuple[Sequence[ViewEntry | int], int]:
        if self.pack.compactor is None:
            return range(len(thread.history)), fixed + thread.history.tokens_from(0)
        entries, tokens = await self.pack.compactor.view(self._occasion(layout, thread, fixed))
        return entries, fixed + tokens

    def _occasion(self, layout: Layout[Native], thread: Thread, fixed_tokens: int) -> Occasion:
        return Occasion(
            log=self.log,
            conversation_id=self.conversation_id,
            thread=thread.name,
            history=thread.history,
            policy=thread.policy,
            instructions=layout.operator_text,
            tools=layout.request.tools,
            fixed_tokens=fixed_tokens,
            model=layout.request.model,
            evidence=partial(grounding.evidence_of, self.log, self.pack.grounding or _DEFAULT_GROUNDING),
        )

    async def _check(self, text: str, *, may_retry: bool, structured: bool) -> AnswerChecked | None:
        settings = self.pack.grounding
        if settings is None or not text.strip():
            return None
        with self.pack.telemetry.span("ground", self.conversation_id) as span:
            checked = grounding.check(
                text,
                await grounding.evidence_of(self.log, settings),
                settings,
                attempt=self._retries + 1,
                may_retry=may_retry and self._retries < settings.retries,
                structured=structured,
                thread=self._thread,
            )
            span.report(checked)
        return checked

    @staticmethod
    def _verdict(checked: AnswerChecked | None, *, is_answer: bool, structured: bool) -> Verdict:
        if checked is None or checked.outcome in ("passed", "reported"):
            return Verdict("deliver")
        if checked.outcome == "annotated":
            return Verdict("append", grounding.annotation(checked))
        if checked.outcome == "retried":
            return Verdict("retry")
        # Beside a tool call the text is only dropped: the calls go ahead, and the answer is still to come.
        return Verdict("replace", grounding.replacement(structured=structured) if is_answer else "")

    def _logged(self, messages: Sequence[Message]) -> list[Event]:
        parts = (part for message in messages for part in keyed_parts(message))
        return [MessageLogged(key=key, message=message, thread=self._thread) for key, message in parts]
