"""Builds the exporters that the settings name."""

import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from opentelemetry.sdk._logs.export import ConsoleLogRecordExporter, LogRecordExporter
from opentelemetry.sdk.metrics.export import ConsoleMetricExporter, MetricExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SpanExporter

from ...record.errors import ConfigurationError, import_extra
from ..settings import TelemetrySettings, azure_credential
from .otlp import otlp_exporter

_CONNECTION_STRING_VARIABLE = "APPLICATIONINSIGHTS_CONNECTION_STRING"


@dataclass(frozen=True, slots=True)
class Backend:
    """`name` is safe to log. Each queue makes its own exporter, as exporters are not safe across threads."""

    name: str
    span_exporter: Callable[[], SpanExporter]
    metric_exporter: Callable[[], MetricExporter] | None
    event_exporter: Callable[[], LogRecordExporter] | None


def backend_for(settings: TelemetrySettings, credential: object | None, provider: TracerProvider) -> Backend:
    if settings.exporter == "otlp":
        return _otlp(settings)
    if settings.exporter == "azure_monitor":
        return _azure_monitor(settings, credential, provider)
    return Backend(
        "the console",
        lambda: ConsoleSpanExporter(out=sys.stdout),
        lambda: ConsoleMetricExporter(out=sys.stdout),
        lambda: ConsoleLogRecordExporter(out=sys.stdout),
    )


def _otlp(settings: TelemetrySettings) -> Backend:
    # What is in use is looked up now, so that a missing extra is refused before any thread starts.
    return Backend(
        settings.endpoint or "the OTLP endpoint",
        otlp_exporter("traces", settings),
        otlp_exporter("metrics", settings) if settings.metrics else None,
        otlp_exporter("logs", settings) if settings.sends_events else None,
    )


def _azure_monitor(settings: TelemetrySettings, credential: object | None, provider: TracerProvider) -> Backend:
    azure = import_extra("azure.monitor.opentelemetry.exporter", "azure")
    secret = settings.connection_string
    connection_string = (
        secret.get_secret_value() if secret else os.environ.get(_CONNECTION_STRING_VARIABLE, "")
    ).strip()
    if not connection_string:
        raise ConfigurationError(
            'exporter = "azure_monitor" needs the connection string of an Application Insights resource, with a '
            f"credential too. Set connection_string under [telemetry], or {_CONNECTION_STRING_VARIABLE}."
        )
    credential = credential or azure_credential(settings.credential, settings.client_id)
    if credential is not None:
        _check_credential(credential, connection_string)

    def build(exporter: Callable[..., Any], **options: object) -> Any:
        try:
            return exporter(
                connection_string=connection_string.rstrip(";"),
                credential=credential,
                disable_offline_storage=True,  # It would write conversation text to the temp folder in the clear.
                retry_total=3,
                read_timeout=30,
                **options,
            )
        except ValueError:
            raise ConfigurationError(
                "The Azure Monitor connection string is not valid. Copy it from the Overview page of the Application "
                "Insights resource; it looks like InstrumentationKey=<uuid>;IngestionEndpoint=https://..."
            ) from None

    return Backend(
        "Azure Monitor",
        lambda: build(azure.AzureMonitorTraceExporter, tracer_provider=provider),
        lambda: build(azure.AzureMonitorMetricExporter),
        lambda: build(azure.AzureMonitorLogExporter),
    )


def _check_credential(credential: object, connection_string: str) -> None:
    get_token = getattr(credential, "get_token", None)
    if get_token is None or inspect.iscoroutinefunction(get_token):
        raise ConfigurationError(
            "The Azure Monitor exporter needs a synchronous credential with get_token(). "
            "Take it from azure.identity, not azure.identity.aio."
        )
    if "ingestionendpoint=http://" in connection_string.lower():
        raise ConfigurationError("A credential is never sent over plain HTTP. Use an https:// IngestionEndpoint.")
