"""The client that a builder returns: the user's own, with the pack's middleware added to every run."""

import logging
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

from agent_framework import (
    AgentSession,
    ChatResponse,
    FunctionInvocationLayer,
    Message,
    ResponseStream,
    normalize_messages,
    normalize_tools,
)

from ...record.errors import ConfigurationError
from ...record.permissions.rules import Permissions
from ..permissions.ledger import Ledger
from ..run import scope
from ..run.handoff import Handoff, hand_off
from ..run.pack import Pack
from ..run.run import Run
from . import internals, replies, toolset
from .approvals import Approvals
from .codec import CODEC
from .decisions import conversation_of_pause, with_decisions
from .delegations import AskingMiddleware, SubAgentMiddleware
from .model import local_history_options, request_for
from .model_calls import ModelCallMiddleware
from .resuming import Resumption
from .tool_calls import ArgumentsMiddleware, GateMiddleware, ResultMiddleware
from .watching import WatchMiddleware

logger = logging.getLogger("onrecord")

# For the clients of core 1.23, which do not name their own.
_CONTINUATION_OPTIONS = ("conversation_id", "previous_response_id", "conversation", "continuation_token")


class GuardedClient:
    """An instance of the wrapped client's own class too, with the same attributes, so it goes wherever that does."""

    __slots__ = ("__dict__", "__weakref__", "_inner", "_pack")

    additional_properties: dict[str, Any]
    _inner: Any
    _pack: Pack

    @property
    def STORES_BY_DEFAULT(self) -> bool:
        """An agent reads this to decide whether to keep the history itself."""
        return self._pack.only_watches and getattr(self._inner, "STORES_BY_DEFAULT", False)

    def get_response(
        self,
        messages: Sequence[Message],
        *,
        stream: bool = False,
        options: Mapping[str, Any] | None = None,
        client_kwargs: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> Any:
        """As on the wrapped client. Raises `ConfigurationError` for options that leave history with the service."""
        client_kwargs = dict(client_kwargs or {})
        session = client_kwargs.get("session")
        run = self._run(session, normalize_tools((options or {}).get("tools")))
        if not run.only_watches:
            options = self._guarded_options(options or {}, client_kwargs)
        else:
            with self._pack.refusing():
                self._guarded_options(options or {}, client_kwargs)
        if "compaction" in self._pack.enforced and kwargs.pop("compaction_strategy", None) is not None:
            _warn_of_stock_compaction()
        wanted = (options or {}).get("response_format")
        if run.delegation and session:
            run.delegation.history = session
        given = [*client_kwargs.get("middleware", ()), *(kwargs.pop("middleware", None) or ())]
        client_kwargs["middleware"] = self._middleware_around(given, run, wanted)

        def start(messages: Sequence[Message]) -> Any:
            response = self._inner.get_response(
                messages, stream=stream, options=options, client_kwargs=client_kwargs, **kwargs
            )
            return response if run.only_watches else with_decisions(response, run, session)

        def typed(response: Any) -> Any:
            if not stream or wanted is None or run.only_watches:
                return response
            amend: Any = partial(replies.with_blocked_value, response_format=wanted)
            return internals.amend_agent_response(response.with_result_hook(amend), amend)

        resumption = Resumption(run, normalize_messages(messages), session, toolset.tools_in(options or {}))
        if not resumption.is_due or run.conversation_id is None:
            return typed(start(messages))

        async def resume() -> Any:
            with resumption.open_to_a_retry():
                response = start(await resumption.take_in())
                return response.with_pull_context_manager(resumption.open_to_a_retry) if stream else await response

        return typed(ResponseStream[Any, ChatResponse[Any]].from_awaitable(resume())) if stream else resume()

    def ledger(self, conversation: AgentSession | str) -> Ledger:
        """The ledger of the conversation with this id, or of the one that an agent would use for this session.

        Inside a `conversation` block, that is the block's.
        """
        if isinstance(conversation, str):
            return self._pack.ledger(conversation)
        made_in = scope.conversation_here()
        return self._pack.ledger(lambda: made_in or scope.conversation_here() or conversation.session_id)

    def set_permissions(self, permissions: Permissions | Mapping[str, Any]) -> None:
        """Replace the configured `permissions` from each conversation's next call, or raise `ConfigurationError`."""
        self._pack.set_permissions(permissions)

    async def handoff(
        self,
        session: AgentSession | None = None,
        *,
        messages: Sequence[Message] | None = None,
        instructions: str = "",
        tools: Sequence[Any] = (),
    ) -> Handoff[Message]:
        """An audited summary of a session, for a successor.

        Pass `messages` if the history is not in the session's memory. The audit also uses the agent's
        `instructions` and `tools`, which a session does not hold. Raises `ConfigurationError` if there is no history.
        """
        if messages is None and session is not None:
            messages = internals.history_in(session)
        options = {"instructions": instructions, "tools": normalize_tools(tools)}
        return await hand_off(self._run(session), request_for(self._inner, messages or (), options))

    def __deepcopy__(self, memo: dict[int, Any]) -> "GuardedClient":
        return self

    def _run(self, session: AgentSession | None, tools: Sequence[Any] = ()) -> Run[Message]:
        session_id = session.session_id if session else None
        return Run(
            self._pack,
            CODEC,
            session_id=session_id,
            paused_in=conversation_of_pause(session),
            thread=session_id or "",
            tool_names=partial(toolset.names_in, tools),
            other_tools=lambda: map(toolset.spec_of, toolset.of_sub_agents(tools)),
        )

    def _middleware_around(self, given: list[Any], run: Run[Message], response_format: Any) -> list[Any]:
        # Read now, while the agent is still on the stack: a stream is consumed after it has returned.
        provided, control = internals.provided_to_caller(), internals.control_asked_for(response_format)
        approvals, agents = Approvals(run, self._inner), SubAgentMiddleware(run)
        last: list[Any] = [ModelCallMiddleware(run, self._inner, approvals, provided, control)]
        if run.only_watches:
            last = [WatchMiddleware(run, self._inner, provided, control)]
        if not isinstance(self._inner, FunctionInvocationLayer):
            return [*given, *last]
        if not run.only_watches:
            last = [AskingMiddleware(agents), *last, agents]
        first = [ResultMiddleware(run), ArgumentsMiddleware(run, approvals), GateMiddleware(run, early=True)]
        return [*first, *given, *last, GateMiddleware(run)]

    def _guarded_options(self, options: Mapping[str, Any], client_kwargs: Mapping[str, Any]) -> dict[str, Any]:
        # AG-UI sets `store` only so that it may send `metadata`.
        if internals.is_from_ag_ui(client_kwargs.get("session")) and "store" in options:
            options = {name: value for name, value in options.items() if name not in ("store", "metadata")}
        self._refuse_service_history({**client_kwargs, **options})
        guarded = {**options, **local_history_options(self._inner)}
        if self._pack.offers_recall and isinstance(self._inner, FunctionInvocationLayer):
            guarded["tools"] = toolset.with_recall(normalize_tools(options.get("tools")))
        return guarded

    def _refuse_service_history(self, options: Mapping[str, Any]) -> None:
        names = getattr(self._inner, "SERVICE_CONTINUATION_OPTION_NAMES", _CONTINUATION_OPTIONS)
        cause = next((name for name in ("store", "background", *names) if options.get(name)), None)
        if cause:
            raise ConfigurationError(
                f"The option '{cause}' leaves the history with the service, where onrecord can neither compact nor "
                "check it. Remove the option, set store=False, and use a session that has no service_session_id."
            )


def guard(client: Any, pack: Pack) -> GuardedClient:
    guarded: GuardedClient = object.__new__(_guarded_class(type(client)))  # type: ignore[arg-type]
    guarded.__dict__ = vars(client)
    guarded._inner, guarded._pack = client, pack
    return guarded


@cache
def _guarded_class(base: type) -> type[GuardedClient]:
    return type(base.__name__, (GuardedClient, base), {"__module__": __name__})


@cache
def _warn_of_stock_compaction() -> None:
    logger.warning(
        "The agent's own compaction_strategy is not run: it would change stored history and add unaudited summaries. "
        "Pass it to use_compaction, or build the harness with disable_compaction=True."
    )
