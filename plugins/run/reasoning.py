"""Leaves out the reasoning that a provider would refuse, because what came before it has changed."""

from dataclasses import dataclass, field, replace

from ...record.log import ConversationState
from ...record.text import digest_of
from .host import Native, Outgoing, Request
from .providers import bound_to
from .run import Run


def without_stale_reasoning(run: Run[Native], request: Request[Native], outgoing: Outgoing[Native]) -> Outgoing[Native]:
    """Reasoning goes back only behind the request that it answered, which compaction, a retry or the ledger changes."""
    known = run.log.state.derived.setdefault(_LoggedReasoning, _LoggedReasoning()).digests_in(run.log.state)
    tools = (part for tool in request.tools for part in (tool.name, tool.description, tool.parameters))
    prefix, sent = digest_of(outgoing.instructions, *tools), []
    for native in outgoing.messages:
        message = run.codec.read(native)
        kept = tuple(a for a in message.attachments if a.kind != "reasoning" or bound_to(prefix, a).digest in known)
        is_whole = kept == message.attachments
        sent.append(native if is_whole else run.codec.edit(native, replace(message, attachments=kept)))
        # Part by part, since a framework may store in several messages what it first sent in one.
        for part in (
            *((each.digest,) for each in kept),
            *([(message.text,)] if message.text else ()),
            *((call.id, call.name, call.arguments) for call in message.calls),
            *((result.call_id, result.text) for result in message.results),
        ):
            prefix = digest_of(prefix, message.role, *part)
    return replace(outgoing, messages=[native for native in sent if native is not None], prefix=prefix)


@dataclass
class _LoggedReasoning:
    _digests: set[str] = field(default_factory=set)
    _read: int = 0

    def digests_in(self, state: ConversationState) -> set[str]:
        self._digests.update(each.digest for message in state.messages[self._read :] for each in message.attachments)
        self._read = len(state.messages)
        return self._digests
