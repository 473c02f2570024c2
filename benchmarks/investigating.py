"""How long `onrecord report` and a filtered `onrecord show` take on a large record, start-up included.

Usage: python benchmarks/investigating.py [CONVERSATIONS] [POSTGRESQL-URL-OF-AN-EMPTY-DATABASE]
It measures at that size (5,000) and at ten times it, and exits with 1 if a target is missed.
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from onrecord.record import Permissions
from onrecord.record import events as e
from onrecord.record.findings import Claim, Summary, TracedNumber
from onrecord.record.messages import Message, Role, ToolCall, ToolResult
from onrecord.record.store import Head, Store

TURNS = 4
TARGET_SECONDS = 3
COMMANDS = {
    "report": ["report"],
    "report, one tenant": ["report", "--label", "tenant=t3"],
    "show, denied refunds of a tenant": ["show", "--label", "tenant=t3", "--tool", "refund", "--outcome", "denied"],
    "show, held answers": ["show", "--outcome", "held"],
    "show, one tool": ["show", "--tool", "refund"],
    "show, a text": ["show", "--search", "order a-4217 "],
    "pending": ["pending"],
}
PERMISSIONS = Permissions.model_validate({"rules": [{"tool": "refund", "effect": "ask"}]})


def conversation(number: int) -> list[e.Event]:
    """A support chat. One in ten has an answer held, one in twenty a call denied, and one in ten a summary."""
    chance = random.Random(number)
    events: list[e.Event] = [e.Labelled(labels={"tenant": f"t{number % 10}", "user": f"u{number}"})]
    events += [e.PermissionsSet(permissions=PERMISSIONS), _said("system", "You are a support agent. " * 20)]
    sizes = e.ModelCalled(stored_tokens=2000, sent_tokens=1500, reported_tokens=1450)
    for turn in range(TURNS):
        is_last = turn == TURNS - 1
        is_denied, is_held = is_last and chance.random() < 0.05, is_last and chance.random() < 0.1
        call = ToolCall(f"call_{turn}", "refund" if is_last else "get_order", f'{{"order": "A-{number}"}}')
        result = ToolResult(
            call.id, '{"total": 249.5, "items": 3, "note": "' + "In good order. " * 30 + '"}', call.name
        )
        text = f"Order A-{number} has 3 items, and came to $249.50. " + "Is there anything else? " * 5
        numbers = [TracedNumber(at, at + 1, "3", "tool", f"{call.id}.items", (call.id,)) for at in range(3)]
        numbers += [TracedNumber(4, 5, "5", "prompt", passes_with=(("instructions",),))] if is_held else []
        outcome: e.AnswerOutcome = "blocked" if is_held else "passed"
        events += [
            _said("user", f"Where is order A-{number} now?"),
            sizes,
            e.MessageLogged(key=call.id, message=Message("assistant", calls=(call,))),
            e.GateDecided(call=call, effect="deny" if is_denied else "allow", reason="Allowed: any tool."),
            e.MessageLogged(key=call.id, message=Message("tool", results=(result,))),
            sizes,
            e.AnswerChecked(text=text, numbers=tuple(numbers), failed=(3,) if is_held else (), outcome=outcome),
            _said("assistant", text),
        ]
    return events + ([_compaction()] if chance.random() < 0.1 else [])


def _said(role: Role, text: str) -> e.Event:
    return e.MessageLogged(key="0" * 32, message=Message(role, text))


def _compaction() -> e.Event:
    draft = "The orders were looked up. " * 60
    claim = Claim(0, 20, draft[:20], "authorization", "unsupported", "Nobody approved it.")
    summary = Summary("d", draft, (claim,), draft[20:], "s", draft[20:], tokens=3000)
    sizes = {"seen": 20, "hidden": 16, "tokens_before": 9000, "tokens_after": 3000}
    return e.Compacted.model_validate(
        {"trigger": "budget", "strategies": (), "digest": "", "view": (), "summary": summary, **sizes}
    )


def seconds(arguments: list[str], url: str) -> float:
    """The best of three runs."""

    def once() -> float:
        start = time.perf_counter()
        command = [sys.executable, "-m", "onrecord.cli", *arguments, "--record", url]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def main() -> int:
    size = int(sys.argv[1]) if sys.argv[1:] else 5000
    with tempfile.TemporaryDirectory() as folder:
        url, times = sys.argv[2] if sys.argv[2:] else f"sqlite:///{Path(folder, 'record.db')}", []
        for start, end in ((0, size), (size, 10 * size)):
            with Store(url) as store:
                for number in range(start, end):
                    store.append(f"ticket-{number}", conversation(number), Head())
            times.append({name: seconds(arguments, url) for name, arguments in COMMANDS.items()})
    print(f"{'':<34}{size:>10,}{10 * size:>10,}  growth (linear is 10)")
    for name in COMMANDS:
        small, large = (each[name] for each in times)
        print(f"{name:<34}{small:>8.2f} s{large:>8.2f} s  {large / small:.1f}")
    return int(any(times[0][name] > TARGET_SECONDS or times[1][name] > 10 * times[0][name] for name in COMMANDS))


if __name__ == "__main__":
    sys.exit(main())
