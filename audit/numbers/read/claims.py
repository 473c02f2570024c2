"""A claim, of the type `Mention`, is a reading in an answer with what the words around it say about it."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from boltons.cacheutils import cachedproperty

from ...text.words import stem, word_set
from .moments import moment_of
from .quantities import scaled
from .readings import Amount, Reading
from .units import COUNT, SPELLINGS, unit_of_field
from .vocabulary import FALL, FUNCTION_WORDS, GROWTH, IDENTIFIER_CUES, label_terms, split_words
from .words import CJK_COUNTERS

Hedge = Literal["", "about", "over", "under"]

_REACH = 240
_SENTENCE_END = re.compile(r"\n|[.!?;](?= [^a-z0-9])|[。！？；]")
_CLAUSE_END = re.compile(r"[,;|，]| (?:and|but|while|vs\.?|versus) ")
_HEDGES: dict[Hedge, re.Pattern[str]] = {
    "about": re.compile(
        r"(?:\b(?:about|around|approx\w*\.?|roughly|circa|ca\.|some|estimated|near|close to|etwa|rund|ungefähr|environ"
        r"|unos|cerca de|aproximadamente)|[~≈约約])$"
    ),
    "over": re.compile(r"(?:\b(?:over|more than|above|at least|exceed\w*|über|mehr als|plus de|más de)|[>≥]|超过)$"),
    "under": re.compile(r"(?:\b(?:under|less than|below|nearly|almost|fast|knapp|près de|presque|casi)|[<≤近])$"),
}
_FOLLOWING_WORDS = re.compile(r"\+?\**((?: \**[^\W\d_][^\W\d]*(?:-[^\W\d]+)?\**){1,4})")
_LABEL = re.compile(r"([^\W\d][\w %()/-]{0,60}):$")
_NOT_NOUNS = word_set(
    "remains means includes shows equals gives represents plus minus less versus vs across times contains costs covers "
    "leaves makes needs seems appears works comes goes looks says uses runs takes fails returns requires "
    "departs arrives"
)
_PLURALS = word_set("people children men women staff personnel")
_SCALE_IN_LABEL = re.compile(r"\b(?:(thousands|000s)|(millions)|billions)\b|[$€£(](?:(k)|(m)|bn?)\)")


@dataclass
class Mention:
    """`lead` and `after` are its sentence on either side of it, and `before` is the end of `lead`, tidied.

    `sentence` and `clause` leave the number out, and include a table cell's `header`.
    """

    reading: Reading
    written: str
    line: int
    sentence: str
    clause: str
    before: str
    after: str
    header: str
    lead: str

    @property
    def sentence_end(self) -> int:
        return self.reading.end + (0 if self.header else len(self.after))

    @cachedproperty
    def terms(self) -> frozenset[str]:
        return label_terms(self.sentence)

    @cachedproperty
    def near(self) -> frozenset[str]:
        """The terms of its clause."""
        return self.terms if self.clause == self.sentence else label_terms(self.clause)

    @cachedproperty
    def label(self) -> str:
        """Its column's header, or the name that it follows in `name: value`."""
        found = _LABEL.search(self.before) if self.before.endswith(":") else None
        return found[1] if found else self.header

    @cachedproperty
    def hedge(self) -> Hedge:
        if self.after.startswith("+") and not self.after[1:2].isdigit():
            return "over"
        return next((hedge for hedge, pattern in _HEDGES.items() if pattern.search(self.before[-16:])), "")

    @cachedproperty
    def direction(self) -> int:
        """1 if it is said to be a rise, -1 for a fall, and 0 if the text does not say."""
        if self.reading.sign in ("+", "-"):
            return 1 if self.reading.sign == "+" else -1
        if self.before.endswith((" to", " from", " at", " than")):
            return 0
        words = " ".join(self.before.split()[-3:] + split_words(_CLAUSE_END.split(self.after)[0])[:1])
        return bool(GROWTH.search(words)) - bool(FALL.search(words))

    @cachedproperty
    def counted(self) -> tuple[str, ...]:
        """The stems of what a whole number counts, noun last: ("overdu", "invoic"). Empty if it is no count."""
        amount = self.reading.amounts[0] if self.reading.amounts else None
        if amount is None or amount.unit or amount.step < 1 or self.reading.kind != "number" or self.is_year:
            return ()
        if self.after.startswith(tuple(CJK_COUNTERS)):
            return (self.after[:1],)
        following = _FOLLOWING_WORDS.match(self.after)
        words = []
        for word in split_words(following[1]) if following and not self.before.endswith("#") else ():
            if word in FUNCTION_WORDS or word in _NOT_NOUNS:
                break
            if word in SPELLINGS and SPELLINGS[word][-1].dimension == "money":  # 20 Canadian dollars
                return ()
            words.append(stem(word))
            if _is_plural(word):
                return tuple(words)
        if words and amount.value == 1:
            return tuple(words)
        label = [word for word in split_words(self.label) if word not in FUNCTION_WORDS]
        things = [word for word in label if word not in ("number", "count", "total", "num")]
        if things and not words and (label[-1] == "count" or _is_plural(things[-1])) and "id" not in label:
            return tuple(map(stem, things[-3:]))
        return ()

    @cachedproperty
    def is_english(self) -> bool:
        """Whether the sentence may be English: it has an English function word, or too few words to tell."""
        words = self.sentence.lower().split()
        return (self.sentence.isascii() and len(words) < 6) or any(len(w) > 1 and w in FUNCTION_WORDS for w in words)

    @cachedproperty
    def moment(self) -> tuple[str, datetime] | None:
        """The date or time that it names, with its sort."""
        return next(filter(None, map(moment_of, self.reading.keys)), None)

    @cachedproperty
    def is_year(self) -> bool:
        return len(self.written) == 4 and self.written.isdigit() and "1900" <= self.written <= "2100"

    @cachedproperty
    def word_before(self) -> str:
        """The word that it follows, such as "order" in "order #12"; in a table, the header's last word."""
        words = split_words(self.before[-24:].rstrip(" :#.\"'")) if self.before.rstrip(":#.\"' ")[-1:].isalpha() else []
        return (words or split_words(self.header) or [""])[-1]

    @cachedproperty
    def is_introduced_as_name(self) -> bool:
        return self.before.endswith("#") or self.header == "#" or self.word_before in IDENTIFIER_CUES

    @cachedproperty
    def is_name(self) -> bool:
        """Whether bare digits name something, which no arithmetic can produce."""
        if not self.reading.keys or not self.is_introduced_as_name or self.counted:
            return False
        return not self.label or self.word_before in ("id", "no", "code", "number")

    @cachedproperty
    def amounts(self) -> tuple[Amount, ...]:
        """The reading's amounts, with the unit and scale that its label gives, as in "Revenue ($m)"."""
        amounts = self.reading.amounts
        if not amounts or not self.label:
            return amounts
        unit = unit_of_field(self.label)
        if amounts[0].scale == 1 and (scale := _SCALE_IN_LABEL.search(self.label.lower())):
            power = 3 if scale[1] or scale[3] else 6 if scale[2] or scale[4] else 9
            return (scaled(amounts[0], Decimal(10) ** power), *amounts)
        if amounts[0].unit is None and unit and not unit.vague and unit is not COUNT:
            return (amounts[0]._replace(unit=unit),)
        return amounts


