"""Finds the cases in a file: one transcript, one case, or many."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..errors import InputError
from ..files import read_text
from ..messages import Message, ToolSpec
from ..permissions.rules import Permissions
from .blocks import Json, type_of
from .claude_code import ClaudeCodeLog
from .conversation import Conversation, is_message
from .dialects import snake_cased
from .documents import JsonNumber, Malformed, as_python, as_text, documents, inside, kind_of, line_of
from .otlp import OtlpTraces


@dataclass(frozen=True, slots=True)
class Case:
    """A saved conversation, with what the file gives to check it against."""

    id: str | int | float
    """As the file gives it. A transcript's id is its file name, and a trace's is its conversation or trace id."""
    messages: tuple[Message, ...]
    summary: str | None = None
    tools: tuple[ToolSpec, ...] = ()
    permissions: Permissions | None = None
    locale: str | None = None


def read_cases(path: Path) -> Iterator[Case]:
    """The cases in the transcript or file of cases at `path`. Raises `InputError` on reaching a fault in it."""
    text = read_text(path)
    name, start, count = Path(path).name, 0, 0
    lines = Conversation()
    log: ClaudeCodeLog | OtlpTraces | None = None
    try:
        for start, value in documents(text):  # noqa: B007 - `start` places a fault.
            log = log if log or count or lines.messages else _log_opened_by(value)
            if log:
                _add_entries(log, value)
            elif is_message(value) and "messages" not in value:
                if count:
                    raise Malformed("this is a single message among whole cases. Put it in a case's messages.")
                lines.add(value)
            elif lines.messages:
                raise Malformed('this is not a message like the lines before it, as it has no "role".')
            else:
                for case in _cases_in(value, name, count):
                    count += 1
                    yield case
        for case_id, messages, tools in log.conversations() if log else ():
            count += 1
            yield Case(case_id or name, messages, tools=tuple(_tools(tools)))
    except Malformed as fault:
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:40]}" for step in fault.path).lstrip(".")
        where = f"{path}, line {line_of(text, start, fault)}" + (f", at {place}" if place else "")
        raise InputError(f"{where}: {fault}") from None
    if lines.messages:
        yield Case(name, tuple(lines.messages))
    elif not count:
        raise InputError(f"{path}, line 1: the file is empty, or holds only comments. Give a transcript or cases.")


def _log_opened_by(value: Any) -> ClaudeCodeLog | OtlpTraces | None:
    first = value[0] if isinstance(value, list) and value else value
    if not isinstance(first, dict) or "messages" in first:
        return None
    if OtlpTraces.opens_with(first):
        return OtlpTraces()
    return ClaudeCodeLog() if ClaudeCodeLog.opens_with(first) else None


def _add_entries(log: ClaudeCodeLog | OtlpTraces, value: Any) -> None:
    if not isinstance(value, list):
        log.add(value)
        return
    for index, entry in enumerate(value):
        with inside(index):
            log.add(entry)


def _cases_in(value: Any, name: str, count: int) -> Iterator[Case]:
    def default_id(index: int) -> str:
        return f"{name}#{count + index + 1}" if count + index else name

    if isinstance(value, dict) and isinstance(value.get("cases"), list) and "messages" not in value:
        with inside("cases"):
            yield from _cases_in(value["cases"], name, count)
    elif isinstance(value, list) and value and _is_conversation(value[0]):
        for index, item in enumerate(value):
            with inside(index):
                yield _case(item, default_id(index))
    else:
        yield _case(value, default_id(0))


def _is_conversation(value: Any) -> bool:
    if isinstance(value, dict):
        return "messages" in value or (
            not is_message(value) and bool(value.keys() & {"state", "input", "contents", "summary"})
        )
    return isinstance(value, list)


def _case(value: Any, default_id: str) -> Case:
    messages = _messages_of(value)
    fields: Json = value if isinstance(value, dict) else {}
    if not messages and fields.get("summary") is None and "id" not in fields:
        raise Malformed("there are no messages here. Save the conversation after it has run.")
    with inside("id"):
        case_id = fields.get("id")
        if not isinstance(case_id, str | JsonNumber | None):
            raise Malformed(f"the id must be a string or a number, not {kind_of(case_id)}.")
        case_id = default_id if case_id is None else as_python(case_id)
    with inside("tools"):
        tools = tuple(_tools(_configured(fields, "tools")))
    with inside("permissions"):
        permissions = _permissions(fields.get("permissions"))
    summary = fields.get("summary")
    if not isinstance(summary, str | None):
        raise Malformed(f"the summary must be a string, not {kind_of(summary)}.", "summary")
    locale = fields.get("locale")
    if not isinstance(locale, str | None):
        raise Malformed(f'the locale must be a string such as "de" or "en-IN", not {kind_of(locale)}.', "locale")
    return Case(case_id, messages, summary, tools, permissions, locale or None)


def _messages_of(value: Any) -> tuple[Message, ...]:
    conversation = Conversation()
    if isinstance(value, list):
        conversation.add_all(value)
    elif not isinstance(value, dict):
        raise Malformed(f'expected a list of messages or an object with "messages", not {kind_of(value)}.')
    elif "messages" in value:
        with inside("messages"):
            if isinstance(value["messages"], dict) and value["messages"].keys() & {"messages", "state"}:
                conversation.messages += _messages_of(value["messages"])
            else:
                conversation.add_all(value["messages"])
        _add_response(conversation, value)
        if not any(message.role == "system" for message in conversation.messages):
            return (*_system_prompt(value, "system"), *conversation.messages)
    elif isinstance(contents := value.get("contents"), list | str):
        with inside("contents"):
            for index, item in enumerate([contents] if isinstance(contents, str) else contents):
                with inside(index):
                    conversation.add({"parts": [item]} if isinstance(item, str) else item)
        _add_response(conversation, value)
        system = _configured(value, "system_instruction")
        system = system.get("parts", [system]) if isinstance(system, dict) else system
        return (*_system_prompt({"systemInstruction": system}, "systemInstruction"), *conversation.messages)
    elif isinstance(value.get("state"), dict):
        with inside("state"):
            return _session_messages(value["state"])
    elif isinstance(value.get("input"), list) or isinstance(value.get("output"), list):
        for key, role in (("input", "user"), ("output", "assistant")):
            with inside(key):
                items = value.get(key) or []
                conversation.add_all([{"role": role, "content": items}] if isinstance(items, str) else items)
        return (*_system_prompt(value, "instructions"), *conversation.messages)
    else:
        raise Malformed('this object has neither "messages" nor a "role", so it is not a case or a message.')
    return tuple(conversation.messages)


def _add_response(conversation: Conversation, request: Json) -> None:
    """The reply of a Bedrock or Gemini response that was saved with its request."""
    match request:
        case {"output": {"message": {"role": _} as reply}} | {"candidates": [{"content": {"parts": _} as reply}, *_]}:
            conversation.add(reply)


def _configured(request: Json, key: str) -> Any:
    """A request's setting, which Gemini's SDK keeps under `config`, and Bedrock's tools under `toolConfig`."""
    fields = snake_cased(request)
    holders = (fields, snake_cased(fields.get("config")), fields.get("tool_config"))
    return next((holder[key] for holder in holders if isinstance(holder, dict) and key in holder), None)


