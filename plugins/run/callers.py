"""Finds who is calling, where a framework tells its client in no other way."""

import sys
from collections.abc import Container, Iterator
from types import FrameType
from typing import Any


def calling(methods: Container[str], base: str, package: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and variables of each of `methods` that this task is inside, on an instance of the class `base`.

    The class is named and not imported, since its package may not be installed.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_code.co_name in methods and is_kind_of(type(frame.f_locals.get("self")), base, package):
            yield frame.f_code.co_name, dict(frame.f_locals)
        frame = frame.f_back


def is_kind_of(kind: object, base: str, package: str) -> bool:
    bases = kind.__mro__ if isinstance(kind, type) else ()
    return any(each.__name__ == base and each.__module__.startswith(package) for each in bases)
