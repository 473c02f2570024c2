"""A scripted stand-in for a model, behind the real OpenAI clients. It shows nothing about real models."""

from .assertions import assert_allowed, assert_asked, assert_denied
from .script import Call, ModelRequest, Reply
from .scripted_model import ScriptedModel

__all__ = ["Call", "ModelRequest", "Reply", "ScriptedModel", "assert_allowed", "assert_asked", "assert_denied"]
