"""`ClientBuilder`: wraps an Agent Framework chat client in the pack."""

from typing import Any, Self

from agent_framework import BaseChatClient, ChatMiddlewareLayer, FunctionTool, tool

from ...audit.model import TextModel
from ...compaction import Strategy
from ...record.errors import ConfigurationError
from ..builder import PackBuilder, SettingsSource
from ..tools import TOOLS
from . import hooks
from .client import GuardedClient, guard
from .model import ClientModel, on_copies


class ClientBuilder(PackBuilder):
    """Builds a client that behaves like `chat_client`, with the chosen parts running around each call.

    Raises `ConfigurationError` for a client that already has the pack, or that runs no middleware.
    """

    def __init__(self, chat_client: Any) -> None:
        super().__init__()
        if isinstance(chat_client, GuardedClient):
            raise ConfigurationError("This client already has the pack. Put every part on one builder.")
        if not (isinstance(chat_client, ChatMiddlewareLayer) and isinstance(chat_client, BaseChatClient)):
            raise ConfigurationError(
                f"A {type(chat_client).__name__} does not run chat middleware, so no guard would apply. Pass a full "
                "client such as OpenAIChatClient, or give your own the bases ChatMiddlewareLayer and BaseChatClient."
            )
        self._client: Any = chat_client

    @classmethod
    def from_settings(cls, chat_client: Any, settings: SettingsSource = None) -> Self:
        """A builder with the parts that `settings` switch on: a `Settings`, or a path as for `load_settings`."""
        return cls(chat_client)._use_settings(settings)

    def build(self) -> GuardedClient:
        """The guarded client. Raises `ConfigurationError` if the wrapped one would compact as well."""
        pack = self._pack()
        if "compaction" in pack.enforced and self._client.compaction_strategy is not None:
            raise ConfigurationError(
                "The client has its own compaction_strategy, which would change stored history and add unaudited "
                "summaries. Take it off the client and pass it to use_compaction."
            )
        hooks.install()
        return guard(self._client, pack)

    def _framework_strategy(self, strategy: Any) -> Strategy | None:
        return on_copies(strategy) if callable(strategy) else None

    def _framework_model(self, model: object) -> TextModel | None:
        if isinstance(model, GuardedClient):
            return ClientModel(model._inner)
        return ClientModel(model) if hasattr(model, "get_response") else None


def record_tools() -> list[FunctionTool]:
    """`calculate`, `recall` and `check_permission`, to add to an agent's tools."""
    return [tool(function) for function in TOOLS]
