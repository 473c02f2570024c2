"""What differs between providers, whichever framework calls them."""

import re
import secrets
from collections.abc import Hashable, Mapping
from dataclasses import replace
from string import ascii_letters, digits
from typing import Any

from ...record.messages import Attachment
from ...record.text import digest_of

# A Bedrock inference profile does not say which model it stands for.
_MAYBE_CLAUDE = re.compile(r"anthropic|claude|application-inference-profile", re.IGNORECASE)
_EARLIER_CLAUDE = re.compile(r"claude-(?:[a-z]+-)?[34]\b", re.IGNORECASE)


class CallIds:
    """Gives an id to each call of one reply that came without one. Approvals, grants and evidence all go by it."""

    def __init__(self) -> None:
        self._made: dict[Hashable, str | None] = {}

    def of(self, given: str | None, name: str | None, place: Hashable) -> str | None:
        """The id for a call, or for a piece of one. A stream's pieces share a `place`; a whole call may have None."""
        is_first = place not in self._made and (given or name)
        if is_first or (name and (given or place is None)):
            # Nine letters and digits suit the strictest service.
            self._made[place] = None if given else "".join(secrets.choice(ascii_letters + digits) for _ in range(9))
        return self._made.get(place) or given


def binds_reasoning(provider: str, model: str) -> bool:
    """Recent Claude models do. One that only may be Claude counts too, since leaving reasoning out is allowed."""
    return bool(_MAYBE_CLAUDE.search(f"{provider} {model}")) and not _EARLIER_CLAUDE.search(model)


def bound_to(prefix: str, attachment: Attachment) -> Attachment:
    is_bound = prefix and attachment.kind == "reasoning"
    return replace(attachment, digest=digest_of(prefix, attachment.digest)) if is_bound else attachment


def hosted_names(tool: Any) -> tuple[str, ...]:
    """What a rule may call a tool that the service runs: its name, its server's label, or its type."""
    fields = tool if isinstance(tool, Mapping) else vars(tool)
    function = fields.get("function")
    found = (isinstance(function, Mapping) and function.get("name"), *map(fields.get, ("name", "server_label", "type")))
    # Gemini's has none of these, but a field for each kind of tool.
    kinds = tuple(key for key, value in fields.items() if value is not None and not key.startswith("_"))
    return tuple(name for name in found if isinstance(name, str)) or (*kinds, type(tool).__name__)


def asks_for_json(options: Mapping[str, Any]) -> bool:
    """Whether a call's options ask for structured output, in the words of OpenAI, Ollama, Gemini or Anthropic."""
    nested = (each.get("format") for each in map(options.get, ("text", "output_config")) if isinstance(each, Mapping))
    forms = (*map(options.get, ("response_format", "format", "response_schema", "response_json_schema")), *nested)
    is_asked = any(form not in (None, "", "text", {"type": "text"}) for form in forms)
    return is_asked or options.get("response_mime_type") == "application/json"
