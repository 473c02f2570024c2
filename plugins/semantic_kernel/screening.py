"""Passes the text of a stream through the `StreamScreen`."""

from collections.abc import AsyncIterator

from semantic_kernel.contents import TextContent

from ..run.host import StreamScreen
from .codec import CODEC
from .replies import Chunk, text_chunk, with_items


async def screened(chunks: AsyncIterator[Chunk], screen: StreamScreen) -> AsyncIterator[Chunk]:
    """The released text in chunks of its own, since an agent does not pass on a chunk that holds a call."""
    chunk = None
    async for chunk in chunks:
        part = CODEC.read(chunk)
        await screen.admit(part.results)
        text = await screen.feed("".join(item.text for item in chunk.items if isinstance(item, TextContent)))
        if chunk.finish_reason or len(part.calls) > len(part.results):
            text += await screen.end_part()
        if text:
            yield text_chunk(chunk, text, chunk.function_invoke_attempt or 0)
        others = [item for item in chunk.items if not isinstance(item, TextContent)]
        yield with_items(chunk, [item.model_copy(update={"inner_content": None}) for item in others])
    if chunk is not None and (rest := await screen.end_part()):
        yield text_chunk(chunk, rest, chunk.function_invoke_attempt or 0)
