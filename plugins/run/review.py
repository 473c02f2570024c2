"""Checks the numbers of one model reply, as it streams or once it is whole."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ...record.events import AnswerChecked
from ...record.findings import TracedNumber
from ...record.messages import Message, ToolResult
from ..grounding.evidence import trace_in
from ..grounding.modes import Verdict, judge
from ..grounding.redaction import Redactor
from .host import ModelReply, Outgoing, Request
from .imitations import ADVICE, imitates, without_imitations
from .run import Run
from .thread import as_events


class Review:
    """It is also the `StreamScreen` through which an adapter passes a stream that is to be redacted."""

    def __init__(self, run: Run[Any], request: Request[Any]) -> None:
        self._run, self._request = run, request
        self._settings = run.pack.grounding_or_default
        self._reporter = run.pack.reporter("grounding")
        self._redactor = Redactor(self._settings, self._trace)

    def directing(self, outgoing: Outgoing[Any]) -> Outgoing[Any]:
        """The call, with what its adapter is to do with a stream."""
        control, mode = self._request.control, self._settings.mode_for(structured=self._request.structured)
        if "grounding" not in self._run.pack.enforced or (control and not control.answer_field):
            return outgoing
        hold = mode in ("retry", "block") or control is not None
        return replace(outgoing, hold=hold, screen=self if mode == "redact" and not hold else None)

    async def admit(self, results: Iterable[ToolResult]) -> None:
        if events := as_events([Message("tool", results=tuple(dict.fromkeys(results)))], self._run.thread):
            await self._run.log.commit(lambda state: [e for e in events if not state.logged[e.key, None]])

    async def feed(self, text: str) -> str:
        return await self._redactor.feed(text)

    async def end_part(self) -> str:
        return await self._redactor.end_part()

    async def conclude(self, reply: ModelReply[Any]) -> tuple[AnswerChecked | None, Verdict]:
        await self.admit(reply.evidence)
        if self._reporter.enforced:
            plain = self._in_its_own_voice(reply)
            checked, verdict = await self._check(plain)
            if verdict.action == "deliver" and plain.text != reply.text:
                verdict = Verdict("replace", tuple(message.text for message in plain.messages))
            return checked, verdict
        with self._run.pack.shadow.forgiving():
            return (await self._check(reply))[0], Verdict()
        return None, Verdict()

    def _in_its_own_voice(self, reply: ModelReply[Any]) -> ModelReply[Any]:
        """Only a mode that holds a stream back may change a reply, so that streaming makes no difference."""
        if self._request.structured or self._request.control or not imitates(reply.text):
            return reply
        self._run.pack.warnings.once(ADVICE)
        is_held = self._run.pack.grounding is not None and self._settings.mode in ("retry", "block")
        return replace(reply, messages=without_imitations(reply.messages)) if is_held else reply

    async def _check(self, reply: ModelReply[Any]) -> tuple[AnswerChecked | None, Verdict]:
        control = self._request.control
        answer = control.answer_in(reply.text) if control else None
        if self._run.pack.grounding is None or not (reply.text if answer is None else answer).strip():
            return None, Verdict()
        with self._reporter.span("ground", self._run.log.id) as span:
            if control is None or answer is None:
                checked, verdict = await self._judge(reply, structured=self._request.structured)
            else:
                field = [Message("assistant", answer)]
                checked, verdict = await self._judge(replace(reply, messages=field), structured=False)
                if verdict.action in ("replace", "append"):
                    verdict = Verdict("replace", (control.with_answer(reply.text, verdict.applied_to(field)[0].text),))
            checked = self._reporter.stamped(checked.model_copy(update={"thread": self._run.thread}))
            await span.report_aside(checked, len(checked.numbers))
        self._run.pack.warnings.of_sources(checked.passes_with)
        return checked, verdict

    async def _judge(self, reply: ModelReply[Any], *, structured: bool) -> tuple[AnswerChecked, Verdict]:
        texts: Sequence[str] = ()
        if self._settings.mode_for(structured=structured) == "redact" and self._reporter.enforced:
            texts = [await self.feed(m.text) + await self.end_part() for m in reply.messages[reply.screened :]]
            text, numbers = self._redactor.draft, tuple(self._redactor.numbers)
        else:
            text = reply.text
            numbers = await self._trace(text)
        attempt = 1 + sum(check.outcome == "retried" for check in self._run.checks)
        checked, verdict = judge(
            text, numbers, self._settings, attempt=attempt, is_answer=reply.is_answer, structured=structured
        )
        if texts and checked.failed:
            verdict = Verdict("replace", (*(message.text for message in reply.messages[: reply.screened]), *texts))
        return checked, verdict

    async def _trace(self, text: str) -> tuple[TracedNumber, ...]:
        return await trace_in(self._run.log, self._settings, text, ignore_fields=self._settings.ignore_fields)
