"""`onrecord score-reader`: says whether a model can be trusted to read summaries."""

from typing import Annotated

import typer

from ..options import JobsOption, SettingsOption


def score_reader(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A name under [models]. Default: the reader or summarizer.")
    ] = None,
    settings: SettingsOption = None,
    jobs: JobsOption = 4,
) -> None:
    """Have a model read 24 built-in summaries in 11 languages, and say whether to trust it.

    Exit status: 0 if it can be trusted, 1 if not, 2 for bad input or a model that does not answer.
    """
    import asyncio

    from ...plugins.settings import load_settings
    from ..audit.reader_score import chosen, score
    from ..terminal import plain

    loaded = load_settings(settings)
    auditor = loaded.audit.auditor(loaded.endpoints([chosen(name, loaded)]))
    result = asyncio.run(score(auditor, jobs))
    print(plain("\n".join(result.in_words())))
    raise typer.Exit(0 if result.is_trustworthy else 1)
