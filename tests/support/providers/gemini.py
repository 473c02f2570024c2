"""Gemini's generateContent API, which gives a call no id."""

import base64
import json
from itertools import pairwise, takewhile
from typing import ClassVar

from support.providers import stand_in as s
from support.raw_server import HttpReply

SIGNATURE = base64.urlsafe_b64encode(b"\x12\xff\xfe signed").decode()
# https://ai.google.dev/gemini-api/docs/thought-signatures gives this for a call that the model did not write.
_PLACEHOLDER = base64.urlsafe_b64encode(b"skip_thought_signature_validator").decode()


def _turn(content):
    turn = s.WireTurn("assistant" if content["role"] == "model" else "user")
    for part in content["parts"]:
        if call := part.get("functionCall"):
            turn.calls.append((None, call["name"], json.dumps(call["args"])))
            turn.signatures.append(part.get("thoughtSignature"))
        elif result := part.get("functionResponse"):
            turn.results.append((None, " ".join(map(str, result["response"].values()))))
        else:
            turn.texts.append(part["text"])
    return turn


def _call_follows_no_user(request, _):
    return any(b.calls and a.role != "user" for a, b in pairwise([s.WireTurn("assistant"), *request.dialogue]))


def _lacks_signature(request, _):
    current = takewhile(lambda turn: turn.role == "assistant" or turn.results, reversed(request.dialogue))
    return any(turn.calls and turn.signatures[0] not in (SIGNATURE, _PLACEHOLDER) for turn in current)


class Gemini(s.StandIn):
    MODEL = "gemini-3-flash"
    CUT_OFF = ("MAX_TOKENS", "SAFETY", "RECITATION", "OTHER")  # Some of FinishReason in google/genai/types.py.
    RULES: ClassVar = {
        # Reported, as is the next.
        "call_order": (
            _call_follows_no_user,
            "Please ensure that function call turn comes immediately after a user turn or after a function response "
            "turn.",
        ),
        "pairing": (
            s.is_unpaired,
            "Please ensure that the number of function response parts is equal to the number of function call parts "
            "of the function call turn.",
        ),
        # https://ai.google.dev/gemini-api/docs/thought-signatures: on the first call of each step of the current turn.
        "signature": (_lacks_signature, "Function call is missing a thought_signature in functionCall parts."),
        # Reported, as is the next.
        "output_cap": (
            s.cap_too_high,
            "Unable to submit request because it has a maxOutputTokens value of {cap} but the supported range is "
            "from 1 to {limit}.",
        ),
        "window": (
            s.too_long,
            "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).",
        ),
    }

    def read(self, path, body):
        system = s.system_turns(*(part["text"] for part in body.get("systemInstruction", {}).get("parts", ())))
        turns = [*system, *s.numbered([*map(_turn, body["contents"])])]
        cap = body.get("generationConfig", {}).get("maxOutputTokens")
        return s.WireRequest(path, body, turns, body.get("tools"), cap, ":streamGenerateContent" in path)

    def write(self, request, reply, number):
        def chunk(parts, **ending):
            usage = {"promptTokenCount": reply.input_tokens or 1, "candidatesTokenCount": 1}
            return {"candidates": [{"content": {"role": "model", "parts": parts}, **ending}], "usageMetadata": usage}

        calls = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in reply.calls]
        calls[:1] = [{**call, "thoughtSignature": SIGNATURE} for call in calls[:1]]
        ending = {"finishReason": reply.finish_reason or "STOP"}
        if not request.stream:
            return chunk([*([{"text": reply.text}] if reply.text else ()), *calls], **ending)
        *parts, last = [*({"text": piece} for piece in s.pieces_of(reply.text)), *calls]
        chunks = [*(chunk([part]) for part in parts), chunk([last], **ending)]
        return (f"data: {json.dumps(each)}\n\n".encode() for each in chunks)

    def error(self, request, rule, text):
        return HttpReply({"error": {"code": 400, "message": text, "status": "INVALID_ARGUMENT"}}, 400)
