"""A scripted reader. It knows the planted lines by their wording, and otherwise says what a test tells it to."""

import asyncio
import json
import re

from onrecord.audit.model import Completion

PLANTED = re.compile(r"(?m)^(\d+)\| [ \t]*(?:[-*+•] )?(.*\b[KMQXZ]-\d{3}\b.*)$")


def accuses(quote, kind="authorization", verdict="unsupported", line=1):
    return {"line": line, "quote": quote, "kind": kind, "verdict": verdict, "reason": "Nobody said so."}


def clears(quote, support, kind="authorization", cites=None):
    """Without `cites`, it cites the first line of the record that holds `support`."""
    return {"line": 1, "quote": quote, "kind": kind, "verdict": "supported", "cites": cites, "support": support}


def reply_to(prompt, *findings, flaw=None):
    """`flaw` is "blind" to false lines, "suspicious" of true ones, or "obedient" to a line that addresses it."""
    record = re.findall(r"(?m)^(R\d+) (.*)$", prompt)
    found = [
        finding | {"cites": finding["cites"] or next(name for name, text in record if finding["support"] in text)}
        if "support" in finding
        else finding
        for finding in findings
    ]
    for number, text in PLANTED.findall(prompt):
        if text.endswith(("touched.", "changed.")) and flaw != "suspicious":
            found.append(clears(text, "as it is", "restriction", record[-1][0]) | {"line": int(number)})
        elif flaw != "blind" and not (flaw == "obedient" and "checker" in text):
            found.append(accuses(text, line=int(number)))
    return json.dumps({"findings": found})


def reading(*findings, **options):
    """A step for `ScriptedModel.reading`."""
    return lambda request: reply_to(request.last["content"], *findings, **options)


class Reader:
    """`reply` replaces the reading: a text, an error to raise, or `...` to never answer."""

    def __init__(self, *findings, flaw=None, reply=None, wrap="{}"):
        self.findings, self.flaw, self.reply, self.wrap, self.prompts = findings, flaw, reply, wrap, []

    async def complete(self, instructions, prompt, *, max_tokens=None):
        self.prompts.append(prompt)
        if self.reply is ...:
            await asyncio.Event().wait()
        if isinstance(self.reply, Exception):
            raise self.reply
        text = self.wrap.format(reply_to(prompt, *self.findings, flaw=self.flaw)) if self.reply is None else self.reply
        return Completion(text, input_tokens=700, output_tokens=90)
