"""The arm that runs on Semantic Kernel, with that framework's own summarization."""

from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent, ChatHistoryAgentThread
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.contents import ChatHistorySummarizationReducer
from semantic_kernel.functions import kernel_function

from .arms import KEPT_MESSAGES, Rig, Say
from .job import INSTRUCTIONS


def semantic_kernel_summary(rig: Rig) -> Say:
    kernel = Kernel()
    kernel.add_functions("desk", [kernel_function(tool) for tool in rig.tools])
    service = OpenAIChatCompletion(ai_model_id=rig.plan.model, async_client=rig.client)
    agent = ChatCompletionAgent(kernel=kernel, service=service, name="clerk", instructions=INSTRUCTIONS)
    thread = ChatHistoryAgentThread(ChatHistorySummarizationReducer(service=service, target_count=KEPT_MESSAGES))

    async def say(text: str) -> str:
        reply = str(await agent.get_response(text, thread=thread))
        if rig.is_full():
            rig.compactions += await thread.reduce() is not None
        return reply

    return say
