"""Fetches the pack's spans of one trace from Jaeger or Azure Monitor."""

import json
import re
import uuid
from collections.abc import Iterator, Mapping
from datetime import timedelta
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from ...record.errors import InputError, import_extra
from ..settings import checked_header, checked_url
from .reassembly import FetchedSpan

_TIMEOUT_SECONDS = 30
_PREFIX = "onrecord."
# Only the body tells: Jaeger 1 sends it with status 500, and Jaeger 2 as plain text with 404, like a wrong port.
_UNKNOWN_TRACE = re.compile(rb'"message":\s*"[^"]*(trace not found|no traces found)', re.IGNORECASE)


def trace_id_in(text: str) -> str:
    """The trace id in an id as Jaeger or Azure shows it, a link to Jaeger's page, or a traceparent header."""
    text = text.strip().lower()
    match = (
        re.fullmatch(r"(?:0x)?([0-9a-f]{16,32})", text)
        or re.fullmatch(r"00-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}", text)
        or re.search(r"/trace/([0-9a-f]{16,32})\b", text)
    )
    if not match:
        raise InputError("A trace id is 32 hex digits. Copy it from Jaeger's address bar, or OperationId in Azure.")
    return match[1].zfill(32)


def from_jaeger(url: str, trace_id: str, headers: Mapping[str, str] | None = None) -> list[FetchedSpan]:
    """Read through /api/v3, the query API that Jaeger 1 and 2 both keep stable."""
    try:
        url = checked_url(url)
        request = Request(f"{url}/api/v3/traces/{trace_id}")
        for name, value in (headers or {}).items():
            request.add_unredirected_header(name, checked_header(name, value))
    except ValueError as error:
        raise InputError(f"Cannot ask Jaeger: {error}.") from None
    try:
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            body = response.read()
    except HTTPError as error:
        with error:
            if _UNKNOWN_TRACE.search(error.read(2000)):
                raise _not_found(trace_id, f"Jaeger at {url}") from None
        advice = "Pass credentials with --header." if error.code in (401, 403) else "Is that its query port, 16686?"
        raise InputError(f"Jaeger at {url} answered with status {error.code}. {advice}") from None
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", type(error).__name__)
        raise InputError(
            f"Cannot reach Jaeger at {url} ({cause}). Start it, or give its address with --jaeger."
        ) from None
    try:
        spans = [span for chunk in _json_values(body.decode()) for span in _otlp_spans(chunk["result"])]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"The answer from {url} is not a Jaeger trace. Is that its query port, 16686?") from None
    if not spans:
        raise _not_found(trace_id, f"Jaeger at {url}")
    return [span for span in spans if span.name.startswith(_PREFIX)]


def azure_query(trace_id: str) -> str:
    return (
        f"AppDependencies | where OperationId == '{trace_id_in(trace_id)}' and Name startswith '{_PREFIX}'"
        " | project TimeGenerated, Name, Properties"
    )


def from_azure_monitor(
    workspace_id: str, trace_id: str, credential: object, *, days: int, endpoint: str
) -> list[FetchedSpan]:
    """Read from the Log Analytics workspace behind an Application Insights resource."""
    query = import_extra("azure.monitor.query", "azure")
    errors = import_extra("azure.core.exceptions", "azure")
    try:
        workspace_id = str(uuid.UUID(workspace_id.strip()))
    except ValueError:
        raise InputError("A workspace id is a GUID: the Workspace ID on the workspace's Overview page.") from None
    try:
        with query.LogsQueryClient(credential, endpoint=checked_url(endpoint), retry_total=2) as client:
            result = client.query_workspace(workspace_id, azure_query(trace_id), timespan=timedelta(days=days))
    except ValueError as error:
        raise InputError(f"Cannot ask Azure Monitor: {error}.") from None
    except errors.AzureError as error:
        raise InputError(
            f"Azure Monitor could not be queried: {str(error.message).partition(chr(10))[0]}\n"
            "Sign in (az login), and check the workspace id and that you have its Log Analytics Reader role."
        ) from None
    # A partial result is used as far as it goes; reassembly names what it lacks.
    tables = result.tables if result.status == query.LogsQueryStatus.SUCCESS else result.partial_data
    spans = [_azure_span(row) for table in tables for row in table.rows]
    if not spans:
        raise _not_found(trace_id, f"the last {days} days of that workspace")
    return spans


def _not_found(trace_id: str, place: str) -> InputError:
    return InputError(
        f"Trace {trace_id} is not in {place}. It may still be on its way, or have expired. "
        "The record holds the same text: see onrecord show."
    )


def _json_values(text: str) -> Iterator[Any]:
    """A large trace comes as several JSON objects, one after another."""
    decoder = json.JSONDecoder()
    while text := text.lstrip():
        value, end = decoder.raw_decode(text)
        yield value
        text = text[end:]


def _otlp_spans(traces: Mapping[str, Any]) -> Iterator[FetchedSpan]:
    for resource in traces.get("resourceSpans", ()):
        for scope in resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans", ()):
            for span in scope.get("spans", ()):
                values = {item["key"]: next(iter(item["value"].values()), "") for item in span.get("attributes", ())}
                yield FetchedSpan(span["name"], _as_strings(values), int(span.get("startTimeUnixNano", 0)))


def _azure_span(row: Any) -> FetchedSpan:
    properties = row["Properties"] or {}
    values = json.loads(properties) if isinstance(properties, str) else properties
    return FetchedSpan(row["Name"], _as_strings(values), int(row["TimeGenerated"].timestamp() * 1e6) * 1000)


def _as_strings(values: Mapping[str, object]) -> dict[str, str]:
    return {key: str(value) for key, value in values.items()}
