"""Tools that an agent can be given. Each adapter offers them in its framework's form.

Their docstrings and annotations are what the model reads.
"""

import asyncio
import json
from collections.abc import Sequence
from typing import Annotated

from ..audit import numbers
from ..record.errors import ConfigurationError, InputError
from ..record.messages import MARK, Message, ToolResult
from .run.scope import ToolScope, current_tool

_PAGE_CHARACTERS = 1500
_HITS_PER_PAGE = 5
_CONTEXT_CHARACTERS = 120


async def calculate(expression: Annotated[str, "For example (1204.5 - 887) / 887 * 100"]) -> str:
    """Work out arithmetic on figures that other tools returned."""
    try:
        return numbers.calculate(expression)
    except InputError as error:
        return f"{MARK} {error}"


async def recall(
    query: Annotated[str, "Words or an identifier to look for; empty lists all results"] = "",
    call_id: Annotated[str, "Read this call's whole result instead of searching"] = "",
    page: Annotated[int, "Which page, from 1"] = 1,
) -> str:
    """Search or read this conversation's earlier tool results, including those now hidden or shortened."""
    messages = list(_scope().log.state.messages)
    # The mark keeps this reply from counting as evidence. Only the original results can.
    return f"{MARK} " + await asyncio.to_thread(_recall, messages, query, call_id, page)


async def check_permission(
    tool: Annotated[str, "The tool's name"],
    arguments_json: Annotated[str, "The call's arguments as a JSON object"] = "{}",
) -> str:
    """Look up whether a tool call is allowed, needs approval or is forbidden, without making it."""
    scope = _scope()
    try:
        parsed = json.loads(arguments_json or "{}")
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        return f'{MARK} The arguments must be a JSON object, such as {{"amount": 40}}.'
    ledger = (await scope.log.refresh()).ledger
    if not ledger.is_configured:
        return f"{MARK} There is no permission ledger. What system and user messages say applies."
    return f"{MARK} {ledger.decide_under(scope.permissions, scope.tool_names(tool), parsed).reason}"


TOOLS = (calculate, recall, check_permission)


def _scope() -> ToolScope:
    if (scope := current_tool()) is None:
        raise ConfigurationError(
            "This tool reads the record, so its agent needs a client or service built by onrecord."
        )
    return scope


def _recall(messages: Sequence[Message], query: str, call_id: str, page: int) -> str:
    calls = {call.id: f"{call.name}({call.arguments[:_CONTEXT_CHARACTERS]})" for m in messages for call in m.calls}
    results = [result for message in messages for result in message.results if result.origin != "pack"]
    if call_id:
        text = "\n".join(result.text for result in results if result.call_id == call_id)
        if not text:
            return "No result is on record for that call id. Search with a query to find one."
        pages = [text[at : at + _PAGE_CHARACTERS] for at in range(0, len(text), _PAGE_CHARACTERS)]
    else:
        words = query.lower().split()
        hits = [hit for result in reversed(results) if (hit := _hit(result, calls.get(result.call_id, ""), words))]
        if not hits:
            return "No earlier result matches. Try fewer words."
        pages = ["\n".join(hits[at : at + _HITS_PER_PAGE]) for at in range(0, len(hits), _HITS_PER_PAGE)]
    if not 1 <= page <= len(pages):
        return f"There is no such page; the last is {len(pages)}."
    return f"Page {page} of {len(pages)}:\n{pages[page - 1]}"


def _hit(result: ToolResult, call: str, words: Sequence[str]) -> str:
    text = result.text.lower()
    if not all(word in text or word in call.lower() for word in words):
        return ""
    at = max((text.find(word) for word in words[:1]), default=0)
    snippet = result.text[max(0, at - _CONTEXT_CHARACTERS) : max(0, at) + _CONTEXT_CHARACTERS]
    return f"- call {result.call_id}, {call or result.name}, page {max(0, at) // _PAGE_CHARACTERS + 1}: {snippet}"
