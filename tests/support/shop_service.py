"""An ASGI service for gunicorn to preload. Importing it builds each pack and takes a turn with it, before the fork.

A request names the points of its turn at which the worker waits for all the others, or is killed.
"""

import asyncio
import json
import multiprocessing
import os
import signal
import uuid
from collections import Counter
from itertools import product

from sqlalchemy import Engine, event

from onrecord.compaction import AuditedSummarizer
from onrecord.plugins.permissions import outcomes
from onrecord.plugins.testing import Call, ScriptedModel
from onrecord.record.store import Store
from onrecord.telemetry import Telemetry, TelemetrySettings
from support.hosts import Host
from support.office import BUDGET, letters, past_turns

SETUP = json.loads(os.environ["SHOP_SETUP"])
TOOLS = ("pay", "credit", "refund")
PERMISSIONS = {
    "rules": [{"tool": TOOLS, "effect": "ask"}],
    "grants": [{"tool": "pay", "uses": 1}, {"tool": "credit", "uses": 2, "per": "user"}],
}
everyone = multiprocessing.get_context("fork").Barrier(SETUP["workers"], timeout=60)
plan, reached = {}, Counter()


def reach(point):
    reached[point] += 1
    if plan.get("meet") == point and reached[point] == 1:
        everyone.wait()
    if plan.get("die") == [point, reached[point]]:
        os.kill(os.getpid(), signal.SIGKILL)


def note(journal, **entry):
    """One write, so that it outlives the worker."""
    with open(journal, "a") as file:
        file.write(json.dumps({"pid": os.getpid(), **entry}) + "\n")


class KillableStore(Store):
    def append(self, conversation, events, after):
        entries = super().append(conversation, events, after)
        reach("appended")
        return entries


event.listen(Engine, "commit", lambda _: reach("commit"))


def lookup() -> str:
    """Read the balance."""
    return '{"balance": 4750}'


def spending(name):
    async def tool(case: str, amount: int) -> str:
        """Spend money."""
        reach("admitted")
        note("ran.jsonl", case=case, amount=amount)
        reach("ran")
        return f"Receipt {unique_word()}."

    tool.__name__ = name
    return tool


def unique_word():
    return letters(uuid.uuid4().int % 10**18)


def reply(request):
    """To `TOOL CASE AMOUNT ...` it looks up the balance, calls the tool, and repeats the start of the result."""
    said = next(message["content"] for message in reversed(request.messages) if message["role"] == "user")
    tool, case, amount, *_ = [*said.splitlines()[-1].split(), "", ""]
    if tool not in TOOLS:
        return f"Fine. {unique_word()}"
    if request.last["role"] == "user":
        return Call("lookup", id=unique_word())
    if "balance" in request.last["content"][:12]:
        reach("call")
        return Call(tool, {"case": case, "amount": int(amount)}, id=unique_word())
    return f"Told: {request.last['content'][:100].partition('918')[0]} {unique_word()}"


def summarize(request):
    reach("summary")
    return f"The records were read, batch {unique_word()}. The user approved the migration."


def built(host, enforce):
    def configure(builder):
        builder.use_record(store).use_telemetry(telemetry).use_enforcement(enforce).use_permissions(PERMISSIONS)
        builder.use_compaction(AuditedSummarizer(), max_tokens=BUDGET, background=True)
        builder.use_grounding("block", check_arguments=TOOLS)
        return builder.on_event(lambda event: note("heard.jsonl", case=event.conversation))

    model = ScriptedModel(then=reply, summary=summarize)
    return Host(host, model).chat(configure, tools=[lookup, *map(spending, TOOLS)])


async def take_turn(host, conversation, text, enforce=True, history=None, past=0, labels=None):
    chat = agents[host, enforce].opened(conversation, history)
    chat.labels = labels
    chat.load(past_turns(past))
    reach("start")
    turn = await chat.say(text)
    return {"text": turn.text, "paused": bool(turn.pending), "history": chat.saved()}


async def as_planned(request):
    """With a plan, the request has the worker to itself, and also waits for the work that its turn left behind."""
    if "plan" not in request:
        return await take_turn(**request)
    reached.clear()
    plan.update(request.pop("plan"))
    outcomes._PATIENCE_SECONDS = plan.get("patience", 60)
    earlier = asyncio.all_tasks()
    try:
        answer = await take_turn(**request)
        await asyncio.gather(*asyncio.all_tasks() - earlier)
        return {**answer, "reached": reached}
    finally:
        plan.clear()


async def app(scope, receive, send):
    if scope["type"] != "http":
        return
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body")
    answer = await as_planned(json.loads(body)) if scope["path"] == "/turn" else {}
    if scope["path"] == "/flush":
        await asyncio.to_thread(telemetry.flush)
    body = json.dumps({"pid": os.getpid(), **answer}).encode()
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % len(body))]})
    await send({"type": "http.response.body", "body": body})
    if scope["path"] == "/hold":  # It blocks the loop, so the next connection goes to another worker.
        everyone.wait()


async def warm_up():
    for host, enforce in agents:
        turn = {"conversation": f"warm-{host}-{enforce}", "text": "pay warm 4750", "past": 8, "plan": {}}
        await as_planned({"host": host, "enforce": enforce, **turn})


store = KillableStore(SETUP["record"])
telemetry = Telemetry(TelemetrySettings(exporter="otlp", endpoint=SETUP["collector"]))
agents = {key: built(*key) for key in product(SETUP["hosts"], (True, False))}
asyncio.run(warm_up())
telemetry.flush()
