"""The pack's own providers, which no sampler or length limit of the application touches. One for each back end."""

import atexit
import math
import os
import threading
import time
from collections import Counter

from opentelemetry import trace
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanLimits, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from ..settings import TelemetrySettings
from ..spans.privacy import TextPolicy
from . import framework
from .delivery import EventQueue, SpanQueue, Worker
from .exporters import backend_for

_METRIC_SECONDS = 60.0

_pipelines: list["Pipeline"] = []
_lock = threading.Lock()


class Pipeline:
    """The providers, queues and threads for one back end, shared by every `Telemetry` that names it."""

    def __init__(self, settings: TelemetrySettings, credential: object | None) -> None:
        self.key = _key(settings, credential)
        self.flush_seconds = settings.flush_seconds
        self.users: Counter[TextPolicy] = Counter()
        resource = _resource(settings)
        unset = SpanLimits.UNSET
        self.tracer_provider = TracerProvider(
            sampler=ALWAYS_ON,
            resource=resource,
            shutdown_on_exit=False,
            span_limits=SpanLimits(
                max_attributes=unset,
                max_span_attributes=unset,
                max_attribute_length=unset,
                max_span_attribute_length=unset,
            ),
        )
        backend = backend_for(settings, credential, self.tracer_provider)
        self._queues = [SpanQueue(backend.span_exporter(), backend.name)]
        self.tracer_provider.add_span_processor(self._queues[0])

        self._tap = framework.global_tap(resource) if settings.framework_spans else None
        if self._tap and not self._tap.already_exports_like(exporter := backend.span_exporter()):
            # A queue of their own, so that a flood of the framework's spans cannot push out a summary.
            self._queues.append(SpanQueue(exporter, backend.name, _screened))
            self._tap.add(self._queues[-1], exporter)

        self.logger_provider = LoggerProvider(resource, shutdown_on_exit=False)
        self._event_queues: list[EventQueue] = []
        if settings.sends_events and backend.event_exporter:
            self._event_queues.append(EventQueue(backend.event_exporter(), backend.name))
            self.logger_provider.add_log_record_processor(self._event_queues[0])

        self._every_queue: list[SpanQueue | EventQueue] = [*self._queues, *self._event_queues]

        self.meter_provider: MeterProvider | None = None
        self._metric_workers: list[Worker] = []
        if settings.metrics and backend.metric_exporter:
            reader = PeriodicExportingMetricReader(backend.metric_exporter(), export_interval_millis=math.inf)
            self.meter_provider = MeterProvider([reader], resource, shutdown_on_exit=False)
            self._metric_workers.append(Worker("metrics", reader.force_flush, _METRIC_SECONDS))

    def flush(self, seconds: float) -> bool:
        """Whether every span since the last flush has arrived."""
        deadline = time.monotonic() + seconds
        spans = [queue.worker.request() for queue in self._queues]
        others = (*(queue.worker for queue in self._event_queues), *self._metric_workers)
        for done in (*spans, *[worker.request() for worker in others]):
            done.wait(max(0, deadline - time.monotonic()))
        losses = [queue.take_losses() for queue in self._queues]
        return all(done.is_set() for done in spans) and not any(losses)

    def release(self, policy: TextPolicy, seconds: float) -> None:
        """One user is done. The last one stops the threads."""
        if self in _pipelines:  # Not if the exit of the process has closed it already.
            self.flush(seconds)
        with _lock:
            self.users -= Counter([policy])
            if self.users or self not in _pipelines:
                return
            _pipelines.remove(self)
        self.close()

    def close(self) -> None:
        if self._tap:
            self._tap.remove(self._queues[-1])
        # An idle thread ends at once. One that waits on a dead back end is a daemon, and is left behind.
        for queue in self._every_queue:
            queue.close(0.1)
        for worker in self._metric_workers:
            worker.stop(0.1)
        if self.meter_provider:
            self.meter_provider.shutdown()

    def restart_in_child(self) -> None:
        for queue in self._every_queue:
            queue.restart_in_child()
        for worker in self._metric_workers:
            worker.start()


def acquire(settings: TelemetrySettings, credential: object | None, policy: TextPolicy) -> Pipeline:
    """The pipeline for these settings, started if this is its first user."""
    with _lock:
        pipeline = next((known for known in _pipelines if known.key == _key(settings, credential)), None)
        if pipeline is None:
            pipeline = Pipeline(settings, credential)
            _pipelines.append(pipeline)
        pipeline.users[policy] += 1
        return pipeline


def _key(settings: TelemetrySettings, credential: object | None) -> tuple[object, ...]:
    # By the credential's type, so that a host that makes one for each pack does not get new threads for each.
    return settings.model_dump(exclude={"capture_text", "flush_seconds"}), type(credential)


def _screened(span: ReadableSpan) -> ReadableSpan:
    # A framework's span does not say which pack it belongs to, so the policies of all of them apply.
    with _lock:
        policies = {policy: None for pipeline in _pipelines for policy in pipeline.users}
    return framework.screened(span, policies or [TextPolicy(capture_text=False, redact=None)])


def _resource(settings: TelemetrySettings) -> Resource:
    resource = getattr(trace.get_tracer_provider(), "resource", None)
    if not isinstance(resource, Resource):
        resource = Resource.create()
    name = settings.service_name or str(resource.attributes.get(SERVICE_NAME, "unknown_service"))
    return resource.merge(Resource({SERVICE_NAME: "onrecord" if name.startswith("unknown_service") else name}))


@atexit.register
def _close_all() -> None:
    began = time.monotonic()
    with _lock:
        pipelines = list(_pipelines)
    for pipeline in pipelines:
        pipeline.flush(0)  # All start at once, so a dead back end does not use up the time of a live one.
    for pipeline in pipelines:
        pipeline.flush(began + pipeline.flush_seconds - time.monotonic())
        pipeline.close()
    _pipelines.clear()


def _restart_in_child() -> None:
    global _lock
    _lock = threading.Lock()
    for pipeline in _pipelines:
        pipeline.restart_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_in_child)
