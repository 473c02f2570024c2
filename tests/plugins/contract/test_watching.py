"""Watching changes nothing that the model, the tools or the caller get, and records what each guard would have done."""

import asyncio
import json
import re
import threading
from pathlib import Path

import pytest

from onrecord.compaction import AuditedSummarizer
from onrecord.plugins.testing import Call, Reply
from onrecord.record import Rule, StoreError
from onrecord.record.events import AnswerChecked, Compacted, GateDecided, ModelCalled
from onrecord.record.store import Store
from support.hosts import FROM_SETTINGS, logged, only
from support.office import BUDGET, Office, past_turns
from support.team import DELETE, LOOK_UP, PAY, RULES

INVENTED = "The limit is 918. That is all."
INSTRUCTIONS = "You help. Some actions need approval."


def everything(builder, mode="retry"):
    builder.use_compaction(AuditedSummarizer(), max_tokens=BUDGET, recall=True)
    return builder.use_grounding(mode, check_arguments=["pay"]).use_permissions(RULES)


def watching(builder, mode="retry"):
    return everything(builder, mode).use_enforcement(False)


async def seen_with(host, model, configure):
    """All that the model, the tools and the caller get in two turns which every guard would step into."""
    office, start = Office(), len(model.requests)
    calls = [Call(call.name, call.arguments, id=f"call_{call.name}") for call in (LOOK_UP, DELETE, PAY)]
    model.add(*(Reply("Trying 77.", calls=[call]) for call in calls), INVENTED, "It is 919.")
    model.summary = "Records were read. The user approved paying north."
    chat = host.chat(configure, tools=office.tools, instructions=INSTRUCTIONS)
    chat.load(past_turns(14))
    chunks = []
    host.on_text, host.lists_pending = chunks.append, False
    turns = [await chat.say(text) for text in ("Tidy up.", "And now?")]
    extras = [getattr(each, "additional_properties", None) or {} for turn in turns for each in turn.raw]
    return {
        "requests": re.sub(r"(msg|rs|fc)_\d+", "ID", json.dumps([request.body for request in model.requests[start:]])),
        "tools": office.ran,
        "replies": [(turn.text, turn.pending, turn.grounding, turn.decisions, len(turn.raw)) for turn in turns],
        "chunks": chunks,
        "extras": [sorted(each) for each in extras],
        "stored": re.sub(r"fc_\d+|\"created\w*\": [^,]*", "ID", chat.stored()),
    }


@pytest.mark.parametrize("mode", ["retry", "redact"])
async def test_watching_and_no_pack_give_identical_requests_tool_runs_and_replies(host, model, mode):
    assert await seen_with(host, model, lambda builder: watching(builder, mode)) == await seen_with(host, model, None)

    gate = [(e.effect, bool(e.untraced), e.enforced) for e in logged(GateDecided)]
    assert gate == [("allow", False, False), ("deny", False, False), ("deny", True, False), ("ask", False, False)]
    answers = {(e.text, e.outcome, e.enforced) for e in logged(AnswerChecked)}
    assert (INVENTED, "retried" if mode == "retry" else "redacted", False) in answers
    compaction = logged(Compacted)[0]
    assert (compaction.enforced, [claim.withheld for claim in compaction.summary.claims]) == (False, [True])
    assert all(e.watched_tokens <= BUDGET < e.stored_tokens == e.sent_tokens for e in logged(ModelCalled))


@only("af-chat", "sk")
@pytest.mark.parametrize("part", ["compaction", "grounding", "permissions"])
async def test_one_part_alone_can_watch_while_the_others_enforce(host, model, office, part):
    text = f'[compaction]\nmax_tokens = {BUDGET}\nstrategies = ["audited_summary"]\n[grounding]\nmode = "block"\n'
    text += '[permissions]\nrules = [{ tool = "delete_*", effect = "deny" }]\n'
    Path("onrecord.toml").write_text(text.replace(f"[{part}]\n", f"[{part}]\nenforce = false\n"))  # noqa: ASYNC240
    model.add(DELETE, INVENTED)
    chat = host.chat(FROM_SETTINGS, tools=office.tools)
    chat.load(past_turns(14))
    turn = await chat.say("Tidy up.")

    untouched = {
        "compaction": "contents-aaa" in model.requests[0].text,
        "grounding": turn.text == INVENTED,
        "permissions": bool(office.ran) and "ledger" not in model.requests[0].messages[0]["content"],
    }
    recorded = {"compaction": Compacted, "grounding": AnswerChecked, "permissions": GateDecided}
    assert untouched == {name: name == part for name in recorded}
    assert {name: logged(kind)[0].enforced for name, kind in recorded.items()} == {n: n != part for n in recorded}


