"""Reads and writes the files that a user names."""

import json
import logging
import os
import uuid
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, cast

from boltons.fileutils import atomic_save
from charset_normalizer import from_bytes

from .errors import InputError

MAX_FILE_BYTES = 256 * 2**20
_PIECE_BYTES = 2**20


def read_text(path: Path, *, guess: bool = True) -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, without its byte-order mark. Line ends are kept.

    With `guess`, a file that looks like Windows-1252 is read as that, with a warning. Raises `InputError` for any
    other encoding, and for a file that is missing, unreadable or over 256 MiB.
    """
    data = _read_bytes(path)
    encoding = json.detect_encoding(data)
    try:
        text, nul, _ = data.decode(encoding).partition("\0")  # A NUL is a sign of another encoding, or of no text.
        if not nul:
            return text.lstrip("\ufeff")
    except UnicodeDecodeError as error:
        text = error.object[: error.start].decode(error.encoding)
        if guess and encoding == "utf-8" and (fits := from_bytes(data, threshold=1, cp_isolation=["cp1252"])):
            logging.getLogger("onrecord").warning("%s is not UTF-8, and was read as Windows-1252.", path)
            return str(fits.best())
    raise InputError(
        f"{path}, line {line_at(text, len(text))}: this is not valid UTF-8 or UTF-16, and a guess at its encoding "
        "could misread it. If it is a text file, save it as UTF-8."
    )


def line_at(text: str, offset: int) -> int:
    """The number of the line that holds an offset, with any kind of line end."""
    return 1 + text.count("\n", 0, offset) + text.count("\r", 0, offset) - text.count("\r\n", 0, offset)


def write_whole(path: Path, pieces: Iterable[bytes], *, option: str, private: bool = False) -> None:
    """Replace a file only once all its pieces are written. `option` named the file."""
    mode, part = 0o600 if private else None, f".onrecord-{uuid.uuid4().hex}"
    try:
        with atomic_save(str(path.resolve()), file_perms=mode, part_file=part) as file:
            cast(BinaryIO, file).writelines(pieces)
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}). Give {option} another place.") from None


def require_replaceable(path: Path, is_ours: Callable[[bytes], bool], kind: str, *, option: str) -> None:
    """Refuse a place that cannot be written, or holds anything but an earlier file of this kind, such as the record."""
    folder = path.resolve().parent
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise InputError(f"{path} cannot be written: its folder is missing or read-only. Give {option} another place.")
    if os.path.isfile(path) and os.access(path, os.R_OK):
        with open(path, "rb") as file:
            if not (start := file.read(512)) or is_ours(start):
                return
    if os.path.exists(path):
        raise InputError(f"{path} exists and is not {kind}. Give {option} another name.")


def _read_bytes(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            size = os.stat(path).st_size if os.path.isfile(path) else 0
            # A pipe has no size. It is read in pieces, since one read would reserve memory for the whole limit.
            count = 1 if size else MAX_FILE_BYTES // _PIECE_BYTES + 1
            pieces = islice(iter(partial(file.read, size or _PIECE_BYTES), b""), count)
            if size <= MAX_FILE_BYTES and len(data := b"".join(pieces)) <= MAX_FILE_BYTES:
                return data
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the path.") from None
    except OSError as error:
        cause = "it is a folder" if os.path.isdir(path) else error.strerror
        raise InputError(f"{path}: cannot be read ({cause}). Name a file that you may read.") from None
    raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB. Split it.")
