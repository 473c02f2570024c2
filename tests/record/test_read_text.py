"""Text files as people save them."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onrecord.record import files
from onrecord.record.errors import InputError
from onrecord.record.transcripts import read_text

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
OTHER_SCRIPTS = ["Нельзя удалять файлы.\n", "承認は 3 件です。\n"]


def read(data):
    Path("notes.txt").write_bytes(data)
    return read_text(Path("notes.txt"))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.sampled_from(["utf-8", *WIDE]))
def test_any_text_with_a_byte_order_mark_is_read_exactly(content, encoding):
    assert read(f"\ufeff{content}".encode(encoding)) == content


@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
@pytest.mark.parametrize("content", ["ok", "a\r\nb\rc\n", "Größe: 5 €", *(f'["{text}"]' for text in OTHER_SCRIPTS)])
def test_the_encoding_is_told_without_a_mark(content, encoding):
    assert read(content.encode(encoding)) == content


@pytest.mark.parametrize("content", OTHER_SCRIPTS)
def test_wide_text_with_neither_a_mark_nor_a_latin_start_is_refused(content):
    assert read(content.encode()) == content
    for encoding in WIDE:
        if encoding != "utf-32-be":  # Its leading zeros tell it.
            with pytest.raises(InputError, match="save it as UTF-8"):
                read(content.encode(encoding))


@pytest.mark.parametrize("content", ["Größe: 5 € – „naïve“", "£40", "café", "1\xa0200\xa0€"])
def test_western_windows_text_is_read_with_a_warning(content, caplog):
    assert read(content.encode("cp1252")) == content
    assert "notes.txt is not UTF-8" in caplog.text


@pytest.mark.parametrize(
    "data",
    [
        "\nНельзя удалять".encode("cp1251"),
        "\n承認が必要です".encode("shift_jis"),
        "Größe\n5 €".encode()[:-1],
        b"\xef\xbb\xbfok\n\xe9",
        "ok\nno".encode("utf-16")[:-1],
        b"\n\x89PNG\x1a\x00\x00\x01",
    ],
)
def test_what_would_be_misread_is_refused_with_its_line(data):
    with pytest.raises(InputError, match=r"notes\.txt, line 2: .*save it as UTF-8"):
        read(data)


def test_a_missing_file_and_a_folder_are_explained(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_text(Path("absent.json"))
    with pytest.raises(InputError, match="is a folder"):
        read_text(tmp_path)


def test_the_size_limit_holds_for_files_and_streams(monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    assert len(read(b"x" * 2**20)) == 2**20
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read(b"x" * (2**20 + 1))
    if os.path.exists("/dev/zero"):
        with pytest.raises(InputError, match="limit of 1 MiB"):
            read_text(Path("/dev/zero"))
