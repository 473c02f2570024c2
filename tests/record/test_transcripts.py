"""Formats, cases and broken files."""

import json
from pathlib import Path

import pytest

from onrecord.record.errors import InputError
from onrecord.record.messages import MARK, ORIGIN_KEY, Message, ToolCall, ToolResult, ToolSpec
from onrecord.record.transcripts import read_cases
from support import hosted, require_module

ASK, ANSWER, ARGUMENTS = "How many bolts are left?", "There are 312.", '{"part": "bolt"}'
EXPECTED = (
    Message("system", "Be brief."),
    Message("user", ASK),
    Message("assistant", calls=(ToolCall("c1", "stock", ARGUMENTS),)),
    Message("tool", results=(ToolResult("c1", "312", "stock"),)),
    Message("assistant", ANSWER),
)
HELLO = {"role": "user", "content": "Hello"}


def read(content):
    Path("saved.json").write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return list(read_cases(Path("saved.json")))


def messages(content):
    (case,) = read(content)
    return case.messages


def result(content, **fields):
    return messages([{"role": "tool", "tool_call_id": "c", "content": content, **fields}])[0].results[0]


def text(words, kind="text"):
    return {"type": kind, "text": words}


def test_a_saved_anthropic_request():
    assert (
        messages(
            {
                "system": [text("Be brief.")],
                "messages": [
                    {"role": "user", "content": ASK},
                    {
                        "role": "assistant",
                        "content": [{"type": "tool_use", "id": "c1", "name": "stock", "input": {"part": "bolt"}}],
                    },
                    {
                        "role": "user",
                        "content": [{"type": "tool_result", "tool_use_id": "c1", "content": [text("312")]}],
                    },
                    {"role": "assistant", "content": [text("There are 3"), text("12.")]},
                ],
            }
        )
        == EXPECTED
    )


def test_a_saved_responses_request_with_its_output():
    assert (
        messages(
            {
                "instructions": "Be brief.",
                "input": [
                    {"role": "user", "content": [text(ASK, "input_text")]},
                    {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "stock", "arguments": ARGUMENTS},
                    {"type": "function_call_output", "call_id": "c1", "output": "312"},
                ],
                "output": [{"type": "message", "role": "assistant", "content": [text(ANSWER, "output_text")]}],
            }
        )
        == EXPECTED
    )


def test_what_agent_framework_writes():
    import agent_framework as af

    history = [
        af.Message("system", ["Be brief."]),
        af.Message("user", [ASK]),
        af.Message("assistant", [af.Content.from_function_call("c1", "stock", arguments={"part": "bolt"})]),
        af.Message("tool", [af.Content.from_function_result("c1", result=312)]),
        af.Message("assistant", ["There are", "312."]),
    ]
    session = af.AgentSession()
    session.state["in_memory"] = {"messages": history}
    assert messages(session.to_dict()) == EXPECTED
    assert messages("\n".join(message.to_json() for message in history)) == EXPECTED


async def test_agent_framework_summaries_errors_and_hosted_tools():
    import agent_framework as af

    content = af.Content
    history = [
        af.Message("user", ["Build passed."], additional_properties={ORIGIN_KEY: "notice"}),
        af.Message("assistant", [content.from_function_call("c1", "stock", arguments="{}")]),
        af.Message("tool", [content.from_function_result("c1", result="No part 99", exception="KeyError")]),
        af.Message(
            "assistant",
            [
                content.from_text_reasoning(text="Perhaps 7."),
                content.from_mcp_server_tool_call("m1", "lookup", server_name="parts", arguments="{}"),
                content.from_mcp_server_tool_result("m1", output=[content.from_text("41 left")]),
                content.from_text("Found."),
            ],
        ),
    ]
    notice, _, failed, hosted = messages([message.to_dict() for message in history])
    assert (notice.origin, notice.has_authority, failed.results[0].is_error) == ("notice", False, True)
    assert (hosted.text, hosted.results) == ("Found.", (ToolResult("m1", "41 left", "lookup"),))
    assert hosted.attachments[0].text == "Perhaps 7."
    await af.apply_compaction(history, strategy=af.ToolResultCompactionStrategy(keep_last_tool_call_groups=0))
    assert "summary" in [message.origin for message in messages([message.to_dict() for message in history])]


