"""A scripted stand-in for a model, behind the real OpenAI clients. It shows nothing about real models."""

from .script import Call, ModelRequest, Reply
from .scripted_model import ScriptedModel

__all__ = ["Call", "ModelRequest", "Reply", "ScriptedModel"]
