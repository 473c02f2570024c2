"""Reads a text file as people save it."""

import codecs
import os
import re
from pathlib import Path

from ..errors import InputError

MAX_FILE_BYTES = 256 * 2**20

# The UTF-32 marks come first, as one of them begins with a UTF-16 mark.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Control bytes mean a binary file. Long runs of high bytes mean another script, as Western text has them singly.
_NOT_WESTERN = re.compile(rb"[\x00-\x08\x0e-\x19\x81\x8d\x8f\x90\x9d]|[\x80-\x9f\xa1-\xff]{4}")


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16, UTF-32 or Windows-1252 file, without its byte-order mark. Line ends are kept."""
    data = _read_bytes(path)
    marked = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None)
    encoding = marked or _wide_encoding(data) or "utf-8"
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        position = error.start
    if encoding == "utf-8" and not marked and _is_western(data):
        return data.decode("cp1252")
    before = data[:position].decode(encoding, "replace")
    raise InputError(
        f"{path}, line {line_at(before, len(before))}: this is not valid {encoding.upper()} text "
        f"(byte 0x{data[position]:02x}). If it is a text file, save it as UTF-8."
    )


def line_at(text: str, offset: int) -> int:
    """The number of the line that holds an offset, with any kind of line end."""
    return 1 + text.count("\n", 0, offset) + text.count("\r", 0, offset) - text.count("\r\n", 0, offset)


def _read_bytes(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            # A pipe has no size, so the read is bounded too.
            if os.fstat(file.fileno()).st_size <= MAX_FILE_BYTES:
                data = bytearray()
                while len(data) <= MAX_FILE_BYTES and (piece := file.read(2**20)):
                    data += piece
                if len(data) <= MAX_FILE_BYTES:
                    return bytes(data)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the path.") from None
    except OSError as error:
        cause = "it is a folder" if os.path.isdir(path) else error.strerror
        raise InputError(f"{path}: cannot be read ({cause}). Name a file that you may read.") from None
    raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB. Split it.")


def _wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32 without a mark, told by where the zero bytes of spaces, digits and Latin letters fall."""
    sample = data[:65536]
    if b"\0" not in sample:
        return None
    for encoding, top in (("utf-32-le", sample[3::4]), ("utf-32-be", sample[0::4])):
        third = sample[2::4] if encoding.endswith("le") else sample[1::4]
        if len(data) % 4 == 0 and not any(top) and third.count(0) * 2 > len(third) and any(sample):
            return encoding
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) < 3 * min(even, odd):
        return None
    if max(even, odd) * 16 < len(sample) and "\ufffd" not in sample.decode("utf-8", "replace")[:-1]:
        return None  # UTF-8 with a stray NUL.
    return "utf-16-le" if odd > even else "utf-16-be"


def _is_western(data: bytes) -> bool:
    """Whether bytes that are not UTF-8 are safely Windows-1252, and not damaged UTF-8 or another code page."""
    if _NOT_WESTERN.search(data):
        return False
    as_utf8 = data.decode("utf-8", "replace")
    invalid = as_utf8.count("\ufffd")
    valid = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - invalid
    return valid * 10 < invalid  # A few pairs, such as "ß“", are valid UTF-8 by chance.