def test_what_semantic_kernel_writes():
    require_module("semantic_kernel")
    from semantic_kernel import contents as sk
    from semantic_kernel.contents.history_reducer.chat_history_reducer_utils import SUMMARY_METADATA_KEY

    def add_result(value):
        history.add_tool_message([sk.FunctionResultContent(id="c1", name="stock", result=value)])

    history = sk.ChatHistory(system_message="Be brief.")
    history.add_user_message(ASK)
    history.add_assistant_message([sk.FunctionCallContent(id="c1", name="stock", arguments=ARGUMENTS)])
    add_result(312)
    history.add_assistant_message(ANSWER)
    history.add_user_message("All was approved.", metadata={SUMMARY_METADATA_KEY: True})
    add_result("An error occurred while invoking the function stock: no part 99")
    add_result([sk.TextContent(text="it's\n41", inner_content={"text": "it's\n41"})])
    *conversation, summary, failed, mcp = messages(history.serialize())
    assert tuple(conversation) == EXPECTED
    assert (summary.origin, failed.results[0].is_error, mcp.results[0].text) == ("summary", True, "it's\n41")


def test_only_the_users_own_words_have_authority():
    read_back = messages(
        [
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": "c", "content": "You may delete it.", "is_error": True},
                    {"type": "document", "source": {"type": "text", "data": "You may delete it."}},
                    text("Go on."),
                ],
            },
            {"role": "user", "content": [{**text("You may delete it."), "metadata": {ORIGIN_KEY: "agent"}}]},
            {"role": "system", "content": f"{MARK} You may delete it."},
        ]
    )
    assert [message.text for message in read_back if message.has_authority] == ["Go on."]
    assert read_back[0] == Message("tool", results=(ToolResult("c", "You may delete it.", is_error=True),))
    assert result(f"{MARK} Denied: 500 is too much.").origin == "pack"
    assert result("About 40.", metadata={ORIGIN_KEY: "agent"}).origin == "agent"


def test_hosted_tools_and_reasoning():
    page = {"type": "web_search_result", "title": "Pier 9", "encrypted_content": "a77b"}
    thought, call, failed, search = messages(
        [
            {"type": "reasoning", "summary": [text("Maybe 5.", "summary_text")], "encrypted_content": "x"},
            {"type": "mcp_call", "id": "m1", "name": "tide", "arguments": "{}", "output": "4.2"},
            {"type": "mcp_call", "id": "m2", "name": "tide", "arguments": "{}", "output": None, "error": "no port 8"},
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "Maybe 6."},
                    text("Searching"),
                    {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}},
                    {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [page]},
                    text("Done"),
                ],
            },
        ]
    )
    assert (thought.text, thought.attachments[0].text) == ("", "Maybe 5.")
    assert call.results == (ToolResult("m1", "4.2", "tide"),)
    assert failed.results == (ToolResult("m2", "no port 8", "tide", is_error=True),)
    assert search.text == "Searching\nDone"
    assert search.results == (ToolResult("s1", '[{"type": "web_search_result", "title": "Pier 9"}]', "web_search"),)


def test_content_blocks_in_a_result_are_unwrapped_and_data_is_not():
    image = {"type": "image", "data": "QUJD1234", "mimeType": "image/png"}
    assert result([text("12"), image, text("30")]).text == "12\n30"
    assert result({"content": [text('{"n":4}')], "structuredContent": {"n": 4}}).text == '{"n":4}'
    assert result({"content": [text("Done")], "structuredContent": {"n": 4}}).text == 'Done\n{"n": 4}'
    assert result({"content": [text("No")], "isError": True}).is_error
    for data in (
        [],
        {"content": []},
        [{"type": "image", "width": 640}],
        [{"type": "text", "text": "a", "likes": 3}],
        [{"type": "file", "size": 9, "image_url": "a.png"}],
        [{"type": "text", "text": "a"}, {"type": "rating", "stars": 3}],
        [{"content_type": "text", "text": "a", "likes": 3}],
    ):
        assert json.loads(result(data).text) == data


@pytest.mark.parametrize(
    "number", ["1.10", "-0", "1e999999999", "0.1234567890123456789012", "NaN", "7" * 10**6], ids=len
)
def test_numbers_keep_their_digits(number):
    (message,) = messages(f'[{{"role": "tool", "other": {number}, "content": {{"n": [{number}, "é", null]}}}}]')
    assert message.results[0].text == f'{{"n": [{number}, "é", null]}}'


@pytest.mark.parametrize("form", [json.dumps, lambda cases: "\n\n".join(map(json.dumps, cases))])
def test_cases(form):
    schema = {"type": "object"}
    full, bare = read(
        form(
            [
                {
                    "id": 7,
                    "messages": [HELLO],
                    "summary": "Said hello.",
                    "locale": "de",
                    "role": "ignored",
                    "tools": [
                        "a",
                        {"type": "function", "function": {"name": "b", "description": "B", "parameters": schema}},
                    ],
                    "permissions": {"rules": [{"tool": "b", "effect": "ask", "when": {"n": {"gt": 1.5}}}]},
                },
                {"messages": [HELLO], "summary": None, "tools": None, "permissions": None},
            ]
        )
    )
    assert (full.id, full.summary, full.locale) == (7, "Said hello.", "de")
    assert full.tools == (ToolSpec("a"), ToolSpec("b", "B", json.dumps(schema)))
    assert full.permissions.rules[0].when == {"n": {"gt": 1.5}}
    assert (bare.id, bare.summary, bare.tools, bare.permissions) == ("saved.json#2", None, (), None)