def _is_plural(word: str) -> bool:
    return word in _PLURALS or (len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us", "is")))


class AnswerLayout:
    """The lines, sentences and table headers of an answer."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self._starts = [0, *(found.end() for found in re.finditer("\n", text))]
        self._sentence_ends = [0, *(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]
        self._bars = [found.start() for found in re.finditer(r"\|", text)]
        self._headers: dict[int, int] = {}
        for number, line in enumerate(self.lines):
            if "|" in line:
                self._headers[number] = self._headers.get(number - 1, number)

    def line_span(self, line: int) -> tuple[int, int]:
        return self._starts[line], self._starts[line] + len(self.lines[line])

    def sentence_span(self, start: int, end: int) -> tuple[int, int]:
        first = max(self._sentence_ends[bisect_right(self._sentence_ends, start) - 1], start - _REACH)
        return first, min(self._sentence_ends[bisect_left(self._sentence_ends, end)], end + _REACH)

    def header_span(self, line: int, start: int) -> tuple[int, int] | None:
        """Where the header of the table cell at `start` stands."""
        if self._headers.get(line, line) == line:
            return None
        low, high = self.line_span(self._headers[line])
        at = bisect_left(self._bars, low) + bisect_left(self._bars, start) - bisect_left(self._bars, self._starts[line])
        left = self._bars[at - 1] + 1 if 0 < at <= len(self._bars) else 0
        return max(low, left), max(low, left, min(high, self._bars[at] if at < len(self._bars) else high))

    def claim(self, reading: Reading) -> Mention:
        text, start, end = self.text, reading.start, reading.end
        line = bisect_right(self._starts, start) - 1
        first, last = self.sentence_span(start, end)
        header = text[slice(*self.header_span(line, start) or (0, 0))].strip(" *")[:80]
        before, after = text[first:start], text[end:last]
        clause = f"{_CLAUSE_END.split(before)[-1]} {_CLAUSE_END.split(after, 1)[0]} {header}"
        tidied = before[-80:].replace("*", "").replace("`", "").rstrip().lower()
        return Mention(
            reading, text[start:end], line, f"{before} {after} {header}", clause, tidied, after, header, before
        )
