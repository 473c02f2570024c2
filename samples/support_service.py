"""A support service for two tenants: streamed replies, and approvals that arrive later from the command line.

It reads onrecord.toml in the current folder. docs/rolling-out.md takes it from watching to enforcing.
"""

import hashlib
import json
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

import uvicorn
from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatCompletionClient
from endpoint import choose_model
from fastapi import FastAPI, Form, Header, HTTPException
from fastapi.responses import StreamingResponse
from support_desk import CUSTOMERS, INSTRUCTIONS, SCRIPT, TOOLS

from onrecord.plugins import Desk, GuardEvent
from onrecord.plugins.agent_framework import ClientBuilder, conversation

WAITING = "A colleague has to approve this. Please check back shortly.\n"


def announce(event: GuardEvent) -> None:
    if event.outcome == "ask" and event.enforced:
        print(f"{event.conversation} needs an approval of {event.tool}: run `onrecord pending`.", flush=True)


model, openai_client = choose_model(__doc__, SCRIPT)
chat_client = OpenAIChatCompletionClient(model=model, async_client=openai_client)
client = ClientBuilder.from_settings(chat_client, "onrecord.toml").on_event(announce).build()
desk = Desk.from_settings("onrecord.toml")
app = FastAPI()


@app.post("/tickets/{ticket}")
async def reply(
    ticket: str, customer: Annotated[str, Header()], text: Annotated[str, Form()] = ""
) -> StreamingResponse:
    """Answer `text`. Without any, go on with a ticket that was waiting for an approval."""
    if customer not in CUSTOMERS:  # A real service would check a token here.
        raise HTTPException(401, f"Send the header Customer, with one of {', '.join(CUSTOMERS)}.")
    name, labels = f"{customer}/{ticket}", {"tenant": CUSTOMERS[customer], "customer": customer}
    saved = Path("sessions", hashlib.sha256(name.encode()).hexdigest() + ".json")
    session = load(saved)
    if not text and await desk.pending(name):
        return StreamingResponse(iter([WAITING]), media_type="text/plain")

    agent = Agent(client, f"{INSTRUCTIONS} You are talking to the customer {customer}.", tools=TOOLS)
    with conversation(name, labels=labels):
        stream = agent.run(text or None, session=session, stream=True)

    async def chunks() -> AsyncIterator[str]:
        async for update in stream:
            yield update.text
        is_waiting = (await stream.get_final_response()).user_input_requests
        save(saved, session)
        yield WAITING if is_waiting else "\n"

    return StreamingResponse(chunks(), media_type="text/plain")


def load(path: Path) -> AgentSession:
    return AgentSession.from_dict(json.loads(path.read_bytes())) if path.exists() else AgentSession()


def save(path: Path, session: AgentSession) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.write_text(json.dumps(session.to_dict()), encoding="utf-8")


uvicorn.run(app, host="127.0.0.1", port=int(os.environ.get("PORT", "8000")), log_level="warning")
