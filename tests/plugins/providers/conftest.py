from support.providers.hosts import host

__all__ = ["host"]
