"""`onrecord study side-by-side`: long tasks with no compaction, each framework's summarization, and the pack."""

import sys
from typing import Annotated

import typer

from ..options import SettingsOption, as_url
from ..terminal import plain
from .study_options import (
    ApiKeyEnv,
    AzureEndpoint,
    BaseUrl,
    Names,
    Out,
    given_among,
    listed,
    model_of,
    planned,
    require_extra,
    without_logs,
)


def side_by_side(
    out: Out,
    model: Annotated[str, typer.Option(help="A model's id, or a name under [models] in the settings.")],
    base_url: BaseUrl = None,
    azure_endpoint: AzureEndpoint = None,
    api_key_env: ApiKeyEnv = None,
    episodes: Annotated[int | None, planned("the most tasks, each run in every arm. Default: 30.")] = None,
    minutes: Annotated[float | None, planned("begin no task after this long. Default: no limit.")] = None,
    seed: Annotated[int | None, planned("the seed. Default: 0.")] = None,
    arms: Annotated[Names, planned("uncompacted, agent-framework, semantic-kernel, pack. Default: all.")] = None,
    context_tokens: Annotated[int | None, planned("the size of the context that fills. Default: 4000.")] = None,
    reply_tokens: Annotated[int | None, planned("the longest reply, summary or reading. Default: 4000.")] = None,
    temperature: Annotated[float | None, planned("the temperature. Default: the endpoint's.")] = None,
    settings: SettingsOption = None,
) -> None:
    """Compare the pack with the stock frameworks on long tasks. The same command resumes a run.

    Exit status: 0 finished, 2 bad usage or an endpoint that cannot be used.
    """
    options = dict(locals())  # The plan's fields have the names of their options.
    require_extra()
    import asyncio

    from ...plugins.settings.loading import load_settings
    from ...plugins.settings.validation import validated
    from ...record.store import Store
    from ...study.clients import Endpoint
    from ...study.folder import fix_plan, read_plan
    from ...study.side_by_side.plan import SideBySidePlan
    from ...study.side_by_side.report import write_report
    from ...study.side_by_side.run import run_side_by_side, wiring_of

    address = {"base_url": base_url, "azure_endpoint": azure_endpoint, "api_key_env": api_key_env}
    subject = model_of(model, load_settings(settings), address)
    given = given_among(SideBySidePlan.model_fields, {**options, "model": subject.model, "arms": listed(arms)})
    plan = validated(SideBySidePlan, dict(read_plan(out, SideBySidePlan) or {}) | given, "the study's options")
    # A missing extra or key is found before the plan is fixed.
    wirings, endpoint = {arm: wiring_of(arm) for arm in plan.arms}, Endpoint(subject.client(), subject.base_url)
    fix_plan(out, plan)

    def progress(episode: int) -> None:
        print(f"Episodes finished: {episode + 1}", file=sys.stderr)

    try:
        with Store(as_url(str(out.absolute() / "record.db"))) as store, without_logs():
            asyncio.run(run_side_by_side(out, plan, wirings, endpoint, store, progress))
    finally:
        report = write_report(out, plan)
    print(plain("\n".join([*report.headlines, f"Report: {report.page}"])))
