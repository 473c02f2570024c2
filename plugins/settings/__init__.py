"""Settings: their sections, where they are read from, and the errors that name a mistake."""

from .loading import load_settings
from .sections import Settings

__all__ = ["Settings", "load_settings"]
