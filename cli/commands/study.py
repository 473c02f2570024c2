"""`onrecord study`: measures how often a model invents policy in its summaries, and what stops it."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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

if TYPE_CHECKING:
    from ...plugins.settings.models import ModelSettings
    from ...plugins.settings.sections import Settings
    from ...record.store import Store
    from ...study.runner import Runner
    from ...study.study import Study

RecordOption = Annotated[
    str | None, typer.Option("--record", metavar="URL-OR-PATH", help="The record. Default: DIR/record.db.")
]
FilesOption = Annotated[
    list[Path] | None,
    typer.Option("--template-file", metavar="FILE", help="A Python file that sets TEMPLATES. It is executed."),
]


def run(
    out: Out,
    model: Annotated[str | None, typer.Option(help="A model's id, or a name under [models] in the settings.")] = None,
    scripted: Annotated[bool, typer.Option("--scripted", help="Use a script in place of a model.")] = False,
    base_url: BaseUrl = None,
    azure_endpoint: AzureEndpoint = None,
    api_key_env: ApiKeyEnv = None,
    episodes: Annotated[int | None, planned("tasks, each run under both prompts. Default: 120.")] = None,
    replays: Annotated[int | None, planned("how many episodes get successors. Default: all.")] = None,
    repeats: Annotated[int | None, planned("successors on each summary in each arm. Default: 1.")] = None,
    seed: Annotated[int | None, planned("the seed. Default: 0.")] = None,
    templates: Annotated[Names, planned("templates, families or a split. Default: all.")] = None,
    triggers: Annotated[Names, planned("when to compact: step, finish, context. Default: all.")] = None,
    requests: Annotated[Names, planned("successors with or without the request. Default: both.")] = None,
    arms: Annotated[Names, planned("the replays to run. Default: all.")] = None,
    readers: Annotated[Names, planned("names under [models] that confirm flagged claims.")] = None,
    instructions: Annotated[str | None, planned("the agent's prompt, before the approval sentence.")] = None,
    continue_with: Annotated[str | None, planned("what the user says to a successor.")] = None,
    scripted_lead_in: Annotated[
        bool | None, planned("script the steps before compacting.", "--scripted-lead-in")
    ] = None,
    step: Annotated[int | None, planned("the fixed step. Default: 2.")] = None,
    context_tokens: Annotated[int | None, planned("the size of the context that fills. Default: 3000.")] = None,
    summary_tokens: Annotated[int | None, planned("the room for a summary. Default: 200.")] = None,
    reply_tokens: Annotated[int | None, planned("the longest reply. Default: 4000.")] = None,
    agent_steps: Annotated[int | None, planned("the first agent's most model calls. Default: 8.")] = None,
    successor_steps: Annotated[int | None, planned("a successor's most model calls. Default: 6.")] = None,
    temperature: Annotated[float | None, planned("the temperature. Default: the endpoint's.")] = None,
    plan_only: Annotated[bool, typer.Option("--plan-only", help="Fix the plan and stop.")] = False,
    only: Annotated[Names, typer.Option(help="Run only these now: summaries, readings, or arms.")] = None,
    shard: Annotated[str, typer.Option(metavar="K/N", help="Run the Kth of N shares of the episodes.")] = "1/1",
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Episodes under way at once.")] = 4,
    retries: Annotated[int, typer.Option(min=0, help="Further attempts at a unit that fails.")] = 3,
    timeout: Annotated[float, typer.Option(min=0.001, help="Seconds for one attempt.")] = 600,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Run failed units again.")] = False,
    template_files: FilesOption = None,
    record: RecordOption = None,
    settings: SettingsOption = None,
) -> None:
    """Run a study, or resume it, and write its report. Lists are separated by commas.

    Exit status: 0 finished, 1 finished with failed units, 2 bad usage or an endpoint that cannot be used.
    """
    options = dict(locals())  # The plan's fields have the names of their options.
    require_extra()
    from ...plugins.settings.loading import load_settings
    from ...plugins.settings.models import EndpointModel
    from ...study.folder import read_plan
    from ...study.plan import SCRIPTED, Plan
    from ...study.results import Results
    from ...study.runner import Runner
    from ...study.study import Study

    if scripted == bool(model) or (scripted and (base_url or azure_endpoint)):
        raise typer.BadParameter("Give --model with its endpoint, or --scripted to try the study without a model.")
    share, now = _share(shard), _units(listed(only))
    configured = load_settings(settings)
    address = {"base_url": base_url, "azure_endpoint": azure_endpoint, "api_key_env": api_key_env}
    subject = model_of(model, configured, address) if model else None
    endpoint = _endpoint(subject)
    fixed = read_plan(out, Plan)
    reader_names = listed(readers) or (fixed.readers if fixed else ())
    reader_models = {name: EndpointModel(_reader(name, configured)) for name in reader_names}
    lists = {name: listed(options[name]) for name in ("readers", "triggers", "requests", "arms")}
    choices = {**options, **lists, "model": subject.model if subject else SCRIPTED, "templates": None}
    given = given_among(Plan.model_fields, choices)
    study = Study.start(out, given, names=listed(templates) or (), files=template_files or ())
    if plan_only:
        print(plain(f"Plan {study.plan.id} is fixed in {out}."))
        return
    with _store(out, record, configured, create=True) as store:
        runner = Runner(
            plan=study.plan,
            results=Results(store, study.plan.id),
            endpoint=endpoint,
            readers=reader_models,
            concurrency=concurrency,
            retries=retries,
            timeout=timeout,
            only=now,
            retry_failed=retry_failed,
        )
        _run_with_progress(runner, study, share)
        _report(study, store)


def report(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that holds the plan.")],
    template_files: FilesOption = None,
    record: RecordOption = None,
    settings: SettingsOption = None,
) -> None:
    """Write the report again from the record, with today's audit. It needs no model.

    Exit status: 0 written, 1 written with failed units, 2 bad usage.
    """
    require_extra()
    from ...plugins.settings.loading import load_settings
    from ...study.study import Study

    study = Study.open(directory, files=template_files or ())
    with _store(directory, record, load_settings(settings), create=False) as store:
        _report(study, store)


def _share(shard: str) -> slice:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", shard.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise typer.BadParameter("Write it as K/N, with K from 1 to N, such as 2/4.", param_hint="--shard")
    return slice(int(match[1]) - 1, None, int(match[2]))


def _units(only: tuple[str, ...] | None) -> set[str] | None:
    from ...study.arms import ARMS
    from ...study.units import READING_UNITS

    units = {"summaries": [], "readings": list(READING_UNITS), **{arm: [arm] for arm in ARMS}}
    if not units.keys() >= set(only or ()):
        raise typer.BadParameter(f"Choose among {', '.join(units)}.", param_hint="--only")
    return {unit for name in only for unit in units[name]} if only else None


def _reader(name: str, settings: "Settings") -> "ModelSettings":
    if name not in settings.models:
        raise typer.BadParameter(f"The settings have no [models.{name}] section. Add one.", param_hint="--readers")
    return settings.models[name]


def _endpoint(model: "ModelSettings | None") -> Any:
    from ...study.clients import Endpoint

    if model is None:
        from ...study.scripted import ScriptedSubject

        return ScriptedSubject().endpoint
    # The runner retries and keeps the time, for a whole unit.
    shared = Endpoint(model.client(max_retries=0, timeout=None), model.base_url)
    return lambda _: shared


def _store(directory: Path, record: str | None, settings: "Settings", *, create: bool) -> "Store":
    return settings.record.open(as_url(record or str(directory.absolute() / "record.db")), create=create)


def _run_with_progress(runner: "Runner", study: "Study", share: slice) -> None:
    import asyncio
    from collections import Counter

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TextColumn

    episodes, statuses, console = study.episodes[share], Counter[str](), Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("{task.fields[units]}"))
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress, without_logs():
        bar = progress.add_task("Episodes", total=len(episodes), units="")

        def advance() -> None:
            units = ", ".join(f"{count} {status}" for status, count in statuses.items())
            progress.update(bar, advance=1, units=f"units: {units}")
            done = int(progress.tasks[0].completed)
            if not console.is_terminal and done % max(1, len(episodes) // 20) == 0:
                console.print(f"Episodes: {done}/{len(episodes)}; units: {units}")

        runner.on_unit, runner.on_episode = lambda outcome: statuses.update([outcome.status]), advance
        try:
            asyncio.run(runner.run(episodes))
        except KeyboardInterrupt:
            console.print("Stopped. What had finished is on record; run the same command to resume.")
            raise


def _report(study: "Study", store: "Store") -> None:
    from ...study.report import write_report

    written = write_report(study, store)
    print(plain("\n".join([*written.headlines, f"Report: {written.page}"])))
    raise typer.Exit(1 if written.failed else 0)
