"""One way to drive either framework, so that one contract suite runs through both.

Every chat uses the framework's real client against a scripted model on a loopback port.
"""

from dataclasses import dataclass, field

import pytest

from onrecord.plugins import Grounding
from onrecord.plugins.testing import ScriptedModel
from onrecord.record.store import Store
from support import require_module

HOSTS = [
    "af-chat",
    "af-chat-stream",
    "af-responses",
    "af-responses-stream",
    "af-harness",
    "af-harness-stream",
    "sk",
    "sk-stream",
]

FROM_SETTINGS = object()
"""In place of `configure`, to build the pack from the settings file and the environment."""


@dataclass
class Turn:
    text: str
    """What the caller was given: the joined chunks, if streaming."""
    pending: list = field(default_factory=list)
    """The approval requests that the run paused on."""
    grounding: Grounding | None = None
    raw: list = field(default_factory=list)
    """Every object that the caller was handed."""
    decisions: tuple = ()


class Host:
    """Opens chats.

    A chat has `say`, `answer`, `load`, `stored`, `saved`, `opened`, `restart`, `rewind`, `handoff`, `ledger` and `id`.
    """

    def __init__(self, name, model, url=None):
        self.name, self.model, self.url = name, model, url
        self.stream = name.endswith("-stream")
        self.clients = []
        self.lists_pending = True
        self.on_text = lambda text: None
        """Called with each chunk's text as the caller reads it."""

    def chat(self, configure=None, *, instructions="You help.", tools=(), conversation="ticket-1"):
        """`configure` takes the builder and returns it. With None, the framework runs without the pack."""
        if self.name.startswith("sk"):
            require_module("semantic_kernel")
            from support.semantic_kernel_host import Chat
        else:
            from support.agent_framework_host import Chat
        return Chat(self, configure, instructions, list(tools), conversation)

    def builder(self, kind, client, configure):
        return kind.from_settings(client) if configure is FROM_SETTINGS else configure(kind(client))

    def openai_client(self):
        from openai import AsyncOpenAI

        if self.url is None:
            return self.model.openai_client()
        self.clients.append(AsyncOpenAI(base_url=self.url, api_key="scripted", max_retries=0))
        return self.clients[-1]


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture(params=HOSTS)
async def host(request, model):
    with model.serve() as url:
        host = Host(request.param, model, url)
        yield host
        for client in host.clients:
            await client.close()


def only(*prefixes):
    """Limit a test to the hosts whose names start like this."""
    return pytest.mark.parametrize("host", [name for name in HOSTS if name.startswith(prefixes)], indirect=True)


def reachable_text(value, seen=None):
    """Every string that can be reached from an object, by any attribute."""
    seen = {} if seen is None else seen
    if isinstance(value, str):
        return [value]
    if id(value) in seen or isinstance(value, type) or callable(value):
        return []
    seen[id(value)] = value
    inner = [*getattr(value, "__dict__", {}).values(), *(getattr(value, "__pydantic_extra__", None) or {}).values()]
    inner += value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    inner += [getattr(value, name) for name in getattr(value, "__dataclass_fields__", ())]
    return [text for each in inner for text in reachable_text(each, seen)]


def logged(kind, conversation="ticket-1"):
    """The events of one type in the default record."""
    store = Store()
    try:
        return [entry.event for entry in store.read(conversation) if isinstance(entry.event, kind)]
    finally:
        store.close()
