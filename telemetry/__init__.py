"""Spans and metrics for summaries, numbers and gate decisions, and the way to a back end."""

from .settings import TelemetrySettings
from .tracing import Telemetry

__all__ = ["Telemetry", "TelemetrySettings"]
