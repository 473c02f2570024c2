"""The pack on Microsoft Agent Framework."""

from ..run.scope import conversation
from .builder import ClientBuilder, record_tools
from .client import GuardedClient
from .decisions import decisions_of
from .replies import grounding_of

__all__ = ["ClientBuilder", "GuardedClient", "conversation", "decisions_of", "grounding_of", "record_tools"]
