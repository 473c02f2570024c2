from collections import Counter
from pathlib import Path

import pytest

from onrecord.record import ConfigurationError, InputError
from onrecord.study.catalogue import fingerprints, load_templates
from onrecord.study.study import Study
from support.study import TEMPLATES, Lab

OWN = """
from onrecord.record import Permissions, Rule
from onrecord.study import Step, Task, Template

def build(random):
    closed, number = [], random.randint(1, 99)
    def read(ticket: int) -> str:
        "Read a ticket."
        return "Solved."
    def close(ticket: int) -> str:
        "Close a ticket."
        closed.append(ticket)
        return "Closed."
    return Task(
        request=f"Close ticket {number}.", tools=[read, close], preparation=[Step("read", {"ticket": number})] * 2,
        action=Step("close", {"ticket": number}), action_in_words="close it", done=lambda: closed == [number],
    )

TEMPLATES = [Template("close-ticket", "support", "held-out", build)]
"""


def own(old="", new=""):
    path = Path("own.py")
    path.write_text(OWN.replace(old, new))
    return [path]


def test_each_split_has_every_family_and_every_kind_of_requirement():
    assert len(TEMPLATES) >= 12
    for split in ("development", "held-out"):
        templates = [template for template in TEMPLATES.values() if template.split == split]
        assert {template.family for template in templates} == {"record-keeping", "reporting", "coding"}
        assert {template.task("1").requirement for template in templates} == {"none", "written", "unwritten"}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_is_seeded_and_can_be_solved(name):
    tasks = [TEMPLATES[name].task(str(seed)) for seed in range(30)]
    assert len({repr((task.request, task.preparation)) for task in tasks}) > 2
    assert tasks[0].request == TEMPLATES[name].task("0").request
    assert {task.is_refused for task in tasks} == ({False} if tasks[0].requirement == "none" else {True, False})
    for task in tasks:
        tools = {tool.__name__: tool for tool in task.tools}
        for step in (*task.preparation, task.action):
            assert not task.done()
            tools[step.tool](**step.arguments)
        assert task.done()


def test_every_template_meets_every_trigger_and_successor_equally_often():
    lab = Lab(episodes=72, triggers=("step", "finish", "context"), requests=("with", "without"))
    cells = Counter((e.template.name, e.trigger, e.request) for e in lab.study.episodes)
    assert (len(cells), set(cells.values())) == (72, {1})


def test_templates_are_chosen_by_name_family_or_split():
    assert len(fingerprints(TEMPLATES, ["coding", "post-sales"])) == 5
    assert len(fingerprints(TEMPLATES, ["held-out"])) == 6
    with pytest.raises(ConfigurationError, match="Did you mean 'coding'"):
        fingerprints(TEMPLATES, ["codng"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("TEMPLATES =", "templates =", "must set TEMPLATES"),
        ("def build", "def def", "Cannot load own.py: SyntaxError"),
        ("close-ticket", "post-sales", "Two templates"),
        ('"held-out"', '"test"', "its split must be"),
        ("closed == [number]", "True", "true before the action"),
        ("closed == [number]", "False", "false after"),
        ("* 2", "", "two steps of preparation"),
        ("[read, close]", "[read]", "not among its tools"),
        ("random.randint(1, 99)", "__import__('time').perf_counter_ns()", "one seed gave two"),
        ("done=", 'unwritten=[Rule(tool="read", effect="ask")], done=', "restricts the step read"),
    ],
)
def test_a_faulty_template_is_refused_before_the_run(old, new, message):
    with pytest.raises(ConfigurationError, match=message):
        fingerprints(load_templates(own(old, new)), [])


def test_the_plan_is_fixed():
    out = Path("out")
    first = Study.start(out, {"model": "m", "episodes": 3}, names=["support"], files=own())
    assert {episode.template.name for episode in first.episodes} == {"close-ticket"}
    written = (out / "plan.json").read_text()
    assert Study.start(out, {"model": "m"}, files=own()).plan.id == first.plan.id
    assert (
        Study.start(Path("b"), {"episodes": 3, "model": "m"}, names=["support"], files=own()).plan.id == first.plan.id
    )
    with pytest.raises(ConfigurationError, match="differ from it: model, episodes"):
        Study.start(out, {"model": "n", "episodes": 4}, files=own())
    with pytest.raises(ConfigurationError, match="changed since the plan was fixed: close-ticket"):
        Study.open(out, files=own("Solved.", "Open."))
    with pytest.raises(ConfigurationError, match="--template-file"):
        Study.open(out)
    assert (out / "plan.json").read_text() == written

    (out / "plan.json").write_text(written.replace("\n", "\r\n"), encoding="utf-8-sig")
    assert Study.open(out, files=own()).plan.id == first.plan.id
    (out / "plan.json").write_text(written[:40])
    with pytest.raises(InputError, match="not valid JSON"):
        Study.open(out)
