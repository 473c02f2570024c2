"""Runs a sample as a user would, and says what each must show."""

import subprocess
import sys

from support import require_module

SHOWS = {
    "agent_framework_agent": "We have 1,840 bolts.",
    "agent_framework_approval": "Written off.",
    "agent_framework_handoff": "unsupported: The user approved writing off the hinges.",
    "azure_openai": "1,840 bolts",
    "semantic_kernel_agent": "1,840: tool",
    "semantic_kernel_approval": "Written off.",
}


def run_sample(sample, *arguments):
    if sample.stem.startswith("semantic_kernel"):
        require_module("semantic_kernel")
    command = [sys.executable, sample, *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout
