"""OpenAI's two APIs, which Azure OpenAI also serves, and a compatible server with a strict chat template."""

from dataclasses import replace
from typing import ClassVar

from onrecord.plugins.testing import ModelRequest, wire
from support.providers import stand_in as s
from support.raw_server import HttpReply, as_events

# Reported, for gpt-4o.
_OUTPUT_CAP = (s.cap_too_high, "max_tokens is too large: {cap}. This model supports at most {limit} completion tokens.")


def turns_of(messages):
    def turn(message):
        if message["role"] == "tool":
            return s.WireTurn("tool", results=[(message.get("tool_call_id"), message["content"])])
        calls = [(c.get("id"), *map(c["function"].get, ("name", "arguments"))) for c in message.get("tool_calls") or ()]
        role = "system" if message["role"] == "developer" else message["role"]
        return s.WireTurn(role, [message["content"]] if message["content"] else [], calls)

    return s.joined_results(map(turn, messages))


class ChatCompletions(s.StandIn):
    MODEL = "gpt-5"
    CUT_OFF = ("length", "content_filter")  # openai/types/chat/chat_completion.py
    RULES: ClassVar = {
        # openai/types/chat/completion_create_params.py: `max_tokens` "is not compatible with o-series models".
        "cap_name": (
            lambda request, _: "max_tokens" in request.body,
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead.",
        ),
        "output_cap": _OUTPUT_CAP,
        # Reported, as is the next.
        "pairing": (
            s.is_unpaired,
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
            "'tool_call_id'.",
        ),
        "window": (s.too_long, "This model's maximum context length is {window} tokens."),
    }

    def read(self, path, body):
        cap = body.get("max_tokens") or body.get("max_completion_tokens") or body.get("max_output_tokens")
        turns = turns_of(ModelRequest(path, body).messages)
        return s.WireRequest(path.partition("?")[0], body, turns, body.get("tools"), cap, bool(body.get("stream")))

    def write(self, request, reply, number):
        content_type, body = wire.encode(ModelRequest(request.path, request.body), reply, number)
        return HttpReply([body], headers={"content-type": content_type})

    def error(self, request, rule, text):
        code = "context_length_exceeded" if rule == "window" else None
        return HttpReply({"error": {"message": text, "type": "invalid_request_error", "code": code}}, 400)


class Responses(ChatCompletions):
    RULES: ClassVar = {
        "output_cap": _OUTPUT_CAP,
        # Reported, as is the next.
        "pairing": (
            lambda request, _: wire.unpaired_call(ModelRequest(request.path, request.body)),
            "No tool output found for function call.",
        ),
        "window": (s.too_long, "Your input exceeds the context window of this model."),
    }

    def error(self, request, rule, text):
        refusal = super().error(request, rule, text)
        if rule != "window" or not request.stream:
            return refusal
        # Reported, in https://github.com/maximhq/bifrost/issues/4413: this error is an event of a stream that opened.
        opened = {"id": "resp_0", "object": "response", "created_at": 1, "model": self.MODEL, "output": []}
        return as_events([{"type": "response.created", "response": opened}, {"type": "error", **refusal.body}])


class CompatibleServer(ChatCompletions):
    """Its calls have no id, or an empty one, in turn."""

    MODEL = "local"
    RULES: ClassVar = {
        # Reported, of Qwen's chat template.
        "one_system": (s.has_late_system, "System message must be at the beginning."),
        # What many published chat templates raise.
        "alternation": (
            lambda request, _: s.opens_without_user(request, _) or s.repeats_a_role(request, _),
            "Conversation roles must alternate user/assistant/user/assistant/...",
        ),
        "pairing": ChatCompletions.RULES["pairing"],
        # Reported, of llama.cpp.
        "window": (s.too_long, "request ({tokens} tokens) exceeds the available context size ({window} tokens)"),
    }

    def write(self, request, reply, number):
        reply = replace(reply, calls=[replace(call, id="") for call in reply.calls])
        written = super().write(request, reply, number)
        return replace(written, body=[written.body[0].replace(b'"id": "", ', b"")]) if number % 2 else written
