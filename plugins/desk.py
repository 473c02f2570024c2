"""Answers approval requests and changes ledgers from any process that can reach the record."""

import os
from collections.abc import Mapping
from typing import Self

from ..record import survey
from ..record.errors import InputError
from ..record.log import Record
from ..record.permissions.labels import checked_labels
from ..record.permissions.rules import Grant
from ..record.store import Store
from ..telemetry import Telemetry
from ..telemetry.reporter import Reporter
from .permissions import approvals
from .permissions.approvals import ApprovalRequest
from .permissions.gate import Gate
from .permissions.ledger import Ledger
from .settings import Settings, load_settings


class Desk:
    """It needs no agent and no model. Every method raises `StoreError` if the record cannot be used.

    `record` is a `Store` or a database URL. A rejection is traced through `telemetry`.
    """

    def __init__(self, record: Store | str, telemetry: Telemetry | None = None) -> None:
        self._record = Record(record if isinstance(record, Store) else Store(record))
        self._reporter = Reporter(telemetry or Telemetry())

    @classmethod
    def from_settings(cls, settings: str | os.PathLike[str] | Settings | None = None) -> Self:
        """A desk on the record that `settings` name: a `Settings`, or a path as for `load_settings`."""
        loaded = settings if isinstance(settings, Settings) else load_settings(settings)
        return cls(loaded.record.open(), Telemetry(loaded.telemetry))

    async def pending(
        self, conversation: str | None = None, *, labels: Mapping[str, object] | None = None
    ) -> list[ApprovalRequest]:
        """The open requests, oldest first: of one conversation or of all, and only those made under these `labels`."""
        wanted = checked_labels(labels or {})
        if len(wanted) < len(labels or ()):
            return []  # A caller without a tenant must not be shown every tenant's.
        store = self._record.async_store
        names = [conversation] if conversation else await store.read(survey.with_unanswered_requests)
        found = [request for name in names for request in await approvals.open_requests(self._record.open(name))]
        return sorted((r for r in found if wanted.items() <= r.labels.items()), key=lambda r: (r.asked, r.id))

    async def approve(self, request: ApprovalRequest | str, *, by: str) -> ApprovalRequest:
        """Let the call run when its agent is next run. `request` is one from `pending`, or its id.

        Raises `InputError` if it is not open, or `by` names nobody.
        """
        return await self._answer(request, True, by)

    async def reject(self, request: ApprovalRequest | str, *, by: str) -> ApprovalRequest:
        """Refuse the call. The arguments and errors are those of `approve`."""
        return await self._answer(request, False, by)

    async def grant(self, conversation: str, grant: Grant) -> str:
        """As `Ledger.grant`. It covers calls from now on, and answers no request that is open."""
        return await self.ledger(conversation).grant(grant)

    async def revoke(self, conversation: str, grant_id: str, *, by: str = "") -> None:
        """As `Ledger.revoke`."""
        await self.ledger(conversation).revoke(grant_id, by=by)

    def ledger(self, conversation: str) -> Ledger:
        """A conversation's ledger, under the permissions that it was last given."""
        return Ledger(self._record, conversation, None)

    async def _answer(self, given: ApprovalRequest | str, approved: bool, by: str) -> ApprovalRequest:
        if not by.strip():
            raise InputError("An answer needs the name of whoever gives it, for the record.")
        name = given.id if isinstance(given, ApprovalRequest) else str(given).strip()
        known = [given] if isinstance(given, ApprovalRequest) else await self.pending()
        if request := next((each for each in known if each.id == name), None):
            gate = Gate(self._record.open(request.conversation), self._reporter)
            if await approvals.answer(gate, request, approved, by=by.strip()):
                return request
            why = "It has been answered, has expired, or is in another record."
        elif any(each.conversation == name for each in known):
            why = "That is a conversation's name: give the id of one of its requests."
        elif name and any(each.id.startswith(name) for each in known):
            why = "That is only the start of an id: give all of it."
        else:
            why = "It has been answered or has expired, or that is not the whole id of a request in this record."
        raise InputError(f"No request {name!r} is open. {why} `onrecord pending` lists the open ones.")
