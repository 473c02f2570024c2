"""Tells code that the agent wrote, whose numbers are choices, from output and data, whose numbers are claims."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from ...text.words import word_set
from .readings import Reading

_FENCE = re.compile(r"^[ \t]*(```|~~~)[ \t]*([\w+#-]*).*\n((?:.*\n)*?)(?:[ \t]*\1|.*\Z)", re.MULTILINE)
_DATA = word_set("text txt plain plaintext console terminal output log json jsonl csv tsv xml markdown md table diff")
_UNFENCED = re.compile(r"`[^`\n]+`|^ {4,}[a-z$].*", re.MULTILINE)
_PROMPT = re.compile(r"\s*(?:[\w@~:/-]*\$|>>>|\.\.\.|PS.{0,60}>|\w+(?:=[#>]|>)|In \[[0-9]+\]:) ")
_SYNTAX = re.compile(r" --?[a-z]|[A-Za-z_]\([^()]*[,=\"'(][^()]*\)|^`?(?:=|[A-Z_]+=|pip |npm |SELECT )|<\w+ \w+=")
_OUTPUT = re.compile(
    r"[\s\d.,%$€£|+()-]+(?:rows?\)?.*)?|.* \| [-$]?[0-9].*|\s*(?:#|//|--) *(?:(?i:output|result):|[-=]>|[0-9.,]+$).*"
)
_SAYS = re.compile(r"[^=\"'(){}#]+: +[-$]?[0-9][^=;]*")
_QUIET = word_set("bash sh shell zsh powershell sql")


def without_code(text: str, readings: list[Reading]) -> list[Reading]:
    """The readings outside code. A fence that mixes commands with what they printed keeps the latter."""
    edges = [edge for span in _code(text) for edge in span]
    return [reading for reading in readings if bisect_right(edges, reading.start) % 2 == 0]


def _code(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    for fence in (*_FENCE.finditer(text), None):
        unfenced = _UNFENCED.finditer(text, position, fence.start() if fence else len(text))
        yield from (found.span() for found in unfenced if _SYNTAX.search(found[0][:400]))
        if fence:
            language, start, position = fence[2].lower(), fence.start(3), fence.end()
            lines = text[start:position].splitlines(keepends=True)
            is_session = any(map(_PROMPT.match, lines))
            for previous, line in zip(["", *lines], lines, strict=False):
                if is_session:
                    is_code = bool(_PROMPT.match(line)) or previous.rstrip().endswith("\\")
                else:
                    is_code = _is_code(line.rstrip()[:400], previous, language)
                if is_code:
                    yield start, start + len(line)
                start += len(line)


def _is_code(line: str, previous: str, language: str) -> bool:
    if not language or language in _DATA:
        return not language and bool(_SYNTAX.search(line))
    is_continued = previous.rstrip().endswith((",", "(", "[", "{", "\\"))
    return is_continued or not (_OUTPUT.fullmatch(line) or (language in _QUIET and _SAYS.fullmatch(line)))
