"""Stand-ins for Azure Monitor's ingestion and query endpoints, for Azure's real clients to talk to over TLS."""

import ipaddress
import json
import re
import ssl
import time
from datetime import UTC, datetime, timedelta

from support import require_module
from support.otlp import LoopbackServer
from support.spans import Seen, SeenEvent

TOKEN = "fake-entra-token"
KEY = "5b1d7c0e-3f52-4c1a-9a77-0e6f2d8b4c31"
WORKSPACE = "0c9e4a52-71b3-4d08-8f6a-2b5d9e1c7a40"
ITEM_LIMIT = 64_000


class FakeCredential:
    def __init__(self):
        self.scopes = set()

    def get_token(self, *scopes, **_):
        from azure.core.credentials import AccessToken

        self.scopes.update(scopes)
        return AccessToken(TOKEN, int(time.time()) + 3600)


class AzureRig(LoopbackServer):
    """Takes Entra tokens only and refuses large items, as the service does. It runs no KQL: it filters by trace id."""

    def __init__(self, folder):
        require_module("azure.monitor.opentelemetry")
        certificate = folder / "loopback.pem"
        certificate.write_bytes(_self_signed())
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate)
        super().__init__(self._respond, tls)
        self.variables = {"REQUESTS_CA_BUNDLE": str(certificate)}
        self.connection_string = f"InstrumentationKey={KEY};IngestionEndpoint={self.url};LiveEndpoint={self.url}"
        self.items, self.too_large = [], []

    @property
    def spans(self):
        return [
            Seen(
                item["data"]["baseData"]["name"],
                item["data"]["baseData"].get("properties", {}),
                item["tags"]["ai.operation.id"],
                item["data"]["baseData"]["id"],
                item["tags"].get("ai.operation.parentId", ""),
                not item["data"]["baseData"]["success"],
                service=item["tags"]["ai.cloud.role"],
            )
            for item in self._of_type("RemoteDependencyData")
        ]

    @property
    def events(self):
        return [
            SeenEvent(
                item["data"]["baseData"]["message"],
                item["data"]["baseData"]["properties"],
                item["tags"]["ai.operation.id"],
                item["tags"]["ai.operation.parentId"],
            )
            for item in self._of_type("MessageData")
        ]

    @property
    def metric_names(self):
        return {
            metric["name"] for item in self._of_type("MetricData") for metric in item["data"]["baseData"]["metrics"]
        }

    def _of_type(self, base_type):
        return [item for item in self.items if item["data"]["baseType"] == base_type]

    def _respond(self, path, headers, body):
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            status, reply = 403, {"error": {"code": "Forbidden", "message": "No access."}}
        elif path == "/v2.1/track":
            status, reply = self._ingest(json.loads(body))
        elif path == f"/v1/workspaces/{WORKSPACE}/query":
            status, reply = 200, self._query(json.loads(body)["query"])
        else:
            status, reply = 404, {"error": {"code": "NotFound", "message": "No such workspace."}}
        return status, "application/json", json.dumps(reply).encode()

    def _ingest(self, items):
        errors = []
        for index, item in enumerate(items):
            if len(json.dumps(item)) > ITEM_LIMIT:
                self.too_large.append(item)
                errors.append({"index": index, "statusCode": 400, "message": "Item too large."})
            else:
                self.items.append(item)
        reply = {"itemsReceived": len(items), "itemsAccepted": len(items) - len(errors), "errors": errors}
        return 206 if errors else 200, reply

    def _query(self, query):
        trace_id = re.search(r"OperationId == '(\w+)'", query)[1]
        rows = [
            [item["time"], data["name"], json.dumps(data["properties"])]
            for item in self._of_type("RemoteDependencyData")
            if item["tags"]["ai.operation.id"] == trace_id
            and (data := item["data"]["baseData"])["name"].startswith("onrecord.")
        ]
        types = {"TimeGenerated": "datetime", "Name": "string", "Properties": "dynamic"}
        columns = [{"name": name, "type": kind} for name, kind in types.items()]
        return {"tables": [{"name": "PrimaryResult", "columns": columns, "rows": rows[::-1]}]}


def _self_signed():
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)
