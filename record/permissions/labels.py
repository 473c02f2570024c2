"""What the host says of a conversation, such as its tenant, user and role. No model can set a label."""

from collections.abc import Mapping
from types import MappingProxyType

from ..errors import ConfigurationError
from ..text import digest_of

Labels = Mapping[str, str]

NO_LABELS: Labels = MappingProxyType({})

_MOST, _LONGEST = 32, 256


def checked_labels(labels: Mapping[str, object]) -> Labels:
    """A copy in which a number is text. None or an empty text is a missing label, as for a user who is signed out."""
    if not isinstance(labels, Mapping) or len(labels) > _MOST:
        raise ConfigurationError(f'labels must be a mapping of at most {_MOST} names, such as {{"user": "u-7"}}.')
    checked = {}
    for name, value in labels.items():
        is_name = isinstance(name, str) and name.strip() and "=" not in name
        if not is_name or not isinstance(value, str | int | None) or max(len(name), len(str(value))) > _LONGEST:
            raise ConfigurationError(
                f"The label {str(name)[:40]!r} cannot be used. Give it a name without '=' and a text or a whole "
                f"number, each of at most {_LONGEST} characters."
            )
        if value not in (None, ""):
            checked[name] = format(value) if not isinstance(value, str) else str.__str__(value)  # An enum's value.
    return checked


def holder_of(name: str, value: str) -> str:
    """Stands for one value of a label in the counts of grants, which outlive the conversations that used them."""
    return digest_of("label", name, value)
