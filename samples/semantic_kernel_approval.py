"""A person approves a Semantic Kernel tool call, and the process restarts while the request is open."""

import asyncio
import uuid

from endpoint import ask_person, choose_model
from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent, ChatHistoryAgentThread
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.contents import ChatHistory
from semantic_kernel.functions import kernel_function
from stockroom import INSTRUCTIONS, stockroom_tools

from onrecord.plugins.semantic_kernel import GuardedService, ServiceBuilder, conversation
from onrecord.plugins.testing import Call, ScriptedModel
from onrecord.record import Permissions, Rule

script = ScriptedModel(Call("writeoff", {"item": "hinges"}), lambda asked: f"Result: {asked.last['content']}")
model, openai_client = choose_model(__doc__, script)


def start_agent() -> tuple[ChatCompletionAgent, GuardedService]:
    kernel = Kernel()
    kernel.add_functions("StockPlugin", [kernel_function(tool) for tool in stockroom_tools()])
    builder = ServiceBuilder(OpenAIChatCompletion(ai_model_id=model, async_client=openai_client))
    # With .use_approver(function), the run would wait for the answer instead of pausing.
    service = builder.use_permissions(Permissions(rules=(Rule(tool="writeoff", effect="ask"),))).build(kernel)
    return ChatCompletionAgent(kernel=kernel, service=service, name="keeper", instructions=INSTRUCTIONS), service


async def main() -> None:
    agent, service = start_agent()
    history = ChatHistory()
    with conversation(f"stockroom-{uuid.uuid4().hex[:8]}"):
        response = await agent.get_response("Write off the hinges.", thread=ChatHistoryAgentThread(history))
        while requests := await service.pending(history):
            # A new kernel, service and agent: only the saved history and the record carry over.
            history = ChatHistory.restore_chat_history(history.serialize())
            agent, service = start_agent()
            for request in requests:
                await service.answer(request, ask_person(f"Run {request.tool} with {request.arguments}?"))
            response = await agent.get_response(thread=ChatHistoryAgentThread(history))
    print(response)


asyncio.run(main())
