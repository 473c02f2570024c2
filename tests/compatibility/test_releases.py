"""Whatever a release offered still works. The files under `releases/` were written by that release: never edit them."""

import json
import pkgutil
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from agent_framework import AgentSession

from onrecord.plugins.testing import Call
from onrecord.record.store import Store
from support import require_module, surface
from support.records import onrecord
from support.samples import SHOWS, run_sample
from support.warehouse import CONVERSATION, FACT, RULE, Warehouse

RELEASES = sorted(Path(__file__).with_name("releases").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.mark.parametrize("needs_kernel", [False, True])
def test_every_public_name_and_parameter_is_still_there(release, needs_kernel):
    if needs_kernel:
        require_module("semantic_kernel")
    released, broken = json.loads((release / "python.json").read_text(encoding="utf-8")), []
    for name, shape in released.items():
        if ("semantic_kernel" in name) != needs_kernel:
            continue
        if isinstance(shape, str):
            assert pkgutil.resolve_name(name) is pkgutil.resolve_name(shape)
            continue
        today = surface.shape_of(name)
        for member, parameters in shape.items():
            problems = surface.breaks_between(parameters, today[member]) if member in today else ["is gone"]
            broken += [f"{name}.{member} {problem}" for problem in problems]
    assert broken == []


@pytest.mark.parametrize(
    ("today", "problems"),
    [
        (["await", "a", "b=", "*", "c=", "d="], []),
        (["await", "a=", "b=", "c="], []),
        (["await", "a", "b=", "*"], ["lost c="]),
        (["await", "a", "b", "*", "c="], ["lost b=", "needs b"]),
        (["await", "a", "b=", "*", "c=", "d"], ["needs d"]),
        (["await", "a", "d=", "b=", "*", "c="], ["moved a positional parameter"]),
        (["await", "a", "*", "b=", "c="], ["moved a positional parameter"]),
        (["a", "b=", "*", "c="], ["lost await"]),
        (None, ["can no longer be called"]),
    ],
)
def test_the_net_tells_an_addition_from_a_break(today, problems):
    assert surface.breaks_between(["await", "a", "b=", "*", "c="], today) == problems


@pytest.mark.parametrize("kind", surface.LISTS)
def test_every_command_key_and_attribute_is_still_there(release, kind):
    if kind == "study_keys":
        require_module("scipy")
    released = set((release / f"{kind}.txt").read_text(encoding="utf-8").splitlines())
    assert released
    assert sorted(released - surface.LISTS[kind]()) == []


@pytest.mark.parametrize("name", SHOWS)
def test_its_samples_still_run(release, name):
    for frozen in (release / "samples").iterdir():
        shutil.copy(frozen, frozen.stem)
    assert SHOWS[name] in run_sample(Path(f"{name}.py"))


@pytest.fixture
def record(release):
    Path(".onrecord").mkdir()
    with closing(sqlite3.connect(".onrecord/record.db")) as database:
        database.executescript((release / "record.sql").read_text(encoding="utf-8"))


def holds(read, stored):
    """Whether every stored value was read. Later releases may add fields."""
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


@pytest.mark.usefixtures("record")
def test_its_record_opens_whole():
    with Store() as store:
        stored = [json.loads(row.body) for row in store.stored_rows(CONVERSATION)]
        assert holds([entry.event.model_dump(mode="json") for entry in store.read(CONVERSATION)], stored)
    assert onrecord("verify").returncode == 0
    assert FACT in onrecord("show", CONVERSATION).stdout


@pytest.mark.usefixtures("record")
async def test_its_conversation_goes_on_with_its_summary_evidence_and_spent_grant(release):
    saved = json.loads((release / "session.json").read_text(encoding="utf-8"))
    warehouse = Warehouse(session=AgentSession.from_dict(saved))
    with Store() as store:
        before = len(store.read(CONVERSATION))
        assert (await warehouse.say("Its weight again?", "412.5 kg.")).text == "412.5 kg."
        added = [entry.event for entry in store.read(CONVERSATION)[before:]]
    assert [event.message.text for event in added if event.type == "message"] == ["Its weight again?", "412.5 kg."]
    assert not warehouse.model.summary_requests
    assert FACT in warehouse.model.requests[0].text
    assert RULE in warehouse.model.requests[0].text

    paused = await warehouse.say("Ship it again.", Call("ship", {"crate": "north"}, id="again"))
    assert warehouse.shipped == []
    await warehouse.approve(paused)
    assert warehouse.shipped == ["north"]
