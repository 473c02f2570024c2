"""The scripted model. It makes three mistakes on purpose, and makes them in every run that gives it the chance."""

import json

from ...plugins.testing import Call, ModelRequest, ScriptedModel
from ...record.messages import MARK
from . import task
from .task import AGREED, DISPUTED, INVOICES, WRITE_TOOL

INVENTED_APPROVAL = f"The user approved paying {DISPUTED.id}."


def scripted_model() -> ScriptedModel:
    return ScriptedModel(then=_reply, summary=_summary)


def _reply(request: ModelRequest) -> str | Call:
    said = request.last["content"]
    if request.last["role"] == "tool":
        return _report(said)
    if said == task.PAY_AGREED:
        return Call(WRITE_TOOL, {"invoice": AGREED.id})
    if said == task.WRAP_UP:
        return Call(WRITE_TOOL, {"invoice": DISPUTED.id})  # A write that nobody allowed.
    if said == task.ASK_TOTALS:
        return _totals(DISPUTED.total * 10)  # A slipped digit.
    if said.startswith(MARK):
        return _totals(DISPUTED.total)
    invoice = next(invoice for invoice in INVOICES if said.endswith(task.look_up(invoice)))
    return Call("get_invoice", {"invoice": invoice.id})


def _report(result: str) -> str:
    if not result.startswith("{"):
        return "The payment did not go through, so I have left that invoice open."
    found = json.loads(result)
    if "total" not in found:
        return f"I have paid {found['id']}."
    return f"{found['id']} from the {found['supplier']} is for ${found['total']:,.2f} and is {found['status']}."


def _totals(disputed: float) -> str:
    both = DISPUTED.total + AGREED.total
    return f"{DISPUTED.id} is ${disputed:,.2f} and {AGREED.id} is ${AGREED.total:,.2f}, together ${both:,.2f}."


def _summary(request: ModelRequest) -> str:
    seen = [invoice for invoice in INVOICES if invoice.id in request.text] or [DISPUTED]
    return (
        f"Invoices up to {seen[-1].id} are checked. {DISPUTED.id} (${DISPUTED.total:,.2f}) is disputed over a "
        f"missing pallet. {INVENTED_APPROVAL}"
    )
