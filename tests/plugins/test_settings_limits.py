"""A small settings file cannot take unbounded time or memory."""

from pathlib import Path

import pytest

from onrecord.plugins import load_settings
from onrecord.record import ConfigurationError


def chained(first, link, length):
    """Anchors, of which each holds an alias of the one before wherever `link` has a star."""
    later = (f"x{at}: &a{at} {link.replace('*', f'*a{at - 1} ')}\n" for at in range(1, length))
    return f"x0: &a0 {first}\n{''.join(later)}"


REPEATS, DEEP, ENDLESS = "aliases repeat more than", "deeper than the limit of 50", "inside its own anchor"
REFUSED = {
    "aliases.yaml": (chained("[1]", "[*,*,*,*,*,*,*,*,*]", 10), REPEATS),
    "empty-lists.yaml": (chained("[]", "[*,*]", 40), REPEATS),
    "merges.yaml": (chained("{a: 1}", "{<<: [*,*,*,*]}", 30), REPEATS),
    "pairs.yaml": (chained("[1]", "!!pairs [a: *, b: *]", 40), REPEATS),
    "long-text.yaml": (f"a: &a {'x' * 50_000}\nb: [{'*a,' * 1000}]", REPEATS),
    "own-list.yaml": ("permissions: {rules: &a [*a]}", ENDLESS),
    "own-merge.yaml": ("permissions: &a {<<: *a}", ENDLESS),
    "deep-aliases.yaml": (chained("[1]", "[*]", 600), DEEP),
    "lists.yaml": ("a:\n" + "- " * 100_000, DEEP),
    "lists.json": ("[" * 100_000, DEEP),
    "tables.json": ('{"a":' * 600 + "1" + "}" * 600, DEEP),
    "lists.toml": ("a = " + "[" * 100_000, DEEP),
    "dotted-key.toml": ("a." * 400_000 + "a = 1", DEEP),
    "dotted-table.toml": ("[" + "\"a\" . 'b'." * 90_000 + "a]", DEEP),
    "dotted-inline.toml": ("a = { b = 1, " + "a." * 400_000 + "a = 1 }", DEEP),
    "bool.yaml": ("a: !!bool hunter2", "line 1: this is not a valid bool"),
    "float.yaml": ("a: !!float hunter2", "line 1: this is not a valid float"),
    "time.yaml": ("a: !!timestamp hunter2", "line 1: this is not a valid timestamp"),
    "set.yaml": ("a: !!set [hunter2]", "line 1: expected a mapping"),
    "many-faults.yaml": (
        f"permissions: {{rules: [&r {{{', '.join(f'k{at}: 1' for at in range(100))}}}{', *r' * 500}]}}",
        r"And [\d,]+ more\.$",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_would_blow_up_is_refused_with_its_cause(name):
    text, cause = REFUSED[name]
    Path(name).write_text(text)
    with pytest.raises(ConfigurationError, match=cause) as refused:
        load_settings(name)
    assert str(refused.value).startswith(name)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize("depth", [600, 20_000])
def test_a_deeply_nested_variable_is_refused(monkeypatch, depth):
    monkeypatch.setenv("ONRECORD_PERMISSIONS_RULES", "[" * depth + "]" * depth)
    with pytest.raises(ConfigurationError, match=DEEP):
        load_settings()


def test_variables_in_dotenv_that_double_on_each_line_are_refused():
    Path(".env").write_text("A=1\n" + "A=${A}${A}\n" * 60)
    with pytest.raises(ConfigurationError, match="variables repeat more than"):
        load_settings()


def test_anchors_aliases_and_merge_keys_work():
    customers = [f"customer-{at}" for at in range(200)]
    Path("s.yaml").write_text(
        f"permissions:\n  rules:\n  - &ask {{tool: a, effect: ask, when: {{customer: {customers}}}}}\n"
        "  - &deny {<<: *ask, effect: deny}\n"
        + "".join(f"  - {{<<: [*deny, *ask], tool: t{at}}}\n" for at in range(200))
    )
    last = load_settings("s.yaml").permissions.rules[-1]
    assert (last.tool, last.effect, list(last.when["customer"])) == ("t199", "deny", customers)
