"""What the pack must see although it passes neither service nor filter: where a run is made, and by which agent."""

from collections.abc import Callable
from typing import Any

from ...record.errors import ConfigurationError
from ..run import scope
from ..run.hooks import Args, Kwargs, wrap_methods
from ..run.warnings import warn_of_agent_without_pack
from . import internals
from .filters import Filters

_REMEDY = "Use a ChatCompletionAgent with the built service and its kernel."


def install() -> None:
    wrap_methods(internals.KERNEL_RUNS, _keep_in_place)
    wrap_methods(internals.CHAT_AGENT_RUNS, _run_chat_agent)
    wrap_methods(internals.HOSTED_AGENT_RUNS, _run_hosted_agent)
    wrap_methods([internals.ORCHESTRATE], _orchestrate)
    wrap_methods([internals.REGISTER_ACTOR], _register_actor)


def _keep_in_place(run: Callable[..., Any], _: Any, args: Args, kwargs: Kwargs) -> Any:
    made, place = run(*args, **kwargs), scope.here()
    return place.keep(made) if place else made


def _run_chat_agent(run: Callable[..., Any], agent: Any, args: Args, kwargs: Kwargs) -> Any:
    if scope.named_conversation() and not _has_pack(agent, kwargs):
        warn_of_agent_without_pack(agent.name)
    return _keep_in_place(run, agent, args, kwargs)


def _run_hosted_agent(run: Callable[..., Any], agent: Any, args: Args, kwargs: Kwargs) -> Any:
    filters = Filters.of(kwargs.get("kernel") or agent.kernel)
    if filters is None:
        warn_of_agent_without_pack(agent.name, _REMEDY)
    elif any(built.pack.enforced - {"permissions"} for built in filters.services.values()):
        raise ConfigurationError(
            f"A {type(agent).__name__} keeps its history with the service and uses no chat service, so onrecord can "
            f"neither compact nor ground it. {_REMEDY} Or give it a kernel that was built with permissions alone."
        )
    return _keep_in_place(run, agent, args, kwargs)


def _orchestrate(invoke: Callable[..., Any], team: Any, args: Args, kwargs: Kwargs) -> Any:
    members, manager_service = internals.team_of(team)
    if any(map(_has_pack, members)):
        for member in members:
            if not _has_pack(member):
                warn_of_agent_without_pack(member.name)
        if manager_service is not None and not isinstance(manager_service, internals.ServiceWrapper):
            warn_of_agent_without_pack(f"The manager of a {type(team).__name__}", "Give it the built service.")
    return _keep_in_place(invoke, team, args, kwargs)


def _register_actor(register: Callable[..., Any], _: Any, args: Args, kwargs: Kwargs) -> Any:
    """A runtime's tasks inherit the place where it was started, so each actor is kept where it was invoked."""
    place = scope.here()
    return internals.register_wrapped(register, place.keep, *args, **kwargs) if place else register(*args, **kwargs)


def _has_pack(agent: Any, options: Kwargs | None = None) -> bool:
    return Filters.of((options or {}).get("kernel") or agent.kernel) is not None
