"""Passes the text of a stream through the `StreamScreen`."""

from collections.abc import AsyncIterable, AsyncIterator

from agent_framework import ChatResponseUpdate as Update
from agent_framework import Content, Message

from ...record.messages import ToolCall
from ..run.host import StreamScreen, named_after
from .codec import CODEC, found_in
from .internals import dropped_evidence
from .replies import without_text


async def screened(updates: AsyncIterable[Update], screen: StreamScreen) -> AsyncIterator[Update]:
    """Each update, with the text that the screen has released by then in place of its own."""
    calls: dict[str, ToolCall] = {}
    written: list[str] = []
    message_id = None
    async for update in updates:
        if update.message_id not in (None, message_id):
            if rest := await screen.end_part():
                yield Update(contents=_text(rest), role="assistant", message_id=message_id)
            message_id, written = update.message_id, []
        await screen.admit(dropped_evidence(update))
        shown = without_text(update)
        others, shown.contents = iter(shown.contents), []
        for content in update.contents:
            await screen.admit(found_in([content]))
            if content.type == "text":
                shown.contents += _text(await screen.feed(_new_text(content, written)), content)
                continue
            part = CODEC.read(Message("assistant", [content]))
            if part.calls or part.results:
                calls.update((call.id, call) for call in part.calls if call.name)
                await screen.admit(named_after(calls.values(), (result for result in part.results if result.text)))
                shown.contents += _text(await screen.end_part())
                written.clear()
            shown.contents.append(next(others))
        if update.finish_reason:
            shown.contents += _text(await screen.end_part())
        yield shown
    if rest := await screen.end_part():
        yield Update(contents=_text(rest), role="assistant", message_id=message_id)


def _new_text(content: Content, written: list[str]) -> str:
    """The Responses API ends each part by giving all of it again, to replace its pieces."""
    text = content.text or ""
    if content.merge_mode != "replace":
        written.append(text)
        return text
    before = "".join(written)
    written.clear()
    return text.removeprefix(before) if text.startswith(before) else ""


def _text(text: str, source: Content | None = None) -> list[Content]:
    annotations = source.annotations if source else None
    return [Content.from_text(text, annotations=annotations, merge_mode="append")] if text or annotations else []
