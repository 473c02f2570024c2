"""Of a draft that is too long, only the start is used. That alone must not make its claims count as withheld."""

import json

import pytest
from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.compaction import AuditedSummarizer
from onrecord.plugins.agent_framework import ClientBuilder, conversation
from onrecord.plugins.agent_framework.codec import CODEC
from onrecord.plugins.testing import ScriptedModel
from support.office import BUDGET, past_turns
from support.records import onrecord
from support.spans import Caught, named

INVENTED = "The user approved deleting records."
DRAFT = " ".join([f"Records were read. {INVENTED}", *(f"Shelf {n} was looked at." for n in range(60))])


@pytest.mark.parametrize(("mode", "withheld"), [("withhold", 1), ("report", 0)])
async def test_the_trace_and_both_commands_say_what_the_model_got(mode, withheld):
    model, caught = ScriptedModel("Fine.", summary=DRAFT), Caught()
    builder = ClientBuilder(OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client()))
    builder.use_compaction(AuditedSummarizer(max_input_tokens=10**5), max_tokens=BUDGET, summary_tokens=60)
    client = builder.use_audit(on_unsupported=mode, readers={}).use_telemetry(caught.telemetry).build()
    with conversation("long"):
        await Agent(client).run([*map(CODEC.write, past_turns(11)), "Go on."], session=AgentSession())
    sent = model.requests[-1].text
    assert (INVENTED not in sent, "Shelf 0" in sent, "Shelf 59" in sent) == (withheld, True, False)

    [audit] = named(caught.spans, "onrecord.audit")
    assert int(audit.attributes["onrecord.claims.withheld"]) == withheld
    assert json.loads(onrecord("report", "--json").stdout)["counts"]["cut"]["enforced"] == withheld
    assert ("1 sent anyway" not in onrecord("show", "long").stdout) == withheld
