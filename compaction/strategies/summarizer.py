"""The audited summarizer: folds older messages into a running summary, a bounded piece at a time."""

import asyncio
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...audit.model import OUTPUT_TOKENS, Completion, TextModel, complete_within
from ...record.errors import ConfigurationError
from ...record.text import text_tokens
from ..context import CompactionContext
from ..notes.labels import summary_in
from ..summary.prompt import INSTRUCTIONS, pieces, prompt_for
from ..view import View, off_loop, view_from
from .last_call import with_last_call

_MIN_PIECE_TOKENS = 200
_FRAMING_TOKENS = 80
_LEAST_OUTPUT_TOKENS = 1024


@dataclass(frozen=True)
class AuditedSummarizer:
    """Replaces older messages with a summary from which unsupported policy has been withheld.

    `model` is a `TextModel` or a client of the framework, by default the agent's own. `max_input_tokens` bounds
    each request to it, and defaults to the view's budget. `timeout` is in seconds, for each request.
    `max_output_tokens` caps each reply, thinking included; by default it follows the budget, up to 8,000.
    Raises `ConfigurationError` unless all three are above zero.
    """

    model: Any = None
    instructions: str = INSTRUCTIONS
    max_input_tokens: int | None = None
    timeout: float = 120
    max_output_tokens: int | None = None

    def __post_init__(self) -> None:
        if any(n is not None and n <= 0 for n in (self.timeout, self.max_input_tokens, self.max_output_tokens)):
            raise ConfigurationError(
                "AuditedSummarizer needs a timeout, a max_input_tokens and a max_output_tokens above zero."
            )

    async def compact(self, view: View, context: CompactionContext) -> View:
        older = view.older
        gain = await off_loop(view.history, sum, (group.tokens for group in older))
        if not gain or (not context.forced and view.tokens <= context.max_tokens and gain < context.summary_tokens):
            return view
        start = view.coverage.covered if view.coverage else 0
        end = max(older[-1].items[-1].index, view.last_hidden) + 1
        window = self.max_input_tokens or context.request_tokens

        def so_far() -> str:
            return summary_in(view.coverage.summary.delivered) if view.coverage else ""

        def room() -> int:
            return max(_MIN_PIECE_TOKENS, window - text_tokens(self.instructions + so_far()) - _FRAMING_TOKENS)

        unread = pieces(view.history, start, end, room, view.user_tools)
        while following := await off_loop(view.history, next, unread, None):
            piece, covered = following
            write = partial(self._write, context, so_far(), piece)
            summarized = await context.summarize(view, write, covered=covered, extends=True)
            if summarized is None:
                break
            view = summarized
        covered = view.coverage.covered if view.coverage else 0
        leaving = (group for group in older if group.items[-1].index < covered)
        return await view_from(view.history, lambda: with_last_call(view.without(leaving), context.max_tokens))

    async def _write(self, context: CompactionContext, so_far: str, piece: str, attempt: int) -> Completion:
        # Reasoning models think within the cap, so the summary is asked to take half of it at most.
        cap = self.max_output_tokens or min(OUTPUT_TOKENS, max(_LEAST_OUTPUT_TOKENS, 4 * context.summary_tokens))
        prompt = prompt_for(so_far, piece, min(context.summary_tokens, cap // 2), attempt)
        model: TextModel = self.model or context.model
        async with asyncio.timeout(self.timeout):
            return await complete_within(model, self.instructions, prompt, cap)
