"""A manager's control messages are not answers. What it finally tells the user is."""
# ruff: noqa: E402

import json

import pytest

from support import require_module

require_module("semantic_kernel")

from semantic_kernel.agents import (
    BooleanResult,
    GroupChatManager,
    GroupChatOrchestration,
    MagenticOrchestration,
    MessageResult,
    StandardMagenticManager,
    StringResult,
)
from semantic_kernel.connectors.ai.chat_completion_client_base import ChatCompletionClientBase
from semantic_kernel.connectors.ai.open_ai import OpenAIChatPromptExecutionSettings
from semantic_kernel.contents import ChatMessageContent

from onrecord.plugins import BlockedAnswer
from onrecord.plugins.semantic_kernel import conversation
from onrecord.plugins.testing import ScriptedModel
from onrecord.record.events import AnswerChecked
from support.hosts import logged
from support.semantic_kernel_host import agent_on, built, result_of
from support.team import FINAL, GUESS, LOOK_UP, TASK, magentic_manager

modes = pytest.mark.parametrize(
    ("mode", "result"),
    [("block", BlockedAnswer().message), ("redact", FINAL.replace("8,347.19", "[unverified]"))],
    ids=["block", "redact"],
)


def grounded(mode):
    return lambda builder: builder.use_grounding(mode, sources=["tools", "user"])


def members(model, office, mode):
    model.add(LOOK_UP, "The balance is 4,750.")
    return [agent_on(model, grounded(mode), office.tools, name="first", description="first")]


class Chair(GroupChatManager):
    """The framework has no group chat manager that asks a model, so hosts write one like this."""

    service: ChatCompletionClientBase

    async def ask(self, history, kind):
        settings = OpenAIChatPromptExecutionSettings(response_format=kind)
        return kind.model_validate_json((await self.service.get_chat_message_content(history, settings)).content)

    async def should_request_user_input(self, chat_history):
        return BooleanResult(result=False, reason="Nobody is there.")

    async def should_terminate(self, chat_history):
        return await self.ask(chat_history, BooleanResult)

    async def select_next_agent(self, chat_history, participant_descriptions):
        return await self.ask(chat_history, StringResult)

    async def filter_results(self, chat_history):
        said = await self.ask(chat_history, StringResult)
        return MessageResult(result=ChatMessageContent(role="assistant", content=said.result), reason=said.reason)


@modes
async def test_a_group_chats_manager_steers_unchecked_and_its_result_is_grounded(model, office, mode, result):
    chair = ScriptedModel(*(json.dumps({"result": said, "reason": GUESS}) for said in (False, "first", True, FINAL)))
    manager = Chair(service=built(chair, grounded(mode))[1])
    with conversation("ticket-1"):
        assert (await result_of(GroupChatOrchestration(members(model, office, mode), manager), TASK)).content == result
    assert [check.text for check in logged(AnswerChecked)] == ["The balance is 4,750.", FINAL]


@modes
@pytest.mark.parametrize("stalls", [False, True])
async def test_a_magentic_manager_plans_unchecked_and_its_result_is_grounded(model, office, mode, result, stalls):
    service = built(magentic_manager(stalls=stalls), grounded(mode))[1]
    manager = StandardMagenticManager(service, max_stall_count=0, max_round_count=5)
    with conversation("ticket-1"):
        assert (await result_of(MagenticOrchestration(members(model, office, mode), manager), TASK)).content == result
    assert GUESS in model.requests[0].text
    assert [check.text for check in logged(AnswerChecked)] == ["The balance is 4,750.", FINAL]


async def test_a_manager_shares_the_evidence_of_an_orchestration_that_has_no_name(model, office):
    manager = StandardMagenticManager(built(magentic_manager(), grounded("redact"))[1], max_round_count=5)
    result = await result_of(MagenticOrchestration(members(model, office, "redact"), manager), TASK)
    assert result.content == "The balance is 4,750. The overdraft is [unverified]."
