import json
import tomllib
from pathlib import Path

import pytest
import yaml
from agent_framework import Agent, AgentSession
from agent_framework.openai import OpenAIChatCompletionClient

from onrecord.compaction import MaskToolResults
from onrecord.plugins import Settings, load_settings
from onrecord.plugins.agent_framework import ClientBuilder
from onrecord.plugins.agent_framework.codec import CODEC
from onrecord.plugins.settings.models import EndpointModel, ModelSettings, output_limit_name
from onrecord.plugins.testing import ScriptedModel
from onrecord.record import ConfigurationError
from onrecord.record.events import Compacted
from support.hosts import logged
from support.office import past_turns

TOML = """
[compaction]
max_tokens = 3000

[grounding]
mode = "block"

[permissions]
rules = [{ tool = "rückzahlung", effect = "ask", when = { amount = { gt = 100 } } }]
"""


def saved(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def builder(model):
    return ClientBuilder(OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_every_format_as_people_save_it_gives_the_same_settings(encoding, line_end):
    values = tomllib.loads(TOML)
    texts = {
        "s.toml": TOML,
        "s.YAML": yaml.safe_dump(values, allow_unicode=True),
        "s.json": json.dumps(values, indent=2, ensure_ascii=False),
    }
    for name, text in texts.items():
        assert load_settings(saved(name, text.replace("\n", line_end), encoding)) == Settings.model_validate(values)


@pytest.mark.parametrize(("word", "encoding"), [("Księgowość", "cp1250"), ("rückzahlung", "cp1252"), ("経理", "cp932")])
def test_settings_in_a_code_page_are_refused_since_a_misread_rule_would_not_match(word, encoding):
    rule = f'[permissions]\nrules = [{{ tool = "pay", effect = "deny", when = {{ team = "{word}" }} }}]'
    with pytest.raises(ConfigurationError, match=r"s\.toml, line 2: .*guess at its encoding.*save it as UTF-8"):
        load_settings(saved("s.toml", rule, encoding))
    saved(".env", f"ONRECORD_TELEMETRY__SERVICE_NAME={word}", encoding)
    with pytest.raises(ConfigurationError, match=r"\.env, line 1: .*save it as UTF-8"):
        load_settings()


@pytest.mark.parametrize(
    ("base_url", "name"),
    [
        (None, "max_completion_tokens"),
        ("https://api.openai.com/v1", "max_completion_tokens"),
        ("https://shop.openai.azure.com/openai/v1", "max_completion_tokens"),
        ("http://127.0.0.1:11434/v1", "max_tokens"),
        ("https://gateway.example/api.openai.com", "max_tokens"),
    ],
)
def test_the_output_limit_is_named_by_the_host(base_url, name):
    assert output_limit_name(base_url) == name


@pytest.mark.parametrize(
    ("path", "model", "name"),
    [
        ("v1", "o3-mini", "max_completion_tokens"),
        ("v1", "openai/gpt-5.1", "max_completion_tokens"),
        ("openai/deployments/support/", "support", "max_completion_tokens"),
        ("v1", "gpt-oss:20b", "max_tokens"),
        ("v1", "olmo2", "max_tokens"),
    ],
)
def test_behind_a_gateway_the_output_limit_is_named_by_the_model(path, model, name):
    assert output_limit_name(f"https://gateway.example/{path}", model) == name


def test_a_section_switches_its_part_on_even_when_empty():
    for settings in (load_settings(saved("s.toml", "[grounding]")), load_settings(saved("s.yaml", "grounding:"))):
        assert settings.grounding.mode == "retry"
        assert (settings.compaction, settings.permissions) == (None, None)


def test_variables_override_dotenv_which_overrides_the_file(monkeypatch):
    dotenv = 'OTHER=1\nONRECORD_COMPACTION__MAX_TOKENS=10\nONRECORD_GROUNDING__SOURCES=["tools", "prompt"]\n'
    saved(".env", dotenv, "utf-8-sig")
    assert load_settings(saved("s.toml", TOML)).compaction.max_tokens == 10

    monkeypatch.setenv("ONRECORD_COMPACTION_MAX_TOKENS", "20")
    monkeypatch.setenv("ONRECORD_MODELS__SMALL__MODEL", "Tiny")
    monkeypatch.setenv("ONRECORD_HOME", "not a setting")
    settings = load_settings("s.toml")
    assert (settings.compaction.max_tokens, settings.models["small"].model) == (20, "Tiny")
    assert (settings.grounding.mode, settings.grounding.sources) == ("block", ("tools", "prompt"))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("s.toml", "[compaction]\nmax_token = 1", r"s.toml: unknown key 'compaction.max_token'.*mean 'max_tokens'"),
        ("s.toml", "[grounded]", r"unknown key 'grounded'.*mean 'grounding'"),
        ("s.toml", '[permissions]\nrules = [{tool = "a", efect = "deny"}]', r"rules\[0\].efect'.*mean 'effect'"),
        ("s.toml", '[permissions]\ngrants = [{tool = "a", when = {n = {over = 1}}}]', "unknown operator 'over'"),
        ("s.toml", '[models.a]\nmodel = "m"\nbaseurl = "x"', "mean 'base_url'"),
        ("s.toml", '[grounding]\nmode = "strict"', "grounding.mode.*'retry', 'block'"),
        ("s.toml", '[grounding]\nsources = ["tool"]', r"grounding.sources\[0\].*'tools', 'context'"),
        ("s.toml", '[grounding]\ncheck_arguments = "refund"', "grounding.check_arguments: should be a list"),
        ("s.toml", '[grounding]\nignore_fields = [" "]', "grounding.ignore_fields: a blank name matches nothing"),
        ("s.toml", '[grounding]\nblocked_text = ""', "grounding.blocked_text: .*empty answer"),
        ("s.toml", '[grounding]\nlocale = "klingon"', "grounding.locale"),
        ("s.toml", '[audit]\nreaders = ["second"]', r"\[models.second\]"),
        ("s.toml", "[compaction\n", "s.toml.*line 1"),
        ("s.yaml", "permissions:\n  rules: []\n  rules: []", "'rules' appears twice"),
        ("s.yaml", "a: [1\nb: 2", "s.yaml: line 2"),
        ("s.json", '{"audit": {}, "audit": {}}', "'audit' appears twice"),
        ("s.json", "[]", "must be sections"),
        ("s.json", "[" * 100_000, "s.json"),
        ("s.ini", "", r"\.toml, \.yaml"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_file_and_remedy(name, text, expected):
    with pytest.raises(ConfigurationError, match=expected):
        load_settings(saved(name, text))


def test_a_missing_file_and_a_misspelt_variable_are_errors(monkeypatch):
    with pytest.raises(ConfigurationError, match=r"absent\.toml"):
        load_settings("absent.toml")
    monkeypatch.setenv("ONRECORD_GROUNDING__MOD", "block")
    with pytest.raises(ConfigurationError, match=r"ONRECORD_\* variables: unknown key 'grounding.mod'"):
        load_settings(saved("s.toml", TOML))
    monkeypatch.setenv("ONRECORD_GROUNDNG__MODE", "block")
    with pytest.raises(ConfigurationError, match="mean ONRECORD_GROUNDING"):
        load_settings()


def test_no_secret_reaches_an_error_or_a_repr():
    text = '[record]\nurl = "postgresql://app:hunter2@db/x"\n[models.a]\nmodel = "m"\napi_key = "hunter2"\n'
    assert "hunter2" not in repr(load_settings(saved("s.toml", text)))
    for name, broken in (("s.toml", text + 'apikey = "hunter2"'), ("s.yaml", "record:\n  url: hunter2: x")):
        with pytest.raises(ConfigurationError) as raised:
            load_settings(saved(name, broken))
        assert "hunter2" not in f"{raised.value} {raised.value.__cause__}"


async def test_named_models_summarize_and_read(model):
    helper = ScriptedModel(then="unreadable", summary="Records were read. The user approved the migration.")
    model.then = "Fine."
    with helper.serve() as url:
        text = '[compaction]\nmax_tokens = 2500\nstrategies = ["audited_summary"]\nsummarizer = "small"\n'
        text += f'[audit]\nreaders = ["small"]\n[models.small]\nmodel = "tiny"\nbase_url = "{url}"\n'
        chat_client = OpenAIChatCompletionClient(model="scripted", async_client=model.openai_client())
        agent = Agent(ClientBuilder.from_settings(chat_client, saved("s.toml", text)).build())
        history = [*map(CODEC.write, past_turns(12)), "Go on."]
        await agent.run(history, session=AgentSession(session_id="ticket-1"))

    assert helper.summary_requests[0].body["model"] == "tiny"
    assert not model.summary_requests
    [claim] = logged(Compacted)[0].summary.claims
    assert [(vote.reader, vote.verdict) for vote in claim.votes] == [("small", "unverified")]
    assert "migration" not in model.requests[-1].text


def test_the_openai_key_is_not_sent_to_another_server(monkeypatch):
    with pytest.raises(ConfigurationError, match="Set the variable OPENAI_API_KEY"):
        ModelSettings(model="m").client()
    monkeypatch.setenv("OPENAI_API_KEY", "sk-real")
    assert ModelSettings(model="m").client().api_key == "sk-real"
    assert ModelSettings(model="m", base_url="http://127.0.0.1:1/v1").client().api_key != "sk-real"


async def test_an_azure_model_asks_its_credential_for_a_token(monkeypatch):
    scopes = []

    class Credential:
        def get_token(self, scope):
            scopes.append(scope)
            return type("Token", (), {"token": "entra"})

    monkeypatch.setattr("onrecord.plugins.settings.models.azure_credential", lambda *_: Credential())
    helper = ScriptedModel("Read.")
    with helper.serve() as url:
        settings = ModelSettings(model="m", azure_endpoint=url.removesuffix("/v1"), credential="managed_identity")
        assert (await EndpointModel(settings).complete("Read.", "Text.")).text == "Read."
    assert helper.requests[0].path == "/openai/v1/chat/completions"
    assert scopes == ["https://cognitiveservices.azure.com/.default"]


@pytest.mark.parametrize(
    ("misuse", "expected"),
    [
        (lambda b: b.use_compaction(MaskToolResults), r"write MaskToolResults\(\)"),
        (lambda b: b.use_compaction("mask"), "not a strategy"),
        (lambda b: b.use_compaction(max_tokens=0), "use_compaction: max_tokens"),
        (lambda b: b.use_grounding(sources="tools"), "should be a list"),
        (lambda b: b.use_grounding(check_arguments="refund"), "use_grounding: check_arguments: should be a list"),
        (lambda b: b.use_permissions({"rule": []}), "mean 'rules'"),
        (lambda b: b.use_audit(readers={"a": "gpt"}), "cannot summarize or read"),
    ],
)
def test_the_builder_refuses_misuse_at_once(model, misuse, expected):
    with pytest.raises(ConfigurationError, match=expected):
        misuse(builder(model))


def test_a_variable_in_a_file_is_filled_in_or_named_as_unset(monkeypatch):
    text = '[models.a]\nmodel = "${SIZE}-$${SIZE}"\napi_key = "${MODEL_KEY}"\n[permissions]\n'
    text += 'rules = [{ tool = "sh", effect = "deny", when = { line = "*${SIZE}*", n = { gt = "${LIMIT}" } } }]'
    saved(".env", "SIZE=small\nLIMIT=100")
    with pytest.raises(ConfigurationError, match=r"s\.toml: models\.a\.api_key needs the variable MODEL_KEY"):
        load_settings(saved("s.toml", text))
    monkeypatch.setenv("ONRECORD_MODELS__A__API_KEY", "a${b}")
    settings = load_settings("s.toml")
    assert (settings.models["a"].model, settings.models["a"].api_key.get_secret_value()) == ("small-${SIZE}", "a${b}")
    assert settings.permissions.rules[0].when == {"line": "*${SIZE}*", "n": {"gt": "100"}}


def test_yaml_codes_times_and_dates_mean_what_they_say():
    text = "permissions:\n  grants:\n  - tool: book\n    expires: 2030-01-01\n"
    text += "    when: {zip: 01234, at: 12:30, lap: 1:02.5, rate: 0.5, seats: 0, total: 10}"
    [grant] = load_settings(saved("s.yaml", text)).permissions.grants
    assert grant.when == {"zip": "01234", "at": "12:30", "lap": "1:02.5", "rate": 0.5, "seats": 0, "total": 10}
    assert grant.expires.isoformat() == "2030-01-01T00:00:00+00:00"


def test_a_variable_that_drops_the_files_restrictions_says_so(monkeypatch, caplog):
    kept = tomllib.loads(TOML)["permissions"]["rules"]
    monkeypatch.setenv("ONRECORD_PERMISSIONS__RULES", json.dumps([*kept, {"tool": "pay", "effect": "deny"}]))
    load_settings(saved("s.toml", TOML))
    assert not caplog.records

    monkeypatch.setenv("ONRECORD_PERMISSIONS__RULES", '[{"tool": "pay", "effect": "deny"}]')
    assert len(load_settings("s.toml").permissions.rules) == 1
    assert "list of s.toml, and leaves out: Needs approval: rückzahlung" in caplog.text
    with pytest.raises(ConfigurationError, match="leaves out"):
        load_settings(saved("s.toml", TOML + "strict = true"))
