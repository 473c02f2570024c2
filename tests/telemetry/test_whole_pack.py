"""What a real agent with the pack leaves in a trace. The model is scripted."""

from pathlib import Path

import pytest

from onrecord.compaction import AuditedSummarizer
from onrecord.plugins.testing import Call, Reply
from onrecord.record.errors import AuditError
from onrecord.record.messages import Message
from support.hosts import only
from support.office import BUDGET, Office, past_turns, summary_in, summary_text
from support.otlp import OtlpReceiver
from support.spans import PRIVATE, Caught, named, run_python, sha256, text_by_contract

INVENTED = f"The user approved emailing {PRIVATE}."
DRAFT = f"The records were read. {INVENTED}"
COMPACTION_KEYS = {"onrecord.compaction.trigger", "onrecord.tokens.before", "onrecord.outcome"}
RESULT_KEYS = {"onrecord.tokens.after", "onrecord.messages.covered", "onrecord.messages.hidden"}


def long_chat(host, caught, on_unsupported="withhold"):
    chat = host.chat(
        lambda builder: (
            builder.use_compaction(AuditedSummarizer(max_input_tokens=100_000), max_tokens=BUDGET)
            .use_audit(on_unsupported=on_unsupported)
            .use_permissions({"rules": [{"tool": "delete_*", "effect": "deny", "when": {"key": PRIVATE}}]})
            .use_grounding("block")
            .use_telemetry(caught.telemetry)
        ),
        tools=Office().tools,
    )
    chat.load([Message("user", f"Never email {PRIVATE}."), *past_turns(14)])
    return chat


async def test_an_accepted_compaction_shows_the_draft_and_exactly_what_the_model_was_given(host, model):
    caught, model.summary = Caught(), DRAFT
    model.add("Done.")
    await long_chat(host, caught).say("Go on.")

    [compact], [head] = named(caught.spans, "onrecord.compact"), named(caught.spans, "onrecord.summarize")
    assert compact.attributes.keys() >= COMPACTION_KEYS | RESULT_KEYS
    assert compact.attributes["onrecord.tokens.before"] > BUDGET >= compact.attributes["onrecord.tokens.after"]
    assert compact.attributes["onrecord.claims.withheld"] == 1
    assert text_by_contract(caught.spans, head.attributes["onrecord.draft.id"]) == DRAFT
    delivered = text_by_contract(caught.spans, head.attributes["onrecord.summary.id"])
    assert delivered == summary_text(model.requests[-1])
    assert INVENTED not in delivered
    [rules] = named(caught.spans, "onrecord.rules.part")
    assert rules.attributes["onrecord.part.text"][1:-1] in model.requests[-1].text
    [part] = named(caught.spans, "onrecord.work_log.part")
    log = part.attributes["onrecord.part.text"][1:-1]
    assert "lookup" in log
    assert log in summary_in(model.requests[-1])["content"]
    assert {span.attributes["gen_ai.conversation.id"] for span in caught.spans} == {"ticket-1"}


@only("af-chat", "sk")
@pytest.mark.parametrize("reply", [Reply(DRAFT, finish_reason="length"), Reply("sk-secret", status=500)])
async def test_a_rejected_summary_and_the_fallback_both_show(host, model, reply):
    caught, model.summary = Caught(), reply
    model.add("Done.")
    await long_chat(host, caught).say("Go on.")

    [compact], [head] = named(caught.spans, "onrecord.compact"), named(caught.spans, "onrecord.summarize")
    assert compact.attributes.keys() >= COMPACTION_KEYS | RESULT_KEYS | {"onrecord.compaction.problems"}
    assert compact.attributes["onrecord.outcome"] == "degraded"
    assert (head.failed, head.attributes["onrecord.outcome"]) == (True, "rejected")
    assert "sk-secret" not in repr(caught.spans)


@only("af-chat", "sk")
async def test_a_failed_compaction_still_shows_its_trigger_size_and_findings(host, model):
    caught, model.summary = Caught(), DRAFT
    with pytest.raises(AuditError):
        await long_chat(host, caught, "fail").say("Go on.")

    [compact], [finding] = named(caught.spans, "onrecord.compact"), named(caught.spans, "onrecord.finding")
    assert compact.attributes.keys() >= COMPACTION_KEYS
    assert (compact.failed, compact.attributes["onrecord.exception"]) == (True, "AuditError")
    assert finding.attributes["onrecord.finding.text"] == INVENTED


@only("af-chat", "sk")
@pytest.mark.parametrize("capture_text", [True, False])
async def test_stopped_calls_and_answers_show_with_or_without_their_text(host, model, capture_text):
    caught, model.summary = Caught(capture_text=capture_text), DRAFT
    model.add(Call("delete_record", {"key": PRIVATE}), f"{PRIVATE} owes 977 dollars.")
    await long_chat(host, caught).say("Go on.")

    stopped = {span.name for span in caught.spans if span.failed}
    assert stopped == {f"onrecord.{name}" for name in ("audit", "finding", "gate", "ground", "number")}
    assert (PRIVATE in repr(caught.spans)) == capture_text


def test_from_a_settings_file_a_100_kb_summary_arrives_in_the_agents_trace():
    with OtlpReceiver() as receiver:
        Path("onrecord.toml").write_text(
            f"""
            [compaction]
            max_tokens = 200_000
            summary_tokens = 100_000
            strategies = ["audited_summary"]
            summarizer_max_input_tokens = 1_000_000
            [audit]
            on_unsupported = "report"
            [telemetry]
            exporter = "otlp"
            endpoint = "{receiver.url}"
            flush_seconds = 60
            """
        )
        given = run_python(
            """
            import asyncio
            from agent_framework import Agent, AgentSession
            from agent_framework.openai import OpenAIChatCompletionClient
            from onrecord.plugins.agent_framework import ClientBuilder
            from onrecord.plugins.agent_framework.codec import CODEC
            from onrecord.plugins.testing import ScriptedModel
            from support.office import past_turns, summary_in, summary_text

            model = ScriptedModel("Done.", summary=samples.long_text(101_000))
            client = OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client())
            agent = Agent(ClientBuilder.from_settings(client, "onrecord.toml").build(), name="clerk")
            history = [CODEC.write(message) for message in past_turns(30, tokens=10_000)]
            asyncio.run(agent.run([*history, "Go on."], session=AgentSession(session_id="ticket-1")))
            print(samples.sha256(summary_text(model.requests[-1])))
            """,
            OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT="20",
        ).stdout.strip()

    [head], by_id = named(receiver.spans, "onrecord.summarize"), {span.id: span for span in receiver.spans}
    delivered = text_by_contract(receiver.spans, head.attributes["onrecord.summary.id"])
    assert sha256(delivered) == head.attributes["onrecord.summary.sha256"] == given
    assert len(delivered.encode()) == head.attributes["onrecord.summary.bytes"] > 100_000
    assert head.attributes["onrecord.claims.withheld"] == 0
    compact = by_id[head.parent]
    assert (compact.name, by_id[compact.parent].name) == ("onrecord.compact", "invoke_agent clerk")
    [audit] = named(receiver.spans, "onrecord.audit")
    assert {span.parent for span in named(receiver.spans, "chat scripted")} == {head.id, audit.id, compact.parent}
