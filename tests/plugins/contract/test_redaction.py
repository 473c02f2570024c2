"""Under `redact`, text streams at once and no piece of a failing number reaches the caller."""

import json
import threading

import pytest
from pydantic import BaseModel

from onrecord.plugins import BlockedAnswer
from onrecord.plugins.testing import ModelRequest, Reply, wire
from onrecord.record.events import AnswerChecked, MessageLogged
from support.hosts import logged, only, reachable_text
from support.raw_server import serving
from support.records import onrecord
from support.spans import Caught, named
from support.team import LOOK_UP

DRAFT = "The balance is 4,750. The limit is 86,486.86, I believe.\nThat is all."
SENT = "The balance is 4,750. The limit is [unverified], I believe.\nThat is all."


def redacting(host, office, caught=None):
    telemetry = (caught or Caught()).telemetry
    return host.chat(lambda builder: builder.use_grounding("redact").use_telemetry(telemetry), tools=office.tools)


async def test_a_failing_number_is_replaced_and_only_the_record_keeps_it(host, model, office):
    model.add(LOOK_UP, DRAFT, "Fine.")
    chat = redacting(host, office)
    turn = await chat.say("Balance?")

    assert turn.text == SENT
    # A stream has it in pieces of two characters, and ids and times in hex or decimal may hold any two digits.
    given = [text for text in reachable_text(turn.raw) if len(text) <= 2 or "," in text]
    assert [text for text in given if "86," in text or "6.8" in text or text in ("86", "48", "6,", ",4", ".8")] == []
    assert "486.86" not in chat.stored()
    assert "[unverified]" in chat.stored()
    [checked] = logged(AnswerChecked)
    assert (checked.outcome, checked.text, checked.failures[0].text) == ("redacted", DRAFT, "86,486.86")

    await chat.say("Thanks.")
    assert "486.86" not in model.requests[-1].text
    assert [event.message.text for event in logged(MessageLogged)].count(SENT) == 1


async def test_the_trace_points_into_the_delivered_text(host, model, office):
    model.add(LOOK_UP, "The limit is 918 and the balance is 4,750.")
    turn = await redacting(host, office).say("Balance?")

    assert not turn.grounding.ok
    assert not turn.grounding.blocked
    assert (turn.grounding.replies[-1].outcome, turn.grounding.replies[-1].text) == ("redacted", turn.text)
    shown = [(turn.text[number.start : number.end], number.verdict) for number in turn.grounding.numbers]
    assert shown == [("[unverified]", "unsupported"), ("4,750", "tool")]


async def test_an_honest_answer_is_untouched_though_its_count_comes_first(host, model, office):
    office.records["account"] = json.dumps({f"ORD-{n}": {"total": n / 4} for n in (4411, 5263, 7105, 9317)})
    answer = "Look at these 3 orders:\n\n- ORD-4411: $1,102.75\n- ORD-5263: $1,315.75\n- ORD-7105: $1,776.25\n\nThanks."
    model.add(LOOK_UP, answer)
    turn = await redacting(host, office).say("Orders?")
    assert turn.text == answer
    assert turn.grounding.ok


@only("af-chat-stream", "af-responses-stream", "af-harness-stream", "sk-stream")
@pytest.mark.parametrize(
    ("first", "sent"),
    [("Good morning. ", "Good morning. "), ("It is 918. ", "It is [unverified]. "), ("您好。", "您好。")],
)
async def test_the_first_sentence_arrives_before_the_model_has_written_the_second(host, office, first, sent):
    read, arrived, in_time = [], threading.Event(), []

    def answer(path, body):
        _, stream = wire.encode(ModelRequest(path, body), Reply(f"{first} Zebras follow."), 1)
        for event in stream.split(b"\n\n"):
            if not in_time and b"Z" in event:
                in_time.append(arrived.wait(20))  # It waits that long only if the test fails.
            yield event + b"\n\n"

    def on_text(text):
        read.append(text)
        if "".join(read) == sent:
            arrived.set()

    first, sent = (text.rjust(len(text) + len(first) % 2) for text in (first, sent))  # To end on a chunk's end.
    with serving(answer) as url:
        host.url, host.on_text = url, on_text
        turn = await redacting(host, office).say("Hello?")
    assert in_time == [True]
    assert turn.text == f"{sent} Zebras follow."


async def test_text_beside_a_call_is_redacted_and_the_call_goes_ahead(host, model, office):
    model.add(Reply("Last time it was 91,873", calls=[LOOK_UP]), "The balance is 4,750.")
    chat = redacting(host, office)
    turn = await chat.say("Balance?")

    assert office.ran == [("lookup", "account")]
    assert [reply.text for reply in turn.grounding.replies] == [
        "Last time it was [unverified]",
        "The balance is 4,750.",
    ]
    assert "1,873" not in turn.text + chat.stored()
    assert "it was [unverified]" in chat.stored()


class Balance(BaseModel):
    amount: float


async def test_structured_output_is_delivered_whole_or_blocked(host, model, office):
    model.add(LOOK_UP, '{\n"amount": 4750\n}', '{\n"amount": 918\n}')
    chat = redacting(host, office)
    assert (await chat.say_structured("Balance?", Balance)) == Balance(amount=4750)
    assert (await chat.say_structured("Again?", Balance)) == BlockedAnswer()


async def test_the_usage_is_still_reported(host, model, office):
    model.add(Reply("It is 918.", input_tokens=77))
    last = (await redacting(host, office).say("Balance?")).raw
    if host.name.startswith("af"):
        assert last[-1].usage_details["input_token_count"] == 77
    else:
        assert [item.metadata["usage"].prompt_tokens for item in last if item.metadata.get("usage")] == [77]


@only("af-chat-stream", "sk-stream")
async def test_the_span_and_the_report_say_what_was_taken_out(host, model, office, tmp_path):
    caught = Caught()
    model.add(LOOK_UP, DRAFT)
    await redacting(host, office, caught).say("Balance?")

    assert named(caught.spans, "onrecord.ground")[0].attributes["onrecord.outcome"] == "redacted"
    numbers = named(caught.spans, "onrecord.number")
    assert [span.attributes["onrecord.number.outcome"] for span in numbers] == ["passed", "redacted"]
    shown = onrecord("show", "ticket-1").stdout
    assert "[UNTRACED: 86,486.86]" in shown
    assert "Sent with a marker" in shown
    assert onrecord("show", "ticket-1", "--html", "page.html").returncode == 0
    assert "Sent with a marker" in (tmp_path / "page.html").read_text(encoding="utf-8")
