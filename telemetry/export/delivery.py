"""Background delivery with a deadline.

The SDK's batch processor ignores the timeout of a flush, and reports success after a refusal or an overflow.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from opentelemetry import context
from opentelemetry.sdk._logs import LogRecordProcessor, ReadableLogRecord, ReadWriteLogRecord
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

logger = logging.getLogger("onrecord.telemetry")

Item = TypeVar("Item")

QUEUE_SPANS = 16_384
BATCH_SPANS = 128
"""About 1 MB of full parts, which is within the default request limit of collectors."""
_SEND_SECONDS = 1.0
_LOG_SECONDS = 60.0


def within(seconds: float, job: Callable[[], object]) -> bool:
    """Whether a blocking job finished in time, without raising or returning False."""
    results: list[object] = []

    def run() -> None:
        try:
            results.append(job())
        except Exception as error:
            logger.warning("Flushing the application's providers failed with %s.", type(error).__name__)

    thread = threading.Thread(target=run, name="onrecord-flush", daemon=True)
    try:
        thread.start()
    except RuntimeError:  # Python 3.12 starts no thread at exit. The SDK then flushes by itself.
        return False
    thread.join(seconds)
    return bool(results) and results[0] is not False


class Worker:
    """Runs a job now and then, and on request. Its thread starts at once, since none can be started at exit."""

    def __init__(self, name: str, job: Callable[[], object], interval: float) -> None:
        self._name, self._job, self._interval = name, job, interval
        self._stopped = False
        self.start()

    def start(self) -> None:
        """Also called in a forked child, which inherits no threads."""
        self._wake = threading.Event()
        self._requests: deque[threading.Event] = deque()
        self._thread = threading.Thread(target=self._run, name=f"onrecord-{self._name}", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def request(self) -> threading.Event:
        """An event that is set when a run that began after this call has ended."""
        done = threading.Event()
        self._requests.append(done)
        self._wake.set()
        return done

    def stop(self, seconds: float) -> None:
        self._stopped = True
        self._wake.set()
        self._thread.join(seconds)

    def _run(self) -> None:
        # Otherwise an instrumented HTTP client would trace each delivery, and deliver that trace, for ever.
        context.attach(context.set_value(context._SUPPRESS_INSTRUMENTATION_KEY, True))
        while True:
            self._wake.wait(self._interval)
            self._wake.clear()
            if self._stopped:
                return
            requests = [self._requests.popleft() for _ in range(len(self._requests))]
            try:
                self._job()
            except Exception as error:
                logger.warning("Sending %s failed with %s.", self._name, type(error).__name__)
            for done in requests:
                done.set()


class ExportQueue(Generic[Item]):
    """Hands spans or events to their exporter in the background, and counts those that did not arrive."""

    _noun: str
    _remedy: str

    def __init__(self, exporter: Any, destination: str, prepare: Callable[[Item], Item] = lambda item: item) -> None:
        self._exporter, self._destination, self._prepare = exporter, destination, prepare
        self._items: deque[Item] = deque()
        self._lock = threading.Lock()
        self._sending = 0
        self._lost_since_asked = False
        self._unlogged = 0
        self._next_log = 0.0
        self.worker = Worker(self._noun, self._send, _SEND_SECONDS)

    def add(self, item: Item) -> None:
        if len(self._items) >= QUEUE_SPANS:
            self._lose(1, "the queue is full")
            return
        self._items.append(item)
        if len(self._items) == BATCH_SPANS:
            self.worker.wake()

    def take_losses(self) -> bool:
        """Whether any item was lost since the last call."""
        with self._lock:
            lost, self._lost_since_asked = self._lost_since_asked, False
        return lost

    def restart_in_child(self) -> None:
        self._lock = threading.Lock()
        self._items.clear()  # The parent sends these.
        self._sending = 0
        self.worker.start()

    def close(self, seconds: float) -> None:
        self.worker.stop(seconds)
        left = len(self._items) + self._sending
        self._items.clear()
        if left or self._unlogged:
            self._next_log = 0.0
            self._lose(left, "no answer before shutdown" if left else "the export failed")
        self._exporter.shutdown()

    def _send(self) -> None:
        while self._items:
            batch = [self._items.popleft() for _ in range(min(BATCH_SPANS, len(self._items)))]
            self._sending = len(batch)
            try:
                sent = self._exporter.export([self._prepare(item) for item in batch]).name == "SUCCESS"
                cause = "the export failed"
            except Exception as error:
                sent, cause = False, type(error).__name__
            self._sending = 0
            if not sent:
                self._lose(len(batch), cause)

    def _lose(self, count: int, cause: str) -> None:
        with self._lock:
            self._lost_since_asked = True
            self._unlogged += count
            if time.monotonic() < self._next_log:
                return
            count, self._unlogged, self._next_log = self._unlogged, 0, time.monotonic() + _LOG_SECONDS
        logger.warning(
            "%d %s were not delivered to %s (%s). %s The record still holds everything.",
            count,
            self._noun,
            self._destination,
            cause,
            self._remedy,
        )


class SpanQueue(ExportQueue[ReadableSpan], SpanProcessor):
    _noun = "spans"
    _remedy = "Check that it is up and that it accepts the [telemetry] settings."

    def on_end(self, span: ReadableSpan) -> None:
        self.add(span)


class EventQueue(ExportQueue[ReadableLogRecord], LogRecordProcessor):
    _noun = "events"
    _remedy = "If it takes no logs, as Jaeger does not, set events = false under [telemetry]."

    def on_emit(self, log_record: ReadWriteLogRecord) -> None:
        resource = log_record.resource or Resource.get_empty()
        self.add(ReadableLogRecord(log_record.log_record, resource, log_record.instrumentation_scope))

    # The pipeline flushes and closes its queues itself, with a deadline.
    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True

    def shutdown(self) -> None:
        pass
