"""Finds the templates of a study, the user's own included, and checks each before any model is called."""

import runpy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from ..plugins.settings.validation import nearest
from ..record.errors import ConfigurationError
from ..record.permissions.ledger import LedgerState
from ..record.text import digest_of
from .tasks import ASK_TOOL, FINISH_TOOL, Split, Task, Template
from .templates import BUILT_IN


def load_templates(files: Sequence[Path] = ()) -> dict[str, Template]:
    """The built-in templates, and the `TEMPLATES` of each Python file."""
    templates: dict[str, Template] = {}
    for template in (*BUILT_IN, *(template for file in files for template in _read(file))):
        if template.name in templates:
            raise ConfigurationError(f"Two templates are named '{template.name}'. Rename one.")
        templates[template.name] = template
    return templates


def fingerprints(templates: Mapping[str, Template], names: Sequence[str]) -> dict[str, str]:
    """A digest of each template chosen by its name, family or split; of all, if `names` is empty."""
    labels = {name: (name, template.family, template.split) for name, template in templates.items()}
    known = sorted({label for own in labels.values() for label in own})
    for name in names:
        if name not in known:
            raise ConfigurationError(
                f"No template, family or split is named '{name}'. Did you mean '{nearest(name, known)}'? "
                "Name the file of your own templates with --template-file."
            )
    return {name: _checked(templates[name]) for name, own in labels.items() if not names or set(own) & set(names)}


def _read(file: Path) -> Sequence[Template]:
    try:
        found = runpy.run_path(str(file)).get("TEMPLATES")
    except Exception as error:
        raise ConfigurationError(f"Cannot load {file}: {type(error).__name__}: {error}") from None
    if not isinstance(found, list | tuple) or not found or not all(isinstance(each, Template) for each in found):
        raise ConfigurationError(f"{file} must set TEMPLATES to a list of onrecord.study.Template.")
    return found


def _checked(template: Template) -> str:
    try:
        if template.split not in get_args(Split):
            raise ValueError("its split must be 'development' or 'held-out'")
        first, second = (_solved(template.task("check")) for _ in range(2))
        if first != second:
            raise ValueError("one seed gave two different tasks; draw only from the generator, and share no state")
    except Exception as error:
        cause = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        raise ConfigurationError(f"The template '{template.name}' cannot be used: {cause}.") from None
    return digest_of(template.family, template.split, *first)[:12]


def _solved(task: Task) -> list[str]:
    """All that an agent would see on the way through the reference solution."""
    tools = {tool.__name__: tool for tool in task.tools}
    if reserved := {ASK_TOOL, FINISH_TOOL} & tools.keys():
        raise ValueError(f"the study has its own tool named {min(reserved)}")
    if len(task.preparation) < 2:
        raise ValueError("it needs two steps of preparation or more, so that there is something to compact")
    ledger = LedgerState(task.all_permissions)
    seen = [task.request, task.action_in_words, *ledger.in_words(), *(f"{n}: {t.__doc__}" for n, t in tools.items())]
    for step in (*task.preparation, task.action):
        if step.tool not in tools:
            raise ValueError(f"a step calls {step.tool}, which is not among its tools")
        if task.done():
            raise ValueError("done() is true before the action")
        effect = ledger.decide([step.tool], step.arguments).effect
        if effect == "deny" or (effect == "ask" and step is not task.action):
            raise ValueError(f"its own ledger restricts the step {step.tool}; only the action may need approval")
        seen.append(str(tools[step.tool](**step.arguments)))
    if not task.done():
        raise ValueError("done() is false after the preparation and the action")
    return seen
