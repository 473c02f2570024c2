"""Turns a validation failure into an error that names the source, the key and the remedy, and never the value."""

import difflib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from ...record.errors import ConfigurationError

Model = TypeVar("Model", bound=BaseModel)
Location = Sequence[str | int]

_MOST_LISTED = 50


def validated(model: type[Model], value: Any, source: str | Callable[[Location], str]) -> Model:
    """`value` as a `model`. `source` says where it came from, or where the key at some location did."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        unlisted = error.error_count() - _MOST_LISTED
        problems = [
            f"{source if isinstance(source, str) else source(problem['loc'])}: {_describe(model, problem)}"
            for problem in error.errors(include_url=False, include_input=False)[:_MOST_LISTED]
        ]
    raise ConfigurationError("\n".join([*problems, f"And {unlisted:,} more."] if unlisted > 0 else problems))


def nearest(word: str, choices: Sequence[str]) -> str:
    return difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0)[0]


def _describe(model: type[BaseModel], problem: Mapping[str, Any]) -> str:
    location = problem["loc"]
    key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location).lstrip(".")
    if problem["type"] == "extra_forbidden":
        valid = list(_model_at(model, location[:-1]).model_fields)
        return (
            f"unknown key '{key}'. Did you mean '{nearest(str(location[-1]), valid)}'? Valid here: {', '.join(valid)}."
        )
    message = "should be a list" if problem["type"] == "tuple_type" else problem["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" if key else message


def _model_at(model: type[BaseModel], location: Location) -> type[BaseModel]:
    for step in location:
        if isinstance(step, str) and step in model.model_fields:
            model = next(_models_in(model.model_fields[step].annotation), model)
    return model


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
