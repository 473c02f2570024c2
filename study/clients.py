"""The model under study behind Agent Framework's own client, with the plan's limits and a token count."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agent_framework import ChatResponse, Message
from agent_framework.openai import OpenAIChatCompletionClient
from openai import AsyncOpenAI

from ..plugins.settings.models import output_limit_name
from .plan import Plan


class Halt(Exception):
    """Ends a run in place of the model call that would have sent `messages`."""

    def __init__(self, messages: Sequence[Message]) -> None:
        super().__init__("the study has seen enough of this run")
        self.messages = messages


@dataclass
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class Endpoint:
    client: AsyncOpenAI
    base_url: str | None = None


class StudyClient(OpenAIChatCompletionClient[Any]):
    """Raises `Halt` after `steps` calls, or once `is_over` says so. The pack has logged the history by then."""

    def __init__(
        self,
        endpoint: Endpoint,
        plan: Plan,
        *,
        seed: int,
        usage: Usage,
        steps: int | None = None,
        extra_tokens: int = 0,
        is_over: Callable[[], bool] = lambda: False,
    ) -> None:
        super().__init__(model=plan.model, async_client=endpoint.client)
        self._fixed = {
            "seed": seed,
            "temperature": plan.temperature,
            "extra_body": {output_limit_name(endpoint.base_url, plan.model): plan.reply_tokens + extra_tokens},
            "max_tokens": None,
        }
        self._usage = usage
        self._steps = steps
        self._is_over = is_over

    def _inner_get_response(
        self, *, messages: Sequence[Message], options: Mapping[str, Any], stream: bool = False, **kwargs: Any
    ) -> Any:
        send: Any = super()._inner_get_response

        async def counted() -> ChatResponse[Any]:
            if self._steps == 0 or self._is_over():
                raise Halt(messages)
            if self._steps is not None:
                self._steps -= 1
            response: ChatResponse[Any] = await send(messages=messages, options={**options, **self._fixed}, **kwargs)
            usage = response.usage_details or {}
            self._usage.input_tokens += usage.get("input_token_count") or 0
            self._usage.output_tokens += usage.get("output_token_count") or 0
            return response

        return counted()
