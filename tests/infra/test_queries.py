"""The KQL is analysed and compared with real spans. Nothing here runs it."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from onrecord.telemetry import Telemetry, TelemetrySettings
from onrecord.telemetry.fetch.sources import azure_query
from support import ROOT, require_program, unavailable
from support import spans as samples
from support.azure_rig import AzureRig, FakeCredential

QUERIES = {path.name: path.read_text(encoding="utf-8") for path in sorted((ROOT / "infra/queries").glob("*.kql"))}


def test_the_analyser_finds_nothing_in_our_queries_and_something_in_bad_ones():
    node = require_program("node")
    if subprocess.run([node, "-e", "require.resolve('@kusto/language-service-next/bridge.js')"]).returncode:
        unavailable("@kusto/language-service-next is not on NODE_PATH (see .ci/install-telemetry-tools)")
    good = QUERIES | {"onrecord trace": azure_query("ab" * 16)}
    bad = {"column": "AppDependencies | project Nmae", "table": "AppDependency", "syntax": "AppDependencies | where"}

    script = Path(__file__).with_name("analyse_kql.js")
    done = subprocess.run([node, script], input=json.dumps(good | bad), capture_output=True, text=True, check=True)

    found = json.loads(done.stdout)
    assert {name: found[name] for name in good} == {name: [] for name in good}
    assert all(found[name] for name in bad)


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    """Spans as Azure's exporter posts them, since it drops some keys and turns every value into a string."""
    with AzureRig(tmp_path_factory.mktemp("azure")) as azure, pytest.MonkeyPatch.context() as patch:
        for name, value in azure.variables.items():
            patch.setenv(name, value)
        settings = TelemetrySettings(
            exporter="azure_monitor", connection_string=azure.connection_string, framework_spans=False, flush_seconds=30
        )
        telemetry = Telemetry(settings, credential=FakeCredential())
        samples.trace_everything(telemetry)
        for outcome in ("retried", "redacted"):
            with telemetry.span("ground", "ticket-7") as span:
                span.report(samples.answer(outcome))
        telemetry.shutdown()
    return azure.spans


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_uses_only_keys_and_values_that_its_span_has(name, ingested):
    query = QUERIES[name]
    [span_name] = re.findall(r"Name == '([^']+)'", query)
    spans = samples.named(ingested, span_name)
    keys = set(re.findall(r"Properties\['([^']+)'\]", query))
    compared = re.findall(r"(?:==|!=) '([a-z]+)'", query)
    compared += [word for words in re.findall(r" in \(([^)]+)\)", query) for word in re.findall(r"\w+", words)]

    assert len(re.findall(r"Properties[\[.]", query)) == query.count("Properties['") > 0
    assert keys <= {key for span in spans for key in span.attributes}
    assert set(compared) <= {span.attributes.get(key) for span in spans for key in keys}
