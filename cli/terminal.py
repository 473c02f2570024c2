"""Makes conversation text safe to print in a terminal."""

import io
import re
import sys

# Control characters other than newline and tab, bidirectional overrides, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Spell out the characters that a terminal would act on. Give the result to Rich as `Text`, never as markup."""
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def escape_what_stdout_cannot_encode() -> None:
    """A pipe's encoding may lack a character, as on Windows. Standard error escapes it already."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
