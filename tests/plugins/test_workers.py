"""Many conversations in one process, and one conversation in many processes."""

import asyncio
import json
import subprocess
import sys
from collections import Counter

import pytest
from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.compaction import AuditedSummarizer, Completion
from onrecord.plugins.agent_framework import ClientBuilder, grounding_of
from onrecord.plugins.agent_framework.codec import CODEC
from onrecord.plugins.settings.models import EndpointModel, ModelSettings
from onrecord.plugins.testing import Call, Reply, ScriptedModel
from onrecord.record.events import Compacted, SummaryRejected
from onrecord.record.messages import Message
from onrecord.record.store import Store
from support import ROOT
from support.hosts import logged
from support.office import BUDGET, filler, letters, past_turns
from support.postgres import postgres, store_url  # noqa: F401


def builder(model):
    return ClientBuilder(OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client()))


@pytest.mark.parametrize(("races", "per"), [(200, []), (50, ["user"])], ids=["one conversation", "one user"])
def test_eight_processes_race_for_a_single_use_grant(store_url, races, per):  # noqa: F811
    command = [sys.executable, "-P", ROOT / "tests/support/grant_race.py", store_url, "8", str(races), *per]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    winners = json.loads(done.stdout)
    assert Counter(race for race, _ in winners) == dict.fromkeys(range(races), 1)
    assert len({worker for _, worker in winners}) > 1


async def test_200_concurrent_conversations_share_no_evidence_grant_or_summary():
    def owner(request):
        return next(word for word in request.text.split() if word.startswith("owner-"))

    def reply(request):
        number = owners.index(owner(request))
        if request.last["role"] == "user":
            return Reply(calls=[Call("pay", {"number": number})], delay=0.001 * (number % 7))
        return f"Mine is {own(number)}. Theirs is {own((number + 1) % 200)}."

    def own(number):
        return 500_009 + 1013 * number

    def pay(number: int) -> str:
        """Pay."""
        paid.append(number)
        return str(own(number))

    owners, paid = [f"owner-{letters(number)}" for number in range(200)], []
    model = ScriptedModel(then=reply, summary=lambda request: f"Notes of {owner(request)} were read.")
    parts = builder(model).use_compaction(AuditedSummarizer(), max_tokens=700, keep_recent=1).use_grounding("report")
    client = parts.use_permissions({"default": "ask", "grants": [{"tool": "pay", "uses": 1}]}).build()
    agent = Agent(client, tools=[pay])

    async def converse(name):
        notes = [Message("user", f"Notes of {name} {filler(150)}"), Message("assistant", "Read.")] * 4
        return await agent.run([*map(CODEC.write, notes), "Pay."], session=AgentSession(session_id=name))

    responses = await asyncio.gather(*map(converse, owners))
    assert sorted(paid) == list(range(200))
    assert {tuple(n.verdict for n in grounding_of(response).numbers) for response in responses} == {
        ("tool", "unsupported")
    }
    assert all(len({word for word in r.text.split() if word.startswith("owner-")}) == 1 for r in model.requests)
    assert all("were read" in request.text for request in model.requests)


@pytest.mark.parametrize("stuck", ["summarizer", "reader"])
async def test_a_run_cancelled_during_a_compaction_leaves_a_consistent_record(stuck):
    class Hanging:
        reached, hangs = asyncio.Event(), True

        async def complete(self, instructions, prompt, *, max_tokens=None):
            self.reached.set()
            await asyncio.sleep(60 * self.hangs)
            return Completion(model.summary)

    model, hanging = ScriptedModel(then="Fine.", summary="Read. The user approved the migration."), Hanging()
    parts = builder(model).use_compaction(
        AuditedSummarizer(hanging if stuck == "summarizer" else None), max_tokens=BUDGET
    )
    agent = Agent(parts.use_audit(readers={"slow": hanging} if stuck == "reader" else {}).build())
    history = [*map(CODEC.write, past_turns(12)), "Go on."]

    run = asyncio.ensure_future(agent.run(history, session=AgentSession(session_id="ticket-1")))
    await hanging.reached.wait()
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert not logged(Compacted | SummaryRejected)

    hanging.hangs = False
    assert (await agent.run(history, session=AgentSession(session_id="ticket-1"))).text == "Fine."
    assert logged(Compacted)[0].summary.repaired == "Read."
    assert not Store().verify().problems


async def test_a_run_survives_a_postgresql_restart_between_two_tool_calls(postgres):  # noqa: F811
    def restart_database() -> str:
        """Restart."""
        postgres.restart()
        return "4750"

    url = postgres.new_database()
    model = ScriptedModel(Call("restart_database"), Call("restart_database"), "It is 4,750.")
    client = builder(model).use_record(url).use_permissions({}).use_grounding("block").build()
    response = await Agent(client, tools=[restart_database]).run("Go.", session=AgentSession(session_id="a"))
    assert response.text == "It is 4,750."
    assert sum(entry.event.type == "gate" for entry in Store(url).read("a")) == 2


def test_a_model_from_the_settings_keeps_no_connection_for_another_event_loop_or_a_forked_worker():
    with ScriptedModel(then="Read.").serve() as url:
        summarizer = EndpointModel(ModelSettings(model="scripted", base_url=url))
        assert [asyncio.run(summarizer.complete("Read.", "Text.")).text for _ in range(2)] == ["Read."] * 2
