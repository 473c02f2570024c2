"""Generated conversations and generated damage."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onrecord.record.errors import InputError
from onrecord.record.messages import Attachment, Message, ToolCall, ToolResult, ToolSpec
from onrecord.record.transcripts import Case, read_cases
from onrecord.record.transcripts.writing import case_as_json

words = st.text(st.characters(codec="utf-8") | st.sampled_from('\n\r\u2028\x85\ufeff"{'), min_size=1, max_size=12)
turns = st.lists(st.tuples(words, st.lists(st.tuples(words, words), max_size=2), words), min_size=1, max_size=3)

# How each format writes a text message, a call and a result.
FORMATS = {
    "chat": (
        lambda role, text: {"role": role, "content": text},
        lambda id, text: {
            "role": "assistant",
            "tool_calls": [{"id": id, "function": {"name": "t", "arguments": text}}],
        },
        lambda id, text: {"role": "tool", "tool_call_id": id, "content": text},
    ),
    "responses": (
        lambda role, text: {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]},
        lambda id, text: {"type": "function_call", "call_id": id, "name": "t", "arguments": text},
        lambda id, text: {"type": "function_call_output", "call_id": id, "output": text},
    ),
    "anthropic": (
        lambda role, text: {"role": role, "content": [{"type": "text", "text": text}]},
        lambda id, text: {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": "t", "input": text}]},
        lambda id, text: {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": text}]},
    ),
}
LAYOUTS = [
    lambda items, dump: dump(items),
    lambda items, dump: dump({"messages": items}, indent=2),
    lambda items, dump: "\n\n".join(map(dump, items)),
]


def read(data):
    Path("saved").write_bytes(data)
    return list(read_cases(Path("saved")))


def written(conversation, form):
    say, call, reply = FORMATS[form]
    items, expected = [], []
    for question, steps, answer in conversation:
        items.append(say("user", question))
        expected.append(Message("user", question))
        for arguments, output in steps:
            id = f"c{len(items)}"
            items += [call(id, arguments), reply(id, output)]
            expected.append(Message("assistant", calls=(ToolCall(id, "t", arguments),)))
            expected.append(Message("tool", results=(ToolResult(id, output, "t"),)))
        items.append(say("assistant", answer))
        expected.append(Message("assistant", answer))
    return items, tuple(expected)


@given(
    turns,
    st.sampled_from(list(FORMATS)),
    st.sampled_from(LAYOUTS),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
)
def test_every_way_of_saving_gives_the_same_messages(conversation, form, layout, encoding, line_end, escaped):
    items, expected = written(conversation, form)
    text = layout(items, lambda value, **options: json.dumps(value, ensure_ascii=escaped, **options))
    assert read(f"\n{text}\n".replace("\n", line_end).encode(encoding)) == [Case("saved", expected)]


@given(turns, st.sampled_from(list(FORMATS)), st.data())
def test_a_file_cut_anywhere_is_refused(conversation, form, data):
    whole = json.dumps(written(conversation, form)[0], indent=1).encode()
    with pytest.raises(InputError, match=r"^saved, line \d+"):
        read(whole[: data.draw(st.integers(0, len(whole) - 1))])


KEYS = """role type content contents items text messages state input output tool_calls function name id call_id result
metadata tools permissions rules summary system source resource status kind audio onrecord_origin content_type"""
NAMES = """user tool assistant text tool_result function_call mcp_call reasoning image resource compaction
onrecord_attachment function_result"""
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", *NAMES.split()]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5),
    max_leaves=8,
)


def places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield value, key
        yield from places(child)
    if isinstance(value, dict):
        yield from ((value, key) for key in KEYS.split())


@settings(max_examples=300)
@given(st.sampled_from(list(FORMATS)), st.lists(st.tuples(st.integers(0, 10**4), values), min_size=1, max_size=4))
def test_a_wrong_shape_is_read_as_text_or_refused(form, changes):
    case = {"messages": written([("q", [("a", "r")], "a")], form)[0]}
    for index, value in changes:
        found = list(places(case))
        holder, key = found[index % len(found)]
        holder[key] = value
    with suppress(InputError):
        for message in (message for read_back in read(json.dumps(case).encode()) for message in read_back.messages):
            strings = [message.text, *(r.text for r in message.results), *(c.arguments for c in message.calls)]
            assert all(type(string) is str for string in strings)


origins = st.sampled_from([None, "notice", "agent", "summary", "pack"])
results = st.builds(ToolResult, words, st.just("") | words, words, st.booleans(), origins)
attachments = st.lists(st.builds(Attachment, digest=words, text=words), max_size=2).map(tuple)
calls = st.lists(st.builds(ToolCall, words, words, words), max_size=2).map(tuple)
logged = st.one_of(
    st.builds(
        Message, st.sampled_from(["system", "developer", "user"]), words, attachments=attachments, origin=origins
    ),
    st.builds(Message, st.just("assistant"), st.just("") | words, calls, attachments=attachments, origin=origins),
    st.builds(Message, st.just("assistant"), words, calls, st.tuples(results)),
    st.builds(Message, st.just("tool"), results=st.lists(results, min_size=1, max_size=2).map(tuple)),
)


@given(st.builds(Case, words, st.lists(logged, max_size=5).map(tuple), words, st.tuples(st.builds(ToolSpec, words))))
def test_a_written_case_is_read_back_unchanged(case):
    assert read(json.dumps(case_as_json(case)).encode()) == [case]
