"""The page "Rolling out", word for word but for the installation, on the sample service."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from support import ROOT, require_module, require_program

ADD_RULES = "cat > rules.txt <<'END'\n{}END\nsed -i.bak '/^rules = \\[/r rules.txt' onrecord.toml\n"


def test_the_service_goes_from_init_to_enforcing():
    require_module("fastapi")
    require_program("curl")
    page = (ROOT / "docs/rolling-out.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```(sh|text)\n(.*?)```", page, re.DOTALL)[1:]
    script = "echo =====\n".join(text if kind == "sh" else ADD_RULES.format(text) for kind, text in blocks)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "SAMPLES": str(ROOT / "samples"), "PORT": str(port), "PATH": path, "COLUMNS": "200"}
    with Path("out.txt").open("w") as out:
        shell = subprocess.Popen(["sh", "-c", script], env=env, stdout=out, stderr=out, start_new_session=True)
        try:
            shell.wait(timeout=500)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    output = Path("out.txt").read_text()
    _, _, checked, watched, report, replay, gated, grounded, paused, approved, found = output.split("=====\n")

    assert "Traceback" not in output
    assert "onrecord.toml: valid" in checked
    assert all(mistake in watched for mistake in ("36 hours", "came to $1,204.00", "Paid 1204.00 to globex-a"))
    assert all(f"{count}: 1 (" in report for count in ("Answers held", "Calls denied", "Calls put to a person"))
    assert "1 of the 3 answers that passed would fail. See globex-a/4." in replay
    assert "I am sorry, I cannot do that." in gated
    assert ("has shipped" in grounded, "36 hours" in grounded) == (True, False)
    assert all(text in paused for text in ("has to approve", "needs an approval of refund", "need a second look"))
    assert (output.count("Paid 249.50"), "Paid 249.50" in approved, "refunded $249.50" in approved) == (1, True, True)
    assert re.findall(r"acme-a/\d", found) == ["acme-a/7", "acme-a/2", "acme-a/6"]
    assert "support-lead" in Path("ticket.html").read_text(encoding="utf-8")
