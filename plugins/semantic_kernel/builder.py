"""`ServiceBuilder`: wraps a Semantic Kernel chat service in the pack."""

from typing import Self

from semantic_kernel import Kernel
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.contents import ChatHistoryReducer
from semantic_kernel.functions import KernelFunctionFromMethod, KernelPlugin, kernel_function

from ...audit.model import TextModel
from ...compaction import Strategy
from ...record.errors import ConfigurationError
from ..builder import PackBuilder, SettingsSource
from ..permissions.approvals import Approver
from ..tools import TOOLS
from . import hooks
from .filters import Filters, refuse_unwrapped
from .internals import require_known_hooks, unwrapped
from .model import ServiceModel, on_copies
from .service import GuardedService
from .toolset import functions_of


class ServiceBuilder(PackBuilder):
    """Builds a service that behaves like `chat_service`, with the chosen parts running around each call.

    Raises `ConfigurationError` for anything but a chat service without the pack.
    """

    def __init__(self, chat_service: ChatCompletionClientBase) -> None:
        super().__init__()
        if isinstance(chat_service, GuardedService):
            raise ConfigurationError("This service already has the pack. Put every part on one builder.")
        if not isinstance(chat_service, ChatCompletionClientBase):
            raise ConfigurationError(
                f"A {type(chat_service).__name__} is not a chat service. Pass one such as OpenAIChatCompletion."
            )
        self._service = chat_service
        self._approver: Approver | None = None

    @classmethod
    def from_settings(cls, chat_service: ChatCompletionClientBase, settings: SettingsSource = None) -> Self:
        """A builder with the parts that `settings` switch on: a `Settings`, or a path as for `load_settings`."""
        return cls(chat_service)._use_settings(settings)

    def use_approver(self, approver: Approver) -> Self:
        """Put each call that needs approval to `approver` and wait for its answer, instead of pausing the run."""
        if not callable(approver):
            raise ConfigurationError("use_approver needs a function that takes the request and returns True or False.")
        self._approver = approver
        return self

    def build(self, kernel: Kernel) -> GuardedService:
        """Add the filters to `kernel`. If it holds the service being wrapped, the built one takes its place.

        Raises `ConfigurationError` if it holds another service without the pack, or this version is not supported.
        """
        if not isinstance(kernel, Kernel):
            raise ConfigurationError("build needs the Kernel that the service will be used with, to add the filters.")
        require_known_hooks(self._service)
        pack = self._pack()
        with pack.refusing():
            refuse_unwrapped(kernel, but=self._service)
        hooks.install()
        service = GuardedService(self._service, pack, self._approver, kernel)
        if pack.offers_recall and not any(f.name == "recall" for f in functions_of(kernel)):
            kernel.add_function("onrecord", record_plugin()["recall"])
        Filters.install(kernel, service._built)
        kernel.services.update(
            {key: service for key, held in kernel.services.items() if held.service_id == service.service_id}
        )
        return service

    def _framework_strategy(self, strategy: object) -> Strategy | None:
        return on_copies(strategy) if isinstance(strategy, ChatHistoryReducer) else None

    def _framework_model(self, model: object) -> TextModel | None:
        return ServiceModel(unwrapped(model)) if isinstance(model, ChatCompletionClientBase) else None


def record_plugin() -> KernelPlugin:
    """`calculate`, `recall` and `check_permission` as the plugin `onrecord`, to add to a kernel or an agent."""
    return KernelPlugin(name="onrecord", functions=[KernelFunctionFromMethod(kernel_function(tool)) for tool in TOOLS])
