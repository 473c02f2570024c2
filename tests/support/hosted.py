"""Replies in which the service ran a tool or cited a source, in the wire formats of OpenAI and Anthropic.

They follow the types in each provider's SDK. None was recorded from the real service.
"""

from support.raw_server import as_events

FACT = "The pump costs $8,347.19."
ANSWER = f"{FACT} The valve costs $6,205.73."
REDACTED = f"{FACT} The valve costs [unverified]."
# The model's own query and an encrypted page each hold the invented price.
QUERY = "valve costs $6,205.73"
SEALED = "Eq0 6205.73 Qk"

OPENAI_ITEMS = {
    "file_search": {"queries": [QUERY], "results": [{"file_id": "file-a", "filename": "prices.txt", "text": FACT}]},
    "code_interpreter": {"code": f"# {QUERY}", "container_id": "box", "outputs": [{"type": "logs", "logs": FACT}]},
    "web_search": {
        "action": {"type": "search", "query": QUERY},
        "results": [{"type": "text_result", "url": "https://shop.example/pump", "snippet": FACT}],
    },
}

_IN_DOCUMENT = {"type": "char_location", "document_index": 0, "document_title": "Prices", "file_id": None}
_PAGE = {"url": "https://shop.example/pump", "title": "Pumps"}
_RUN = {"type": "bash_code_execution_result", "stdout": FACT, "stderr": "", "return_code": 0, "content": []}
_FETCHED = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": FACT}}


def _server_tool(name, arguments, content):
    return [
        {"type": "server_tool_use", "id": "srvtoolu_a", "name": name, "input": arguments},
        {"type": f"{name}_tool_result", "tool_use_id": "srvtoolu_a", "content": content},
    ]


def _cited(**citation):
    return {"type": "text", "text": ANSWER, "citations": [{**citation, "cited_text": FACT}]}


_PLAIN = {"type": "text", "text": ANSWER}
ANTHROPIC_BLOCKS = {
    "citation": [_cited(**_IN_DOCUMENT, start_char_index=0, end_char_index=25)],
    "web_search": [
        *_server_tool(
            "web_search", {"query": QUERY}, [{"type": "web_search_result", **_PAGE, "encrypted_content": SEALED}]
        ),
        _cited(type="web_search_result_location", **_PAGE, encrypted_index=SEALED),
    ],
    "web_fetch": [
        *_server_tool(
            "web_fetch", {"url": _PAGE["url"]}, {"type": "web_fetch_result", "url": _PAGE["url"], "content": _FETCHED}
        ),
        _PLAIN,
    ],
    "bash_code_execution": [*_server_tool("bash_code_execution", {"command": f"# {QUERY}"}, _RUN), _PLAIN],
}


def openai_output(tool, include=None):
    """What the tool found is left out unless `include` asks for it. None asks for everything."""
    found = {key: value for key, value in OPENAI_ITEMS[tool].items() if key in ("results", "outputs")}
    hidden = {key: None for key in found if include is not None and f"{tool}_call.{key}" not in include}
    text = {"type": "output_text", "text": ANSWER, "annotations": []}
    return [
        {"type": f"{tool}_call", "id": "hosted_a", "status": "completed", **OPENAI_ITEMS[tool], **hidden},
        {"type": "message", "id": "msg_a", "role": "assistant", "status": "completed", "content": [text]},
    ]


def openai_reply(tool, body):
    call, message = output = openai_output(tool, body.get("include", ()))
    whole = {"id": "resp_a", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    if not body.get("stream"):
        return {**whole, "output": output}
    place = {"item_id": "msg_a", "output_index": 1, "content_index": 0, "logprobs": []}
    started = {**call, "status": "in_progress", "results": None, "outputs": None}
    return as_events(
        [
            {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}},
            {"type": "response.output_item.added", "output_index": 0, "item": started},
            {"type": "response.output_item.done", "output_index": 0, "item": call},
            {"type": "response.output_item.added", "output_index": 1, "item": {**message, "content": []}},
            *({"type": "response.output_text.delta", **place, "delta": letter} for letter in ANSWER),
            {"type": "response.output_text.done", **place, "text": ANSWER},
            {"type": "response.content_part.done", **place, "part": message["content"][0]},
            {"type": "response.output_item.done", "output_index": 1, "item": message},
            {"type": "response.completed", "response": {**whole, "output": output}},
        ]
    )


def anthropic_reply(tool, body):
    usage = {"input_tokens": 1, "output_tokens": 1}
    whole = {"id": "msg_a", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    if not body.get("stream"):
        return {**whole, "content": ANTHROPIC_BLOCKS[tool], "stop_reason": "end_turn"}
    events = [{"type": "message_start", "message": {**whole, "content": []}}]
    for index, block in enumerate(ANTHROPIC_BLOCKS[tool]):
        start = {"type": "text", "text": ""} if block["type"] == "text" else block
        deltas = [{"type": "citations_delta", "citation": citation} for citation in block.get("citations", ())]
        deltas += [{"type": "text_delta", "text": letter} for letter in block.get("text", "")]
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}
    return as_events([*events, ending, {"type": "message_stop"}])
