"""Rigs and helpers that the tests share."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def unavailable(reason):
    """Skip for want of a program or an extra, except in the full CI run, where everything must be there."""
    if os.environ.get("REQUIRE_ALL_TOOLS"):
        pytest.fail(f"{reason}, and CI may not skip", pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def require_program(name):
    return shutil.which(name) or unavailable(f"{name} is not on PATH")


def require_module(name):
    if importlib.util.find_spec(name.partition(".")[0]) is None or importlib.util.find_spec(name) is None:
        unavailable(f"{name} is not installed")
