"""What only some providers' clients have: their own forms of instructions, tools, JSON output and usage."""

import json
from dataclasses import replace

import pytest

from onrecord.plugins.permissions.prompt import CLEAR_SENTENCE
from onrecord.plugins.testing import Reply
from support.hosts import FROM_SETTINGS
from support.office import exchange, summarizing, summary_in
from support.providers.hosts import on

RULES = {"rules": [{"tool": "delete_*", "effect": "deny"}]}
CACHED = {"type": "text", "text": "You help.", "cache_control": {"type": "ephemeral"}}
SCHEMA = {"type": "object", "properties": {"total": {"type": "number"}}}


def gated(builder):
    return builder.use_permissions(RULES)


@on("af-anthropic")
@pytest.mark.parametrize("instructions", [[CACHED], CACHED])
async def test_instruction_blocks_keep_their_cache_marks_and_the_ledger_follows_them(host, model, instructions):
    model.add("Hello.")
    await host.chat(gated, instructions=instructions).say("Hi.")

    body = host.stand_in.received[0].body
    own, added = body["system"]
    assert own == CACHED
    assert "Permission ledger" in added["text"]
    assert [message["content"] for message in body["messages"]] == [[{"type": "text", "text": "Hi."}]]


@on("af-anthropic", streams=False)
async def test_the_clear_sentence_takes_its_place_within_a_block(host, model):
    model.add("Hello.")
    vague = {**CACHED, "text": "Be brief. Some actions require approval."}
    await host.chat(gated, instructions=[CACHED, vague]).say("Hi.")

    assert host.stand_in.received[0].body["system"][:2] == [CACHED, {**vague, "text": f"Be brief. {CLEAR_SENTENCE}"}]
    assert vague["text"].endswith("Some actions require approval.")


@on("sk-anthropic")
async def test_the_ledger_joins_a_system_prompt_that_is_given_in_the_settings(host, model, office):
    model.add(host.call("send_email", to="Ann"), "Sent.")
    await host.chat(gated, instructions=None, tools=office.tools, system="You help.").say("Write to Ann.")

    systems = [request.body["system"] for request in host.stand_in.received]
    assert [(text[:9], text.count("Permission ledger")) for text in systems] == [("You help.", 1)] * 2


@on(streams=False)
async def test_the_names_of_the_offered_tools_are_read(host, model):
    def calculate(expression: str) -> str:
        """Work out a sum."""
        return "0"

    model.add("It is 9,183.", "I do not know.")
    await host.chat(lambda builder: builder.use_grounding(), tools=[calculate]).say("What is the balance?")
    assert "calculate tool for arithmetic" in model.requests[-1].last["content"]


@pytest.mark.parametrize(
    ("host", "options"),
    [
        ("af-gemini", {"response_schema": SCHEMA}),
        ("af-gemini", {"response_mime_type": "application/json"}),
        ("af-ollama", {"format": "json"}),
        ("af-anthropic", {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}}),
        ("af-responses", {"text": {"format": {"type": "json_object"}}}),
        ("sk-gemini", {"response_mime_type": "application/json"}),
        ("sk-ollama", {"format": SCHEMA}),
        ("sk-openai", {"response_format": {"type": "json_object"}}),
    ],
    indirect=["host"],
)
async def test_json_that_is_asked_for_in_a_providers_own_way_stays_json(host, model, options):
    model.then = '{"total": 9183}'
    turn = await host.chat(lambda builder: builder.use_grounding("annotate"), **options).say("What is the total?")
    assert json.loads(turn.text) == {"total": 9183}
    assert not turn.grounding.ok


@on("sk-")
async def test_the_usage_of_a_rejected_draft_is_counted(host, model):
    model.add(Reply("It is 9,183.", input_tokens=100), Reply("I do not know.", input_tokens=120))
    chat = host.chat(lambda builder: builder.use_grounding())
    chat.load(exchange("What is the balance?"))
    arguments = chat.history, chat.client.instantiate_prompt_execution_settings()
    if host.stream:
        replies = [chunk async for chunk in chat.client.get_streaming_chat_message_content(*arguments)]
    else:
        replies = await chat.client.get_chat_message_contents(*arguments)

    [usage] = [dict(reply.metadata["usage"]) for reply in replies if reply.metadata.get("usage")]
    assert usage.get("prompt_tokens", usage.get("input_tokens")) == 220