@only("af-chat", "sk")
async def test_the_variable_switches_off_what_the_code_enforces(host, model, monkeypatch):
    monkeypatch.setenv("ONRECORD_ENFORCE", "false")

    def insisting(builder):
        return everything(builder).use_enforcement().use_permissions({**RULES, "enforce": True})

    assert await seen_with(host, model, insisting) == await seen_with(host, model, None)


class Broken(Store):
    def append(self, *_):
        raise StoreError("The disk is full.")


async def test_a_record_that_cannot_be_written_fails_no_run(host, model, caplog):
    failing = await seen_with(host, model, lambda builder: watching(builder).use_record(Broken()))
    assert failing == await seen_with(host, model, None)
    assert caplog.text.count("The disk is full.") == 1


@only("af-chat", "sk")
async def test_a_locked_record_holds_no_run_up_and_gets_everything_later(host, model, monkeypatch):
    class Locked(Store):
        def append(self, *arguments):
            unlocked.wait(60)
            return super().append(*arguments)

    monkeypatch.setattr("onrecord.plugins.run.shadow.PATIENCE_SECONDS", 0.05)
    unlocked = threading.Event()
    try:
        held = await seen_with(host, model, lambda builder: watching(builder).use_record(Locked()))
        assert logged(GateDecided) == []
    finally:
        unlocked.set()
    async with asyncio.timeout(60):
        while len(logged(ModelCalled)) < 5:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    assert len(logged(GateDecided)) == 4
    assert held == await seen_with(host, model, None)


@only("af-chat", "sk")
@pytest.mark.parametrize("fault", ["summarizer", "budget", "audit", "checker", "rule"])
async def test_no_fault_of_a_guard_that_watches_fails_the_run(host, model, monkeypatch, fault):
    class Failing:
        async def complete(self, *_, **__):
            raise RuntimeError("down")

    def configure(builder):
        faults = {
            "summarizer": lambda: builder.use_compaction(AuditedSummarizer(Failing()), max_tokens=BUDGET),
            "budget": lambda: builder.use_compaction(max_tokens=5),
            "audit": lambda: builder.use_audit(on_unsupported="fail"),
            "checker": lambda: monkeypatch.setattr("onrecord.plugins.grounding.evidence.trace_numbers", None),
            "rule": lambda: builder.use_permissions({"rules": [{"tool": "pya", "effect": "deny"}], "strict": True}),
        }
        watching(builder)
        faults[fault]()
        return builder

    assert await seen_with(host, model, configure) == await seen_with(host, model, None)


@only("af-chat", "sk")
async def test_what_was_only_watched_opens_no_request_and_misleads_no_later_view(host, model, office):
    model.add(DELETE, PAY, "Done.", "Yes.")
    chat = host.chat(watching, tools=office.tools)
    await chat.say("Tidy up.")
    enforcing = host.chat(everything, tools=office.tools)
    enforcing.copy_history_from(chat)
    enforcing.load(past_turns(14))
    assert (await enforcing.say("Did you?")).pending == []
    assert 'delete_record with key "a": returned "deleted"' in model.requests[-1].text


@only("af-chat", "sk")
async def test_a_change_to_a_ledger_that_is_only_watched_is_warned_of(host, office, caplog):
    await host.chat(watching, tools=office.tools).ledger.add_rule(Rule(tool="pay", effect="deny"))
    assert "recorded and not enforced" in caplog.text


@only("af-chat", "sk")
@pytest.mark.parametrize("watcher", ["caller", "sub-agent"])
async def test_a_sub_agent_is_held_to_whichever_permissions_are_enforced(host, model, office, watcher):
    def forbidding(tool, name):
        rules = {"rules": [{"tool": tool, "effect": "deny"}]}
        return lambda builder: builder.use_permissions(rules).use_enforcement(name != watcher)

    inner = host.chat(forbidding("pay", "sub-agent"), tools=office.tools).as_tool("billing")
    model.add(Call("billing", {"messages" if host.name.startswith("sk") else "task": "Go."}), PAY, DELETE, "No.", "No.")
    await host.chat(forbidding("delete_*", "caller"), tools=[inner]).say("Go.")
    assert [step[0] for step in office.ran] == ["delete_record" if watcher == "caller" else "pay"]


@only("af-responses")
async def test_history_stays_with_the_service_and_a_warning_says_what_enforcing_will_change(host, model, caplog):
    model.then = "Hello."
    await host.chat(watching).say("Hello.", store=True)
    assert model.requests[0].body["store"] is True
    assert "This will be an error once a guard enforces" in caplog.text
