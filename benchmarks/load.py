"""What the pack does to its host under load: beside 0.1.0 in the same run, and at ten times the size.

It needs a git clone, from which it takes 0.1.0. The rows of CPU per turn are those of `turn_cost.py`.
"""

import argparse
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from io import BytesIO
from pathlib import Path

HERE = Path(__file__).parent
RELEASE = "27ca703"
ROWS = {
    "long_key": ["A 31 KB result with one long key, CPU s"],
    "beside_a_large_result": ["p99 of 50 conversations beside 5 MB results, over the quiet p99"],
    "block_by_a_history": ["Longest block by 4,000 messages on a fresh worker, ms"],
    "block_by_a_summary": ["Longest block by a 16 KB summary, ms"],
    "block_by_an_answer": ["Longest block by an answer with 400 numbers, ms"],
    "indexing": ["Indexing a 1 MB result, CPU s", "The same, with the first answer traced, CPU s"],
    "result_without_a_number": ["A turn with a 1 MB result and no number to trace, CPU s"],
    "memory_for_a_result": ["Memory kept for a 1 MB result, MB"],
    "first_turn": ["First turn on 20,000 messages, CPU s"],
    "locked_record": ["The host's address look-up while 50 runs wait for a lock, s", "The longest of those runs, s"],
}


def measured(case: str, scale: int, path: str = "") -> list[float]:
    environment = os.environ | ({"PYTHONPATH": path} if path else {})
    command = [sys.executable, HERE / "load_cases.py", case, str(scale)]
    value = json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)
    return value if isinstance(value, list) else [value]


def unpack_release(folder: Path) -> None:
    archive = subprocess.run(["git", "archive", RELEASE], cwd=HERE.parent, stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder / "onrecord", filter="data")


def main() -> None:
    cases = [*ROWS, "turn_cost"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=cases, default=cases)
    chosen = parser.parse_args().only
    print(f"{'':66}{'0.1.0':>9}{'now':>9}{'ratio':>9}{'size x10':>10}{'growth':>8}")
    with tempfile.TemporaryDirectory() as release:
        unpack_release(Path(release))
        for case in (case for case in ROWS if case in chosen):
            runs = measured(case, 1, release), measured(case, 1), measured(case, 10)
            for title, old, now, large in zip(ROWS[case], *runs, strict=True):
                print(f"{title:66}{old:9.3g}{now:9.3g}{now / old:9.2g}{large:10.3g}{large / now:8.1f}", flush=True)
    if "turn_cost" in chosen:
        subprocess.run([sys.executable, HERE / "turn_cost.py", "--no-stock"], check=True)


if __name__ == "__main__":
    main()
