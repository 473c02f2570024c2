import copy
import re

from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent, ChatHistoryAgentThread
from semantic_kernel.agents.runtime import InProcessRuntime
from semantic_kernel.connectors.ai import FunctionChoiceBehavior
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion, OpenAIChatPromptExecutionSettings
from semantic_kernel.contents import ChatHistory, ChatMessageContent
from semantic_kernel.functions import KernelArguments, KernelFunction, KernelPlugin, kernel_function

from onrecord.plugins import BlockedAnswer
from onrecord.plugins.semantic_kernel import ServiceBuilder, conversation, decisions_of, grounding_of
from onrecord.plugins.semantic_kernel.codec import CODEC
from support.hosts import Turn


def plugin(tools, name="Office"):
    return KernelPlugin(
        name=name, functions=[t if isinstance(t, KernelFunction) else kernel_function(t) for t in tools]
    )


def plain_service(model, **options):
    """The real connector on a scripted model, in process."""
    return OpenAIChatCompletion(ai_model_id="scripted", async_client=model.openai_client(), **options)


def built(model, configure=lambda builder: builder, tools=()):
    """A kernel with these tools, and the service that was built for it."""
    kernel = Kernel(plugins=[plugin(tools)] if tools else None)
    return kernel, configure(ServiceBuilder(plain_service(model))).build(kernel)


def agent_on(model, configure=lambda builder: builder, tools=(), name="clerk", **options):
    kernel, service = built(model, configure, tools)
    return ChatCompletionAgent(kernel=kernel, service=service, name=name, **{"instructions": "You help.", **options})


async def result_of(orchestration, task="Look into the account."):
    runtime = InProcessRuntime()
    runtime.start()
    try:
        return await (await orchestration.invoke(task, runtime)).get(timeout=60)
    finally:
        await runtime.stop_when_idle()


class Chat:
    def __init__(self, host, configure, instructions, tools, conversation):
        self.host, self.id = host, conversation
        self._configure, self._instructions, self._tools = configure, instructions, tools
        self.history, self.labels = ChatHistory(), None
        self._start()

    def _plain_service(self):
        return OpenAIChatCompletion(ai_model_id="scripted", async_client=self.host.openai_client())

    def _arguments_for(self, service):
        return None

    def _start(self):
        self.kernel = Kernel(plugins=[plugin(self._tools)] if self._tools else None)
        service = self._plain_service()
        builder = self._configure and self.host.builder(ServiceBuilder, service, self._configure)
        self.client = builder.build(self.kernel) if builder else service
        self.thread = ChatHistoryAgentThread(self.history)
        self.agent = ChatCompletionAgent(
            kernel=self.kernel,
            service=self.client,
            id="clerk",
            name="clerk",
            instructions=self._instructions,
            arguments=self._arguments_for(service),
            function_choice_behavior=FunctionChoiceBehavior.Auto(maximum_auto_invoke_attempts=100),
        )

    @property
    def ledger(self):
        return self.client.ledger(self.id)

    async def say(self, text, **options):
        arguments = KernelArguments(OpenAIChatPromptExecutionSettings(**options)) if options else None
        with conversation(self.id, labels=self.labels):
            if self.host.stream:
                items = []
                async for item in self.agent.invoke_stream(text, thread=self.thread, arguments=arguments):
                    items.append(item)
                    self.host.on_text(item.message.content)
            else:
                items = [await self.agent.get_response(text, thread=self.thread, arguments=arguments)]
        pending = await self.client.pending(self.thread) if self._configure and self.host.lists_pending else []
        return Turn(
            "".join(item.message.content for item in items), pending, grounding_of(items), items, decisions_of(items)
        )

    async def answer(self, pending, approved):
        for request in pending:
            await self.client.answer(request, approved)
        return await self.say(None)

    @property
    def messages(self):
        return self.history.messages

    def load(self, messages):
        """Add neutral messages to the stored history, as if they predated the pack."""
        self.messages.extend(map(CODEC.write, messages))

    def load_marked(self, role, text, **metadata):
        self.messages.append(ChatMessageContent(role=role, content=text, metadata=metadata))

    def add_tool_hook(self, hook):
        self.kernel.add_filter("function_invocation", lambda context, next: hook(context, next))

    def as_tool(self, name):
        agent = ChatCompletionAgent(kernel=self.kernel, service=self.client, name=name, instructions="You help.")
        return KernelPlugin.from_object(name, agent)[name]

    def rewind(self, length):
        del self.messages[length:]

    def stored(self):
        """The saved history as text, with generated ids masked."""
        return re.sub(r"chatcmpl-\d+", "ID", self.saved())

    def restart(self):
        """Save the history as JSON, and go on from it with a new kernel, pack and agent."""
        self.history = ChatHistory.restore_chat_history(self.saved())
        self._start()

    def saved(self):
        return self.history.serialize()

    def opened(self, conversation, saved=None):
        """Another chat with the same agent and pack, from a saved history."""
        chat = copy.copy(self)
        chat.id, chat.history = conversation, ChatHistory.restore_chat_history(saved) if saved else ChatHistory()
        chat.thread = ChatHistoryAgentThread(chat.history)
        return chat

    async def handoff(self):
        with conversation(self.id):
            return await self.client.handoff(self.thread, instructions=self._instructions)

    def copy_history_from(self, other):
        self.history = other.history
        self.restart()

    async def say_structured(self, text, response_format):
        turn = await self.say(text, response_format=response_format)
        return (BlockedAnswer if turn.grounding.blocked else response_format).model_validate_json(turn.text)
