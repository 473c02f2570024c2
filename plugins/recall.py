"""The `recall` tool: finds what compaction has hidden. Its docstring and annotations are what the model reads."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from ..audit.text.words import stem
from ..record.messages import MARK, Message
from ..record.pacing import giving_way
from ..record.pools import pool_for
from .run.scope import required_tool

_PAGE_CHARACTERS = 1500
_HITS_PER_PAGE = 5
_CONTEXT_CHARACTERS = 120
_MOST_WORDS = 20
_SEARCHED_FOR_ONE_READ = 100  # Searching a text is that much quicker than reading it for numbers or rules.
# Pairs of characters stand in for words in scripts without spaces.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W_]+(?:[-_./@][^\W_]+)*")


@dataclass(frozen=True)
class _Recalled:
    id: str
    about: str
    text: str


async def recall(
    query: Annotated[str, "Words or an identifier to look for; empty lists everything"] = "",
    call_id: Annotated[str, "Read this call's result, or this message, instead of searching"] = "",
    page: Annotated[int, "Which page, from 1"] = 1,
) -> str:
    """Search or read this conversation's earlier tool results and messages, including those now hidden or shortened."""
    state = required_tool().log.state
    messages, pool = list(state.messages), pool_for(state.estimated_bytes // _SEARCHED_FOR_ONE_READ)
    # The mark keeps this reply from counting as evidence. Only the original results can.
    return f"{MARK} " + await pool.run(_answer, messages, query, call_id, page)


def _answer(messages: Sequence[Message], query: str, wanted: str, page: int) -> str:
    passages = list(_passages(messages))
    if wanted:
        text = "\n".join(passage.text for passage in passages if passage.id == wanted)
        if not text:
            return "No result is on record for that call id. Search with a query to find one."
        pages = [text[at : at + _PAGE_CHARACTERS] for at in range(0, len(text), _PAGE_CHARACTERS)]
    else:
        hits = _search(passages, query)
        if not hits:
            return "No earlier result matches. Try other words."
        pages = ["\n".join(hits[at : at + _HITS_PER_PAGE]) for at in range(0, len(hits), _HITS_PER_PAGE)]
    if not 1 <= page <= len(pages):
        return f"There is no such page; the last is {len(pages)}."
    return f"Page {page} of {len(pages)}:\n{pages[page - 1]}"


def _passages(messages: Sequence[Message]) -> Iterator[_Recalled]:
    """Results, and what the user and the agent wrote before the current request. Instructions are not among them."""
    request = max((at for at, m in enumerate(messages) if m.role == "user" and not m.origin), default=0)
    calls: dict[str, str] = {}
    for at, message in enumerate(giving_way(messages)):
        calls |= {call.id: f"{call.name}({call.arguments[:_CONTEXT_CHARACTERS]})" for call in message.calls}
        if message.text and message.role in ("user", "assistant") and not message.origin and at < request:
            yield _Recalled(
                f"message-{at}", "written by the user" if message.role == "user" else "your reply", message.text
            )
        for result in (result for result in message.results if result.origin != "pack"):
            yield _Recalled(result.call_id, calls.get(result.call_id) or result.name, result.text)


def _search(passages: Sequence[_Recalled], query: str) -> list[str]:
    """The passages with the most and the rarest of the query's words first, and among equals the newest."""
    words = list(dict.fromkeys(map(_root, _WORD.findall(query.lower()))))[:_MOST_WORDS]
    texts = [f"{passage.text}\n{passage.about}".lower() for passage in giving_way(passages)]
    found = [[word for word in words if word in text] for text in giving_way(texts)]
    weights = {word: math.log(1 + len(texts) / max(1, sum(word in each for each in found))) for word in words}
    hits = []
    for at in sorted(range(len(texts)), key=lambda at: (sum(weights[word] for word in found[at]), at), reverse=True):
        if found[at] or not words:
            passage, rarest = passages[at], max(found[at], key=weights.__getitem__, default="")
            place = max(0, texts[at].find(rarest, 0, len(passage.text)))
            snippet = passage.text[max(0, place - _CONTEXT_CHARACTERS) : place + _CONTEXT_CHARACTERS]
            hits.append(f"- call_id {passage.id}, {passage.about}, page {place // _PAGE_CHARACTERS + 1}: {snippet}")
    return hits


def _root(word: str) -> str:
    """The part of a word that its other forms share, such as "deliver" for "deliveries"."""
    root = stem(word).removesuffix("i")
    return root if len(root) > 3 and word.startswith(root) else word
