"""Ollama's own chat API, whose calls have no id: `Message.ToolCall` in ollama/_types.py."""

import json
from typing import ClassVar

from support.providers import stand_in as s
from support.providers.openai import turns_of
from support.raw_server import HttpReply


class Ollama(s.StandIn):
    MODEL = "qwen3"
    CUT_OFF = ("length",)
    RULES: ClassVar = {
        # Reported, with Qwen's chat template.
        "one_system": (s.has_late_system, "system message must be at the beginning"),
        # Reported, of Ollama's hosted models.
        "window": (s.too_long, "prompt too long; exceeded max context length by {excess} tokens"),
    }

    def read(self, path, body):
        turns = s.numbered(turns_of({"content": "", **message} for message in body["messages"]))
        cap = (body.get("options") or {}).get("num_predict")
        return s.WireRequest(path, body, turns, body.get("tools"), cap, body.get("stream", True))

    def write(self, request, reply, number):
        def chunk(text="", calls=(), **ending):
            called = [{"function": {"name": call.name, "arguments": call.arguments}} for call in calls]
            message = {"role": "assistant", "content": text, **({"tool_calls": called} if called else {})}
            return {"model": self.MODEL, "message": message, "done": bool(ending), **ending}

        counts = {"prompt_eval_count": reply.input_tokens or 1, "eval_count": 1}
        ending = {"done_reason": reply.finish_reason or "stop", **counts}
        if not request.stream:
            return chunk(reply.text, reply.calls, **ending)
        chunks = [*map(chunk, s.pieces_of(reply.text)), *(chunk(calls=[c]) for c in reply.calls), chunk(**ending)]
        lines = (f"{json.dumps(each)}\n".encode() for each in chunks)
        return HttpReply(lines, headers={"content-type": "application/x-ndjson"})

    def error(self, request, rule, text):
        return HttpReply({"error": text}, 400)
