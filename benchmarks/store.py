"""CPU time of the store's hot path, in a short conversation and a long one.

Usage: python benchmarks/store.py [URL]. The default is a temporary SQLite file.
Exit status 1 means that the cost grew by more than half with the conversation's length.
"""

import statistics
import sys
import tempfile
import time
import uuid

from onrecord.record.events import MessageLogged
from onrecord.record.messages import Message
from onrecord.record.store import Head, Store

EVENT = MessageLogged(key="key", message=Message("user", "x" * 200))
LENGTHS = (200, 20_000)
ROUNDS, CALLS = 7, 40


def append(store: Store, conversation: str, count: int, head: Head) -> Head:
    last = store.append(conversation, [EVENT] * count, head)[-1]
    return Head(last.sequence, last.hash)


def measure(store: Store) -> dict[tuple[str, int], float]:
    """Median milliseconds per call. The lengths take turns, so that both meet the same load."""
    names = {length: f"benchmark-{uuid.uuid4()}" for length in LENGTHS}
    heads = {length: append(store, name, length, Head()) for length, name in names.items()}
    samples: dict[tuple[str, int], list[float]] = {}
    for _ in range(ROUNDS):
        for length, name in names.items():
            start = time.process_time()
            for _ in range(CALLS):
                heads[length] = append(store, name, 2, heads[length])
            middle = time.process_time()
            for _ in range(CALLS):
                store.read(name, heads[length])
            samples.setdefault(("read", length), []).append(time.process_time() - middle)
            samples.setdefault(("append", length), []).append(middle - start)
    store.forget(*names.values())
    return {key: statistics.median(times) * 1000 / CALLS for key, times in samples.items()}


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        url = sys.argv[1] if len(sys.argv) > 1 else f"sqlite:///{folder}/record.db"
        with Store(url) as store:
            cost = measure(store)
    ratios = []
    for operation in ("append", "read"):
        short, long = (cost[operation, length] for length in LENGTHS)
        ratios.append(long / short)
        print(f"{operation}: {short:.2f} ms at {LENGTHS[0]} events, {long:.2f} ms at {LENGTHS[1]} ({ratios[-1]:.2f}x)")
    return int(max(ratios) > 1.5)


if __name__ == "__main__":
    sys.exit(main())
