"""Holds the rules against the tools that an agent really has, so that none is off in silence."""

from collections.abc import Sequence
from typing import Any

from ...record.messages import ToolSpec
from ...record.permissions.doubts import KnownTool, nearest_tool, title_of, unmatched
from ...record.permissions.rules import Grant, Rule
from ...record.permissions.tool_names import may_be_named
from .run import Run

_OTHER_LEDGER = (
    "A session's ledger was changed outside a conversation block, and its agent now runs inside one, where those "
    'changes do not apply. Change the ledger inside the block, or name the conversation: ledger("ticket-42").'
)


def check_reach(run: Run[Any], offered: Sequence[ToolSpec]) -> None:
    """Warn of each rule that cannot match, or raise `ConfigurationError` if the permissions are strict.

    A warning is given once for each client. An error is raised on every call until its rule matches.
    """
    pack, ledger = run.pack, run.log.state.ledger
    configured: list[Rule | Grant] = [*pack.permissions.rules, *pack.permissions.grants] if pack.permissions else []
    # What the host added to the conversation may be meant for the agent that called this one.
    added = () if run.caller else ledger.added_rules
    patterns = [each for each in [*configured, *added] if _key(each) not in pack.checked]
    globs = [glob for glob in pack.grounding_or_default.check_arguments if glob not in pack.checked]
    if not offered or not (patterns or globs):
        return
    tools = [KnownTool(run.tool_names(tool.name), tool.parameters) for tool in (*offered, *run.other_tools())]
    errors = []
    for pattern in patterns:
        problems = unmatched(pattern, tools)
        if problems and pack.is_strict and pattern in configured:
            errors += problems
        else:
            pack.warnings.once(*problems)
            pack.checked.add(_key(pattern))
    for glob in globs:
        pack.checked.add(glob)
        if not any(may_be_named(tool.names, glob) for tool in tools):
            problem = f"check_arguments names '{glob}', which matches none of this agent's tools."
            pack.warnings.once(f"{problem} {nearest_tool(glob, tools)}")
    pack.warnings.once(*errors, strict=True)


def check_conversation(run: Run[Any]) -> None:
    """Changes to a session's own ledger do not reach a run that is in another conversation."""
    own = run.pack.record.known(run.session_id) if run.session_id and run.session_id != run.conversation_id else None
    if own and own.ledger.is_changed:
        run.pack.warnings.once(_OTHER_LEDGER, strict=run.pack.is_strict)


def _key(pattern: Rule | Grant) -> str:
    """Without a condition's values, which a host may make anew for each conversation."""
    return f"{title_of(pattern)} {list(pattern.when)}"
