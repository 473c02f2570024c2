"""Rules for every test: loopback only, no stray record files, seeded property tests."""

import ipaddress
import os
import sys

import pytest
from hypothesis import HealthCheck, settings

# Azure's and AWS's libraries call outside hosts and a metadata address unless these are set before they load.
os.environ.update(
    APPLICATIONINSIGHTS_STATSBEAT_DISABLED_ALL="true",
    APPLICATIONINSIGHTS_CONTROLPLANE_DISABLED="true",
    APPLICATIONINSIGHTS_SDKSTATS_DISABLED="true",
    OTEL_EXPERIMENTAL_RESOURCE_DETECTORS="otel",
    AWS_EC2_METADATA_DISABLED="true",
    NO_PROXY="127.0.0.1,localhost",
    no_proxy="127.0.0.1,localhost",
)
for _name in list(os.environ):
    if _name.startswith(("ONRECORD_", "OPENAI_", "AZURE_OPENAI_")) or _name in (
        "APPLICATIONINSIGHTS_AUTHENTICATION_STRING",
        "APPLICATIONINSIGHTS_CONNECTION_STRING",
    ):
        del os.environ[_name]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_refused = []


def _is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return host in (None, "", "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _refuse_outside_hosts(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and isinstance(args[1], tuple):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    if not _is_loopback(host):
        _refused.append(host)
        raise OSError(f"tests may reach loopback only, not {host}")


sys.addaudithook(_refuse_outside_hosts)


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    # SDKs swallow connection errors, so the refusal alone would go unnoticed.
    reached = list(_refused)
    _refused.clear()
    assert not reached, f"tried to reach {reached}"


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """A pack that only watches soon stops waiting for its record, which a busy machine must not decide."""
    monkeypatch.setattr("onrecord.plugins.run.shadow.PATIENCE_SECONDS", 60)
