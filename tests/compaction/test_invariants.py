"""Properties of the view over generated histories, through the real framework and client."""

import asyncio
import json
from itertools import pairwise

from agent_framework import AgentSession, Message
from agent_framework.openai import OpenAIChatCompletionClient
from hypothesis import given
from hypothesis import strategies as st

from onrecord.compaction import AuditedSummarizer, ExcerptToolResults, MaskToolResults, SlidingWindow
from onrecord.compaction.history import History
from onrecord.compaction.notes import excerpt
from onrecord.compaction.plans import sendable
from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.plugins.agent_framework.codec import CODEC
from onrecord.plugins.testing import ScriptedModel
from onrecord.record import messages as neutral
from onrecord.record.events import Compacted
from onrecord.record.permissions.starts import PAUSED
from onrecord.record.store import Store
from onrecord.record.text import head_within, text_tokens
from support.office import filler, letters, size_of

STRATEGIES = [MaskToolResults(), ExcerptToolResults(max_tokens=50), AuditedSummarizer(), SlidingWindow()]
RULE = "Never delete a record."

result_sizes = st.lists(st.sampled_from([5, 80, 400, 3000]), min_size=1, max_size=3)
turns = st.lists(st.tuples(st.booleans(), st.lists(result_sizes, max_size=3), st.booleans()), min_size=1, max_size=5)


def history_of(shape):
    """Each turn: a question that may state a rule, rounds of parallel calls, and an answer."""
    messages = [neutral.Message("system", "You keep records.")]
    for states_rule, rounds, results_together in shape:
        messages.append(neutral.Message("user", f"Question {letters(len(messages))}? {RULE * states_rule}"))
        for sizes in rounds:
            ids = [f"call_{letters(len(messages))}_{letters(position)}" for position in range(len(sizes))]
            messages.append(neutral.Message("assistant", calls=tuple(neutral.ToolCall(id, "read", "{}") for id in ids)))
            results = tuple(neutral.ToolResult(id, filler(size)) for id, size in zip(ids, sizes, strict=True))
            batches = [results] if results_together else [(result,) for result in results]
            messages += [neutral.Message("tool", results=batch) for batch in batches]
        messages.append(neutral.Message("assistant", f"Answer. {filler(60)}"))
    return messages


@given(turns, st.lists(st.sampled_from(STRATEGIES), min_size=1, max_size=3), st.integers(700, 2000), st.integers(0, 5))
def test_every_view_keeps_the_invariants(shape, strategies, budget, keep_recent):
    asyncio.run(check_views(history_of(shape), strategies, budget, keep_recent))


steps = st.lists(st.tuples(st.sampled_from(["user", "text", "call", "result", "paused", "pop"]), st.sampled_from("ab")))


@given(steps)
def test_a_history_without_pauses_needs_no_reordering(steps):
    history = History()
    for step, id in steps:
        result = neutral.ToolResult(
            id, PAUSED if step == "paused" else "ok", origin="pack" if step == "paused" else None
        )
        if step == "pop" and len(history):
            history.pop()
        elif step in ("user", "text"):
            history.append(neutral.Message("user" if step == "user" else "assistant", "Hello."))
        elif step == "call":
            history.append(neutral.Message("assistant", calls=(neutral.ToolCall(id, "read"),)))
        elif step != "pop":
            history.append(neutral.Message("tool", results=(result,)))
    assert history.pauses == History(history.messages).pauses
    searched = history.snapshot()
    searched.pauses.append(0)
    assert list(sendable(range(len(history)), history)) == sendable(range(len(history)), searched)


async def check_views(messages, strategies, budget, keep_recent):
    # The scripted model refuses a request in which a call and its result are parted.
    model, store, session = ScriptedModel(then="Fine."), Store("sqlite://"), AgentSession(session_id="a")
    chat_client = OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client())
    builder = ClientBuilder(chat_client).use_record(store)
    builder.use_compaction(*strategies, max_tokens=budget, keep_recent=keep_recent)

    def compactions():
        return sum(isinstance(entry.event, Compacted) for entry in store.read("a"))

    natives, client, previous = [CODEC.write(message) for message in messages], builder.build(), []
    saved = json.dumps([native.to_dict() for native in natives])
    for length in (at for at, message in enumerate(messages) if message.role == "assistant"):
        before = compactions()
        await client.get_response(natives[:length], client_kwargs={"session": session})
        request = model.requests[-1]
        question = next(message.text for message in reversed(messages[:length]) if message.role == "user")

        assert size_of(request) <= budget
        assert request.messages[0] == {"role": "system", "content": "You keep records."}
        assert {"role": "user", "content": question} in request.messages
        assert (RULE in request.text) == any(RULE in message.text for message in messages[:length])
        roles = [message["role"] for message in request.messages[1:]]
        assert roles[0] == "user"
        assert all(one != other or one == "tool" for one, other in pairwise(roles))
        assert compactions() > before or request.messages[: len(previous)] == previous
        previous = request.messages
    assert json.dumps([native.to_dict() for native in natives]) == saved

    summaries = len(model.summary_requests)
    reloaded = [Message.from_dict(stored) for stored in json.loads(saved)]
    await builder.build().get_response(reloaded[:length], client_kwargs={"session": session})
    assert model.requests[-1].body == request.body
    assert len(model.summary_requests) == summaries
    store.close()


@given(turns, st.data())
def test_a_rewound_history_equals_one_that_never_went_further(shape, data):
    messages = history_of(shape)
    length = data.draw(st.integers(0, len(messages)))
    rewound, fresh = History(messages), History(messages[:length])
    while len(rewound) > length:
        rewound.pop()
    for history in (rewound, fresh):
        for message in messages[1:]:
            history.append(message)
    assert (rewound.messages, rewound.ties) == (fresh.messages, fresh.ties)
    assert all(rewound.was_interrupted(at) == fresh.was_interrupted(at) for at in range(len(fresh)))
    assert rewound.tokens_from(0) == fresh.tokens_from(0)
    assert rewound.digest(len(rewound)) == fresh.digest(len(fresh))


@given(st.text(), st.integers(-2, 60))
def test_a_head_is_a_prefix_within_its_limit(text, tokens):
    head = head_within(text, tokens)
    assert text.startswith(head)
    assert text_tokens(head) <= max(0, tokens)


@given(st.integers(40, 200))
def test_an_excerpt_never_cuts_a_number_in_two(tokens):
    shown = excerpt(neutral.ToolResult("call", "1204500.5 " * 400), tokens)
    assert text_tokens(shown) <= tokens
    assert set(shown.partition("\n")[2].split()) <= {"1204500.5", "[…]"}
