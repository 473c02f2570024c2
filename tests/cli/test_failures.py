"""No failure ends with status 1, which means a finding."""

import asyncio
import errno
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from onrecord.cli.main import main
from onrecord.record import InputError
from support.records import said
from support.stories import record

COMMAND = [sys.executable, "-m", "onrecord.cli"]
NO_MEMORY = "onrecord: there is not enough memory for this input."


def throw(error):
    raise error


def wrapping(error):
    try:
        raise MemoryError
    except MemoryError:
        raise error from None


@pytest.mark.parametrize(
    ("fail", "told"),
    [
        (lambda: asyncio.run(asyncio.to_thread(throw, MemoryError())), NO_MEMORY),
        (lambda: wrapping(InputError("The file is broken.")), NO_MEMORY),
        (lambda: throw(ExceptionGroup("", [ValueError(), MemoryError()])), NO_MEMORY),
        (lambda: throw(RuntimeError("can't start new thread")), NO_MEMORY),
        (lambda: throw(OSError(errno.ENOSPC, "No space left on device")), "No space left on device"),
        (lambda: throw(KeyError("hunter" + "2")), "unexpected KeyError"),
        (lambda: throw(asyncio.CancelledError()), "unexpected CancelledError"),
        (lambda: throw(EOFError()), "unexpected EOFError"),
    ],
    ids=["thread", "wrapped", "group", "no thread", "disk", "fault", "cancelled", "end of file"],
)
def test_a_failure_has_status_2_and_quotes_no_secret(monkeypatch, capsys, fail, told):
    monkeypatch.setattr("onrecord.cli.ground.cases.ground_file", lambda *_: fail())
    monkeypatch.setattr(sys, "argv", ["onrecord", "ground", "in.json"])
    with pytest.raises(SystemExit) as stopped:
        main()
    error = capsys.readouterr().err
    assert (stopped.value.code, told in error, "hunter2" in error) == (2, True, False)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not hold a process to `ulimit -v`")
@pytest.mark.parametrize("command", ["ground", "audit"])
def test_a_file_too_large_for_the_memory_is_refused_in_one_line(command):
    Path("in.json").write_text("[" + "{}," * 10_000_000 + "{}]")
    capped = ["sh", "-c", 'ulimit -v 400000 && exec "$@"', "sh", *COMMAND, command, "in.json"]
    done = subprocess.run(capped, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith(NO_MEMORY)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_no_finding(flags):
    case = json.dumps({"messages": [{"role": "assistant", "content": "Fine."}]})
    Path("in.jsonl").write_text(f"{case}\n" * 400)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run([*COMMAND, "ground", "in.jsonl", *flags], stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"")


@pytest.mark.parametrize("command", ["ground in.json", "audit in.json", "show", "forget 東京", "init 東京.toml"])
def test_a_character_that_the_output_cannot_encode_is_escaped(monkeypatch, command):
    case = {"id": "東京", "messages": [{"role": "assistant", "content": "Fine."}], "summary": "Done."}
    Path("in.json").write_text(json.dumps(case))
    record([said("a")], "東京")
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    monkeypatch.setattr(sys, "argv", ["onrecord", *command.split()])
    with pytest.raises(SystemExit) as stopped:
        main()
    assert (stopped.value.code, rb"\u6771\u4eac" in out.buffer.getvalue()) == (0, True)
