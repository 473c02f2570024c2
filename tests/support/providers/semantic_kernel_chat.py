from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent, ChatHistoryAgentThread
from semantic_kernel.connectors.ai import FunctionChoiceBehavior
from semantic_kernel.connectors.ai.open_ai import AzureChatCompletion, OpenAIChatCompletion
from semantic_kernel.functions import KernelArguments

from onrecord.plugins.semantic_kernel import ServiceBuilder
from support.semantic_kernel_host import Chat, plugin


def _service(provider, model, client):
    if provider == "anthropic":
        from semantic_kernel.connectors.ai.anthropic import AnthropicChatCompletion

        return AnthropicChatCompletion(model, api_key="dummy", async_client=client)
    if provider == "gemini":
        from semantic_kernel.connectors.ai.google import GoogleAIChatCompletion

        return GoogleAIChatCompletion(model, client=client)
    if provider == "bedrock":
        from semantic_kernel.connectors.ai.bedrock import BedrockChatCompletion

        # Chat never uses the second client, and without one the connector would make its own for AWS.
        return BedrockChatCompletion(model, runtime_client=client, client=client)
    if provider == "ollama":
        from semantic_kernel.connectors.ai.ollama import OllamaChatCompletion

        return OllamaChatCompletion(ai_model_id=model, client=client)
    if provider == "azure":
        return AzureChatCompletion(deployment_name=model, async_client=client)
    return OpenAIChatCompletion(model, async_client=client)


class ProviderChat(Chat):
    def __init__(self, host, configure, instructions, tools, conversation, options):
        self._options = options
        super().__init__(host, configure, instructions, tools, conversation)

    def _start(self):
        self.kernel = Kernel(plugins=[plugin(self._tools)] if self._tools else None)
        service = _service(self.host.provider, self.host.model_name, self.host.sdk_client())
        builder = self._configure and self.host.builder(ServiceBuilder, service, self._configure)
        self.client = builder.build(self.kernel) if builder else service
        self.thread = ChatHistoryAgentThread(self.history)
        self.agent = ChatCompletionAgent(
            kernel=self.kernel,
            service=self.client,
            name="clerk",
            instructions=self._instructions,
            arguments=KernelArguments(service.instantiate_prompt_execution_settings(**self._options)),
            function_choice_behavior=FunctionChoiceBehavior.Auto(maximum_auto_invoke_attempts=100),
        )

    async def decide(self, requests):
        """Answer each approval request with its key, and go on."""
        for approved, request in requests.items():
            await self.client.answer(request, approved)
        return await self.say(None)
