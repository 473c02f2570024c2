"""What the installed onrecord offers to programs, found by inspecting it and by running it.

To add a release to the net, run this in an empty folder with that release installed:

    PYTHONPATH=CLONE/tests python -m support.surface CLONE/tests/compatibility/releases/VERSION
"""

import ast
import asyncio
import dataclasses
import importlib
import inspect
import json
import pkgutil
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from pydantic import BaseModel
from typer.main import get_command

from onrecord.cli.main import app
from onrecord.plugins import Settings
from onrecord.telemetry import Telemetry, TelemetrySettings
from support import ROOT, spans
from support.jaeger import Jaeger
from support.otlp import OtlpReceiver
from support.records import onrecord
from support.warehouse import Warehouse

PACKAGES = "audit.numbers audit.policy compaction plugins plugins.agent_framework plugins.semantic_kernel "
PACKAGES += "plugins.testing record record.transcripts study telemetry"
PACKAGES = [f"onrecord.{name}" for name in PACKAGES.split()]

# Not exported, but public callables take or return them.
REACHED = {
    "onrecord.record.ledger": "LedgerState GrantState",
    "onrecord.record.findings": "Citation Claim Summary TracedNumber Vote",
    "onrecord.record.messages": "Attachment ToolCall ToolSpec",
    "onrecord.record.events": "Entry MessageLogged ModelCalled Compacted SummaryRejected AnswerChecked GateDecided "
    "ApprovalAnswered PermissionsSet RuleAdded RuleRemoved GrantGiven",
    "onrecord.record.store": "ConversationInfo",
    "onrecord.compaction.view": "Group",
    "onrecord.plugins.answers": "CheckedReply",
}
# Users are handed these, and never build one.
HANDED_OUT = {"CompactionContext", "View", "Group", "Ledger", "Handoff", "GuardedClient", "GuardedService"}
# The pack's own wiring on public classes, which no doc shows.
WIRING = {
    "CompactionContext": "auditor audit reject telemetry conversation_id written problems",
    "View": "rules rules_note entries",
    "Handoff": "of",
    "CheckedReply": "of",
    "ApprovalRequest": "of",
    "EvidenceIndex": "store",
    "PolicyRecord": "directives_about directives_in has_approvals has_rules has_words hearsay tool_names unanswered "
    "unread_terms vague_wording",
}


def public_names():
    """Each public name as `module:name`, under its package and under the module that defines it."""
    names = {f"{package}:{name}" for package in PACKAGES for name in importlib.import_module(package).__all__}
    names |= {f"{module}:{name}" for module, listed in REACHED.items() for name in listed.split()}
    for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        for line in re.findall(r"^from onrecord.*", page.read_text(encoding="utf-8"), re.MULTILINE):
            [statement] = ast.parse(line).body
            names |= {f"{statement.module}:{alias.name}" for alias in statement.names}
    return sorted(names | {f"{value.__module__}:{value.__name__}" for value in map(pkgutil.resolve_name, names)})


def shape_of(name):
    """The members of a public name, each with its parameters if it can be called."""
    value = pkgutil.resolve_name(name)
    shape = {} if value.__name__ in HANDED_OUT else {"()": _parameters(value)}
    ours = [base for base in getattr(value, "__mro__", ()) if base.__module__.startswith("onrecord.")]
    members = {member for base in ours for member in (*vars(base), *vars(base).get("__annotations__", ()))}
    if ours and not dataclasses.is_dataclass(value) and not issubclass(value, BaseModel | Exception):
        constructors = (vars(base)["__init__"] for base in ours if "__init__" in vars(base))
        members |= {found for init in constructors for found in _attributes_set_by(init)}
    hidden = {"model_config", "model_post_init", *WIRING.get(value.__name__, "").split()}
    for member in sorted(members - hidden):
        if not member.startswith("_") or member in ("__enter__", "__exit__"):
            found = getattr(value, member, None)
            shape[member] = _parameters(found) if inspect.isfunction(found) or inspect.ismethod(found) else None
    return shape


def _attributes_set_by(function):
    source = inspect.getsource(function) if function.__module__.startswith("onrecord.") else ""
    return re.findall(r"self\.(\w+)(?:: [^=]+)? =", source)


def _parameters(function):
    """As in a signature: "a", "b=" if it has a default, "*" before the keyword-only ones, and "await" first."""
    if inspect.isclass(function) and issubclass(function, Exception):
        return [f"is {base.__name__}" for base in function.__mro__[1:-2]]
    if inspect.isclass(function) and issubclass(function, BaseModel):
        return ["*", *(name + "=" * (not field.is_required()) for name, field in function.model_fields.items())]
    found = ["await"] if inspect.iscoroutinefunction(function) else []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(each.startswith("*") for each in found):
            found.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        found.append(stars + parameter.name + ("" if parameter.default is parameter.empty else "="))
    return found


def breaks_between(released, today):
    """The ways in which a call that suited the `released` parameters may fail with `today`'s."""

    def positional(parameters):
        end = next((at for at, each in enumerate(parameters) if each.startswith("*")), len(parameters))
        return [each.rstrip("=") for each in parameters[:end]]

    if released is None:
        return []
    if today is None:
        return ["can no longer be called"]
    problems = [f"lost {each}" for each in released if each != "*" and not {each, f"{each}="} & set(today)]
    problems += [f"needs {each}" for each in today if each.isidentifier() and each not in released]
    moved = not problems and positional(today)[: len(positional(released))] != positional(released)
    return [*problems, *(["moved a positional parameter"] if moved else [])]


