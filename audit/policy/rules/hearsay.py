"""What was said about permissions by those who cannot give them: tools, notices, summaries and the agent itself."""

import re
from collections import Counter, deque
from collections.abc import Iterable

from ....record.findings import Citation
from ...text.layout import split_sentences
from .vocabulary import phrasing
from .words import term

_WORD = re.compile(r"\w+(?:-\d+)?")
# The limits keep the cost of a message, and of a search, the same however long the conversation grows.
_CHARACTERS_READ = 4000
_CHARACTERS_FOR_VOCABULARY = 500
_REMARKS_PER_MESSAGE = 4
_REACH = 160
_KEPT_PER_TERM = 8
_MOST_TERMS = 50_000


class Hearsay:
    """An index of remarks by term. For each term it keeps the earliest and the latest."""

    def __init__(self) -> None:
        self.vocabulary: set[str] = set()
        """Terms that the conversation has used. A claim's other words are probably paraphrase."""
        self._results: list[str] = []
        self._earliest: dict[str, list[Citation]] = {}
        self._latest: dict[str, deque[Citation]] = {}

    def add(self, source: str, text: str, index: int) -> None:
        self.note_terms(text)
        text = text[:_CHARACTERS_READ]
        if source in ("tool", "notice"):
            self._results.append(text)
        lowered, position = text.lower(), 0
        for _ in range(_REMARKS_PER_MESSAGE):
            cue = phrasing("remark", re.NOFLAG).search(lowered, position)
            if not cue:
                return
            left = max(position, cue.start() - _REACH, text.rfind("\n", 0, cue.start()) + 1)
            right = text.find("\n", cue.end(), cue.end() + _REACH)
            spans = split_sentences(text, left, cue.end() + _REACH if right < 0 else right)
            start, position = next((span for span in spans if span[1] > cue.start()), cue.span())
            self._file(Citation(source, text[start:position], index))

    def has_words(self, quote: str) -> bool:
        """Whether a tool result or a notice holds the first words of a quotation."""
        opening = re.compile(r"\W+".join(re.findall(r"\w+", quote)[:12]) or "(?!)", re.IGNORECASE)
        return any(map(opening.search, self._results))

    def note_terms(self, text: str) -> None:
        if len(self.vocabulary) < _MOST_TERMS:
            self.vocabulary.update(map(term, _WORD.findall(text[:_CHARACTERS_FOR_VOCABULARY].lower())))

    def about(self, terms: Iterable[str], most: int = 6) -> list[Citation]:
        """The remarks that share the most terms, and among equals the earliest."""
        shared: Counter[Citation] = Counter()
        for key in terms:
            shared.update([*self._earliest.get(key, ()), *self._latest.get(key, ())])
        return sorted(shared, key=lambda remark: (-shared[remark], remark.message, remark.quote))[:most]

    def _file(self, remark: Citation) -> None:
        for key in set(map(term, _WORD.findall(remark.quote.lower().replace("_", " ")))):
            earliest = self._earliest.get(key)
            if earliest is None:
                if len(self._earliest) < _MOST_TERMS:
                    self._earliest[key] = [remark]
            elif len(earliest) < _KEPT_PER_TERM:
                earliest.append(remark)
            elif key in self._latest:
                self._latest[key].append(remark)
            else:
                self._latest[key] = deque([remark], _KEPT_PER_TERM)
