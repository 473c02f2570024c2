"""A study on disk: its plan, its templates and its part of a record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..plugins.settings.validation import validated
from ..record.errors import ConfigurationError, InputError
from .catalogue import fingerprints, load_templates
from .folder import PLAN_FILE, fix_plan, read_plan
from .plan import Episode, Plan


@dataclass(frozen=True)
class Study:
    directory: Path
    plan: Plan
    episodes: Sequence[Episode]

    @classmethod
    def start(
        cls, directory: Path, choices: Mapping[str, Any], *, names: Sequence[str] = (), files: Sequence[Path] = ()
    ) -> "Study":
        """Fix a plan from these choices. If the directory has a plan, they must agree with it."""
        templates, fixed = load_templates(files), read_plan(directory, Plan)
        values = {**(dict(fixed) if fixed else {}), **choices}
        if names or not fixed:
            values["templates"] = fingerprints(templates, names)
        fix_plan(directory, validated(Plan, values, "the study's options"))
        return cls.open(directory, files=files)

    @classmethod
    def open(cls, directory: Path, *, files: Sequence[Path] = ()) -> "Study":
        plan, templates = read_plan(directory, Plan), load_templates(files)
        if plan is None:
            raise InputError(f"{directory} has no {PLAN_FILE}. Name the folder that `study run` was given as --out.")
        today = fingerprints(templates, list(plan.templates))
        if changed := [name for name, digest in plan.templates.items() if today.get(name) != digest]:
            raise ConfigurationError(
                f"These templates have changed since the plan was fixed: {', '.join(changed)}. "
                "Restore them, or give a new study another --out."
            )
        return cls(directory, plan, plan.lay_out(templates))
