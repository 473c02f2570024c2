"""Loads the word lists and patterns in english/."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def load(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("english", f"{name}.toml").read_text(encoding="utf-8"))


def phrases(listed: str) -> list[str]:
    """The entries of a comma-separated list."""
    return [" ".join(phrase.split()) for phrase in listed.split(",") if phrase.strip()]


@cache
def phrasing(name: str, flags: re.RegexFlag = re.IGNORECASE) -> re.Pattern[str]:
    """A pattern of phrasing.toml."""
    return re.compile("|".join(load("phrasing")[name]), flags)
