"""Decides which calls of a reply the framework is to put to a person, before its tool loop reads the reply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from agent_framework import ChatContext, Content, FunctionTool, Message

from ...record.messages import ToolCall
from ..permissions.uses import ToolUse
from ..run.argument_check import stop_untraced
from ..run.run import Run
from ..run.unguarded import refuse_if_guarded
from . import internals, toolset

_CANNOT_PAUSE = (
    "A sub-agent's calls that need approval are refused, since its caller has no session that is kept. "
    "Run the caller with a session and outside AG-UI, or give a grant."
)
_NO_SESSION = (
    "A run without a session has paused for approval. It cannot be resumed, so the call will not run even if approved. "
    "Pass session=agent.create_session() to the run, and the same session to the run that resumes it."
)


@dataclass(eq=False)
class Approvals:
    run: Run[Message]
    client: Any
    refusals: dict[str, str] = field(default_factory=dict)
    """For the calls of the open batch that were stopped here. These must not run, since nobody was asked."""
    _restore: Callable[[], None] | None = None

    async def open_batch(self, calls: Sequence[ToolCall], context: ChatContext) -> list[Content]:
        """Pause the run if a call needs approval. Gives the results to add to the reply, for calls that are stopped."""
        options, gate = context.options or {}, self.run.gate
        tools = toolset.tools_in(options)
        local = {tool.name: tool for tool in tools if isinstance(tool, FunctionTool)}
        known = ((local[call.name], call) for call in calls if call.name in local)
        uses = [toolset.use_of(tool, call.id, internals.coerced(tool, call.parsed_arguments())) for tool, call in known]
        loop = getattr(self.client, "function_invocation_configuration", {"enabled": False})
        in_loop = loop.get("enabled", True)
        refuse_if_guarded(self.run, [use for use in uses if not in_loop or local[use.names[0]].declaration_only])
        if options.get("tool_choice") == "none":
            return []

        def may_pause(use: ToolUse) -> bool:
            return local[use.names[0]].approval_mode == "always_require" or not gate.allows_outright(use)

        # These are checked before anyone is asked. Every call is checked as it is about to run.
        for use in filter(may_pause, uses):
            refusal = await stop_untraced(self.run, use, use.call.parsed_arguments())
            if refusal is None and gate.would_ask(use) and gate.was_just_refused(use):
                refusal = await gate.admit(use)
            if refusal:
                self.refusals[use.call_id] = refusal
        rest = [use for use in uses if use.call_id not in self.refusals]
        # Recording the reply has just synchronised the ledger, so most batches need no further visit to the store.
        if self.run.delegation and not self.run.delegation.can_pause:
            self.run.pack.warnings.once(*(_CANNOT_PAUSE for use in rest if gate.would_ask(use)))
        elif not all(map(gate.allows_outright, rest)):
            asked = await gate.ask(rest, unanswerable=toolset.unanswerable(self.run, context.session))
            internals.require_approval(tools, {use.names[0] for use in rest if use.call_id in asked})
            if asked and context.session is None and not loop.get("disable_approval_response_binding"):
                self.run.pack.warnings.once(_NO_SESSION)
        # The framework asks about every call of a tool or none, but passes over a call that has its result.
        if any(map(may_pause, rest)):
            return [Content.from_function_result(call_id, result=text) for call_id, text in self.refusals.items()]
        if stopped := {use.names[0] for use in uses if use.call_id in self.refusals}:
            self._restore = internals.lift_approval(tools, stopped)
        return []

    def close_batch(self) -> None:
        if self._restore:
            self._restore()
        self.refusals, self._restore = {}, None