def _system_prompt(request: Json, key: str) -> list[Message]:
    """The system prompt of a saved request, which some APIs keep beside the messages."""
    conversation = Conversation()
    if request.get(key) and isinstance(request[key], str | list):
        with inside(key):
            conversation.add({"role": "system", "content": request[key]})
    return conversation.messages


def _session_messages(state: Json) -> tuple[Message, ...]:
    """The history in an Agent Framework session, which is kept under its provider's id."""
    stores = [key for key, held in state.items() if isinstance(held, dict) and held.get("messages")]
    if not stores:
        raise Malformed(
            "this session holds no messages, so its history is kept by the service or a history provider. "
            "Give that history instead, such as the .jsonl file of a FileHistoryProvider."
        )
    if len(stores) > 1 and "in_memory" not in stores:
        raise Malformed("this session holds several histories. Save the one to check as a list of messages.")
    key = "in_memory" if "in_memory" in stores else stores[0]
    with inside(key):
        return _messages_of(state[key])


def _tools(listed: Any) -> Iterator[ToolSpec]:
    if not isinstance(listed, list | None):
        raise Malformed(f"the tools must be a list, not {kind_of(listed)}.")
    for index, tool in enumerate(listed or ()):
        spec = {"name": tool} if isinstance(tool, str) else snake_cased(tool)
        match spec:
            case {"function_declarations": declared}:
                with inside(index):
                    yield from _tools(declared)
                continue
            case {"cache_point": _}:
                continue
            case {"function": dict(nested)} | {"custom": dict(nested)} | {"tool_spec": dict(nested)}:
                spec = snake_cased(nested)
            case dict() if len(spec) == 1 and isinstance(next(iter(spec.values())), dict):  # As {"googleSearch": {}}.
                spec = {"name": next(iter(spec)), **next(iter(spec.values()))}
        # A hosted tool has only a type.
        name = isinstance(spec, dict) and (spec.get("name") or spec.get("server_label") or type_of(spec))
        if not name or not isinstance(name, str):
            raise Malformed('a tool must be a name, or an object with a "name".', index)
        schema = spec.get("parameters") or spec.get("input_schema") or spec.get("parameters_json_schema")
        schema = schema["json"] if isinstance(schema, dict) and schema.keys() == {"json"} else schema
        yield ToolSpec(name, as_text(spec.get("description")), as_text(schema))


def _permissions(value: Any) -> Permissions | None:
    if value is None:
        return None
    try:
        return Permissions.model_validate(as_python(value))
    except ValidationError as error:
        first = error.errors()[0]
        cause = "unknown key" if first["type"] == "extra_forbidden" else first["msg"].removeprefix("Value error, ")
        raise Malformed(f"{cause}. Write permissions as in the settings file.", *first["loc"]) from None
