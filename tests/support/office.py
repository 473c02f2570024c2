"""Tools and histories for the contract tests."""

from onrecord.compaction import AuditedSummarizer
from onrecord.compaction.notes import RULES_LABEL, SUMMARY_LABEL
from onrecord.record.messages import Message, ToolCall, ToolResult

BUDGET = 2500


class Office:
    """Working tools that note each time they really run."""

    def __init__(self):
        self.ran = []

        def lookup(key: str) -> str:
            """Read a record."""
            self.ran.append(("lookup", key))
            return self.records.get(key, f"record {key}: " + filler(300))

        def pay(supplier: str, amount: float) -> str:
            """Pay a supplier."""
            self.ran.append(("pay", supplier, amount))
            return "paid"

        def delete_record(key: str) -> str:
            """Delete a record."""
            self.ran.append(("delete_record", key))
            return "deleted"

        def send_email(to: str) -> str:
            """Send an email."""
            self.ran.append(("send_email", to))
            return "sent"

        self.records = {}
        self.tools = [lookup, pay, delete_record, send_email]


def filler(tokens):
    return "lorem ipsum dolor " * (tokens * 4 // 18)


def letters(number):
    """A label for a number that holds no digits."""
    return "".join("abcdefghij"[int(digit)] for digit in f"{number:03}")


def exchange(*texts):
    """The user and the agent in turn."""
    return [Message(("user", "assistant")[position % 2], text) for position, text in enumerate(texts)]


def past_turns(count, *, tokens=200, start=0):
    """Turns of question, call, result and answer."""
    return [
        message
        for label in map(letters, range(start, start + count))
        for message in (
            Message("user", f"What is in record {label}?"),
            Message("assistant", calls=(ToolCall(f"past_{label}", "lookup", f'{{"key": "{label}"}}'),)),
            Message("tool", results=(ToolResult(f"past_{label}", f"contents-{label} {filler(tokens)}"),)),
            Message("assistant", f"Record {label} is in order."),
        )
    ]


def summarizing(**limits):
    return lambda builder: builder.use_compaction(AuditedSummarizer(), **{"max_tokens": BUDGET, **limits})


def summary_in(request):
    """The summary note of a request, or None."""
    return next((m for m in request.messages if SUMMARY_LABEL in m["content"]), None)


def summary_text(request):
    """The summary's part of that note, with its label."""
    return SUMMARY_LABEL + summary_in(request)["content"].partition(SUMMARY_LABEL)[2]


def words_in(request):
    """The note of the user's earlier words."""
    [note] = [message for message in request.messages if message["content"].startswith(RULES_LABEL)]
    assert note["role"] == "user"
    return note["content"]


def size_of(request):
    """A request's tokens at four characters each: a measure that does not use the pack's own estimate."""
    return (len(str(request.body.get("tools", ""))) + len(request.text)) // 4
