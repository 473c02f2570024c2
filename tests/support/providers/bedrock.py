"""Amazon Bedrock's Converse API, with Claude behind it."""

import json
import struct
import zlib
from typing import ClassVar

from support.providers import stand_in as s
from support.raw_server import HttpReply


def _turn(message):
    turn = s.WireTurn(message["role"])
    for block in message["content"]:
        if call := block.get("toolUse"):
            turn.calls.append((call["toolUseId"], call["name"], json.dumps(call["input"])))
        elif result := block.get("toolResult"):
            text = "".join(part.get("text") or json.dumps(part.get("json")) for part in result["content"])
            turn.results.append((result["toolUseId"], text))
        elif thought := block.get("reasoningContent"):
            turn.signatures.append(thought["reasoningText"].get("signature", ""))
        else:
            turn.texts.append(block["text"])
    return turn


def _events(whole):
    yield "messageStart", {"role": "assistant"}
    for index, block in enumerate(whole["output"]["message"]["content"]):
        place = {"contentBlockIndex": index}
        if call := block.get("toolUse"):
            yield "contentBlockStart", {**place, "start": {"toolUse": {k: call[k] for k in ("toolUseId", "name")}}}
            deltas = [{"toolUse": {"input": json.dumps(call["input"])}}]
        elif thought := block.get("reasoningContent"):
            deltas = [{"reasoningContent": {key: value}} for key, value in thought["reasoningText"].items()]
        else:
            deltas = [{"text": piece} for piece in s.pieces_of(block["text"])]
        yield from (("contentBlockDelta", {**place, "delta": delta}) for delta in deltas)
        yield "contentBlockStop", place
    yield "messageStop", {"stopReason": whole["stopReason"]}
    yield "metadata", {"usage": whole["usage"], "metrics": whole["metrics"]}


def _frame(kind, event):
    """One event in the binary form that botocore/eventstream.py reads."""
    fields = ((b":message-type", b"event"), (b":event-type", kind.encode()))
    headers = b"".join(bytes([len(name)]) + name + struct.pack(">BH", 7, len(text)) + text for name, text in fields)
    payload = json.dumps(event).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


class Bedrock(s.StandIn):
    MODEL = "anthropic.claude-sonnet-5-5"
    # Some of StopReason in botocore's model of bedrock-runtime.
    CUT_OFF = ("max_tokens", "guardrail_intervened", "content_filtered", "model_context_window_exceeded")
    RULES: ClassVar = {
        # Reported: https://github.com/langgenius/dify/issues/12340
        "opening": (s.opens_without_user, "A conversation must start with a user message."),
        # Reported: https://github.com/microsoft/semantic-kernel/issues/10281
        "alternation": (s.repeats_a_role, "A conversation must alternate between user and assistant roles."),
        "thinking": (s.has_unbound_thinking, s.UNBOUND_THINKING),
        # Reported, as are the rest.
        "pairing": (s.is_unpaired, "Expected toolResult blocks at messages.content for the following Ids."),
        "blank_text": (s.has_blank_text, "The text field in the ContentBlock object is blank."),
        "tool_config": (
            lambda request, _: not request.tools and any(turn.calls for turn in request.turns),
            "The toolConfig field must be defined when using toolUse and toolResult content blocks.",
        ),
        "output_cap": (s.cap_too_high, "The maximum tokens you requested exceeds the model limit of {limit}."),
        "window": (s.too_long, "Input is too long for requested model."),
    }

    def read(self, path, body):
        turns = [*s.system_turns(*(block["text"] for block in body.get("system", ()))), *map(_turn, body["messages"])]
        tools, cap = body.get("toolConfig", {}).get("tools"), body.get("inferenceConfig", {}).get("maxTokens")
        return s.WireRequest(path, body, turns, tools, cap, path.endswith("-stream"))

    def write(self, request, reply, number):
        thought = {"text": reply.reasoning, "signature": s.thinking_signature(request, request.turns)}
        content = [
            *([{"reasoningContent": {"reasoningText": thought}}] if reply.reasoning else ()),
            *([{"text": reply.text}] if reply.text else ()),
            *({"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}} for c in reply.calls),
        ]
        tokens = reply.input_tokens or 1
        whole = {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": reply.finish_reason or ("tool_use" if reply.calls else "end_turn"),
            "usage": {"inputTokens": tokens, "outputTokens": 1, "totalTokens": tokens + 1},
            "metrics": {"latencyMs": 1},
        }
        if not request.stream:
            return whole
        frames = (_frame(*event) for event in _events(whole))
        return HttpReply(frames, headers={"content-type": "application/vnd.amazon.eventstream"})

    def error(self, request, rule, text):
        return HttpReply({"message": text}, 400, {"x-amzn-errortype": "ValidationException"})
