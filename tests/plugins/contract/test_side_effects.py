"""The model is told the truth about a call that has run, and a person is not asked twice."""

import asyncio

import pytest

from onrecord.plugins import conversation
from onrecord.plugins.testing import Call, Reply
from onrecord.record.events import GateDecided, MessageLogged
from support.hosts import logged, only
from support.team import LOOK_UP, PAY

OVERLOADED = Reply("overloaded", status=503)
RECEIPT = '{"receipt": "RF-7731"}'


class Bank:
    """A payment that takes effect at once, and then may hang or fail."""

    def __init__(self, office):
        self.paid, self.has_paid, self.then = [], asyncio.Event(), None

        async def pay(supplier: str, amount: float) -> str:
            """Pay a supplier."""
            self.paid.append(amount)
            self.has_paid.set()
            if self.then:
                await self.then()
            return RECEIPT

        self.tools = [pay, office.tools[0], office.tools[3]]


@pytest.fixture
def bank(office):
    return Bank(office)


def gated(host, bank, *grants, also=lambda builder: builder):
    permissions = {"rules": [{"tool": name, "effect": "ask"} for name in ("pay", "send_email")], "grants": grants}
    return host.chat(lambda builder: also(builder).use_permissions(permissions), tools=bank.tools)


async def paused_twins(host, bank, *grants):
    """Two workers that have loaded the same paused history."""
    chat, twin = gated(host, bank, *grants), gated(host, bank, *grants)
    pending = (await chat.say("Pay north.")).pending
    twin.copy_history_from(chat)
    return chat, twin, pending


def results_in(request):
    return [message["content"] for message in request.messages if message["role"] == "tool"]


@pytest.mark.parametrize("approved_again", [True, False])
async def test_a_retry_from_the_saved_history_gets_the_recorded_result(host, model, bank, approved_again):
    model.add(PAY, OVERLOADED, "Paid.")
    chat, twin, pending = await paused_twins(host, bank)
    with pytest.raises(Exception, match="overloaded"):
        await chat.answer(pending, True)
    await twin.answer(pending, approved_again)

    assert (bank.paid, model.requests[-1].last["content"]) == ([40], RECEIPT)
    assert [event.effect for event in logged(GateDecided)] == ["ask", "allow"]
    assert sum(result.text == RECEIPT for event in logged(MessageLogged) for result in event.message.results) == 1


async def test_a_retry_on_the_history_in_memory_gets_it_too(host, model, bank):
    model.add(PAY, OVERLOADED, "Paid.")
    chat = gated(host, bank)
    pending = (await chat.say("Pay north.")).pending
    with pytest.raises(Exception, match="overloaded"):
        await chat.answer(pending, True)
    assert (await chat.answer(pending, True)).text == "Paid."
    assert (bank.paid, results_in(model.requests[-1]).count(RECEIPT)) == ([40], 1)


async def test_a_call_that_the_history_lost_with_its_turn_is_named_in_the_instructions(host, model, bank):
    model.add(PAY, OVERLOADED, "It is paid.", PAY, "Paid.", "You are welcome.")
    chat = gated(host, bank, {"tool": "pay"})
    with pytest.raises(Exception, match="overloaded"):
        await chat.say("Pay north.")
    chat.rewind(0)
    for said in ("Pay north.", "Pay them once more.", "Thanks."):
        await chat.say(said)

    line = 'pay with amount 40.0, supplier "north": it ran.'
    assert [request.messages[0]["content"].count(line) for request in model.requests] == [0, 0, 1, 1, 1, 1]
    assert "RF-7731" not in model.requests[2].text


async def test_the_calls_beside_an_approved_one_do_not_run_again_either(host, model, bank, office):
    model.add(Reply(calls=[Call("send_email", {"to": "a"}), LOOK_UP, PAY]), OVERLOADED, "Paid.")
    chat, twin, pending = await paused_twins(host, bank, {"tool": "send_email", "uses": 1})
    with pytest.raises(Exception, match="overloaded"):
        await chat.answer(pending, True)
    await twin.answer(pending, True)
    assert sorted(office.ran) == [("lookup", "account"), ("send_email", "a")]
    assert {"sent", RECEIPT} <= set(results_in(model.requests[-1]))


