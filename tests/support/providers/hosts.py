"""A `Host` for each framework and provider, streamed and not, on the provider's own SDK with a dummy key."""

from functools import cache

import pytest

from onrecord.plugins.testing import Call
from support import require_module
from support.hosts import Host
from support.providers import STAND_INS
from support.raw_server import serving

# Semantic Kernel has no chat service for the Responses API.
PAIRS = [
    f"{side}-{provider}" for side in ("af", "sk") for provider in STAND_INS if (side, provider) != ("sk", "responses")
]
PROVIDER_HOSTS = [name for pair in PAIRS for name in (pair, f"{pair}-stream")]
_SDKS = {"anthropic": "anthropic", "gemini": "google.genai", "bedrock": "boto3", "ollama": "ollama"}


@cache
def _aws_session():
    import boto3

    return boto3.Session(aws_access_key_id="dummy", aws_secret_access_key="dummy", region_name="us-east-1")


class ProviderHost(Host):
    def __init__(self, name, stand_in, url):
        super().__init__(name, stand_in.model, url)
        self.side, self.provider = name.split("-")[:2]
        self.stand_in, self.model_name = stand_in, stand_in.MODEL
        self.closers = []

    def chat(self, configure=None, *, instructions="You help.", tools=(), conversation="ticket-1", **options):
        """`options` are the framework's own, for every call."""
        if self.provider in _SDKS:
            require_module(_SDKS[self.provider])
        if self.side == "sk":
            require_module("semantic_kernel")
            from support.providers.semantic_kernel_chat import ProviderChat
        else:
            require_module(f"agent_framework_{self.provider if self.provider in _SDKS else 'openai'}")
            from support.providers.agent_framework_chat import ProviderChat
        return ProviderChat(self, configure, instructions, list(tools), conversation, options)

    def call(self, tool, **arguments):
        """A call under the name that the framework offers the tool by."""
        prefix = "" if self.side == "af" else "Office__" if self.provider == "gemini" else "Office-"
        return Call(prefix + tool, arguments)

    def sdk_client(self):
        if self.provider == "anthropic":
            from anthropic import AsyncAnthropic

            client = AsyncAnthropic(base_url=self.url, api_key="dummy", max_retries=0)
            self.closers.append(client.close)
        elif self.provider == "gemini":
            from google.genai import Client

            client = Client(api_key="dummy", vertexai=False, http_options={"base_url": self.url})
            self.closers.append(client.aio.aclose)
        elif self.provider == "bedrock":
            client = _aws_session().client("bedrock-runtime", endpoint_url=self.url)
        elif self.provider == "ollama":
            from ollama import AsyncClient

            client = AsyncClient(self.url)
            self.closers.append(client._client.aclose)  # The SDK that goes with core 1.23 has no `close`.
        else:
            from openai import AsyncAzureOpenAI, AsyncOpenAI

            azure = {"azure_endpoint": self.url, "api_version": "2024-10-21"}
            kind, place = (
                (AsyncAzureOpenAI, azure) if self.provider == "azure" else (AsyncOpenAI, {"base_url": self.url})
            )
            client = kind(**place, api_key="dummy", max_retries=0)
            self.closers.append(client.close)
        return client


@pytest.fixture(params=PROVIDER_HOSTS)
async def host(request, model):
    stand_in = STAND_INS[request.param.split("-")[1]](model)
    with serving(stand_in.answer) as url:
        host = ProviderHost(request.param, stand_in, url)
        yield host
        for close in host.closers:
            await close()


def on(*parts, but=(), streams=True):
    """Limit a test to the hosts whose names hold one of `parts`, if any are given, and none of `but`."""
    names = [name for name in (PROVIDER_HOSTS if streams else PAIRS) if not parts or any(p in name for p in parts)]
    return pytest.mark.parametrize("host", [name for name in names if not any(p in name for p in but)], indirect=True)
