"""What every decision of a guard says beside its own facts."""

from .frozen import Frozen


class Decided(Frozen):
    type: str  # Declared here so that it stays the first key of a stored event, which the store's index relies on.
    enforced: bool = True
    """False if the guard was only watching, so that this is what it would have done."""
    trace_id: str = ""
    """The trace that it was made in, if any."""
