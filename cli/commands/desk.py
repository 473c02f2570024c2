"""`onrecord pending`, `approve`, `reject`, `grant` and `revoke`: the ledger, from outside the service."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import LabelOption, RecordOption, SettingsOption, not_on_record, open_store
from ..terminal import plain

if TYPE_CHECKING:
    from ...plugins import ApprovalRequest, Desk

RequestId = Annotated[str, typer.Argument(metavar="ID", help="As `onrecord pending` lists it.")]
ConversationId = Annotated[str, typer.Argument(metavar="CONVERSATION", help="The conversation's id.")]
By = Annotated[str, typer.Option(metavar="NAME", help="Who decided, for the record.")]


def pending(
    label: LabelOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line for each request.")] = False,
    record: RecordOption = None,
    settings: SettingsOption = None,
) -> None:
    """List the open approval requests, oldest first."""
    from ..selection import labels_of
    from ..show.screen import Screen

    with _desk(record, settings) as desk:
        requests = asyncio.run(desk.pending(labels=labels_of(label)))
    for request in requests:
        if as_json:
            print(json.dumps({**request.model_dump(), **request.model_dump(mode="json", include={"asked", "expires"})}))
        else:
            _print_request(request)
    if not as_json:
        how = "To answer: onrecord approve ID --by NAME, or onrecord reject ID --by NAME"
        Screen().line((how, "dim") if requests else "No request is open.")


def approve(request_id: RequestId, by: By, record: RecordOption = None, settings: SettingsOption = None) -> None:
    """Approve a request. The call runs when its agent is next run."""
    with _desk(record, settings) as desk:
        _print_answer("Approved", asyncio.run(desk.approve(request_id, by=by)))


def reject(request_id: RequestId, by: By, record: RecordOption = None, settings: SettingsOption = None) -> None:
    """Reject a request. The agent is told when it is next run."""
    with _desk(record, settings, traced=True) as desk:
        _print_answer("Rejected", asyncio.run(desk.reject(request_id, by=by)))


def grant(
    conversation: ConversationId,
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="A tool's name, or a glob.")],
    by: By,
    when: Annotated[str, typer.Option(metavar="JSON", help='Conditions, such as {"amount": {"lte": 500}}.')] = "{}",
    uses: Annotated[int | None, typer.Option(metavar="N", min=1, help="Default: any number.")] = None,
    expires: Annotated[str | None, typer.Option(metavar="DATE", help="An ISO date or time (UTC if no offset).")] = None,
    record: RecordOption = None,
    settings: SettingsOption = None,
) -> None:
    """Approve a conversation's calls of a tool in advance."""
    from ...plugins.settings.validation import validated
    from ...record import Grant, InputError
    from ...record.permissions.doubts import miswritten
    from ...record.permissions.ledger import LedgerState
    from ..selection import time_of

    try:
        conditions = json.loads(when)
    except (ValueError, RecursionError):
        raise InputError("""--when is not JSON. Write it as '{"amount": {"lte": 500}}', in single quotes.""") from None
    until = expires and time_of(expires, "--expires", may_be_relative=False)
    given = validated(Grant, {"tool": tool, "when": conditions, "uses": uses, "expires": until, "by": by}, "grant")
    state = LedgerState().state_of(given)
    for problem in miswritten(given) or ([] if state.status == "active" else ["--expires is past. Give a later time."]):
        raise InputError(problem)
    with _desk(record, settings, conversation) as desk:
        print(plain(f"{asyncio.run(desk.grant(conversation, given))}  {state.in_words()}"))


def revoke(
    conversation: ConversationId,
    grant_id: Annotated[str, typer.Argument(metavar="GRANT", help="As `grant` printed it, or `show` lists it.")],
    by: By,
    record: RecordOption = None,
    settings: SettingsOption = None,
) -> None:
    """End a grant in one conversation."""
    with _desk(record, settings, conversation) as desk:
        asyncio.run(desk.revoke(conversation, grant_id, by=by))
    print(plain(f"Revoked {grant_id}."))


@contextmanager
def _desk(
    record: str | None, settings: Path | None, conversation: str | None = None, *, traced: bool = False
) -> Iterator["Desk"]:
    """A mistyped `conversation` is refused, since a change would otherwise start a new one.

    `traced` is for a rejection: its call never comes back to the gate, so its span is sent from here.
    """
    from ...plugins import Desk, load_settings
    from ...telemetry import Telemetry

    with open_store(record, settings) as store:
        if conversation is not None and not store.read(conversation):
            raise not_on_record(store, [conversation])
        uses_settings = traced and (settings or not record)
        telemetry = Telemetry(load_settings(settings).telemetry if uses_settings else None)
        yield Desk(store, telemetry)
        telemetry.flush()


def _print_request(request: "ApprovalRequest") -> None:
    from ..phrases import labels_in_words
    from ..show.screen import Screen

    screen = Screen()
    screen.line((request.id, "bold"), f"  {request.conversation}  ", (labels_in_words(request.labels), "dim"))
    screen.hang("  ", _call_of(request))
    screen.hang("  ", request.reason)
    expires = f", expires {request.expires:%Y-%m-%d %H:%M}" if request.expires else ""
    screen.hang("  ", (f"Asked {request.asked:%Y-%m-%d %H:%M}{expires} UTC", "dim"))
    screen.line()


def _print_answer(answer: str, request: "ApprovalRequest") -> None:
    from ..show.screen import Screen

    Screen().line(f"{answer} in {request.conversation}: {_call_of(request)}")


def _call_of(request: "ApprovalRequest") -> str:
    return f"{request.tool}({json.dumps(request.arguments, ensure_ascii=False)})"
