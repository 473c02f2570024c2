"""Splits Markdown and plain text into segments, keeping the headings, keys and columns that give each its meaning."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from markdown_it import MarkdownIt

from .json_values import add_json, is_json
from .parts import Holder, Segment, SummaryLayout
from .sentences import Span, is_wrapped, lines, split_clauses, trimmed

# Indented text and tags are notes here, not code or HTML, and nothing may be swallowed as a link definition.
# Lists are nested by their indentation alone, since summaries rarely keep to Markdown's rules for it.
_PARSER = (
    MarkdownIt("commonmark").enable("table").disable(["code", "list", "html_block", "reference", "lheading", "inline"])
)
_PROSE_FENCES = frozenset({"", "text", "txt", "markdown", "md", "yaml", "yml", "xml", "json", "toml", "ini"})

# A fence under a list item would be taken for more of its paragraph.
_FENCE_INDENT = re.compile(r"(?m)^[ \t]+(?=```|~~~)")
_MARKER = re.compile(
    r"[\s>\ufeff]*(?:#{1,6}\s+)?(?P<bullet>(?:[-*+•▪◦]|\d{1,3}[.)])\s+)?"
    r"(?P<box>\*{0,2}\[(?:[ xX~-]|[A-Z][A-Z ]{2,11})\]\*{0,2}\s+)?(?:[QA]:\s+)?"
)
_KEY = re.compile(r"(?P<key>[^:=.!?\n]{1,60}?)(?::[*_]{0,2}| =)\s+(?=\S)")
_BOLD_LINE = re.compile(r"(\*\*|__)[^*]{1,80}\1:?|[A-Z][A-Z &/_-]{2,40}|\[[\w .-]{2,40}\]")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,40})(?:\s[^<>]{0,200})?>")
_CELL = re.compile(r"(?:\\\||`[^`|]{0,200}`|[^|])+")
_ANSWER_MARKS = "👍👎✅✓✔❌✗"
_DEEPEST = 6

_Kind = Literal["text", "heading", "header", "row", "code", "json", "markup"]


@dataclass(slots=True)
class _Line:
    start: int
    end: int
    after: int
    """Where the next line starts."""
    kind: _Kind = "text"
    level: int = 0
    quoted: bool = False


@dataclass(slots=True)
class _Section:
    """A heading, lead-in, parent item or tag, while the lines under it are read."""

    label: str
    kind: Literal["heading", "tag", "title", "lead-in", "parent"]
    depth: int
    start: int
    segment: int | None = None
    has_list: bool = False
    has_text: bool = False


def segment(text: str) -> SummaryLayout:
    layout = SummaryLayout()
    if is_json(text.lstrip("\ufeff")):
        add_json(layout, text, int(text.startswith("\ufeff")), len(text), ())
    else:
        _Segmenter(text, layout).read()
    return layout


def _classified_lines(text: str) -> list[_Line]:
    spans = lines(text)
    starts = [start for start, _ in spans[1:]] + [len(text)]
    found = [_Line(start, end, after) for (start, end), after in zip(spans, starts, strict=True)]
    if not any(mark in text for mark in "#|>`~"):
        return found
    for token in _PARSER.parse(_FENCE_INDENT.sub("", text.lstrip("\ufeff"))):
        block = found[token.map[0] : token.map[1]] if token.map else []
        if token.type == "heading_open":
            block[0].kind, block[0].level = "heading", int(token.tag[1])
        elif token.type == "blockquote_open":
            for line in block:
                line.quoted = text[line.start : line.end].lstrip().startswith(">")
        elif token.type == "table_open":
            for line in block[2:]:
                line.kind = "row" if "|" in text[line.start : line.end] else "text"
            block[0].kind, block[1].kind = "header", "markup"
        elif token.type == "fence":
            _classify_fence(text, block, token.info.strip().lower(), token.markup)
    return found


def _classify_fence(text: str, block: list[_Line], language: str, fence: str) -> None:
    closed = len(block) > 1 and text[block[-1].start : block[-1].end].strip(" \t>").startswith(fence)
    body = block[1:-1] if closed else block[1:]
    for line in block:
        line.kind = "markup"
    if body and is_json(text[body[0].start : body[-1].end]):
        body[0].kind, body[0].end = "json", body[-1].end
        return
    for line in body:
        line.kind, line.quoted = ("text" if language in _PROSE_FENCES else "code"), True


def _has_lone_tag(line: str) -> bool:
    """Whether a line opens or closes an element that it does not hold whole, so that it cannot be removed."""
    return line.strip().endswith(">") != line.strip().startswith("<") and _TAG.search(line) is not None


class _Segmenter:
    def __init__(self, text: str, layout: SummaryLayout) -> None:
        self._text, self._layout = text, layout
        self._open: list[_Section] = []
        self._columns: list[str] = []
        self._question = ""
        self._end = 0

    def read(self) -> None:
        for line in self._joined(_classified_lines(self._text)):
            content = self._text[line.start : line.end]
            if not content.strip():
                if self._open and self._open[-1].kind == "lead-in" and self._open[-1].has_text:
                    self._close()
                continue
            if line.kind == "json":
                add_json(self._layout, self._text, line.start, line.end, self._labels())
            elif line.kind in ("header", "row"):
                self._row(line)
            elif line.kind == "code":
                start, end = trimmed(self._text, line.start, line.end)
                self._layout.segments.append(Segment(start, end, content.strip(), setting="code"))
            elif line.kind != "markup" and _TAG.match(content.lstrip()):
                self._tagged(line)
            elif line.kind != "markup":
                self._prose(line)
            if line.kind not in ("json", "header", "markup") and not _has_lone_tag(content):
                self._layout.holders.append(Holder((line.start, line.after)))
            self._end = max(self._end, line.after)
        while self._open:
            self._close()

    def _joined(self, found: list[_Line]) -> list[_Line]:
        """The lines, with each hard-wrapped paragraph as one."""
        joined: list[_Line] = []
        last = ""
        for line in found:
            content = self._text[line.start : line.end]
            if joined and joined[-1].kind == line.kind == "text" and is_wrapped(last, content):
                joined[-1].end, joined[-1].after = line.end, line.after
            else:
                joined.append(line)
            last = content
        return joined

    def _labels(self) -> tuple[str, ...]:
        return tuple(section.label for section in self._open[: -_DEEPEST - 1 : -1])

    def _close(self) -> None:
        section = self._open.pop()
        if section.segment is None:
            return
        head = self._layout.segments[section.segment]
        if section.kind != "parent" and section.segment < len(self._layout.segments) - 1:
            self._layout.segments[section.segment] = replace(head, governs=self._end)
            self._layout.holders.append(Holder((section.start, self._end)))

    def _close_finished(self, kind: str, depth: int, is_item: bool) -> None:
        while self._open:
            top = self._open[-1]
            if top.kind == "tag":
                return
            if top.kind == "heading":
                ends = kind == "heading" and depth <= top.depth
            elif top.kind == "title":
                ends = kind in ("heading", "title") or (top.has_list and not is_item and depth <= top.depth)
            elif top.kind == "lead-in":
                sibling = depth == top.depth and not is_item and (top.has_list or kind != "parent")
                ends = kind == "heading" or depth < top.depth or sibling
            else:
                ends = kind == "heading" or depth <= top.depth
            if not ends:
                return
            self._close()

    def _prose(self, line: _Line) -> None:
        marker = _MARKER.match(self._text, line.start, line.end)
        assert marker  # Every part of the pattern is optional.
        start, end = trimmed(self._text, marker.end(), line.end)
        body, is_item = self._text[start:end], bool(marker["bullet"] or marker["box"])
        whole = self._text[line.start : line.end]
        depth = line.level or len(whole) - len(whole.lstrip())
        introduces = body.rstrip("*_").endswith(":")
        kind: Literal["heading", "title", "lead-in", "parent"] = "parent"
        if line.kind == "heading":
            kind = "heading"
        elif not is_item and _BOLD_LINE.fullmatch(body):
            kind = "title"
        elif introduces:
            kind = "lead-in"
        self._close_finished(kind, depth, is_item)
        for section in self._open[-1:]:
            section.has_list |= is_item or (section.kind == "lead-in" and depth > section.depth)
            section.has_text |= not is_item
        count = len(self._layout.segments)
        self._statements(start, end, line, keyed=kind == "parent", is_task=bool(marker["box"]))
        if len(self._layout.segments) > count:
            last = len(self._layout.segments) - 1
            # An item that ends in a colon governs only what is indented under it.
            depth += int(is_item and kind == "lead-in")
            self._open.append(_Section(self._layout.segments[last].text, kind, depth, line.start, last))

    def _statements(self, start: int, end: int, line: _Line, *, keyed: bool, is_task: bool = False) -> None:
        labels, subject, key_start = self._labels(), "", None
        key = _KEY.match(self._text, start, end) if keyed else None
        if key and len(key["key"].split()) <= 7 and key["key"].count("`") % 2 == 0 and not {*'("'} & {*key["key"]}:
            subject = key["key"].strip("*_ ")
            labels, key_start, start = (subject, *labels), start, key.end()
            if is_task:  # The task stays open whatever is withheld about it.
                self._layout.segments.append(Segment(key_start, key.end("key"), subject, labels[1:]))
                key_start = None
        previous = ""
        for left, right in split_clauses(self._text, start, end):
            text = self._text[left:right]
            if not any(char.isalnum() or char in _ANSWER_MARKS for char in text):
                continue
            asked = (self._question,) if self._question else ()
            self._layout.segments.append(
                Segment(
                    left,
                    right,
                    text,
                    (*asked, *labels),
                    self._question or subject,
                    previous,
                    key_start,
                    setting="quotation" if line.quoted else "text",
                )
            )
            previous, key_start = text, None
            self._question = text if text.rstrip("*_").endswith("?") else ""

    def _tagged(self, line: _Line) -> None:
        position = line.start
        for tag in _TAG.finditer(self._text, line.start, line.end):
            self._statements(position, tag.start(), line, keyed=True)
            position = tag.end()
            if not tag[1]:
                self._open.append(_Section(tag[2], "tag", 0, tag.start()))
            elif any(section.kind == "tag" and section.label == tag[2] for section in self._open[-20:]):
                while not (self._open[-1].kind == "tag" and self._open[-1].label == tag[2]):
                    self._close()
                opened = self._open.pop()
                self._layout.holders.append(Holder((opened.start, tag.end())))
        self._statements(position, line.end, line, keyed=True)

    def _row(self, line: _Line) -> None:
        self._close_finished("parent", 0, is_item=True)
        start, end = trimmed(self._text, line.start, line.end)
        cells: list[Span] = [trimmed(self._text, *cell.span()) for cell in _CELL.finditer(self._text, start, end)]
        texts = [self._text[left:right] for left, right in cells]
        if line.kind == "header":
            self._columns = texts
            self._layout.segments += [
                Segment(*cell, text, governs=line.after) for cell, text in zip(cells, texts, strict=True)
            ]
            return
        subject = next((text for text in texts[:2] if any(map(str.isalpha, text))), "")
        for number, cell in enumerate(cells):
            own = "" if texts[number] is subject else subject
            labels = (*self._columns[number : number + 1], *([own] if own else []), *self._labels())
            previous = ""
            for left, right in split_clauses(self._text, *cell):
                part = Segment(left, right, self._text[left:right], labels, own, previous)
                self._layout.segments.append(part if own or len(cells) == 1 else replace(part, setting="row name"))
                previous = self._text[left:right]
