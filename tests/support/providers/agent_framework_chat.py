import importlib

from agent_framework import Agent, Message

from onrecord.plugins.agent_framework import ClientBuilder
from support.agent_framework_host import Chat

_CHAT_COMPLETIONS = ("openai", "OpenAIChatCompletionClient", "async_client")
_CLIENTS = {
    "responses": ("openai", "OpenAIChatClient", "async_client"),
    "anthropic": ("anthropic", "AnthropicClient", "anthropic_client"),
    "gemini": ("gemini", "GeminiChatClient", "client"),
    "bedrock": ("bedrock", "BedrockChatClient", "client"),
    "ollama": ("ollama", "OllamaChatClient", "client"),
}


class ProviderChat(Chat):
    def __init__(self, host, configure, instructions, tools, conversation, options):
        self._options = {**options, "store": False} if host.provider == "responses" else options
        super().__init__(host, configure, instructions, tools, conversation)

    def _start(self):
        package, name, argument = _CLIENTS.get(self.host.provider, _CHAT_COMPLETIONS)
        kind = getattr(importlib.import_module(f"agent_framework_{package}"), name)
        client = kind(model=self.host.model_name, **{argument: self.host.sdk_client()})
        self.client = self.host.builder(ClientBuilder, client, self._configure).build() if self._configure else client
        self.agent = Agent(self.client, self._instructions, tools=self._tools, default_options=dict(self._options))

    async def decide(self, requests):
        """Answer each approval request with its key, and go on."""
        return await self.say(Message("user", [r.to_function_approval_response(ok) for ok, r in requests.items()]))
