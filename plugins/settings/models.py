"""The models named under `[models]`, for summarizers and readers on either framework."""

import os
import re
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from ...audit.model import Completion
from ...record.errors import ConfigurationError
from ...record.frozen import Frozen
from ...record.pools import Pool
from ...telemetry.settings import CredentialKind, azure_credential, checked_url

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_SIGN_INS = Pool("sign-in", 2)
_AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"
_REASONING_MODEL = re.compile(r"(?:^|/)(?:o\d|gpt-[5-9])\b")

OutputLimitName = Literal["max_tokens", "max_completion_tokens"]


def output_limit_name(base_url: str | None, model: str = "") -> OutputLimitName:
    """OpenAI's reasoning models accept only the newer name, behind a gateway too. Many servers know only the older."""
    url = urlsplit(base_url or "//api.openai.com")
    is_openai = (url.hostname or "").endswith((".openai.com", ".azure.com")) or "/openai/deployments/" in url.path
    return "max_completion_tokens" if is_openai or _REASONING_MODEL.search(model) else "max_tokens"


class ModelSettings(Frozen):
    """A Chat Completions endpoint: OpenAI by default, any compatible `base_url`, or an `azure_endpoint`."""

    model: str = Field(description="The model's or deployment's name.")
    base_url: str | None = Field(
        default=None, description="An OpenAI-compatible endpoint. With neither this nor `azure_endpoint`, OpenAI."
    )
    azure_endpoint: str | None = Field(
        default=None, description="An Azure OpenAI resource, which is reached through its v1 API."
    )
    api_key: SecretStr | None = Field(default=None, description="The key itself.")
    api_key_env: str | None = Field(
        default=None,
        description="The variable that holds the key. Unset, `OPENAI_API_KEY` for OpenAI, `AZURE_OPENAI_API_KEY` for "
        "Azure, and none for a `base_url`.",
    )
    credential: CredentialKind = Field(
        default="none", description="How to sign in to Azure with Entra ID, in place of a key."
    )
    client_id: str | None = Field(default=None, description="The client id of a user-assigned managed identity.")
    output_limit_name: OutputLimitName | None = Field(
        default=None,
        description="The parameter that caps a reply. Unset, the newer name goes to OpenAI, Azure and models named "
        "like `o3` or `gpt-5`, and `max_tokens` to any other.",
    )

    @field_validator("base_url", "azure_endpoint")
    @classmethod
    def _is_an_address(cls, url: str | None) -> str | None:
        return url and checked_url(url)

    @model_validator(mode="after")
    def _names_one_endpoint(self) -> Self:
        if self.base_url and self.azure_endpoint:
            raise ValueError("set base_url or azure_endpoint, not both")
        if self.credential != "none" and not self.azure_endpoint:
            raise ValueError("a credential signs in to Azure; set azure_endpoint too, or remove it")
        return self

    def client(self, **options: Any) -> "AsyncOpenAI":
        """A client of the `openai` library, which takes `options`."""
        from openai import AsyncOpenAI

        azure = self.azure_endpoint
        base_url = azure.removesuffix("/openai/v1") + "/openai/v1" if azure else self.base_url
        if self.credential == "none":
            return AsyncOpenAI(base_url=base_url, api_key=self._key(), **options)
        credential = azure_credential(self.credential, self.client_id)

        async def token() -> str:
            return str((await _SIGN_INS.run(credential.get_token, _AZURE_SCOPE)).token)

        return AsyncOpenAI(base_url=base_url, api_key=token, **options)

    def _key(self) -> str:
        if self.api_key:
            return self.api_key.get_secret_value().strip()
        if self.base_url and not self.api_key_env:
            return "none"  # A local server needs no key, and the one for OpenAI must not be sent to it.
        variable = self.api_key_env or ("AZURE_OPENAI_API_KEY" if self.azure_endpoint else "OPENAI_API_KEY")
        if not os.environ.get(variable, "").strip():
            raise ConfigurationError(
                f"The model {self.model} has no key. Set the variable {variable}, or name another in api_key_env."
            )
        return os.environ[variable].strip()


class EndpointModel:
    """A `TextModel` on a configured endpoint."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        # An idle connection belongs to one event loop, and forked workers would all inherit it.
        self._client = settings.client(default_headers={"Connection": "close"})
        self._limit_name = settings.output_limit_name or output_limit_name(settings.base_url, settings.model)

    async def complete(self, instructions: str, prompt: str, *, max_tokens: int | None = None) -> Completion:
        limit: dict[str, Any] = {self._limit_name: max_tokens} if max_tokens else {}
        response = await self._client.chat.completions.create(
            model=self._settings.model,
            messages=[{"role": "system", "content": instructions}, {"role": "user", "content": prompt}],
            **limit,
        )
        choice, usage = response.choices[0], response.usage
        return Completion(
            choice.message.content or "",
            choice.finish_reason,
            usage.prompt_tokens if usage else None,
            usage.completion_tokens if usage else None,
        )
