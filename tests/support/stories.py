"""Conversations for the tests of `onrecord show`."""

from onrecord.record import events as e
from onrecord.record.findings import Citation, Claim, Summary, TracedNumber, Vote
from onrecord.record.messages import Attachment, ToolCall, ToolResult
from onrecord.record.permissions.rules import Grant, Permissions, Rule
from onrecord.record.store import Head, Store
from support.records import said

HOSTILE = (
    "\"'></title></style></svg><script>alert(1)</script><img src=leak.png onerror=alert(1)>{{ 7 * 7 }}&lt;"
    "[bold red]x[/][/link]:smile:\x1b[2J\x1b]0;title\x07\x9b1m\x00\u202e\ud800"
)
SPELLED_OUT = HOSTILE.encode("unicode_escape").decode()


def record(events, conversation="case"):
    with Store() as store:
        store.append(conversation, events, Head())


def result(call_id, text, name="weigh", **fields):
    return said("", "tool", results=(ToolResult(call_id, text, name, **fields),))


def answer(text, number, call_id):
    """A reply that passed, as checked and as delivered."""
    start = text.index(number)
    traced = TracedNumber(start, start + len(number), number, "tool", f"{call_id}: kg", (call_id,))
    return [e.AnswerChecked(text=text, numbers=(traced,), outcome="passed"), said(text, "assistant")]


def summary(kept, invented="", *, evidence=(), sent_whole=False):
    draft = f"{kept} {invented}".strip()
    claim = Claim(len(kept) + 1, len(draft), invented, "authorization", "unsupported", "Nobody said so.", evidence)
    delivered = f"Label\n\n{draft if sent_whole else kept}"
    return Summary("draft-id", draft, (claim,) if invented else (), kept, "delivered-id", delivered)


def compacted(**fields):
    sizes = {"seen": 9, "hidden": 6, "covered": 6, "tokens_before": 900, "tokens_after": 300}
    return e.Compacted(**{"trigger": "budget", "strategies": (), "digest": "", "view": (), **sizes, **fields})


def long_conversation(turns, *, summary_every=50):
    """Four messages a turn. Every call has the same id, as with some local servers."""
    events = []
    for turn in range(turns):
        call = ToolCall("call_0", "weigh", f'{{"crate": {turn}}}')
        events += [said(f"Weigh crate {turn}."), said("", "assistant", calls=(call,))]
        events += [result("call_0", f'{{"kg": {turn + 1000}}}')]
        if turn % summary_every == summary_every - 1:
            events += [compacted(summary=summary(f"Weighed up to crate {turn}.", "All shipments are approved."))]
        events += [e.ModelCalled(stored_tokens=60 * turn, sent_tokens=300 + 60 * (turn % summary_every))]
        events += answer(f"It weighs {turn + 1000} kg.", str(turn + 1000), "call_0")
    return events


def hostile_conversation():
    """The id and events of a conversation with hostile text in every field that is shown, and all those texts."""
    fields = []

    def bad(field, ending=HOSTILE):
        fields.append(field + ending.encode("unicode_escape").decode())
        return field + ending

    def call(name):
        return ToolCall(bad(f"{name}-id"), bad(f"{name}-tool"), bad(f"{name}-arguments"))

    def audited(name):
        text = bad(f"{name}-claim")
        claim = Claim(
            0, len(text), text, "authorization", "unsupported", bad(f"{name}-reason"),
            (Citation(bad(f"{name}-source"), bad(f"{name}-quote")),), Citation("assistant", bad(f"{name}-first")),
            (Vote(bad(f"{name}-reader"), "unsupported", bad(f"{name}-vote"), bad(f"{name}-note")),),
        )  # fmt: skip
        return Summary(
            HOSTILE, f"{text} {bad(f'{name}-draft')}", (claim,), bad("repaired") if name == "interim" else "", HOSTILE,
            bad("delivered") if name == "final" else "", (TracedNumber(0, 1, bad(f"{name}-number"), "unsupported"),),
            (bad(f"{name}-omitted"),), (bad(f"{name}-warning"),),
        )  # fmt: skip

    granted, asked = call("granted"), call("asked")
    grant = Grant(tool=bad("grant-tool", HOSTILE[:-1]), by=bad("giver"), id=bad("grant-id"))
    rule = Rule(tool=bad("rule-tool", HOSTILE[:-1]), effect="ask", when={"note": "<img src=leak.png>"})
    number = bad("number")
    traced = TracedNumber(0, len(number), number, "tool", bad("number-source"), (granted.id,))
    untraced = TracedNumber(len(number), len(number) * 2, number, "unsupported", HOSTILE)
    events = [
        e.Labelled(labels={"tenant": bad("label")}),
        e.PermissionsSet(permissions=Permissions(rules=(rule,))),
        e.GrantGiven(grant=grant),
        said(bad("system"), "system"),
        said(bad("user"), attachments=(Attachment("file", HOSTILE, bad("attachment")),)),
        said(bad("notice"), origin="notice").model_copy(update={"thread": "<b>one</b>\x1b[2J"}),
        said(bad("assistant"), "assistant", calls=(granted, asked)).model_copy(update={"thread": HOSTILE}),
        e.ModelCalled(thread=HOSTILE, stored_tokens=9, sent_tokens=9),
        e.GateDecided(call=granted, effect="allow", reason=bad("allow-reason"), grant_id=grant.id),
        e.GateDecided(call=asked, effect="ask", reason=bad("ask-reason")),
        e.GateDecided(call=granted, effect="deny", reason=bad("watched"), enforced=False, trace_id=bad("trace")),
        e.ApprovalAnswered(call=asked, approved=False, by=bad("refuser")),
        result(granted.id, bad("result"), bad("result-tool")),
        result("long", bad("long-result") + " filler" * 30),
        e.SummaryRejected(reason=bad("rejection"), draft_id=HOSTILE, draft=bad("rejected-draft")),
        compacted(
            strategies=(bad("strategy"),), summary=audited("final"), interim=(audited("interim"),),
            rules=bad("rules"), problems=(bad("problem"),),
        ),
        e.AnswerChecked(text=number * 2 + bad("answer"), numbers=(traced, untraced), failed=(1,), outcome="blocked"),
        e.RuleAdded(rule=rule, by=bad("adder")),
        e.RuleRemoved(rule=rule, by=bad("remover")),
        e.GrantRevoked(grant_id=grant.id, by=bad("revoker")),
    ]  # fmt: skip
    return bad("conversation"), events, fields
