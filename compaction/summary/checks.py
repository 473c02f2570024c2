"""Checks on a summarizer's reply that come before its audit."""

import re
from collections.abc import Sequence

from ...record.findings import Citation
from ...record.pacing import giving_way
from ...record.text import SENTENCE_END, head_within, terms_of, text_tokens
from ..notes.statements import Utterance

_STANDING = re.compile(r"<standing>(.*?)(?:</standing>|\Z)", re.DOTALL | re.IGNORECASE)
_LEAST_KEPT = 0.2
# A first draft has no summary to be compared with, so there only the wording tells a refusal from a terse summary.
_DECLINES = re.compile(
    r"\W*(?:(?:i\W?a?m |i )?(?:sorry|apologi[sz]e|afraid|unable|not able|can\W?t|can ?not|won\W?t)\b"
    r"|as an ai|lo siento|no puedo|(?:je suis )?désolé|je ne peux|(?:es )?tut mir leid|ich kann"
    r"|desculpe|sinto muito|não posso|mi dispiace|non posso"
    r"|извините|я не могу|申し訳|すみません|抱歉|对不起|我无法|죄송)",
    re.IGNORECASE,
)
_LONGEST_REFUSAL = 100
_SHORTEST_QUOTE, _LONGEST_SENTENCE = 2, 120


def fault_of(draft: str, so_far: str) -> str | None:
    """Why a draft cannot take the place of the summary so far, if it cannot."""
    if _DECLINES.match(draft) and text_tokens(draft) <= _LONGEST_REFUSAL:
        return "the summarizer declined"
    before, now = terms_of(so_far), draft.casefold()
    kept = sum(term in now for term in giving_way(before))
    return "the draft threw away the summary so far" if kept < _LEAST_KEPT * len(before) else None


def split_standing(reply: str, statements: Sequence[Utterance]) -> tuple[str, list[Citation]]:
    """A reply without its list of the user's lasting sentences, and those of them that the user really wrote."""
    lines = (line for section in _STANDING.findall(reply) for line in section.splitlines())
    standing = [citation for line in lines if (citation := _verified(line, statements))]
    # The list was asked for last. Small models open with its tag instead, and write the notes themselves inside.
    opening = _STANDING.match(reply.lstrip())
    notes = [line for line in opening[1].splitlines() if not _verified(line, statements)] if opening else []
    return "\n".join([*notes, _STANDING.sub("", reply).strip()]).strip(), standing


def _verified(line: str, statements: Sequence[Utterance]) -> Citation | None:
    """The user's own words, widened to whole sentences so that no "never" can be cut off."""
    quote = line.strip(' \t-*•"“”「」').removeprefix("user: ")
    source = next((statement for statement in reversed(statements) if quote in statement.text), None)
    if source is None or text_tokens(quote) < _SHORTEST_QUOTE:
        return None
    start = source.text.index(quote)
    ends = [0, *(match.end() for match in SENTENCE_END.finditer(source.text)), len(source.text)]
    first, last = max(end for end in ends if end <= start), min(end for end in ends if end >= start + len(quote))
    sentence = source.text[first:last].strip()
    return Citation("user", sentence, source.index) if text_tokens(sentence) <= _LONGEST_SENTENCE else None


def fitted(text: str, tokens: int) -> str:
    """Shorten at the end of a sentence or line, so that no claim loses its condition."""
    head = head_within(text, tokens)
    if head == text:
        return text
    ends = [match.start() for match in SENTENCE_END.finditer(text, 0, len(head) + 1) if match.start()]
    return (head[: ends[-1]] if ends else head.rpartition(" ")[0] or head).rstrip()
