"""Evens out Semantic Kernel's connectors, each of which has its own form of settings, replies and usage."""

import operator
from base64 import urlsafe_b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import groupby
from typing import Any

from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.prompt_execution_settings import PromptExecutionSettings as Options
from semantic_kernel.contents import AuthorRole, ChatMessageContent, FunctionCallContent

from ..run.callers import is_kind_of
from ..run.providers import CallIds
from ..settings.models import output_limit_name

_GEMINI = ("GoogleAIPromptExecutionSettings", "VertexAIPromptExecutionSettings")
_BEDROCK = "BedrockPromptExecutionSettings"
_SIGNATURE = "thought_signature"
# Gemini documents this for a call that the model did not write.
_NO_SIGNATURE = urlsafe_b64encode(b"skip_thought_signature_validator").decode()
_INPUT_TOKENS = ("prompt_tokens", "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_OUTPUT_TOKENS = ("completion_tokens", "output_tokens")


def is_gemini(settings: Options) -> bool:
    return _is_for(settings, *_GEMINI)


def output_limit(service: ChatCompletionClientBase, model: str | None, tokens: int) -> dict[str, Any]:
    """The settings that cap a reply."""
    fields = service.get_prompt_execution_settings_class().model_fields
    for name in (
        output_limit_name(service.service_url(), model or service.ai_model_id),
        "max_tokens",
        "max_output_tokens",
    ):
        if name in fields:
            return {name: tokens}
    return {"options": {"num_predict": tokens}} if "options" in fields else {}


def instructions_in(settings: Options) -> str:
    """Anthropic's connector sends these in place of any system message."""
    return getattr(settings, "system", None) or ""


@contextmanager
def instructing(settings: Options, instructions: str) -> Iterator[None]:
    """For one call. Anthropic's connector would keep the first system message in the settings for the whole loop."""
    if not hasattr(settings, "system"):
        yield
        return
    own, settings.system = settings.system, instructions or None
    try:
        yield
    finally:
        settings.system = own


def as_sent(view: list[ChatMessageContent], settings: Options, history: Sequence[ChatMessageContent]) -> list[Any]:
    """The view in the form that this connector needs."""
    if is_gemini(settings) and any(_SIGNATURE in item.metadata for message in history for item in message.items):
        view = list(map(_signed, view))
    return list(_with_joined_results(view)) if _is_for(settings, *_GEMINI, _BEDROCK) else view


def mend_calls(piece: ChatMessageContent, ids: CallIds, settings: Options) -> None:
    """Make each call of a reply one that can wait for an approval: it has an id of its own, and can be saved.

    Gemini's connector makes an id from the tool's name, and keeps a signature as bytes. Its SDK takes base64 as well.
    """
    for item in piece.items:
        if isinstance(item, FunctionCallContent):
            item.id = ids.of(None if is_gemini(settings) else item.id, item.name, item.index)
            if isinstance(signature := item.metadata.get(_SIGNATURE), bytes):
                item.metadata[_SIGNATURE] = urlsafe_b64encode(signature).decode()


def finish_reason(reply: ChatMessageContent) -> str | None:
    """The provider's own word where there is one, since a connector drops those that it does not know."""
    raw = reply.inner_content
    of_bedrock = raw.get("stopReason") if isinstance(raw, Mapping) else None
    reason = (
        of_bedrock or getattr(raw, "done_reason", None) or reply.metadata.get("finish_reason") or reply.finish_reason
    )
    return str(getattr(reason, "name", reason)).lower() if reason else None


def tokens_used(reply: ChatMessageContent) -> tuple[int | None, int | None]:
    """Input and output. Anthropic counts what it reads from its cache apart."""
    usage = _counts(reply.metadata.get("usage"))
    given, written = (sum(usage.get(name, 0) for name in names) for names in (_INPUT_TOKENS, _OUTPUT_TOKENS))
    return given or None, written or None


def total_usage(replies: Sequence[ChatMessageContent]) -> Any:
    """The sum, in the form that the connector reports. Anthropic's is its SDK's object, or for a stream a dict."""
    usages = [usage for reply in replies if (usage := reply.metadata.get("usage"))]
    if not usages or hasattr(usages[0], "__add__"):
        return reduce(operator.add, usages) if usages else None
    first = usages[0]
    sums = {name: sum(_counts(usage).get(name, 0) for usage in usages) for name in _counts(first)}
    return first.model_copy(update=sums) if hasattr(first, "model_copy") else sums or first


def _counts(usage: Any) -> dict[str, int]:
    fields = usage if isinstance(usage, Mapping) else getattr(usage, "__dict__", {})
    return {name: count for name, count in fields.items() if isinstance(count, int)}


def _is_for(settings: Options, *kinds: str) -> bool:
    return any(is_kind_of(type(settings), kind, "semantic_kernel") for kind in kinds)


def _signed(message: ChatMessageContent) -> ChatMessageContent:
    """Gemini wants a signature on the first call of each reply, and one that resumes after an approval has none."""
    first = next((item for item in message.items if isinstance(item, FunctionCallContent)), None)
    if first is None or _SIGNATURE in first.metadata:
        return message
    signed = first.model_copy(update={"metadata": {**first.metadata, _SIGNATURE: _NO_SIGNATURE}})
    return message.model_copy(update={"items": [signed if item is first else item for item in message.items]})


def _with_joined_results(view: Sequence[ChatMessageContent]) -> Iterator[ChatMessageContent]:
    """Both want a reply's results in one turn. Gemini's connector would join them itself, in the stored messages."""
    for role, group in groupby(view, lambda message: message.role):
        messages = list(group)
        if role == AuthorRole.TOOL:
            yield messages[0].model_copy(update={"items": [item for message in messages for item in message.items]})
        else:
            yield from messages