@on("-openai")
async def test_a_server_that_repeats_an_id_gets_an_approval_for_each_call(host, model, office):
    chat = host.chat(lambda builder: builder.use_permissions({"default": "ask"}), tools=office.tools)
    for supplier, approved in (("north", True), ("north", False), ("south", True)):
        model.add(replace(host.call("pay", supplier=supplier, amount=40), id="call_0"), "That is settled.")
        [request] = (await chat.say(f"Pay {supplier}.")).pending
        await chat.answer([request], approved)
    assert office.ran == [("pay", "north", 40), ("pay", "south", 40)]


@on("sk-gemini", "sk-bedrock")
async def test_results_are_sent_as_one_turn_and_stored_apart(host, model, office):
    model.add(Reply(calls=[host.call("send_email", to=name) for name in ("Ann", "Bo")]), "Sent.", "You are welcome.")
    chat = host.chat(gated, tools=office.tools)
    await chat.say("Write to both.")
    await chat.say("Thanks.")
    assert sum(item.content_type == "function_result" for message in chat.messages for item in message.items) == 2


@on("sk-openai", streams=False)
async def test_a_deployment_that_refuses_the_older_name_of_the_cap_still_summarizes(host, model):
    model.then, host.model_name = "Noted.", "my-deployment"
    chat = host.chat(summarizing(every_steps=1, keep_recent=1))
    chat.load(exchange("Hi.", "Hello."))
    await chat.say("Thanks.")
    assert summary_in(model.requests[-1])


@on("af-openai", streams=False)
async def test_the_caps_and_their_name_can_be_set(host, model, tmp_path):
    (tmp_path / "onrecord.toml").write_text(f"""
        [compaction]
        every_steps = 1
        keep_recent = 1
        summarizer = "gateway"
        summarizer_max_output_tokens = 600
        [audit]
        reader_max_output_tokens = 700
        [models.gateway]
        model = "my-deployment"
        base_url = "{host.url}"
        output_limit_name = "max_completion_tokens"
    """)
    model.then = "Noted."
    chat = host.chat(FROM_SETTINGS)
    chat.load(exchange("Hi.", "Hello."))
    await chat.say("Thanks.")

    assert [request.body.get("max_completion_tokens") for request in host.stand_in.received] == [600, 700, None]
    assert "at most 150 words" in model.summary_requests[0].text


@on(streams=False)
async def test_a_rule_that_names_an_argument_wrongly_is_found_in_any_form_of_schema(host, model, office, caplog):
    model.add("Hello.")
    rules = [{"tool": "pay", "effect": "ask", "when": {name: 1}} for name in ("amount", "amout")]
    await host.chat(lambda builder: builder.use_permissions({"rules": rules}), tools=office.tools).say("Hello.")
    [warning] = [record.getMessage() for record in caplog.records if record.name == "onrecord"]
    assert "'amout'" in warning


@pytest.mark.parametrize("host", ["af-gemini"], indirect=True)
async def test_a_rule_names_one_of_geminis_own_tools_by_its_kind(host, model):
    from agent_framework_gemini import GeminiChatClient

    model.add("Hello.")
    tools = [GeminiChatClient.get_web_search_tool(), GeminiChatClient.get_code_interpreter_tool()]
    rules = {"rules": [{"tool": "google_search", "effect": "deny"}], "strict": True}
    offered = []
    chat = host.chat(lambda builder: builder.use_permissions(rules), tools=tools)
    send = chat.client._inner._inner_get_response
    chat.client._inner._inner_get_response = lambda **call: offered.extend(call["options"]["tools"]) or send(**call)
    await chat.say("Hello.")
    assert offered == tools[1:]
