"""A reply with which a manager steers a team. Its figures are plans and reasons, which no user is given."""

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Control:
    answer_field: str = ""
    """The field that holds the answer to the user, where the reply may have one."""
    relayed_field: str = ""
    """The field whose `answer` the framework passes to a member of the team in the user's role."""
    quotes_itself: bool = False
    """Whether the request ends with the manager's own earlier words, in the user's role."""

    def answer_in(self, reply: str) -> str | None:
        """The part to check, which may be empty. None if it cannot be told from the rest."""
        if not self.answer_field:
            return ""
        fields = _object_in(reply)
        answer = None if fields is None else fields.get(self.answer_field) or ""
        return answer if isinstance(answer, str) else None

    def with_answer(self, reply: str, answer: str) -> str:
        return json.dumps({**(_object_in(reply) or {}), self.answer_field: answer}, ensure_ascii=False)

    def relayed_in(self, reply: str) -> str:
        fields = _object_in(reply[reply.find("{") : reply.rfind("}") + 1]) if self.relayed_field else None
        item = (fields or {}).get(self.relayed_field)
        return str(item.get("answer") or "") if isinstance(item, dict) else ""


def _object_in(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
