"""Measures how deep parsed values are nested, without recursion."""

from typing import Any

_NESTING = (dict, list, tuple)


def is_deeper(value: Any, limit: int) -> bool:
    level = [value] if isinstance(value, _NESTING) else []
    for _ in range(limit):
        if not level:
            break
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, _NESTING)
        ]
    return bool(level)
