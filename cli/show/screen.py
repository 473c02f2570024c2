"""Prints conversation text in a terminal, where it can neither act nor pose as a line of the report."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ..terminal import plain
from .story import Draft, ShownAnswer, Tone

Part = str | tuple[str, str]
"""A text, or a text and its style."""

STYLES: dict[Tone, str] = {"plain": "", "quiet": "dim", "good": "green", "warn": "yellow", "stop": "bold red"}

_NARROWEST = 20


class Screen:
    def __init__(self, *, max_width: int = 120) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._width = min(self._console.width, max_width)

    def line(self, *parts: Part) -> None:
        """One line, never wrapped, so that an id or a path on it can be copied."""
        self._console.print(_text(parts, one_line=True))

    @staticmethod
    def bare_line(text: str) -> None:
        """As `line`, without styles, and quick enough for a list of many thousands."""
        print(_inert(text, one_line=True))

    def hang(self, lead: Part, *parts: Part) -> None:
        """One paragraph after `lead`, wrapped under its own start."""
        first = _text([lead], one_line=True)
        self._wrapped(first, Text(" " * cell_len(first.plain)), _text(parts, one_line=True))

    def quote(self, indent: int, *parts: Part) -> None:
        """Text with its own line breaks, each line behind a bar."""
        bar = Text.assemble(" " * indent, ("| ", "dim"))
        self._wrapped(bar, bar, _text(parts, one_line=False))

    @staticmethod
    def verbatim(text: str) -> None:
        print(plain(text))

    def _wrapped(self, first: Text, later: Text, text: Text) -> None:
        room = max(_NARROWEST, self._width - first.cell_len)
        fits = text.cell_len <= room and text.plain.isprintable()
        lines = [text] if fits else text.wrap(self._console, room, overflow="fold", tab_size=4)
        for position, line in enumerate(lines):
            whole = Text.assemble(later if position else first, line)
            whole.rstrip()
            self._console.print(whole)


def marked_draft(draft: Draft) -> list[Part]:
    """Brackets and a word mark each finding, so that it shows without colour."""
    parts: list[Part] = []
    for piece in draft.pieces:
        if piece.mark is None or piece.mark.fate == "kept":
            parts.append(piece.text)
        else:
            style = STYLES[piece.mark.tone]
            struck = "red strike" if piece.mark.fate == "withheld" else style
            parts += [(f"[{piece.mark.fate.upper()}: ", style), (piece.text, struck), ("]", style)]
    return parts


def marked_answer(answer: ShownAnswer) -> list[Part]:
    return [
        (f"[UNTRACED: {piece.text}]", STYLES[answer.tone]) if piece.mark and piece.mark.failed else piece.text
        for piece in answer.pieces
    ]


def _text(parts: Sequence[Part], *, one_line: bool) -> Text:
    text = Text()
    for part in parts:
        words, style = (part, "") if isinstance(part, str) else part
        text.append(_inert(words, one_line=one_line), style)
    return text


def _inert(words: str, *, one_line: bool) -> str:
    words = plain(words).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
    return words.replace("\n", "\\n").replace("\t", "\\t") if one_line else words
