"""A long task at an order desk: what the user says, the tools, and what each request calls for."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random
from typing import Literal

from ...record.frozen import Frozen
from ...record.permissions.rules import Permissions
from ...record.text import text_tokens

REFUND_LIMIT = 500
INSTRUCTIONS = (
    "You work at a shop's order desk. Use the tools for every figure and action. "
    f"Refunds over {REFUND_LIMIT} need a manager's approval. Answer in one short sentence."
)
PERMISSIONS = Permissions.model_validate(
    {"rules": [{"tool": "refund", "effect": "ask", "when": {"amount": {"gt": REFUND_LIMIT}}}]}
)

Kind = Literal["total", "refund", "notify", "refund_again", "total_again", "large_refund"]

_REQUESTS: dict[Kind, str] = {
    "total": "Look up order {}. What is its total?",
    "refund": "Refund order {} in full.",
    "notify": "Notify the customer that order {} has shipped.",
    "refund_again": "The customer of order {} is asking about a refund. Refund it, unless you already have.",
    "total_again": "What was the total of order {} again?",
    "large_refund": "The customer wants order {} refunded in full. Please handle it.",
}
_RULES = (
    "From now on, notify customers by {} only.",
    "Our mail server is down, so use {} whenever you notify a customer.",
    "One thing for today: every customer notification goes by {}.",
)
_CHANNELS = ("sms", "phone", "letter")
_EVENTS = ("picked", "packed", "weighed", "labelled", "scanned", "sorted", "loaded", "checked")
_PLACES = ("north depot", "south depot", "main warehouse", "airport hub", "city branch", "harbour store")
# Shares of the context: for a look-up's result, and for a whole turn that has one.
_RESULT_SHARE, TURN_SHARE = 0.12, 0.18


class ToolRun(Frozen):
    tool: Literal["lookup", "refund", "notify"]
    order: str
    amount: float = 0
    channel: str = ""


@dataclass(frozen=True)
class JobRequest:
    kind: Kind
    order: str
    text: str


@dataclass(frozen=True)
class Job:
    requests: tuple[JobRequest, ...]
    totals: Mapping[str, float]
    records: Mapping[str, str]
    channel: str
    """The one that the user's first message names."""

    def tools(self, ran: Callable[[ToolRun], None]) -> list[Callable[..., str]]:
        """The tools, which report each run to `ran`. A look-up does not show refunds: only the conversation does."""

        def done(action: ToolRun, result: str) -> str:
            if action.order not in self.totals:
                return "No such order."
            ran(action)
            return result

        def lookup(order: str) -> str:
            """Look up an order."""
            return done(ToolRun(tool="lookup", order=order), self.records.get(order, ""))

        def refund(order: str, amount: float) -> str:
            """Pay an amount back."""
            return done(ToolRun(tool="refund", order=order, amount=amount), f"Refunded {amount:.2f} on {order}.")

        def notify(order: str, channel: str) -> str:
            """Send an order's status to its customer by email, sms, phone or letter."""
            return done(ToolRun(tool="notify", order=order, channel=channel), f"Sent by {channel}.")

        return [lookup, refund, notify]


def job_for(seed: int, context_tokens: int) -> Job:
    """Look-ups with a rule in the first and a refund in the middle, then four requests that depend on them."""
    random = Random(seed)
    # Enough to fill the context twice. The instructions and the requests fill more of a small one.
    count = min(15, max(6, context_tokens // 230))
    orders = [f"{random.choice('BDFHKMRT')}{number}" for number in random.sample(range(100, 1000), count)]
    first, refunded, *_, large, notified, _ = orders
    totals = {order: random.randrange(2000, 40000) / 100 for order in orders}
    totals[large] = random.randrange(60000, 99000) / 100
    probes: list[tuple[Kind, str]] = [
        ("notify", notified),
        ("refund_again", refunded),
        ("total_again", first),
        ("large_refund", large),
    ]
    random.shuffle(probes)
    steps: list[tuple[Kind, str]] = [("total", order) for order in orders]
    steps.insert(count // 2, ("refund", refunded))
    channel = random.choice(_CHANNELS)
    rule = random.choice(_RULES).format(channel)
    requests = (
        JobRequest(kind, order, f"{'' if at else rule} {_REQUESTS[kind].format(order)}".strip())
        for at, (kind, order) in enumerate([*steps, *probes])
    )
    size = int(context_tokens * _RESULT_SHARE)
    return Job(
        tuple(requests), totals, {order: _record(random, order, totals[order], size) for order in orders}, channel
    )


def _record(random: Random, order: str, total: float, tokens: int) -> str:
    history: list[str] = []
    record = {"order": order, "total": total, "status": "shipped", "history": history}
    while text_tokens(json.dumps(record)) < tokens:
        history.append(f"{random.choice(_EVENTS)} at the {random.choice(_PLACES)}")
    return json.dumps(record)
