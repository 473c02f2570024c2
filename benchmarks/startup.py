"""Wall time of `onrecord --help`, beside that of an interpreter that does nothing."""

import statistics
import subprocess
import sys
import time

COMMANDS = {"python -c pass": ["-c", "pass"], "onrecord --help": ["-m", "onrecord.cli", "--help"]}


def seconds(arguments: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


runs = [[seconds(arguments) for arguments in COMMANDS.values()] for _ in range(11)]
medians = [statistics.median(times) for times in zip(*runs, strict=True)]
for name, median in zip(COMMANDS, medians, strict=True):
    print(f"{name:16} {median:.3f} s  {median / medians[0]:.1f}x")
