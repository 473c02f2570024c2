"""Recognises text that has the user's role but not the user's voice, when the host has not marked it."""

import re

from ...record.messages import Origin

_MACHINE = (
    r"(?:auto(?:mated|matic|[- ]?reply|[- ]?generated)?|bot|ci|cron|webhook|scheduler|monitor(?:ing)?|build|pipeline)"
)
_NOTICE = re.compile(
    rf"""\W{{0,4}}(?:
        (?<=[\[(])(?:[\w-]{{1,20}}[ :/-]){{0,2}}(?:{_MACHINE}|\w{{1,20}}bot|system|notice|notification|alert)\b[^\])\n]{{0,40}}[\])]
      | (?:this\ is\ an?\ )?(?:automated|automatic|auto-generated|system)\ (?:\w+\ ){{0,2}}(?:message|notice|notification|reply|reminder|alert|update|report)\b
      | (?:auto-?reply|out\ of\ office|notification|ci|[\w-]{{1,30}}(?:\[bot\]|-bot)|(?:ci|build)\ (?:bot|notice|notification|status))\s?:
      | (?:ci\ )?(?:build|pipeline|workflow|job)\ \#?\d+\ (?:has\ )?(?:passed|failed|succeeded|finished|completed)\b(?![^\n]{{0,200}}\b(?:you|so|please|go\ ahead)\b)
      | request\ interrupted\ by\ user
      | base\ directory\ for\ this\ skill
      | caveat:\ the\ messages\ below
      | stop\ hook\ feedback
      | (?:tool|function)\ (?:result|output)\s?:
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_FOOTER = re.compile(r"this (?:is an automated|(?:message|email) was (?:generated|sent) automatically)", re.IGNORECASE)
_SUMMARY = re.compile(
    r"""\W{0,4}(?:
        this\ (?:session|conversation)\ is\ (?:being\ )?continued\ from
      | (?:here\ is\ a\ |the\ following\ is\ a\ )?summary\ of\ (?:the\ |our\ )?(?:\w+\ ){0,2}(?:conversation|session|messages|context|work)
      | (?:previous\ |earlier\ )?(?:conversation|context|handoff|session)[ _](?:summary|checkpoint)
      | the\ conversation\ (?:history\ before\ this\ point|so\ far)\ (?:was|is)\ (?:compacted|summari[sz]ed)
      | another\ language\ model\ started
      | (?:summary|state_snapshot)[>\]]
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_INJECTED = re.compile(
    r"<((?:system|local-command|command|task|ide|bash|hook|tool|function|environment|automated|user-prompt-submit)"
    r"[-_][\w-]{1,30}|notification|notice|event|email|document|webpage)(?:\s[^<>]{0,200})?>"
)
_OPENING = 300


def unmarked_origin(text: str) -> Origin | None:
    """Who evidently wrote a whole user-role message, if not the user."""
    opening = text[:_OPENING].lstrip()
    if _SUMMARY.match(opening):
        return "summary"
    return "notice" if _NOTICE.match(opening) or _FOOTER.search(text[-_OPENING:]) else None


def split_injected(text: str) -> tuple[list[str], list[str]]:
    """The user's own parts of a message, and the tagged blocks that a harness put into it."""
    own, injected, position = [], [], 0
    while tag := _INJECTED.search(text, position):
        closing = text.find(f"</{tag[1]}>", tag.end())
        if closing < 0 and text[position : tag.start()].strip():
            break  # The user mentions a tag.
        end = len(text) if closing < 0 else closing
        own.append(text[position : tag.start()])
        injected.append(text[tag.end() : end])
        position = end + len(tag[1]) + 3
    return [part for part in (*own, text[position:]) if part.strip()], injected
