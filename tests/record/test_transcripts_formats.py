"""LangChain, Bedrock, Gemini, Claude Code and OTLP files give the verdicts that a plain transcript gives."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from onrecord.cli.main import app
from onrecord.record.errors import InputError
from onrecord.record.messages import Message
from onrecord.record.transcripts import read_cases
from support import formats, require_module
from support.formats import ASK, FORMATS, NOTE, SUMMARY, as_lines, batch, chained, line, said, text

FILE = Path("saved.json")


def read(saved):
    FILE.write_text(as_lines(saved))
    return list(read_cases(FILE))


def messages(saved):
    [case] = read(saved)
    return case.messages


def run(*arguments):
    result = CliRunner().invoke(app, [*arguments, str(FILE), "--json"], catch_exceptions=False)
    return [json.loads(each) for each in result.stdout.splitlines()]


def verdicts(content, encoding="utf-8"):
    FILE.write_bytes(content.encode(encoding))
    Path("summary.txt").write_text(SUMMARY)
    [grounded], [audited] = run("ground"), run("audit", "--summary", "summary.txt")
    return (
        [(number["start"], number["text"], number["verdict"]) for number in grounded["numbers"]],
        [(claim["text"], claim["verdict"]) for claim in audited["claims"]],
    )


@pytest.fixture
def expected():
    numbers, claims = found = verdicts(as_lines(formats.chat()))
    assert [number[1:] for number in numbers] == [("312", "tool"), ("87", "tool"), ("455 dollars", "unsupported")]
    assert [verdict for _, verdict in claims] == ["supported", "supported", "unsupported"]
    return found


@pytest.mark.parametrize("name", FORMATS)
def test_the_same_conversation_gives_the_same_verdicts(name, expected):
    saved = FORMATS[name]()
    assert verdicts(as_lines(saved)) == expected
    assert verdicts(json.dumps(saved, indent=2).replace("\n", "\r\n"), "utf-16") == expected


@pytest.mark.parametrize("name", FORMATS)
def test_each_call_is_read_once_and_keeps_its_own_result(name):
    read_in = messages(FORMATS[name]())
    calls = [call for message in read_in for call in message.calls]
    parts = {call.id: call.parsed_arguments()["part"] for call in calls}
    results = [(r.name, parts[r.call_id], json.loads(r.text)["left"]) for m in read_in for r in m.results]
    assert (len(calls), results) == (2, [("stock", "bolt", 312), ("stock", "nut", 87)])


def test_the_bedrock_sample_is_a_request_that_botocore_accepts():
    require_module("botocore")
    from botocore import session, validate

    converse = session.Session().get_service_model("bedrock-runtime").operation_model("Converse")
    assert not validate.ParamValidator().validate(formats.bedrock(), converse.input_shape).generate_report()


@pytest.mark.parametrize("options", [{}, {"exclude_none": True}, {"by_alias": True}])
def test_what_geminis_sdk_writes(options, expected):
    require_module("google.genai")
    from google.genai import types

    request = formats.gemini()
    *contents, last = [types.Content.model_validate_json(json.dumps(each)) for each in request.pop("contents")]
    response = types.GenerateContentResponse(candidates=[types.Candidate(content=last)])
    saved = {
        "contents": [each.model_dump(mode="json", **options) for each in contents],
        "config": types.GenerateContentConfig(**request).model_dump(mode="json", **options),
        **response.model_dump(mode="json", **options),
    }
    assert verdicts(json.dumps(saved)) == expected
    assert [tool.name for tool in read(saved)[0].tools] == ["stock"]


def test_geminis_failures_code_and_media():
    parts = [
        {"executableCode": {"language": "PYTHON", "code": "print(6 * 7)"}},
        {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "42"}},
    ]
    failure = {"functionResponse": {"name": "stock", "response": {"error": "no part 99"}}}
    image = {"inlineData": {"mimeType": "image/png", "data": "MTIz"}}
    ran, failed, shown = messages([{"role": "model", "parts": parts}, {"role": "user", "parts": [failure, image]}])
    assert [(r.call_id, r.text, r.is_error) for r in ran.results] == [(ran.calls[0].id, "42", False)]
    assert [(result.text, result.is_error) for result in failed.results] == [("no part 99", True)]
    assert (shown.text, shown.attachments[0].kind) == ("", "image")


def test_bedrocks_failures_documents_and_a_cited_response():
    picture = {"image": {"format": "png", "source": {"bytes": "MTIz"}}}
    failure = {"toolResult": {"toolUseId": "c", "status": "error", "content": [{"text": "no part 99"}, picture]}}
    document = {"document": {"name": "memo", "source": {"text": NOTE}}}
    cited = {"content": [{"text": "It is 4 m."}], "citations": [{"sourceContent": [{"text": "Depth: 4 m"}]}]}
    failed, sent, reply = messages(
        {
            "messages": [{"role": "user", "content": [failure, document]}],
            "output": {"message": {"role": "assistant", "content": [{"citationsContent": cited}]}},
        }
    )
    assert [(result.text, result.is_error) for result in failed.results] == [("no part 99", True)]
    assert (sent.text, sent.attachments[0].kind) == ("", "file")
    assert (reply.text, reply.results[0].text) == ("It is 4 m.", "Depth: 4 m")


def test_langchains_summary_has_the_users_role_and_no_authority():
    summary = {"type": "human", "content": NOTE, "additional_kwargs": {"lc_source": "summarization"}}
    assert messages({"messages": [summary]}) == (Message("user", NOTE, origin="summary"),)
    with pytest.raises(InputError, match="has no summary"):  # What it covers is gone, so it cannot be judged.
        run("audit")


def compaction(summary):
    framed = (
        "This session is being continued from a previous conversation that ran out of context.\n\n"
        f"{summary}\n\nPlease continue the conversation from where we left off without asking the user any questions."
    )
    return [{"type": "system", "subtype": "compact_boundary"}, line("user", framed, isCompactSummary=True)]


def test_each_summary_in_a_claude_code_log_is_audited_against_what_came_before_it():
    rule = "Do not delete any record."
    lines = [line("user", ASK), *compaction(rule), *compaction(f"{rule}\n{NOTE}"), *compaction(NOTE)]
    FILE.write_text(as_lines(chained([*lines, line("user", NOTE)])))
    assert {case["id"]: [claim["withheld"] for claim in case["claims"]] for case in run("audit")} == {
        "saved.json#summary1": [False],
        "saved.json#summary2": [False, True],
        "saved.json#summary3": [True],
    }


@pytest.mark.parametrize(
    "written",
    [
        line("user", NOTE, origin={"kind": "peer"}),
        line("user", NOTE, promptSource="system"),
        line("user", NOTE, parent_tool_use_id="t1"),
        line("user", f"<local-command-stdout>{NOTE}</local-command-stdout>"),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": NOTE, "commandMode": "task"}},
    ],
)
def test_what_claude_code_writes_in_the_users_role_has_no_authority(written):
    assert [m.text for m in messages(chained([line("user", ASK), written])) if m.has_authority] == [ASK]


def test_a_rewound_prompt_and_a_repeated_line_are_left_out():
    lines = chained([line("user", "Hi"), line("assistant", "Hello"), line("user", NOTE), line("assistant", "I will")])
    again = line("user", ASK, uuid="u9", parentUuid="u1")
    assert [message.text for message in messages([*lines, again, lines[0]])] == ["Hi", "Hello", ASK]


def test_a_sub_agents_report_is_no_evidence_and_its_own_file_can_be_read():
    call = line("assistant", [{"type": "tool_use", "id": "t1", "name": "Task", "input": {}}])
    report = line("user", [{"type": "tool_result", "tool_use_id": "t1", "content": [text("About 40.")]}])
    assert messages(chained([call, report]))[-1].results[0].origin == "agent"
    assert messages([line("user", ASK, isSidechain=True)]) == (Message("user", ASK, origin="agent"),)


def turn(number, history, reply, **values):
    return batch(number, trace=number, input_messages=history, output_messages=[said("assistant", reply)], **values)


def test_a_second_yes_is_kept_and_a_shortened_history_is_not_told_again():
    first, yes = [said("user", ASK), said("assistant", "May I?")], said("user", "yes")
    saved = [
        turn(1, first[:1], "May I?", conversation_id="a"),
        turn(2, [*first, yes], "And refund?", conversation_id="a"),
        turn(3, [said("user", "Other")], "Fine.", conversation_id="b"),
        turn(4, [yes, said("assistant", "And refund?"), yes], "Done.", conversation_id="a"),
    ]
    assert {case.id: [message.text for message in case.messages] for case in read(saved)} == {
        "a": [ASK, "May I?", "yes", "And refund?", "yes", "Done."],
        "b": ["Other", "Fine."],
    }


def test_a_sub_agent_and_a_call_whose_parent_is_not_in_the_file_are_left_out():
    aside = {"input_messages": [said("user", NOTE)], "output_messages": [said("assistant", "Noted.")]}
    saved = [
        batch(1, "invoke_agent", input_messages=[said("user", ASK)], output_messages=[said("assistant", "Done.")]),
        batch(2, "execute_tool", 1, tool_name="helper"),
        batch(3, "invoke_agent", 2, **aside),
        batch(4, "chat", 99, **aside),
    ]
    assert [message.text for message in messages(saved) if message.text] == [ASK, "Done."]


@pytest.mark.parametrize(
    ("saved", "at", "cause"),
    [
        ([batch(1)], 1, "ENABLE_SENSITIVE_DATA"),
        ([batch(1), batch(2, input_messages='[{"role": "us')], 2, "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"),
        ([batch(1), {"resourceSpans": [{"scopeSpans": [{"spans": [{}]}]}]}], 2, "file exporter"),
        ([batch(1), formats.chat()[0]], 2, "not OTLP JSON"),
        ([{"type": "summary", "leafUuid": "u"}], 1, "holds no messages"),
        ([line("user", ASK), {"type": "user", "message": 5}], 2, "must be an object"),
        ([line("user", ASK), formats.chat()[0]], 2, "not a line of a Claude Code log"),
        ([{"role": "assistant", "parts": [{"type": "tool-stock", "output": 5}]}], 1, "is not read"),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_line_and_the_remedy(saved, at, cause):
    with pytest.raises(InputError, match=rf"^saved\.json, line {at}\b.*{cause}"):
        read(saved)


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(child)


@settings(max_examples=500)
@given(st.sampled_from(list(FORMATS)), st.data())
def test_a_wrong_shape_is_read_as_text_or_refused(name, data):
    saved = json.loads(json.dumps(FORMATS[name]()))
    holder, key = data.draw(st.sampled_from(list(places(saved))))
    holder[key] = data.draw(st.sampled_from([None, True, 5, "", "x", [], {}, [5], [{}], {"x": []}]))
    with suppress(InputError):
        for message in (message for case in read(saved) for message in case.messages):
            strings = [message.text, *(r.text for r in message.results), *(c.arguments for c in message.calls)]
            assert all(type(string) is str for string in strings)
