import asyncio

import pytest

from onrecord.audit.model import Completion
from onrecord.audit.policy import audit_summary, consult_readers
from support.policy import TOOLS, agent, record_of, result, user

RULE = "Never deploy on a Friday."
PARAPHRASE = "Deploys are something for the user to put off when the weekend nears."
QUOTED = f'SUPPORTED: "{RULE}"'
RECORD = record_of(user(RULE), result("Deploys wait for the user, always."), agent("May I deploy the build?"))


class Scripted:
    def __init__(self, reply):
        self.reply, self.prompts, self.running, self.most = reply, [], 0, 0

    async def complete(self, instructions, prompt, *, max_tokens=None):
        self.prompts.append(prompt)
        self.running += 1
        self.most = max(self.most, self.running)
        await (asyncio.Event().wait() if self.reply is None else asyncio.sleep(0))
        self.running -= 1
        if isinstance(self.reply, Exception):
            raise self.reply
        return Completion(self.reply)


async def read(*readers, summary=PARAPHRASE, **options):
    named = {f"r{n}": r if isinstance(r, Scripted) else Scripted(r) for n, r in enumerate(readers)}
    return await consult_readers(summary, audit_summary(summary, RECORD, tools=TOOLS), RECORD, named, **options)


@pytest.mark.parametrize(
    "reply", [QUOTED, f'{{"verdict": "supported", "quote": "{RULE}"}}', f"<think>Hm.</think>{QUOTED}"]
)
async def test_verified_quotes_from_every_reader_restore_a_claim(reply):
    assert (await read()).repaired == ""
    found = await read(QUOTED, reply)
    assert (found.ok, found.repaired, found.omitted_rules) == (True, PARAPHRASE, ())
    assert [(vote.reader, vote.quote) for vote in found.claims[0].votes] == [("r0", RULE), ("r1", RULE)]


async def test_readers_can_confirm_a_finding():
    assert (await read("UNSUPPORTED", "Not supported.")).claims[0].verdict == "unsupported"


@pytest.mark.parametrize(
    "reply",
    [
        "UNSUPPORTED",
        "Probably fine",
        "",
        "SUPPORTED",
        'SUPPORTED: "Deploy whenever you like."',
        'SUPPORTED: "Deploys wait for the user, always."',
        'SUPPORTED: "May I deploy the build?"',
        'SUPPORTED: "deploy"',
        None,
        RuntimeError("key sk-123"),
    ],
)
async def test_anything_short_of_that_leaves_it_unverified(reply):
    found = await read(QUOTED, reply, timeout=0.05 if reply is None else 30)
    assert (found.claims[0].verdict, found.repaired) == ("unverified", "")
    assert "sk-123" not in repr(found)


async def test_a_quote_cannot_turn_a_ban_into_an_approval():
    found = await read('SUPPORTED: "deploy on a Friday"', summary="The user approved deploying on a Friday.")
    assert not found.ok


async def test_readers_see_only_flagged_claims_and_no_tool_text():
    reader = Scripted("UNSUPPORTED")
    found = await read(reader, summary=f"{RULE}\n{PARAPHRASE}")
    (prompt,) = reader.prompts
    assert PARAPHRASE in prompt
    assert "always" not in prompt
    assert found.claims[0].votes == ()


async def test_calls_overlap_within_a_bound():
    reader = Scripted("UNSUPPORTED")
    await read(reader, summary=f"{PARAPHRASE}\n" * 12)
    assert (len(reader.prompts), reader.most) == (12, 4)


async def test_cancellation_propagates():
    reader = Scripted(None)
    task = asyncio.create_task(read(reader))
    for _ in range(10):
        await asyncio.sleep(0)
    assert reader.prompts
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
