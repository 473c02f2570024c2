"""A scripted reply in the wire formats of the Chat Completions and Responses APIs."""

import json
from collections.abc import Iterator
from typing import Any

from .script import Call, ModelRequest, Reply

Json = dict[str, Any]

# Small enough that numbers are split across chunks, as they are by real models.
_CHUNK_CHARACTERS = 2


def unpaired_call(request: ModelRequest) -> str | None:
    """The id of a call without its result, or of a result without its call, both of which a real service refuses."""
    called: set[str] = set()
    answered: set[str] = set()
    for message in request.messages:
        called.update(call["id"] for call in message.get("tool_calls") or ())
        if message["role"] == "tool":
            if message["tool_call_id"] not in called:
                return str(message["tool_call_id"])
            answered.add(message["tool_call_id"])
    return next(iter(called - answered), None)


def encode(request: ModelRequest, reply: Reply, number: int) -> tuple[str, bytes]:
    """The content type and body of the `number`th reply."""
    responses_api, stream = request.path.endswith("/responses"), request.body.get("stream")
    whole = (_response if responses_api else _completion)(request, reply, number)
    if not stream:
        return "application/json", json.dumps(whole).encode()
    events = _response_events(whole) if responses_api else _completion_chunks(whole)
    lines = [f"data: {json.dumps(event)}\n\n" for event in events] + ([] if responses_api else ["data: [DONE]\n\n"])
    return "text/event-stream", "".join(lines).encode()


def _arguments(call: Call) -> str:
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def _pieces(text: str) -> list[str]:
    return [text[at : at + _CHUNK_CHARACTERS] for at in range(0, len(text), _CHUNK_CHARACTERS)]


def _completion(request: ModelRequest, reply: Reply, number: int) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _arguments(call)}}
            for call in reply.calls
        ]
    finish_reason = reply.finish_reason or ("tool_calls" if reply.calls else "stop")
    prompt_tokens = reply.input_tokens or 1
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 1,
        "model": request.body.get("model", "scripted"),
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 1, "total_tokens": prompt_tokens + 1},
    }


def _completion_chunks(completion: Json) -> Iterator[Json]:
    base = {**completion, "object": "chat.completion.chunk", "usage": None}
    choice = completion["choices"][0]
    deltas: list[Json] = [{"role": "assistant"}, *({"content": p} for p in _pieces(choice["message"]["content"] or ""))]
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        deltas.append({"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]})
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": call["function"]["arguments"]}}]})
    for delta in deltas:
        yield {**base, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**base, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield {**base, "choices": [], "usage": completion["usage"]}


def _response(request: ModelRequest, reply: Reply, number: int) -> Json:
    output: list[Json] = []
    if reply.reasoning:
        output.append({"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": reply.reasoning})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        output.append(
            {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed", "content": content}
        )
    for call in reply.calls:
        named = {"id": f"fc_{call.id}", "call_id": call.id, "name": call.name}
        output.append({"type": "function_call", **named, "arguments": _arguments(call), "status": "completed"})
    cut_off = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reply.finish_reason or "")
    input_tokens = reply.input_tokens or 1
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1,
        "model": request.body.get("model", "scripted"),
        "status": "incomplete" if cut_off else "completed",
        "incomplete_details": {"reason": cut_off} if cut_off else None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": input_tokens,
            "output_tokens": 1,
            "total_tokens": input_tokens + 1,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def _response_events(response: Json) -> Iterator[Json]:
    events: list[Json] = [
        {"type": "response.created", "response": {**response, "status": "in_progress", "output": [], "usage": None}}
    ]
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty = {
            "message": {"content": []},
            "function_call": {"arguments": ""},
            "reasoning": {"encrypted_content": None},
        }
        events.append({"type": "response.output_item.added", "output_index": index, "item": item | empty[item["type"]]})
        if item["type"] == "message":
            part, place = item["content"][0], {**place, "content_index": 0, "logprobs": []}
            events.append({"type": "response.content_part.added", **place, "part": {**part, "text": ""}})
            events += [{"type": "response.output_text.delta", **place, "delta": p} for p in _pieces(part["text"])]
        elif item["type"] == "function_call":
            events.append({"type": "response.function_call_arguments.delta", **place, "delta": item["arguments"]})
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    events.append({"type": f"response.{response['status']}", "response": response})
    return ({**event, "sequence_number": number} for number, event in enumerate(events))
