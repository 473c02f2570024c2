"""Ends a command that fails with exit status 2, since 1 means a finding."""

import errno
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress

import typer

from .terminal import plain

_OUT_OF_MEMORY = "there is not enough memory for this input. Split the file or select less, or allow more memory."
# How Python and the loader of libraries report it, where they raise no `MemoryError`.
_SIGNS_OF_NO_MEMORY = ("can't start new thread", "can't allocate lock", "failed to map segment")


def run_or_refuse(command: Callable[[], object]) -> None:
    try:
        command()
        return
    except KeyboardInterrupt:
        raise
    except SystemExit as stop:
        # Typer and Rich exit with 1 when the reader of a pipe has left, and Typer does on any `EOFError`.
        cause = stop.__context__
        if stop.code == 1 and isinstance(cause, typer.Abort) and isinstance(cause.__cause__, EOFError):
            _tell(cause.__cause__)
        elif stop.code != 1 or not isinstance(cause, BrokenPipeError):
            raise
    except BaseException as error:
        for inner in _causes(error):  # Their variables hold the memory that the message needs.
            traceback.clear_frames(inner.__traceback__)
        with suppress(Exception):  # The status must stand even if nothing can be printed.
            _tell(error)
    sys.exit(2)


def _tell(error: BaseException) -> None:
    if any(map(_is_out_of_memory, _causes(error))):
        message = _OUT_OF_MEMORY
    elif _is_ours(error):
        message = str(error)
    elif isinstance(error, OSError) and error.strerror:
        message = f"{error.filename or 'the system reports'}: {error.strerror}. Put that right, and try again."
    else:  # Its own text may quote a secret.
        stack = "".join(traceback.format_tb(error.__traceback__))
        message = f"stopped by an unexpected {type(error).__name__}. Please report it, with these lines:\n{stack}"
    print(f"onrecord: {plain(message.rstrip())}", file=sys.stderr)


def _causes(error: BaseException) -> Iterator[BaseException]:
    """The error, and all that it wraps or groups."""
    seen, waiting = set(), [error]
    while waiting:
        if id(error := waiting.pop()) not in seen:
            seen.add(id(error))
            yield error
            waiting += [inner for inner in (error.__cause__, error.__context__) if inner is not None]
            waiting += error.exceptions if isinstance(error, BaseExceptionGroup) else ()


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, RuntimeError | ImportError):
        return any(sign in str(error) for sign in _SIGNS_OF_NO_MEMORY)
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM)


def _is_ours(error: BaseException) -> bool:
    from ..record.errors import OnrecordError  # The package is slow to import, and `--help` does without it.

    return isinstance(error, OnrecordError)
