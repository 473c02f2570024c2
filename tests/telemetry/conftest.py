from support.hosts import host, model

__all__ = ["host", "model"]
