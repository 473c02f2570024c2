from support.hosts import host, model
from support.team import office

__all__ = ["host", "model", "office"]
