"""Writes the report as one HTML page, and beside it a page for each conversation that it lists."""

from pathlib import Path
from urllib.parse import quote

from ...record.errors import InputError
from ...record.store import Store
from ...record.text import digest_of
from ..pages import is_ours, require_writable, write_html
from ..show.page import write_page
from ..show.reading import story_of
from .replay import Replayed
from .totals import Totals
from .trends import trend_of
from .wording import figures_of, replay_lines, token_lines, trouble_of


def write_report(totals: Totals, replay: Replayed | None, store: Store, path: Path) -> Path | None:
    """Gives the folder of the conversations' pages, if there are any. Those of an earlier report are removed."""
    require_writable(path)
    folder = path.with_name(f"{path.stem}-conversations")
    # A file's name is a digest, since an id may hold anything.
    pages = {each.id: folder / f"{digest_of(each.id)[:16]}.html" for each in totals.worst}
    try:
        for stale in filter(is_ours, folder.glob("*.html")):
            stale.unlink()
        if pages:
            folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}). Give --html another name.") from None
    links = {}
    for name, page in pages.items():
        if entries := store.read(name):
            write_page(story_of(entries), page)
            links[name] = f"./{quote(folder.name)}/{page.name}"
    figures = figures_of(totals)
    write_html(
        "report/page.html",
        path,
        totals=totals,
        figures=figures,
        trends={figure.outcome: trend_of(totals, figure.outcome) for figure in figures},
        tokens=token_lines(totals),
        replay=replay_lines(replay) if replay else [],
        worst=[(each, trouble_of(each), links.get(each.id)) for each in totals.worst],
    )
    return folder if pages else None
