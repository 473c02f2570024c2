"""Claude's thinking is bound to the request that it answered. Only Agent Framework's clients send it back."""

from dataclasses import replace

import pytest

from onrecord.plugins.run.providers import binds_reasoning
from onrecord.plugins.testing import Reply
from support.office import summarizing, summary_in
from support.providers.hosts import on

on_claude = on("af-anthropic", "af-bedrock")


def thoughtful(*steps):
    replies = (Reply(step) if isinstance(step, str) else Reply(calls=[step]) for step in steps)
    return [replace(reply, reasoning="Let me see.") for reply in replies]


def blocks_sent(host):
    """How many thinking blocks each of the agent's requests held."""
    agents = (request for request in host.stand_in.received if request.turns[0].texts[0].startswith("You help."))
    return [sum(len(turn.signatures) for turn in request.turns) for request in agents]


@on_claude
async def test_thinking_goes_back_while_nothing_before_it_changes_and_after_a_restart(host, model, office):
    model.add(*thoughtful(host.call("pay", supplier="north", amount=40), "Paid.", "You are welcome."))
    rules = {"rules": [{"tool": "delete_*", "effect": "deny"}]}
    chat = host.chat(lambda builder: builder.use_permissions(rules).use_grounding("redact"), tools=office.tools)
    await chat.say("Pay north.")
    chat.restart()
    await chat.say("Thanks.")
    assert blocks_sent(host) == [0, 1, 2]


@on_claude
async def test_thinking_from_before_a_compaction_is_left_out(host, model, office):
    model.add(*thoughtful(*(host.call("lookup", key=key) for key in "abcdefgh"), "Done."))
    chat = host.chat(summarizing(), tools=office.tools)
    assert (await chat.say("Read them.")).text == "Done."

    first = next(at for at, request in enumerate(model.requests) if summary_in(request))
    assert blocks_sent(host)[: first + 2] == [*range(first), 0, 1]
    assert chat.stored().count("Let me see.") == 9


@on_claude
async def test_the_thinking_of_a_retried_answer_is_left_out(host, model, office):
    model.add(*thoughtful(host.call("lookup", key="account"), "It is 9,183.", "It is 4,750.", "Welcome.", "Bye."))
    chat = host.chat(lambda builder: builder.use_grounding(), tools=office.tools)
    texts = [(await chat.say(text)).text for text in ("What is the balance?", "Thanks.", "Bye.")]

    assert texts == ["It is 4,750.", "Welcome.", "Bye."]
    assert blocks_sent(host) == [0, 1, 1, 1, 2]


@on_claude
async def test_thinking_from_before_a_grant_was_spent_is_left_out(host, model, office):
    model.add(*thoughtful(host.call("send_email", to="Ann"), "Sent.", "You are welcome."))
    permissions = {"default": "ask", "grants": [{"tool": "send_email", "uses": 1}]}
    chat = host.chat(lambda builder: builder.use_permissions(permissions), tools=office.tools)
    await chat.say("Write to Ann.")
    await chat.say("Thanks.")
    assert blocks_sent(host) == [0, 0, 1]


@on_claude
async def test_a_call_with_thinking_resumes_after_its_approval(host, model, office):
    model.add(*thoughtful(host.call("pay", supplier="north", amount=40), "Paid.", "You are welcome."))
    chat = host.chat(lambda builder: builder.use_permissions({"default": "ask"}), tools=office.tools)
    await chat.answer((await chat.say("Pay north.")).pending, True)

    assert (await chat.say("Thanks.")).text == "You are welcome."
    assert office.ran == [("pay", "north", 40)]
    assert blocks_sent(host)[-1] >= 1


@on_claude
async def test_an_edited_answer_is_stored_with_its_thinking(host, model):
    model.add(*thoughtful("It is 9,183.", "You are welcome."))
    chat = host.chat(lambda builder: builder.use_grounding("annotate"))
    await chat.say("What is the balance?")
    await chat.say("Thanks.")
    assert blocks_sent(host) == [0, 1]


@pytest.mark.parametrize(
    ("provider", "name", "binds"),
    [
        ("anthropic", "claude-opus-5-5", True),
        ("anthropic", "my-deployment", True),
        ("aws.bedrock", "us.anthropic.claude-fable-5-1", True),
        ("aws.bedrock", "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc", True),
        ("openai", "anthropic/claude-sonnet-5.5", True),
        ("anthropic", "claude-sonnet-4-6", False),
        ("aws.bedrock", "anthropic.claude-3-7-sonnet-20250219-v1:0", False),
        ("aws.bedrock", "amazon.nova-pro-v1:0", False),
        ("openai", "gpt-5", False),
        ("gcp.gemini", "gemini-3-flash", False),
    ],
)
def test_only_models_that_may_be_a_recent_claude_lose_thinking(provider, name, binds):
    assert binds_reasoning(provider, name) is binds
