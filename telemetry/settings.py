"""The `[telemetry]` section of the settings."""

import re
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from ..record.errors import import_extra
from ..record.frozen import Frozen

CredentialKind = Literal["none", "default", "managed_identity", "azure_cli"]

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def azure_credential(kind: CredentialKind, client_id: str | None = None) -> Any:
    """The azure-identity credential of that kind. It signs in only when it is first used."""
    if kind == "none":
        return None
    identity = import_extra("azure.identity", "azure")
    if kind == "managed_identity":
        return identity.ManagedIdentityCredential(client_id=client_id)
    if kind == "azure_cli":
        return identity.AzureCliCredential()
    return identity.DefaultAzureCredential(**({"managed_identity_client_id": client_id} if client_id else {}))


def checked_url(url: str) -> str:
    """An HTTP base address that is safe to log, without its closing slash."""
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("the address must start with http:// or https://, name a host, and have a valid port if any")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("the address may hold no user, password or query, since it is logged; send them as headers")
    return parts.geturl().rstrip("/")


def checked_header(name: str, value: str) -> str:
    """A header's value, trimmed. HTTP clients quote a bad value in their errors, so it is refused here first."""
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("a header's name must be one word, such as Authorization")
    value = value.strip()
    if not (value.isascii() and value.isprintable()):
        raise ValueError(f"the value of the header {name} must be one line of ASCII")
    return value


class TelemetrySettings(Frozen):
    """Where spans, metrics and events go, and whether they carry conversation text."""

    exporter: Literal["global", "otlp", "azure_monitor", "console"] = Field(
        default="global",
        description="Where spans go. `global` uses the application's own provider. The others export by themselves, "
        "and keep every span of the pack.",
    )
    capture_text: bool = Field(
        default=True, description="Whether spans carry summaries, quotes, numbers and call arguments."
    )
    service_name: str | None = Field(
        default=None,
        description="The service that spans belong to. Unset, the application's own, then `OTEL_SERVICE_NAME`, then "
        "`onrecord`.",
    )
    metrics: bool = Field(default=True, description="Whether metrics are recorded.")
    events: bool | None = Field(
        default=None,
        description="Whether verdicts are also sent as log events. Unset, they are, except over OTLP with `metrics` "
        "off.",
    )
    framework_spans: bool = Field(default=True, description="Whether the exporter also sends the framework's spans.")
    flush_seconds: float = Field(
        default=5, gt=0, le=600, description="How long a flush, and so the exit of the process, waits for the back end."
    )

    endpoint: str | None = Field(
        default=None,
        description="The OTLP base address. Unset, `OTEL_EXPORTER_OTLP_ENDPOINT`, then localhost on port 4318, or "
        "4317 for gRPC.",
    )
    headers: dict[str, SecretStr] = Field(
        default_factory=dict,
        description="OTLP headers, whose values are never logged. Unset, `OTEL_EXPORTER_OTLP_HEADERS`.",
    )

    connection_string: SecretStr | None = Field(
        default=None,
        description="Names the Application Insights resource, so a credential needs it too. Unset, "
        "`APPLICATIONINSIGHTS_CONNECTION_STRING`.",
    )
    credential: CredentialKind = Field(default="none", description="How to sign in to Azure Monitor with Entra ID.")
    client_id: str | None = Field(default=None, description="The client id of a user-assigned managed identity.")

    @property
    def sends_events(self) -> bool:
        # `metrics = false` is how a back end that takes spans only, such as Jaeger, is set up.
        return (self.metrics or self.exporter != "otlp") if self.events is None else self.events

    @field_validator("endpoint")
    @classmethod
    def _endpoint_is_a_base_address(cls, endpoint: str | None) -> str | None:
        return checked_url(endpoint).removesuffix("/v1/traces") if endpoint else None

    @field_validator("headers")
    @classmethod
    def _headers_can_be_sent(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        return {name: SecretStr(checked_header(name, value.get_secret_value())) for name, value in headers.items()}

    @model_validator(mode="after")
    def _client_id_is_used(self) -> Self:
        if self.client_id and self.credential not in ("managed_identity", "default"):
            raise ValueError('client_id names a managed identity; set credential = "managed_identity" or remove it')
        return self
