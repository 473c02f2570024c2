"""A manager's control messages are not answers. What it finally tells the user is."""
# ruff: noqa: E402

import json

import pytest

from support import require_module

require_module("agent_framework_orchestrations")

from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient
from agent_framework_orchestrations import GroupChatBuilder, MagenticBuilder

from onrecord.plugins import BlockedAnswer
from onrecord.plugins.agent_framework import ClientBuilder, conversation
from onrecord.plugins.testing import ScriptedModel
from onrecord.record.events import AnswerChecked
from support.hosts import logged
from support.team import FINAL, GUESS, LOOK_UP, TASK, magentic_manager

REDACTED = FINAL.replace("8,347.19", "[unverified]")
either_way = pytest.mark.parametrize("stream", [False, True])


def agent(model, name, mode, **options):
    client = OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client())
    guarded = ClientBuilder(client).use_grounding(mode, sources=["tools", "user"]).build()
    return Agent(guarded, name=name, description=name, **options)


def members(model, office, mode):
    model.add(LOOK_UP, "The balance is 4,750.")
    return [agent(model, "first", mode, tools=office.tools)]


async def result_of(builder, stream):
    with conversation("ticket-1"):
        run = builder.build().run(TASK, stream=stream)
        events = [event async for event in run] if stream else await run
    return [event.data.text for event in events if event.type == "output"][-1]


@either_way
@pytest.mark.parametrize(
    ("mode", "result"),
    [
        ("retry", "The balance is 4,750."),
        ("block", BlockedAnswer().message),
        ("redact", REDACTED),
        ("annotate", f"{FINAL}\n\n[onrecord] Not traced to a tool result: 8,347.19."),
        ("report", FINAL),
    ],
    ids=lambda value: value[:8],
)
async def test_a_group_chats_manager_steers_unchecked_and_its_result_is_grounded(model, office, mode, result, stream):
    def chair(request):
        done, corrected = "4,750" in request.text, "Automatic check" in request.text
        final = ("The balance is 4,750." if corrected else FINAL) if done else None
        return json.dumps({"terminate": done, "reason": GUESS, "next_speaker": "first", "final_message": final})

    manager = agent(ScriptedModel(then=chair), "chair", mode)
    builder = GroupChatBuilder(participants=members(model, office, mode), orchestrator_agent=manager, max_rounds=3)
    assert await result_of(builder, stream) == result
    assert {check.text for check in logged(AnswerChecked)} == {"The balance is 4,750.", FINAL}


@either_way
@pytest.mark.parametrize("stalls", [False, True])
@pytest.mark.parametrize(("mode", "result"), [("block", BlockedAnswer().message), ("redact", REDACTED)], ids=["b", "r"])
async def test_a_magentic_manager_plans_unchecked_and_its_result_is_grounded(
    model, office, mode, result, stalls, stream
):
    manager = agent(magentic_manager(stalls=stalls), "boss", mode)
    team = members(model, office, mode)
    builder = MagenticBuilder(participants=team, manager_agent=manager, max_round_count=5, max_stall_count=0)
    # Its guess comes back in the user's role, as an order and in the prompt to plan again, and still does not pass.
    assert await result_of(builder, stream) == result
    assert GUESS in model.requests[0].last["content"]
    assert [check.text for check in logged(AnswerChecked)] == ["The balance is 4,750.", FINAL]
