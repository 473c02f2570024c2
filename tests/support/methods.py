"""Finds a method without importing its module, which may need a provider's SDK."""

import ast
import importlib.util
from pathlib import Path

from support import require_module


def defines(module, method):
    package, *rest = module.split(".")
    require_module(package)
    folder = next(iter(importlib.util.find_spec(package).submodule_search_locations))
    tree = ast.parse(Path(folder, *rest).with_suffix(".py").read_text(encoding="utf-8"))
    owner, name = method.split(".")
    classes = (node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == owner)
    return any(getattr(member, "name", None) == name for node in classes for member in node.body)
