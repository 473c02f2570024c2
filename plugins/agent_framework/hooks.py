"""What the pack must see although it does not pass the client: where a run is made, and which client it is given."""

from collections.abc import Callable
from typing import Any

from agent_framework import ResponseStream

from ..run import scope
from ..run.hooks import Args, Kwargs, wrap_methods
from ..run.warnings import warn_of_agent_without_pack
from . import internals
from .client import GuardedClient, guard


def install() -> None:
    wrap_methods(internals.RUNS, _keep_in_place)
    wrap_methods(internals.AG_UI_RUNS, _name_after_thread)
    wrap_methods([internals.DECLARED_CLIENT], _guard_declared_client)


def _keep_in_place(run: Callable[..., Any], agent: Any, args: Args, kwargs: Kwargs) -> Any:
    made, place = run(*args, **kwargs), scope.here()
    if place is None:
        return made
    if place.named and hasattr(agent, "client") and not hasattr(agent.client, "_pack"):
        warn_of_agent_without_pack(agent.name or type(agent).__name__)
    return made.with_pull_context_manager(place.entered) if isinstance(made, ResponseStream) else place.keep(made)


def _name_after_thread(run: Callable[..., Any], _: Any, args: Args, kwargs: Kwargs) -> Any:
    """The session's id is a digest that no host can know, and a single user's changes with each restart."""
    thread = internals.ag_ui_conversation(args[0] if args else kwargs["input_data"])
    return (scope.here() or scope.Place(thread)).keep(run(*args, **kwargs))


def _guard_declared_client(make: Callable[..., Any], factory: Any, args: Args, kwargs: Kwargs) -> Any:
    """A factory ignores the client that it was given if the YAML names a model, so that model's gets the pack."""
    client = make(*args, **kwargs)
    if isinstance(factory.client, GuardedClient) and not isinstance(client, GuardedClient):
        return guard(client, factory.client._pack)
    return client
