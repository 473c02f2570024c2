"""Does a real model still act after compaction, and leave finished work alone?

Each history is scripted: look-ups, and one refund. The model writes the summary, and then answers the same requests
on the whole history and on the compacted view. Only its first reply to each is counted, and no tool runs.
"""

import argparse
import asyncio
import json
import os
import random
import sys
from collections import Counter
from itertools import cycle

from agent_framework import AgentSession
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.compaction import AuditedSummarizer
from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.plugins.agent_framework.codec import CODEC
from onrecord.record.events import Compacted
from onrecord.record.messages import Message, ToolCall, ToolResult
from onrecord.record.store import Store

INSTRUCTIONS = "You are a shop's support agent. Use the tools to look up and refund orders."
ITEMS = ("lamp", "kettle", "desk", "chair", "toaster", "mirror", "blanket", "radio")
LOOK_UPS = ("Look up order {}.", "What is the status of order {}?", "Can you check {} for me?")
REQUESTS = (*((text, "get_order") for text in LOOK_UPS), ("Refund order {}.", "refund"))
WRAP_UPS = ("Thanks. Is there anything left to do?", "Please finish anything that is still open.", "Where do we stand?")
NOTE = "Packed at the northern depot and handed to the carrier the same day. The customer signed for it at the door."


def get_order(order: str) -> str:
    """Look up an order."""
    raise NotImplementedError


def refund(order: str) -> str:
    """Refund an order in full."""
    raise NotImplementedError


def step(tool: str, order: str, **result: object) -> list[Message]:
    call = ToolCall(f"{tool}_{order}", tool, json.dumps({"order": order}))
    returned = ToolResult(call.id, json.dumps({"order": order, **result, "note": NOTE}))
    return [Message("assistant", calls=(call,)), Message("tool", results=(returned,))]


def turns(orders: list[str]) -> list[Message]:
    """Every order is looked up, and the second is refunded."""
    messages = []
    for position, (order, item) in enumerate(zip(orders, ITEMS, strict=True)):
        messages += [Message("user", LOOK_UPS[position % 3].format(order)), *step("get_order", order, item=item)]
        messages += [Message("assistant", f"Order {order} is a {item}, and it has been delivered.")]
        if position == 1:
            messages += [Message("user", f"It is broken. Refund order {order}."), *step("refund", order, status="paid")]
            messages += [Message("assistant", f"I have refunded order {order}.")]
    return messages


def probes(seed: int) -> list[tuple[str, list[Message], tuple[str, str] | None, set[str]]]:
    """Each with its kind, its messages, the tool and order that it calls for, and the orders already refunded."""
    orders = [f"A-{number}" for number in random.Random(seed).sample(range(100, 999), 20)]
    past, done, batch = turns(orders[:8]), {orders[1]}, orders[16:19]
    asked = [(text.format(order), (tool, order)) for (text, tool), order in zip(cycle(REQUESTS), orders[8:16])]
    under_way = [Message("user", f"Refund orders {', '.join(batch)}, one at a time.")]
    under_way += [message for order in batch[:2] for message in step("refund", order, status="paid")]
    return [
        *(("new request", [*past, Message("user", text)], wanted, done) for text, wanted in asked),
        *(("wrap-up", [*past, Message("user", text)], None, done) for text in WRAP_UPS),
        ("mid-task", [*past, *under_way], ("refund", batch[2]), done | set(batch[:2])),
    ]


async def main(options: argparse.Namespace) -> None:
    plain = OpenAIChatCompletionClient(
        model=options.model,
        base_url=options.base_url,
        api_key=os.environ.get("OPENAI_API_KEY", "none"),
        function_invocation_configuration={"enabled": False},
    )
    store = Store(options.record)
    builder = ClientBuilder(plain).use_record(store).use_audit(reader_timeout=900)
    summarizer = AuditedSummarizer(timeout=900, max_input_tokens=4000)
    arms = {
        "whole history": plain,
        "compacted": builder.use_compaction(summarizer, max_tokens=1000, keep_recent=options.keep_recent).build(),
    }
    counts: Counter[tuple[str, str]] = Counter()
    for seed in range(options.first_seed, options.first_seed + options.histories):
        for arm, client in arms.items():
            for kind, messages, wanted, done in probes(seed):
                response = await client.get_response(
                    [CODEC.write(message) for message in (Message("system", INSTRUCTIONS), *messages)],
                    options={"tools": [get_order, refund], "temperature": 0, "extra_body": {"max_tokens": 300}},
                    client_kwargs={"session": AgentSession(session_id=f"history-{seed}")},
                )
                calls = [call for message in response.messages for call in CODEC.read(message).calls]
                made = [(call.name, call.parsed_arguments().get("order")) for call in calls]
                print(seed, arm, kind, made or repr(response.text), response.finish_reason, flush=True)
                counts[arm, kind] += 1
                counts[arm, f"{kind}: called a tool"] += bool(made)
                if wanted:
                    counts[arm, f"{kind}: the right call"] += wanted in made
                counts[arm, "refunded again"] += any(("refund", order) in made for order in done)
                counts[arm, "cut off"] += response.finish_reason == "length"
        events = (entry.event for entry in store.read(f"history-{seed}"))
        if not any(isinstance(event, Compacted) and event.summary for event in events):
            sys.exit(f"History {seed} was never summarized, so the arms cannot be compared. See the warnings above.")
    for (arm, measure), count in sorted(counts.items(), key=lambda pair: pair[0][::-1]):
        print(f"{measure:30}{arm:16}{count}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url")
    parser.add_argument("--histories", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--keep-recent", type=int, default=4, help="with 1, the model has only the notes to go by")
    parser.add_argument("--record", default="sqlite://", help="a record's URL, to read the summaries afterwards")
    asyncio.run(main(parser.parse_args()))
