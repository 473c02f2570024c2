"""Keeps a module importable under the path that an earlier release gave it."""

import importlib
import sys


def keep_importable(package: str, **moved: str) -> None:
    """Each keyword is a module's old name in `package`, and its value its new path, relative to that package."""
    for old, new in moved.items():
        sys.modules[f"{package}.{old}"] = module = importlib.import_module(new, package)
        setattr(sys.modules[package], old, module)
