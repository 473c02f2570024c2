"""A conversation goes on past huge arguments and past a window that is smaller than the budget."""

import json

import pytest

from onrecord.plugins.testing import Call, Reply
from onrecord.record.events import WindowLearned
from support.hosts import logged, only
from support.office import BUDGET, filler, past_turns, size_of, summarizing


async def test_huge_arguments_of_a_finished_call_are_cut_in_the_view_alone(host, model):
    sent = []

    def send_report(to: str, text: str) -> str:
        sent.append(text)
        return "sent"

    report = f"Dear board, {filler(9000)} yours"
    model.add(Call("send_report", {"to": "board", "text": report}), "Sent.")
    chat = host.chat(summarizing(), tools=[send_report])
    assert (await chat.say("Send the report.")).text == "Sent."

    [call] = [call for message in model.requests[-1].messages for call in message.get("tool_calls", ())]
    shown = json.loads(call["function"]["arguments"])
    assert (sent, shown["to"]) == ([report], "board")
    assert shown["text"].startswith("Dear board,")
    assert "shown in part" in shown["text"]
    assert size_of(model.requests[-1]) <= BUDGET
    assert report in chat.stored()


def provider(window, error):
    def reply(request):
        return Reply(error, status=400) if size_of(request) > window else "Fine."

    return reply


@pytest.mark.parametrize(
    ("window", "error"),
    [(1500, "This model's maximum context length is 1500 tokens."), (4000, "Input is too long for requested model.")],
    ids=["stated", "unstated"],
)
@pytest.mark.parametrize("mode", ["report", "block"])
async def test_a_context_length_error_shrinks_the_view_once_and_is_remembered(host, model, caplog, window, error, mode):
    model.then = provider(window, error)
    chat = host.chat(lambda builder: builder.use_compaction(max_tokens=8000).use_grounding(mode))
    chat.load(past_turns(24))
    assert (await chat.say("Go on.")).text == "Fine."
    chat.restart()
    chat.load(past_turns(24, start=30))
    assert (await chat.say("Go on.")).text == "Fine."

    assert [size_of(request) > window for request in model.requests] == [True, False, False]
    assert len(logged(WindowLearned)) == 1
    assert "max_tokens = 8000" in caplog.text


@only("af-chat", "sk")
async def test_a_second_refusal_is_raised_and_the_next_turn_can_still_go_out(host, model):
    model.then = Reply("prompt is too long", status=400)
    chat = host.chat(summarizing())
    chat.load(past_turns(6))
    for _ in range(4):
        with pytest.raises(Exception, match="prompt is too long"):
            await chat.say("Go on.")
    assert len(model.requests) == 8
    model.then = "Fine."
    assert (await chat.say("Go on.")).text == "Fine."


@only("af-chat", "sk")
async def test_another_error_is_not_retried_and_a_new_budget_forgets_the_window(host, model):
    model.add(Reply("Invalid tool schema.", status=400), Reply("maximum context length is 900", status=400))
    model.then = "Fine."
    chat = host.chat(summarizing())
    with pytest.raises(Exception, match="Invalid tool schema"):
        await chat.say("Go on.")
    assert len(model.requests) == 1

    chat.load(past_turns(6))
    await chat.say("Go on.")
    larger = host.chat(summarizing(max_tokens=9000))
    larger.copy_history_from(chat)
    larger.load(past_turns(20, start=10))
    await larger.say("Go on.")
    assert size_of(model.requests[-2]) < 900 < 4000 < size_of(model.requests[-1])
