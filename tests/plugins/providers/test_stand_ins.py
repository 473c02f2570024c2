"""Each rule of each stand-in refuses a request that breaks it, and only that."""

import json
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from onrecord.plugins.testing import Reply
from support.providers import STAND_INS
from support.providers.gemini import SIGNATURE
from support.raw_server import serving

LONG = "word " * 1000


def said(role, content):
    return {"role": role, "content": content}


def parts(role, *items):
    return {"role": role, "parts": list(items)}


USER, AGENT, SYSTEM = said("user", "Hi."), said("assistant", "Hello."), said("system", "You help.")
CALLS = {**AGENT, "tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{}"}}]}
USES = said("assistant", [{"type": "tool_use", "id": "a", "name": "f", "input": {}}])
THINKS = said("assistant", [{"type": "thinking", "thinking": "", "signature": "elsewhere"}])
G_USER, G_CALL = parts("user", {"text": "Hi."}), {"functionCall": {"name": "f", "args": {}}}
G_SIGNED = parts("model", {**G_CALL, "thoughtSignature": SIGNATURE})
G_RESULT = parts("user", {"functionResponse": {"name": "f", "response": {"result": "ok"}}})
B_USER, B_AGENT = said("user", [{"text": "Hi."}]), said("assistant", [{"text": "Hello."}])
B_CALL = said("assistant", [{"toolUse": {"toolUseId": "a", "name": "f", "input": {}}}])
B_RESULT = said("user", [{"toolResult": {"toolUseId": "a", "content": [{"text": "ok"}]}}])
B_THINKS = said("assistant", [{"reasoningContent": {"reasoningText": {"text": "", "signature": "elsewhere"}}}])

GOOD = {
    "openai": {"messages": [USER]},
    "responses": {"input": [USER]},
    "compatible": {"messages": [SYSTEM, USER]},
    "anthropic": {"messages": [USER], "max_tokens": 100},
    "gemini": {"contents": [G_USER, G_SIGNED, G_RESULT]},
    "bedrock": {"messages": [B_USER]},
    "ollama": {"messages": [SYSTEM, USER]},
}
BAD = {
    ("openai", "cap_name"): {"max_tokens": 100},
    ("openai", "output_cap"): {"max_completion_tokens": 99_804},
    ("openai", "pairing"): {"messages": [USER, CALLS, USER]},
    ("openai", "window"): {"messages": [said("user", LONG)]},
    ("responses", "output_cap"): {"max_output_tokens": 99_804},
    ("responses", "pairing"): {
        "input": [USER, {"type": "function_call", "call_id": "a", "name": "f", "arguments": ""}]
    },
    ("responses", "window"): {"input": [said("user", LONG)]},
    ("compatible", "one_system"): {"messages": [SYSTEM, SYSTEM, USER]},
    ("compatible", "alternation"): {"messages": [SYSTEM, AGENT, USER]},
    ("compatible", "pairing"): {"messages": [USER, CALLS, {**said("tool", "ok"), "tool_call_id": "unknown"}]},
    ("compatible", "window"): {"messages": [said("user", LONG)]},
    ("anthropic", "prefill"): {"messages": [USER, AGENT]},
    ("anthropic", "thinking"): {"messages": [USER, THINKS, USER]},
    ("anthropic", "pairing"): {"messages": [USER, USES, USER]},
    ("anthropic", "output_cap"): {"max_tokens": 99_804},
    ("anthropic", "window"): {"system": LONG},
    ("gemini", "call_order"): {"contents": [G_USER, parts("model", {"text": "Notes."}), G_SIGNED, G_RESULT]},
    ("gemini", "pairing"): {"contents": [G_USER, G_SIGNED, G_RESULT, G_RESULT]},
    ("gemini", "signature"): {"contents": [G_USER, parts("model", G_CALL), G_RESULT]},
    ("gemini", "output_cap"): {"generationConfig": {"maxOutputTokens": 99_804}},
    ("gemini", "window"): {"contents": [parts("user", {"text": LONG})]},
    ("bedrock", "opening"): {"messages": [B_AGENT, B_USER]},
    ("bedrock", "alternation"): {"messages": [B_USER, B_USER]},
    ("bedrock", "thinking"): {"messages": [B_USER, B_THINKS, B_USER]},
    ("bedrock", "pairing"): {"messages": [B_USER, B_CALL, B_USER]},
    ("bedrock", "blank_text"): {"messages": [said("user", [{"text": ""}])]},
    ("bedrock", "tool_config"): {"messages": [B_USER, B_CALL, B_RESULT]},
    ("bedrock", "output_cap"): {"inferenceConfig": {"maxTokens": 99_804}},
    ("bedrock", "window"): {"system": [{"text": LONG}]},
    ("ollama", "one_system"): {"messages": [SYSTEM, USER, SYSTEM]},
    ("ollama", "window"): {"messages": [said("user", LONG)]},
}


def status_of(url, body):
    try:
        with build_opener(ProxyHandler({})).open(Request(url, json.dumps(body).encode())) as response:
            return response.status
    except HTTPError as error:
        with error:
            return error.code


@pytest.mark.parametrize(("provider", "rule"), [(name, rule) for name in GOOD for rule in STAND_INS[name].RULES])
def test_a_rule_refuses_a_request_that_breaks_it(model, provider, rule):
    model.then, stand_in = "Hello.", STAND_INS[provider](model)
    stand_in.window = 1000
    with serving(stand_in.answer) as url:
        bodies = (GOOD[provider], GOOD[provider] | BAD[provider, rule])
        assert [status_of(f"{url}/{provider}", body) for body in bodies] == [200, 400]
    assert stand_in.refused == [rule]


def test_thinking_may_be_left_out_at_either_end_but_not_between_or_after_an_edit(model):
    model.then, stand_in, messages = Reply("Hello.", reasoning="A greeting."), STAND_INS["anthropic"](model), [USER]
    for _ in range(3):
        reply = stand_in.answer("/", {"messages": messages, "max_tokens": 100})
        messages = [*messages, said("assistant", reply["content"]), USER]

    def accepts(without=(), **more):
        sent = [AGENT if at in without else message for at, message in enumerate(messages)]
        return isinstance(stand_in.answer("/", {"messages": sent, "max_tokens": 100, **more}), dict)

    assert [accepts(), accepts([1]), accepts([5]), accepts([1, 3, 5], system="New.")] == [True] * 4
    assert [accepts([3]), accepts(system="New."), accepts(tools=[{"name": "f"}])] == [False] * 3
