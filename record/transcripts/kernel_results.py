"""How Semantic Kernel writes a tool's result, in a live history and a saved one alike."""

import ast
import re

# The kernel stores a failure like any result, so its own wording is all that marks one.
KERNEL_ERRORS = (
    "An error occurred while invoking the function ",
    "The tool call with name `",
    "The tool call arguments are malformed.",
    "Missing required argument(s): ",
    "Received unexpected argument(s): ",
)
CONTENT_LISTS = ("[TextContent(", "[ChatMessageContent(")
_FIELDS = re.compile(r"""content_type='(\w+)'(?:, text=('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"), encoding=)?""", re.S)


def texts_of(result: str, *, drop_media: bool) -> str:
    """A result without the `repr` that MCP tools and prompt functions get: each text twice, escaped, among ids."""
    fields = _FIELDS.findall(result) if result.startswith(CONTENT_LISTS) else ()
    literals = [literal for kind, literal in fields if kind != "message" and (literal or not drop_media)]
    try:
        return "\n".join(map(ast.literal_eval, literals)) if literals else result
    except (SyntaxError, ValueError):  # Not all of it is text.
        return result
