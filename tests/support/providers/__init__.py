"""Loopback stand-ins that refuse what each provider refuses, and each framework's real clients for them.

No real service was reached. Beside each rule is its source. "Reported" marks a rule or a wording that is known only
from errors that users have published.
"""

from support.providers.anthropic import Anthropic
from support.providers.bedrock import Bedrock
from support.providers.gemini import Gemini
from support.providers.ollama import Ollama
from support.providers.openai import ChatCompletions, CompatibleServer, Responses

STAND_INS = {
    "openai": ChatCompletions,
    "responses": Responses,
    "azure": ChatCompletions,
    "compatible": CompatibleServer,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "bedrock": Bedrock,
    "ollama": Ollama,
}
