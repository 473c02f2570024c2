"""Sits in the `openai` client, below both frameworks and the pack, so that every arm is sampled and counted alike."""

from typing import Any

import openai
from openai.types.chat import ChatCompletion

from ...audit.policy.reader.request import INSTRUCTIONS as READER_INSTRUCTIONS
from ...plugins.settings.models import output_limit_name
from ..clients import Endpoint
from .job import INSTRUCTIONS
from .plan import SideBySidePlan
from .trials import ModelUse, Purpose


class UsageMeter:
    def __init__(self, endpoint: Endpoint, plan: SideBySidePlan, seed: int) -> None:
        self.uses: list[ModelUse] = []
        self.failure: openai.OpenAIError | None = None
        """The endpoint's last error. Summarizers swallow theirs, and an outage must not count against an arm."""
        self.client = endpoint.client.copy()
        self.client.chat.completions.create = self._create  # type: ignore[method-assign,assignment]
        self._send: Any = endpoint.client.chat.completions.create
        self._fixed: dict[str, Any] = {
            "seed": seed,
            output_limit_name(endpoint.base_url, plan.model): plan.reply_tokens,
        }
        if plan.temperature is not None:
            self._fixed["temperature"] = plan.temperature

    @property
    def context_tokens(self) -> int:
        """The size of the agent's last request and reply."""
        return next((u.input_tokens + u.output_tokens for u in reversed(self.uses) if u.purpose == "agent"), 0)

    async def _create(self, **request: Any) -> ChatCompletion:
        request = {key: value for key, value in request.items() if key not in ("max_tokens", "max_completion_tokens")}
        try:
            reply: ChatCompletion = await self._send(**request | self._fixed)
        except openai.OpenAIError as error:
            self.failure = error
            raise
        if reply.usage is None:
            self.failure = NoUsageError()
            raise self.failure
        self.uses.append(
            ModelUse(
                purpose=_purpose(request["messages"][0].get("content") or ""),
                input_tokens=reply.usage.prompt_tokens,
                output_tokens=reply.usage.completion_tokens,
                text=reply.choices[0].message.content or "",
            )
        )
        return reply


class NoUsageError(openai.OpenAIError):
    """The endpoint does not report tokens, by which the study counts and compacts."""


def _purpose(opening: str) -> Purpose:
    return "agent" if INSTRUCTIONS in opening else "reader" if opening == READER_INSTRUCTIONS else "summarizer"
