"""Tools that an agent can be given. Each adapter offers them in its framework's form.

Their docstrings and annotations are what the model reads.
"""

import json
from typing import Annotated

from ..audit import numbers
from ..record.errors import InputError
from ..record.messages import MARK
from .permissions.uses import ToolUse
from .recall import recall
from .run.scope import required_tool


async def calculate(expression: Annotated[str, "For example (1204.5 - 887) / 887 * 100"]) -> str:
    """Work out arithmetic on figures that other tools returned."""
    try:
        return numbers.calculate(expression)
    except InputError as error:
        return f"{MARK} {error}"


async def check_permission(
    tool: Annotated[str, "The tool's name"],
    arguments_json: Annotated[str, "The call's arguments as a JSON object"] = "{}",
) -> str:
    """Look up whether a tool call is allowed, needs approval or is forbidden, without making it."""
    scope = required_tool()
    try:
        parsed = json.loads(arguments_json or "{}")
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        return f'{MARK} The arguments must be a JSON object, such as {{"amount": 40}}.'
    if not (scope.gate.enforces and (await scope.log.refresh()).ledger.is_configured):
        return f"{MARK} There is no permission ledger. What system and user messages say applies."
    return f"{MARK} {scope.gate.decision(ToolUse('', scope.tool_names(tool), parsed)).reason}"


TOOLS = (calculate, recall, check_permission)