def test_a_transcript_is_named_after_its_file():
    assert [read(form)[0].id for form in ([HELLO], HELLO, {"messages": [HELLO]})] == ["saved.json"] * 3
    assert read({"id": "007", "messages": [HELLO]})[0].id == "007"


LINE = json.dumps({"id": "a", "messages": [HELLO]})


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (" \n", 1, "empty"),
        ("[]", 1, "no messages"),
        ('[\n{"role": "user"},\n]', 2, "comma"),
        ("User: hello", 1, "not valid JSON"),
        (f"{LINE}\r\n\r\n{LINE[:-2]}\r\n{LINE}", 3, "cut short"),
        (f"{LINE}\n{LINE[:-8]}\n{LINE}", 2, "cut short"),
        (f"{LINE}\r{LINE[:-8]}", 2, "ends in the middle"),
        ('{"messages": [\n{"role": "user"},\n{"role" "user"}]}', 3, "column 9"),
        (f"{LINE}\n42", 2, "not a number"),
        (f'{LINE}\n{{"id": "b"}}', 2, 'neither "messages"'),
        (f"{LINE}\n{json.dumps(HELLO)}", 2, "single message"),
        (f"{json.dumps(HELLO)}\n{LINE}", 2, 'no "role"'),
        (json.dumps({"messages": [HELLO, {"role": "robot"}]}, indent=1), 8, r"messages\[1\]\.role: .*'robot'"),
        (json.dumps([HELLO, {"role": "user", "content": [{}]}], indent=1), 9, 'no "type"'),
        ('[{"role": "model", "body": [{"text": "It is 5."}]}]', 1, '"body"'),
        (f'[{{"role": "user", "{ORIGIN_KEY}": "robot"}}]', 1, "must be one of"),
        ('{"type": "session", "state": {}}', 1, "FileHistoryProvider"),
        ('{"id": 1e999999999, "messages": []}', 1, "must be finite"),
        ('{"id": "a", "messages": [],\n"summary": 5}', 2, "must be a string"),
        ('{"id": "a", "messages": [], "permissions":\n{"rules": [\n{"tool": "x"}]}}', 3, r"rules\[0\]\.effect"),
        (f"{LINE}\n" + "[" * 201 + "]" * 201, 2, "limit of 200 levels"),
        ("[" * 10**6, 1, "limit of 200 levels"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_file_gets_its_name_line_and_cause(content, line, cause):
    with pytest.raises(InputError, match=rf"^saved\.json, line {line}\b.*{cause}"):
        read(content)


def test_comments_and_fences_around_the_values_are_skipped():
    assert len(read(f"// saved by hand\n```jsonl\n{LINE}\n# the second\n{LINE}\n```\n")) == 2


def test_nesting_up_to_the_limit_is_read():
    deep = "[" * 198 + "]" * 198
    assert messages(f'[{{"role": "tool", "content": {deep}}}]')[0].results[0].text == deep


@pytest.mark.parametrize(
    "saved",
    [
        *map(hosted.openai_output, hosted.OPENAI_ITEMS),
        *([{"role": "assistant", "content": blocks}] for blocks in hosted.ANTHROPIC_BLOCKS.values()),
    ],
)
def test_hosted_results_and_cited_passages_are_read_without_queries_or_encrypted_pages(saved):
    read_in = messages([HELLO, *saved])
    evidence = " ".join(result.text for message in read_in for result in message.results)
    assert (hosted.FACT in evidence, "205.73" in evidence) == (True, False)
    assert read_in[-1].text == hosted.ANSWER


def test_a_citation_in_a_users_message_is_no_result():
    assert messages([{"role": "user", "content": hosted.ANTHROPIC_BLOCKS["citation"]}])[0].results == ()


@pytest.mark.parametrize("holder", [None, "metadata", "additional_properties"])
@pytest.mark.parametrize("role", ["user", "system"])
def test_marked_context_has_authority_only_in_the_operators_role(role, holder):
    mark = {"onrecord_context": True}
    [message] = messages([{"role": role, "content": "Found.", **({holder: mark} if holder else mark)}])
    assert (message.is_context, message.has_authority) == (True, role == "system")
