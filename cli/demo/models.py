"""Chooses the demo's model, and explains why a real one could not be used."""

import os
from functools import partial

from openai import APIConnectionError, APIStatusError, APITimeoutError

from ...plugins.settings.models import ModelSettings
from ...plugins.settings.validation import validated
from ...record.errors import ConfigurationError
from .runs import Model
from .script import scripted_model

_KEY_VARIABLE = "OPENAI_API_KEY"
_REMEDIES = {
    400: "The model must support tool calls and have a context of 4,096 tokens or more.",
    401: f"Check the key in {_KEY_VARIABLE}.",
    403: f"Check the key in {_KEY_VARIABLE}.",
    404: "Check --model, and that --base-url ends as the server expects, usually in /v1.",
    429: "Check the quota, or try again later.",
}


def chosen_model(base_url: str | None, name: str | None) -> Model:
    if name is None and base_url is None:
        return Model("scripted", lambda: scripted_model().openai_client(), is_scripted=True)
    if not name:
        raise ConfigurationError("Name the model to use there with --model.")
    has_key = bool(os.environ.get(_KEY_VARIABLE, "").strip())
    if not (base_url or has_key):
        raise ConfigurationError(f"Set {_KEY_VARIABLE} to use OpenAI, or give the server's address with --base-url.")
    values = {"model": name, "base_url": base_url, "api_key_env": _KEY_VARIABLE if has_key else None}
    return Model(name, partial(validated(ModelSettings, values, "--base-url").client, max_retries=1))


def explained(error: Exception, base_url: str | None) -> ConfigurationError:
    """The service's own words are left out, since they may repeat the key."""
    cause, place = error.__cause__, base_url or "OpenAI"
    if isinstance(cause, APITimeoutError):
        return ConfigurationError(f"The model at {place} did not answer in time. Check the server, and --base-url.")
    if isinstance(cause, APIConnectionError):
        return ConfigurationError(f"Cannot reach the model at {place}. Check that it is running, and --base-url.")
    if isinstance(cause, APIStatusError):
        remedy = _REMEDIES.get(cause.status_code, "Check the server's log, or try again later.")
        return ConfigurationError(f"The model at {place} answered with HTTP {cause.status_code}. {remedy}")
    return ConfigurationError(
        f"The reply from {place} could not be used ({type(cause or error).__name__}). "
        "Check that --base-url names a Chat Completions API."
    )