async def test_a_second_worker_waits_for_the_result_of_the_first(host, model, bank):
    model.add(PAY)
    model.then, bank.then = "Paid.", lambda: asyncio.sleep(0.4)
    chat, twin, pending = await paused_twins(host, bank)
    await asyncio.gather(chat.answer(pending, True), twin.answer(pending, True))
    assert bank.paid == [40]
    assert [request.last["content"] for request in model.requests[1:]] == [RECEIPT, RECEIPT]


async def test_a_call_that_was_cut_short_has_an_unknown_outcome(host, model, bank, monkeypatch):
    monkeypatch.setattr("onrecord.plugins.permissions.outcomes._PATIENCE_SECONDS", 0.2)
    model.add(PAY, "I will check.")
    bank.then = asyncio.Event().wait
    chat, twin, pending = await paused_twins(host, bank)
    running = asyncio.create_task(chat.answer(pending, True))
    await bank.has_paid.wait()
    running.cancel()
    await asyncio.wait([running])
    await twin.answer(pending, True)

    told = model.requests[-1].last["content"]
    assert bank.paid == [40]
    assert "outcome is unknown" in told
    assert "not run" not in told


class ReadTimeout(Exception):
    """As an HTTP library raises it."""


@pytest.mark.parametrize("error", [TimeoutError, ReadTimeout, ValueError])
async def test_a_restricted_tool_that_times_out_has_an_unknown_outcome(host, model, bank, error):
    async def fail():
        raise RuntimeError("The bank call failed.") from error()

    model.add(PAY, "I will check.")
    bank.then = fail
    await gated(host, bank, {"tool": "pay"}).say("Pay north.")
    assert ("outcome is unknown" in model.requests[-1].last["content"]) == (error is not ValueError)


async def test_a_new_call_under_an_old_id_is_no_replay(host, model, bank):
    chat = gated(host, bank)
    for _ in range(2):
        model.add(Call("pay", PAY.arguments, id="call_0"), "Paid.")
        await chat.answer((await chat.say("Pay north.")).pending, True)
    assert bank.paid == [40, 40]


async def test_a_rejected_call_is_not_put_to_a_person_again_until_the_user_speaks(host, model, bank):
    other = Call("pay", {"supplier": "north", "amount": 4})
    model.add(PAY, Call("pay", {"amount": "40", "supplier": "north"}), Reply(calls=[PAY, other]), "Stopped.", PAY)
    chat = gated(host, bank)
    smaller = (await chat.answer((await chat.say("Pay north.")).pending, False)).pending
    assert len(smaller) == 1
    assert (await chat.answer(smaller, True)).text == "Stopped."
    assert bank.paid == [4]
    assert sum("just refused" in result for result in results_in(model.requests[-1])) == 2

    assert len((await chat.say("Do pay after all.")).pending) == 1


async def test_an_answer_through_a_user_tool_counts_as_speaking(host, model, bank):
    def ask_user(question: str) -> str:
        """Ask the user."""
        return "I hit the wrong button."

    bank.tools.append(ask_user)
    model.add(PAY, Call("ask_user", {"question": "Why?"}), PAY)
    chat = gated(host, bank, also=lambda builder: builder.use_audit(user_tools=["ask_user"]))
    assert (await chat.answer((await chat.say("Pay north.")).pending, False)).pending


@only("sk")
async def test_an_approver_is_not_asked_again_by_a_model_but_is_by_the_host(host, model, bank):
    asked = []
    model.add(PAY, PAY, "Stopped.")
    chat = gated(host, bank, also=lambda builder: builder.use_approver(asked.append))
    await chat.say("Pay north.")
    assert len(asked) == 1

    with conversation(chat.id):
        await chat.kernel.invoke(plugin_name="Office", function_name="pay", **PAY.arguments)
    assert len(asked) == 2
