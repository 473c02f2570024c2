"""Measures how often a model invents policy in its summaries, and what stops it. This is what a template needs."""

from .tasks import Step, Task, Template

__all__ = ["Step", "Task", "Template"]
