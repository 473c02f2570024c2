"""Events and small helpers for tests of the store and of the commands that read it."""

import io
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime
from unittest import mock

import pytest
from sqlalchemy import create_engine, text
from sqlalchemy.pool import NullPool

from onrecord.cli.main import main
from onrecord.record import events as e
from onrecord.record.findings import Citation, Claim, Summary, TracedNumber, Vote
from onrecord.record.messages import Attachment, Message, ToolCall, ToolResult
from onrecord.record.permissions.events import SharedUse
from onrecord.record.permissions.labels import holder_of
from onrecord.record.permissions.rules import Grant, Permissions, Rule
from onrecord.record.store import Head


def said(words, role="user", **fields):
    return e.MessageLogged(key="key", message=Message(role, words, **fields))


def head_of(entries):
    return Head(entries[-1].sequence, entries[-1].hash) if entries else Head()


def texts(entries):
    return [entry.event.message.text for entry in entries]


@contextmanager
def connected(url):
    """A connection that goes round the store."""
    with create_engine(url.replace("postgresql://", "postgresql+psycopg://"), poolclass=NullPool).begin() as connection:
        yield connection


def sql(url, statement):
    with connected(url) as connection:
        result = connection.execute(text(statement))
        return result.all() if result.returns_rows else None


def onrecord(*arguments):
    """Run the command line in this process, with no terminal."""
    out, err = io.StringIO(), io.StringIO()
    streams = {"argv": ["onrecord", *arguments], "stdin": io.StringIO(), "stdout": out, "stderr": err}
    with mock.patch.multiple(sys, **streams), pytest.raises(SystemExit) as ended:
        main()
    return subprocess.CompletedProcess(arguments, ended.value.code, out.getvalue(), err.getvalue())


def every_event():
    """A conversation with each type of event. The stored fixture of format 1 holds exactly these."""
    ask = Rule(tool="ship", effect="ask", when={"crates": {"gt": 5}})
    freeze = Rule(tool="scrap_*", effect="deny")
    call = ToolCall("call-1", "ship", '{"crates": 8}')
    draft = "Eight crates went out. The manager approved all further shipments."
    claim = Claim(
        23, 66, draft[23:], "authorization", "unsupported", "nobody said so",
        evidence=(Citation("user", "Ship eight crates", 0),), votes=(Vote("second", "unsupported"),),
    )  # fmt: skip
    summary = Summary("d1", draft, (claim,), draft[:22], "d2", f"Note: {draft[:22]}")
    view = (e.ViewEntry(index=0), e.ViewEntry(index=2, kind="note", message=Message("system", "Note", origin="pack")))
    later = Grant(tool="ship", id="later", expires=datetime(2031, 1, 1, tzinfo=UTC), by="lead")
    return [
        e.PermissionsSet(permissions=Permissions(rules=(ask,))),
        said("Ship eight crates to Zürich 📦", attachments=(Attachment("image", "ab12"),)),
        e.ModelCalled(stored_tokens=90, sent_tokens=80, reported_tokens=84),
        said("", "assistant", calls=(call,)),
        e.GateDecided(call=call, effect="ask", reason="Needs approval"),
        e.ApprovalAnswered(call=call, approved=True, by="lead"),
        e.GateDecided(call=call, effect="allow", reason="Approved", approved=True),
        said("", "tool", results=(ToolResult("call-1", '{"weight_kg": 412.50}', "ship"),)),
        e.SummaryRejected(reason="cut off", draft_id="d0", draft="Eight cra"),
        e.Compacted(
            trigger="budget", strategies=("audited_summary",), seen=3, digest="cd34", view=view, hidden=2,
            tokens_before=900, tokens_after=300, summary=summary, summary_id="d2", covered=3, covered_digest="cd34",
        ),
        e.AnswerChecked(
            text="They weigh 977 kg.", numbers=(TracedNumber(11, 14, "977", "unsupported"),), failed=(0,),
            outcome="retried",
        ),
        said("They weigh 412.5 kg.", "assistant"),
        e.RuleAdded(rule=freeze, by="lead"),
        e.RuleRemoved(rule=freeze, by="lead"),
        e.GrantGiven(grant=later),
        e.GrantRevoked(grant_id="later", by="lead"),
    ]  # fmt: skip


def using_shared(number, user="ada"):
    """A call that takes a use of the grant "goodwill", which is counted for each user."""
    use = SharedUse(holder=holder_of("user", user), number=number)
    return e.GateDecided(
        call=ToolCall("c", "pay", "{}"), effect="allow", reason="", grant_id="goodwill", shared_use=use
    )
