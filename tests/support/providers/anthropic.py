"""Anthropic's Messages API."""

import json
from typing import ClassVar

from support.providers import stand_in as s
from support.raw_server import HttpReply, as_events


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _turn(message):
    turn = s.WireTurn(message["role"])
    for block in _blocks(message["content"]):
        if block["type"] == "text":
            turn.texts.append(block["text"])
        elif block["type"] == "thinking":
            turn.signatures.append(block.get("signature", ""))
        elif block["type"] == "tool_use":
            turn.calls.append((block["id"], block["name"], json.dumps(block["input"])))
        elif block["type"] == "tool_result":
            turn.results.append((block["tool_use_id"], "".join(part["text"] for part in _blocks(block["content"]))))
    return turn


def _events(message):
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": p} for p in s.pieces_of(block["text"])]
        elif block["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": f"{key}_delta", key: block[key]} for key in empty]
        else:
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": {"output_tokens": 1}}
    yield {"type": "message_stop"}


class Anthropic(s.StandIn):
    """Neighbouring turns of one role are no fault here: anthropic/types/message_create_params.py."""

    MODEL = "claude-sonnet-5-5"
    CUT_OFF = ("max_tokens", "refusal", "model_context_window_exceeded")  # anthropic/types/stop_reason.py
    RULES: ClassVar = {
        # anthropic/types/message_create_params.py: a 400 on models without prefill. The wording is ours.
        "prefill": (s.ends_with_assistant, "The conversation must end with a user message."),
        "thinking": (s.has_unbound_thinking, s.UNBOUND_THINKING),
        # Reported, as are the rest.
        "pairing": (s.is_unpaired, "`tool_use` ids were found without `tool_result` blocks immediately after."),
        "output_cap": (
            s.cap_too_high,
            "max_tokens: {cap} > {limit}, which is the maximum allowed number of output tokens",
        ),
        "window": (s.too_long, "prompt is too long: {tokens} tokens > {window} maximum"),
    }

    def read(self, path, body):
        system = s.system_turns(*(block["text"] for block in _blocks(body.get("system"))))
        turns = [*system, *s.joined_results(map(_turn, body["messages"]))]
        return s.WireRequest(path, body, turns, body.get("tools"), body["max_tokens"], bool(body.get("stream")))

    def write(self, request, reply, number):
        signature = s.thinking_signature(request, request.turns)
        content = [
            *([{"type": "thinking", "thinking": reply.reasoning, "signature": signature}] if reply.reasoning else ()),
            *([{"type": "text", "text": reply.text}] if reply.text else ()),
            *({"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in reply.calls),
        ]
        message = {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": self.MODEL,
            "content": content,
            "stop_reason": reply.finish_reason or ("tool_use" if reply.calls else "end_turn"),
            "usage": {"input_tokens": reply.input_tokens or 1, "output_tokens": 1},
        }
        return as_events(_events(message)) if request.stream else message

    def error(self, request, rule, text):
        return HttpReply({"type": "error", "error": {"type": "invalid_request_error", "message": text}}, 400)
