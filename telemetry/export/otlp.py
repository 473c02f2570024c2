"""Chooses a signal's OTLP exporter, HTTP or gRPC, by OpenTelemetry's protocol variables."""

import importlib
import logging
import os
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from ...record.errors import MissingExtraError, import_extra
from ..settings import TelemetrySettings

logger = logging.getLogger("onrecord.telemetry")

_EXPORTERS = {
    "traces": ("trace_exporter", "OTLPSpanExporter"),
    "metrics": ("metric_exporter", "OTLPMetricExporter"),
    "logs": ("_log_exporter", "OTLPLogExporter"),
}
_HTTP_PORT = 4318


def otlp_exporter(signal: str, settings: TelemetrySettings) -> Callable[[], Any]:
    """What makes the exporter. The exporter reads the other `OTEL_EXPORTER_OTLP_*` variables itself."""
    (module, name), endpoint = _EXPORTERS[signal], settings.endpoint
    headers = {key: value.get_secret_value() for key, value in settings.headers.items()}
    if variable := _asks_for_grpc(signal, endpoint):
        try:
            exporters = import_extra(f"opentelemetry.exporter.otlp.proto.grpc.{module}", "grpc")
        except MissingExtraError as error:
            raise MissingExtraError(f"{variable} is grpc, but {error} Or set it to http/protobuf.") from error
        headers = {key.lower(): value for key, value in headers.items()}  # gRPC refuses capitals.
    else:
        exporters = importlib.import_module(f"opentelemetry.exporter.otlp.proto.http.{module}")
        endpoint = endpoint and f"{endpoint}/v1/{signal}"
    return partial(getattr(exporters, name), endpoint=endpoint, headers=headers or None)


def _asks_for_grpc(signal: str, endpoint: str | None) -> str | None:
    """The variable that asks for gRPC, if one does."""
    address = urlsplit(endpoint or "")
    if address.path or address.port == _HTTP_PORT:
        return None  # The settings name an HTTP address, so the variables are meant for the application's exporter.
    for variable in (f"OTEL_EXPORTER_OTLP_{signal.upper()}_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"):
        if protocol := os.environ.get(variable, "").strip().lower():
            if protocol not in ("grpc", "http/protobuf"):
                logger.warning("%s must be grpc or http/protobuf. The %s go over http/protobuf.", variable, signal)
            return variable if protocol == "grpc" else None
    return None
