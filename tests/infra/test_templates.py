"""The Bicep is compiled and the compose file is parsed. Nothing here deploys or starts them."""

import json
import re
import subprocess

import pytest

from support import ROOT, require_program

INFRA = ROOT / "infra"


@pytest.fixture(scope="module")
def compiled():
    command = [require_program("bicep"), "build", INFRA / "main.bicep", "--stdout"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def template(compiled):
    return json.loads(compiled.stdout)


def resource(template, kind):
    resources = template["resources"]
    resources = resources.values() if isinstance(resources, dict) else resources
    [found] = [resource for resource in resources if resource["type"] == kind]
    return found


def test_bicep_compiles_with_no_diagnostics(compiled):
    # A misspelt property is only a warning, with exit status 0.
    assert (compiled.returncode, compiled.stderr) == (0, "")


def test_ingestion_takes_entra_only_and_samples_nothing(template):
    insights = resource(template, "Microsoft.Insights/components")["properties"]
    assert (insights["DisableLocalAuth"], insights["SamplingPercentage"]) == (True, 100)
    assert resource(template, "Microsoft.OperationalInsights/workspaces")["properties"]["features"]["disableLocalAuth"]


def test_the_tables_that_hold_spans_and_events_get_the_retention_themselves(template):
    tables = resource(template, "Microsoft.OperationalInsights/workspaces/tables")
    listed = template["variables"][re.search(r"variables\('(\w+)'\)", tables["copy"]["count"])[1]]
    assert set(listed) == {"AppDependencies", "AppRequests", "AppTraces", "AppExceptions"}
    assert tables["properties"] == dict.fromkeys(
        ("retentionInDays", "totalRetentionInDays"), "[parameters('retentionInDays')]"
    )
    assert any("insights" in earlier for earlier in tables["dependsOn"])


def test_the_publisher_role_is_given_on_the_component_alone(template):
    assignment = resource(template, "Microsoft.Authorization/roleAssignments")
    assert "Microsoft.Insights/components" in assignment["scope"]
    variable = re.search(r"variables\('(\w+)'\)", assignment["properties"]["roleDefinitionId"])[1]
    assert template["variables"][variable] == "3913510d-42f4-4e42-8a64-420c390055eb"


def test_the_alert_fires_on_one_unsupported_authorization(template):
    [criterion] = resource(template, "Microsoft.Insights/scheduledQueryRules")["properties"]["criteria"]["allOf"]
    query = template["variables"][re.fullmatch(r"\[variables\('(.+)'\)\]", criterion["query"])[1]]
    assert query == (INFRA / "queries/unsupported-authorizations.kql").read_bytes().decode()
    assert (criterion["timeAggregation"], criterion["operator"], criterion["threshold"]) == ("Count", "GreaterThan", 0)


def test_the_workbook_holds_every_query(template):
    workbook = resource(template, "Microsoft.Resources/deployments")["properties"]["template"]
    queries = {path.read_bytes().decode() for path in (INFRA / "queries").glob("*.kql")}
    assert len(queries) >= 4
    assert queries == {value for value in workbook["variables"].values() if isinstance(value, str)}


def test_compose_pins_its_images_and_listens_on_loopback_only():
    command = [require_program("docker-compose"), "--file", INFRA / "compose.yaml", "config", "--format", "json"]
    services = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["services"]

    assert set(services) == {"jaeger", "postgres"}
    for service in services.values():
        assert re.search(r":\d+\.\d+", service["image"])
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
