"""What an endpoint's error means for a study: try again, note it, or stop."""

import openai

from ..record.errors import ConfigurationError, OnrecordError, StoreError

_MISCONFIGURED = {401: "its key", 403: "its key or role", 404: "the model's name and the URL"}


class EndpointError(OnrecordError):
    """The model cannot be used, so going on would only fill the record with failures."""


def may_pass(error: BaseException) -> bool:
    status = getattr(_root_of(error), "status_code", 500)
    is_ours = isinstance(error, StoreError | ConfigurationError)
    return isinstance(error, Exception) and not is_ours and (status >= 500 or status in (408, 409, 429))


def reason_of(error: BaseException) -> str:
    """Only the kind of an error, since its text may hold a key. Raises `EndpointError` if no call can succeed."""
    cause = _root_of(error)
    status = getattr(cause, "status_code", None)
    reason = type(cause).__name__ + (f" (HTTP {status})" if status else "")
    if status in _MISCONFIGURED:
        raise EndpointError(f"The endpoint refused with {reason}. Check {_MISCONFIGURED[status]}.") from None
    if type(cause) is openai.APIConnectionError:
        raise EndpointError(
            "The endpoint cannot be reached. Check its URL and the server, then run the same command to resume."
        ) from None
    return reason


def retry_after(error: BaseException | None) -> float:
    """The seconds for which the endpoint asked to be left alone."""
    cause = error and _root_of(error)
    seconds = cause.response.headers.get("retry-after", "") if isinstance(cause, openai.APIStatusError) else ""
    return float(seconds) if seconds.isdecimal() else 0


def _root_of(error: BaseException) -> BaseException:
    """The `openai` library's own error, which the framework wraps."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, openai.OpenAIError):
        cause = cause.__cause__
    return cause or error
