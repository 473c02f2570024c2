"""`gen_ai.conversation.compacted` on the real frameworks' own spans."""

import json

import pytest

from support import require_module
from support.spans import run_python

RUN = """
import asyncio, json, sys
from opentelemetry.sdk.trace import TracerProvider
from onrecord.compaction import AuditedSummarizer
from onrecord.plugins.testing import Call, ScriptedModel
from support.hosts import Host
from support.office import BUDGET, Office, past_turns


async def main():
    model = ScriptedModel("Hello.", Call("lookup", {"key": "a"}), "Done.", "Still done.", summary="Records were read.")
    with model.serve() as url:
        chat = Host(sys.argv[1], model, url).chat(
            lambda builder: builder.use_compaction(AuditedSummarizer(max_input_tokens=100_000), max_tokens=BUDGET),
            tools=Office().tools,
        )
        await chat.say("Hello.")
        chat.load(past_turns(14))
        await chat.say("Go on.")
        chat.restart()
        await chat.say("And now?")


trace.set_tracer_provider(provider := TracerProvider())
caught = samples.Caught(provider=provider)
asyncio.run(main())
names = {span.id: span.name for span in caught.spans}
print(json.dumps([(span.name, names.get(span.parent, ""), span.attributes) for span in caught.spans]))
"""


@pytest.mark.parametrize("host", ["af-chat", "af-responses-stream", "sk", "sk-stream"])
def test_every_call_that_is_sent_a_compacted_view_says_so_and_no_other_span_does(host):
    if host.startswith("sk"):
        require_module("semantic_kernel")
    spans = json.loads(run_python(RUN, host, SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS="true").stdout)

    calls = [facts for name, parent, facts in spans if name == "chat scripted" and not parent.startswith("onrecord.")]
    assert [facts.get("gen_ai.conversation.compacted") for facts in calls] == [None, True, True, True]
    assert {facts["gen_ai.conversation.id"] for facts in calls} == {"ticket-1"}
    assert sum("gen_ai.conversation.compacted" in facts for _, _, facts in spans) == 3
    assert sum(name == "onrecord.compact" for name, _, _ in spans) == 1