def commands(command=None, path="onrecord"):
    command = command or get_command(app)
    found = {path}
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    found |= {f"{path} <argument {at}>" for at, _ in enumerate(arguments, 1)}
    options = (parameter for parameter in command.params if parameter not in arguments)
    found |= {f"{path} {flag}" for option in options for flag in (*option.opts, *option.secondary_opts)}
    for flag, choices in re.findall(r"(--[\w-]+) [<\[](\w+\|[\w|]+)", onrecord(*path.split()[1:], "--help").stdout):
        found |= {f"{path} {flag} {choice}" for choice in choices.split("|")}
    return found.union(*(commands(each, f"{path} {name}") for name, each in getattr(command, "commands", {}).items()))


def settings():
    schema = Settings.model_json_schema()

    def walk(node, path):
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        yield from (f"{path} = {value}" for value in node.get("enum", ()))
        for key, child in node.get("properties", {}).items():
            yield f"{path}.{key}".lstrip(".")
            yield from walk(child, f"{path}.{key}".lstrip("."))
        for child in (*node.get("anyOf", ()), node.get("items"), node.get("additionalProperties")):
            yield from walk(child, path) if isinstance(child, dict) else ()

    return set(walk(schema, ""))


def _keys(value, path):
    if isinstance(value, list):
        return set().union(*(_keys(item, path) for item in value))
    pairs = value.items() if isinstance(value, dict) else ()
    return set().union(*({f"{path}.{key}", *_keys(item, f"{path}.{key}")} for key, item in pairs))


def _printed(label, *arguments):
    return _keys([json.loads(line) for line in onrecord(*arguments).stdout.splitlines()], label)


def json_keys():
    asyncio.run(Warehouse().first_day())
    found = set()
    for per in ("conversation", "summary", "answer", "event"):
        found |= _printed(f"export --per {per} ", "export", "--per", per)
        onrecord("export", "--per", per, "-o", per)
    found |= _printed("audit ", "audit", "summary", "--json") | _printed("ground ", "ground", "answer", "--json")
    with closing(sqlite3.connect(".onrecord/record.db")) as record, record:
        record.execute("DELETE FROM onrecord_events WHERE sequence = 2")
    return found | _printed("verify ", "verify", "--json")


def study_keys():
    onrecord("study", "run", "--scripted", "--episodes", "6", "--out", "study")
    tables = _keys(json.loads(Path("study/tables.json").read_text(encoding="utf-8")), "tables.json ")
    for path in Path("study").glob("*.csv"):
        tables |= {f"{path.name} {column}" for column in path.read_text("utf-8-sig").splitlines()[0].split(",")}
    # Estimates appear only where a rate has cases, and the CSV headers name their parts.
    return {key for key in tables if key.count(".") < 4}


def trace_keys():
    with OtlpReceiver() as receiver, Jaeger() as jaeger:
        telemetry = Telemetry(TelemetrySettings(exporter="otlp", endpoint=receiver.url, framework_spans=False))
        spans.trace_compaction(telemetry, spans.summary())
        telemetry.shutdown()
        jaeger.store(receiver.spans)
        done = spans.run_trace_command(receiver.spans[0].trace_id, "--jaeger", jaeger.url, "--json")
    return _keys([json.loads(line) for line in done.stdout.splitlines()], "trace ")


def telemetry():
    """Span attributes and metric labels as they are really emitted, by a run and by a sample of each value."""
    reader = InMemoryMetricReader()
    caught = spans.Caught(meter_provider=MeterProvider([reader], shutdown_on_exit=False))
    asyncio.run(Warehouse(telemetry=caught.telemetry, record="sqlite://").first_day())
    spans.trace_everything(caught.telemetry)
    caught.report("compact", spans.compacted(problems=("A fallback.",)))
    answer = spans.answer()
    caught.report("ground", answer.model_copy(update={"numbers": answer.numbers * 600}))
    try:
        with caught.telemetry.span("gate", "ticket-7"):
            raise KeyError
    except KeyError:
        found = {f"{span.name} {key}" for span in caught.spans for key in span.attributes}
    for metric in reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics:
        found |= {f"{metric.name} {key}" for point in metric.data.data_points for key in point.attributes}
    return found


LISTS = {each.__name__: each for each in (commands, settings, json_keys, study_keys, trace_keys, telemetry)}


def _freeze(folder):
    shapes = {}
    for name in public_names():
        value = pkgutil.resolve_name(name)
        home = f"{value.__module__}:{value.__name__}"
        shapes[name] = shape_of(name) if name == home else home
    lines = (f" {json.dumps(name)}: {json.dumps(shape)}" for name, shape in shapes.items())
    (folder / "python.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    for name, found in LISTS.items():
        (folder / f"{name}.txt").write_text("".join(f"{line}\n" for line in sorted(found())), encoding="utf-8")

    warehouse = Warehouse(record="sqlite:///frozen.db")
    asyncio.run(warehouse.first_day())
    (folder / "session.json").write_text(json.dumps(warehouse.session.to_dict()) + "\n", encoding="utf-8")
    with closing(sqlite3.connect("frozen.db")) as record:
        (folder / "record.sql").write_text("\n".join(record.iterdump()) + "\n", encoding="utf-8")
    (folder / "samples").mkdir(exist_ok=True)
    for sample in (ROOT / "samples").glob(
        "*.*"
    ):  # As .txt, so that no formatter or refactoring brings them up to date.
        shutil.copy(sample, folder / "samples" / f"{sample.name}.txt")


if __name__ == "__main__":
    _freeze(Path(sys.argv[1]))
