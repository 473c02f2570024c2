"""The host's handle on one conversation's ledger."""

import uuid
from collections.abc import Callable

from ...record.errors import ConfigurationError
from ...record.events import Event, GrantGiven, GrantRevoked, RuleAdded, RuleRemoved
from ...record.log import ConversationState, Record
from ...record.permissions.ledger import GrantState, LedgerState, rule_in_words
from ...record.permissions.rules import Grant, Permissions, Rule
from .gate import configured


class Ledger:
    """Changes are logged as events, and every worker applies them from its next model call or tool call.

    Every method raises `StoreError` if the record cannot be read or written.
    """

    def __init__(
        self, record: Record, conversation_id: str | Callable[[], str], permissions: Permissions | None
    ) -> None:
        self._record = record
        self._id = conversation_id if callable(conversation_id) else lambda: conversation_id
        self._permissions = permissions

    async def grant(self, grant: Grant) -> str:
        """Approve `grant`'s calls in advance, and return its id. Raises `ConfigurationError` if that id is taken."""
        named = grant if grant.id else grant.model_copy(update={"id": f"grant-{uuid.uuid4().hex[:12]}"})

        def change(ledger: LedgerState) -> Event:
            if any(each.id == named.id for each in ledger.every_grant):
                raise ConfigurationError(f"A grant with the id '{named.id}' exists already. Use another id, or none.")
            return GrantGiven(grant=named)

        await self._change(change)
        return named.id

    async def revoke(self, grant_id: str, *, by: str = "") -> None:
        """End the grant `grant_id`; `by` says who did. Raises `ConfigurationError` if there is no such grant."""

        def change(ledger: LedgerState) -> Event:
            if not any(each.id == grant_id for each in ledger.every_grant):
                raise ConfigurationError(
                    f"This conversation has no grant '{grant_id}'. `grants()` and `onrecord show` list the ids."
                )
            return GrantRevoked(grant_id=grant_id, by=by)

        await self._change(change)

    async def add_rule(self, rule: Rule, *, by: str = "") -> None:
        """Put `rule` in force for this conversation; `by` says who did."""
        await self._change(lambda _: RuleAdded(rule=rule, by=by))

    async def remove_rule(self, rule: Rule, *, by: str = "") -> None:
        """Lift a configured or added `rule`; `by` says who did. Raises `ConfigurationError` if it is not in force."""

        def change(ledger: LedgerState) -> Event:
            if rule not in ledger.every_rule:
                raise ConfigurationError(f"No such rule is in force: {rule_in_words(rule)} `rules()` lists them.")
            return RuleRemoved(rule=rule, by=by)

        await self._change(change)

    async def rules(self) -> tuple[Rule, ...]:
        """The rules in force under the conversation's labels."""
        return (await self._read()).rules

    async def grants(self) -> tuple[GrantState, ...]:
        """Every grant for the conversation's labels, with its status and the uses left."""
        return (await self._read()).grants()

    async def _read(self) -> LedgerState:
        log = self._record.open(self._id())
        await log.count_shared(configured(await log.refresh(), self._permissions)[0].shared_keys())
        return configured(log.state, self._permissions)[0]

    async def _change(self, change: Callable[[LedgerState], Event]) -> None:
        def decide(state: ConversationState) -> list[Event]:
            ledger, events = configured(state, self._permissions)
            return [*events, change(ledger)]

        log = self._record.open(self._id())
        await log.refresh()  # Another worker may have added the grant or rule that this change names.
        await log.commit(decide)
