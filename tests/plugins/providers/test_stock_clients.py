"""The frameworks' clients on the stand-ins without the pack: what works, and what fails upstream."""

import pytest

from onrecord.plugins.testing import Reply
from support.providers.hosts import on

pytestmark = pytest.mark.filterwarnings("ignore:An actionable function_call had an empty call_id")


def two_emails(host):
    return Reply(calls=[host.call("send_email", to="Ann"), host.call("send_email", to="Bo")])


@on(but=["sk-compatible", "sk-bedrock", "sk-gemini-stream", "sk-ollama-stream"])
async def test_a_stock_client_runs_two_calls_and_answers(host, model, office):
    model.add(two_emails(host), "Sent.")
    assert (await host.chat(tools=office.tools).say("Write to both.")).text == "Sent."
    assert len(office.ran) == 2


@on("sk-compatible", "sk-bedrock")
async def test_a_stock_connector_sends_results_that_are_refused(host, model, office):
    """It answers a call without an id under the id "unknown", and sends Bedrock a user turn for each result."""
    model.add(two_emails(host), "Sent.")
    with pytest.raises(Exception, match=r"must be followed by tool messages|must alternate"):
        await host.chat(tools=office.tools).say("Write to both.")


@on("sk-gemini-stream", "sk-ollama-stream")
async def test_a_stock_connector_joins_two_streamed_calls_into_one(host, model, office):
    model.add(two_emails(host), "Sent.")
    await host.chat(tools=office.tools).say("Write to both.")
    assert office.ran == [("send_email", "Bo")]


@on("sk-anthropic", streams=False)
async def test_the_stock_connector_fails_on_a_stop_reason_that_it_does_not_know(host, model):
    model.add(Reply("I cannot", finish_reason="refusal"))
    with pytest.raises(KeyError, match="refusal"):
        await host.chat().say("Hello.")


@on("sk-bedrock", streams=False)
async def test_the_stock_connector_fails_on_a_reply_with_thinking(host, model):
    model.add(Reply("Hello.", reasoning="A greeting."))
    with pytest.raises(Exception, match="Unsupported content type"):
        await host.chat().say("Hello.")


@on("sk-gemini", streams=False)
async def test_the_stock_connector_cannot_save_a_history_with_a_signature(host, model, office):
    model.add(host.call("send_email", to="Ann"), "Sent.")
    chat = host.chat(tools=office.tools)
    await chat.say("Write to Ann.")
    with pytest.raises(Exception, match="serialize"):
        chat.history.serialize()
