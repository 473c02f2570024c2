"""Works through a long text in stretches, since one call over all of it would hold the interpreter."""

from ....record.pacing import give_way

STRETCH = 1 << 15


def lines_of(text: str) -> list[str]:
    """What `str.splitlines` gives."""
    lines, start = list[str](), 0
    while start < len(text):
        give_way()
        end = text.find("\n", start + STRETCH) + 1 or len(text)
        lines += text[start:end].splitlines()
        start = end
    return lines
