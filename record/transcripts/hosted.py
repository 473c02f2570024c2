"""What counts as evidence in the results of tools that a service runs, in a live reply and a saved one alike."""

import re
from collections.abc import Iterator
from typing import Any

from ..messages import ToolResult
from ..text import digest_of

_OPAQUE_KEYS = {"encrypted_content", "encrypted_index", "encrypted_stdout", "additional_properties"}
_ANTHROPIC_REPR = re.compile(r'["\[]*BetaWeb(?:SearchResult|Fetch)Block\(')
_OPAQUE_IN_REPR = re.compile(r"(?:\bencrypted_content|(?<=Base64PDFSource\()data)='[^']*'(?:, )?")


def cited_in(citations: Any) -> Iterator[ToolResult]:
    """The passages that a service quoted from its sources. A citation's span of the answer is not among them."""
    for citation in citations if isinstance(citations, list) else ():
        passage = citation.get("cited_text") or citation.get("snippet") if isinstance(citation, dict) else None
        if isinstance(passage, str):
            # A quotation from the web takes the search's name, so that `untrusted_tools` covers both.
            is_web = "url" in citation and not citation.get("annotated_regions")
            yield ToolResult(f"citation_{digest_of(passage)[:8]}", passage, "web_search" if is_web else "citation")


def found_by(kind: str, output: Any, properties: Any) -> Any:
    """What a tool found, given the type, value and `additional_properties` of its result in Agent Framework."""
    match kind, output, properties:
        case _, _, {"anthropic": {"server_tool_block": {"content": served}}}:  # The value is a `repr` of this.
            return list(map(without_opaque, served)) if isinstance(served, list) else without_opaque(served)
        case "function_result", str(), _ if _ANTHROPIC_REPR.match(output):
            return _OPAQUE_IN_REPR.sub("", output)  # Older Anthropic clients keep only the `repr`.
        case "search_tool_result", {"action": _, **found}, _:  # The action is the model's own query.
            return found or None
    return output


def without_opaque(item: Any) -> Any:
    """Encrypted or encoded payloads and a framework's bookkeeping hold digits that are not evidence."""
    if not isinstance(item, dict) or not isinstance(item.get("type") or item.get("content_type"), str):
        return item
    opaque = _OPAQUE_KEYS | {"data"} if item.get("type") == "base64" else _OPAQUE_KEYS
    return {key: without_opaque(value) for key, value in item.items() if key not in opaque}
