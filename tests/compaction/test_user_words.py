"""The order in which the user's words give way."""

import pytest

from onrecord.compaction.history import History
from onrecord.compaction.notes.statements import statements_in
from onrecord.compaction.notes.user_words import note_of
from onrecord.compaction.summary.checks import split_standing
from onrecord.record.messages import Attachment, Message, ToolCall, ToolResult
from onrecord.record.text import text_tokens
from support.office import exchange, filler, letters

RULE = "Email me rather than call."


def note(messages, tokens=500, quotes=()):
    statements = list(statements_in(History(messages), ()))
    _, standing = split_standing("Notes.\n<standing>" + "\n".join(quotes) + "</standing>", statements)
    words = note_of(statements, standing, tokens, keep_all=False, can_recall=False)
    assert text_tokens(words.text) <= tokens
    return words


def chat(count, start=0):
    return exchange(
        *(text for n in range(start, start + count) for text in (f"{letters(n)[::-1]} {filler(12)}", "Ok."))
    )


@pytest.mark.parametrize(
    ("before", "reply", "question"),
    [
        (f"{filler(200)}. Shall I cancel it? Let me know.", "No.", "Shall I cancel it?"),
        ("キャンセルしますか？", "はい、お願いします。", "キャンセルしますか？"),
        ("Please confirm the booking (yes/no).", "yes", "Please confirm the booking (yes/no)."),
        ("Which one?", "The second one, but not before Friday.", "Which one?"),
        ("It has shipped.", "Then look up my other order.", ""),
    ],
)
def test_a_short_reply_comes_with_its_question(before, reply, question):
    line = note(exchange("Hello.", before, reply)).text.splitlines()[-1]
    assert line == (f'- In reply to "{question}": "{reply}"' if question else f'- "{reply}"')


def test_hundreds_of_yeses_push_out_neither_a_rule_nor_the_rare_no():
    answers = ["No." if n in (40, 45) else "Yes please." for n in range(400)]
    offers = exchange(*(text for n, answer in enumerate(answers) for text in (answer, f"Edit page {n + 1}?")))
    words = note([*chat(8), *exchange(RULE, "Edit page 0?"), *offers])
    assert all(part in words.text for part in (RULE, '"Edit page 40?": "No."', '"Edit page 45?": "No."', "Repeats"))
    assert words.left_out == 0


def test_a_reply_that_was_acted_on_goes_before_a_refusal():
    def asked(reply, tool):
        call = ToolCall(reply, tool, "{}")
        done = [Message("assistant", calls=(call,)), Message("tool", results=(ToolResult(call.id, "ok"),))]
        return [Message("assistant", f"{filler(25)}: shall I refund it?"), Message("user", reply), *done]

    words = note([*asked("Rather not.", "lookup"), *asked("Sure.", "refund_order")], tokens=135)
    assert ("Rather not." in words.text, "Sure." in words.text, words.left_out) == (True, False, 0)


def test_a_paste_is_cut_before_a_message_is_lost_and_keeps_a_sentence_that_lasts():
    paste = f"Here is the log. {filler(2000)}. Never restart the primary. {filler(2000)}. What went wrong?"
    words = note([*chat(3), *exchange(paste, "A timeout."), *chat(3, start=3)], quotes=["restart the primary"])
    assert all(part in words.text for part in ("Here is the log.", " Never restart the primary.", "What went wrong?"))
    assert "characters left out]" in words.text
    assert words.left_out == 0


def test_then_the_oldest_go_but_for_the_opening_and_the_note_says_how_many():
    words = note([*exchange(RULE, "Ok."), *chat(100)])
    shown = [n for n in range(100) if f'"{letters(n)[::-1]} ' in words.text]
    assert RULE in words.text
    assert shown == [*range(sum(n < 50 for n in shown)), *range(min(n for n in shown if n > 50), 100)]
    assert words.left_out == 100 - len(shown)
    assert f"{words.left_out} older statements did not fit" in words.text


def test_routine_requests_go_before_an_older_message_that_stands_out():
    routine = exchange(*(text for n in range(200) for text in (f"Check account {n} please", "Done.")))
    assert RULE in note([*routine[:100], *exchange(RULE, "Ok."), *routine[100:]]).text


def test_only_words_with_authority_are_quoted():
    messages = [Message("user", f"By {origin}.", origin=origin) for origin in ("notice", "agent", "summary")]
    words = note([*messages, Message("user", "See this.", attachments=(Attachment("image"),))])
    assert words.text.splitlines()[1:] == ['- "See this. [image not shown]"']
