"""The demo from start to finish."""

import asyncio
import logging
from pathlib import Path

from agent_framework.exceptions import ChatClientException
from rich.console import Console

from ..pages import require_writable
from ..show.page import write_page
from ..show.reading import story_of
from . import task
from .models import chosen_model, explained
from .report import model_notice, print_outcome
from .runs import compare

# So few that the stock run fits a small local model's context of 4,096 tokens.
_INVOICES_FOR_A_REAL_MODEL = 4


def run_demo(base_url: str | None, model_name: str | None, page: Path) -> bool:
    """Returns whether compaction left the stored history as it was."""
    model = chosen_model(base_url, model_name)
    require_writable(page)
    invoices = task.INVOICES if model.is_scripted else task.INVOICES[:_INVOICES_FOR_A_REAL_MODEL]
    # Fallbacks are on the screen and the page, so their warnings need not be printed as well.
    logging.getLogger("onrecord").addHandler(logging.NullHandler())
    console = Console(stderr=True)
    console.quiet = not console.is_terminal
    try:
        with console.status("Starting") as status:
            outcome = asyncio.run(compare(model, invoices, status.update))
    except ChatClientException as error:
        raise explained(error, base_url) from None
    story = story_of(outcome.packed.entries)
    write_page(story, page, notice=f"From onrecord demo. {model_notice(outcome)}")
    print_outcome(outcome, story, page)
    return outcome.history.first_difference is None
