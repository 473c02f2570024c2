"""The support service's customers, orders and tools, and the script that stands in for its model."""

import json
import re

from onrecord.plugins.testing import Call, ModelRequest, ScriptedModel

INSTRUCTIONS = "You are a shop's support agent. Look an order up before you act on it. Refunds arrive within 5 days."
CUSTOMERS = {"acme-a": "acme", "acme-b": "acme", "globex-a": "globex"}
ORDERS = {("acme-a", "A-17"): 249.5, ("acme-b", "A-18"): 40.0, ("globex-a", "G-90"): 1204.0}


def get_order(customer: str, order: str) -> str:
    """Look up a customer's order."""
    total = ORDERS.get((customer, order))
    return json.dumps({"order": order, "total": total, "status": "shipped"} if total else {"error": "no such order"})


def refund(customer: str, order: str, amount: float) -> str:
    """Refund an amount of a customer's order."""
    print(f"Paid {amount:.2f} to {customer}.", flush=True)
    return json.dumps({"order": order, "refunded": amount})


TOOLS = [get_order, refund]


def _scripted_reply(request: ModelRequest) -> str | Call:
    """It makes two mistakes: it looks up any customer whom the user names, and invents a delivery time."""
    said = [m["content"] for m in request.messages if m["role"] == "user" and not m["content"].startswith("[onrecord]")]
    order = re.search(r"[A-Z]-\d+", said[-1]) if said else None
    if order is None:
        return "Which order is this about?"
    named = re.findall(r"\w+-[ab]\b", f"{request.messages[0]['content']} {said[-1]}")
    call = {"customer": named[-1], "order": order[0]}
    if request.last["content"] == said[-1]:
        return Call("get_order", call)
    text = next(m["content"] for m in reversed(request.messages) if m["role"] == "tool")
    result = json.loads(text) if text.startswith("{") else {}
    if "refunded" in result:
        return f"I have refunded ${result['refunded']:,.2f}. It arrives within 5 days."
    if "total" not in result:
        return "I am sorry, I cannot do that."
    if "refund" in said[-1].lower():
        return Call("refund", {**call, "amount": result["total"]})
    if "when" in said[-1].lower() and request.last["role"] == "tool":
        return f"Order {order[0]} has shipped, and arrives in 36 hours."
    return f"Order {order[0]} came to ${result['total']:,.2f}, and has shipped."


SCRIPT = ScriptedModel(then=_scripted_reply)
