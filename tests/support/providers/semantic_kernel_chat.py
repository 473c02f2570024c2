from semantic_kernel.connectors.ai.open_ai import AzureChatCompletion, OpenAIChatCompletion
from semantic_kernel.functions import KernelArguments

from support.semantic_kernel_host import Chat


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

    def _plain_service(self):
        return _service(self.host.provider, self.host.model_name, self.host.sdk_client())

    def _arguments_for(self, service):
        return KernelArguments(service.instantiate_prompt_execution_settings(**self._options))

    async def decide(self, requests):
        """Answer each approval request with its key, and go on."""
        for approved, request in requests.items():
            await self.client.answer(request, approved)
        return await self.say(None)
