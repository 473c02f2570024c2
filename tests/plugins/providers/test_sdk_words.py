"""The finish reasons and errors that each provider's SDK defines, as the pack reads them."""

from typing import get_args

import pytest

from onrecord.audit.model import Completion, failure_kind
from onrecord.compaction.overflow import size_to_try
from support import require_module


def anthropic_reasons():
    from anthropic.types import StopReason

    return get_args(StopReason)


def gemini_reasons():
    from google.genai.types import FinishReason

    # A summarizer is offered no tools and asked for no image.
    return [each.name for each in FinishReason if "TOOL" not in each.name and "IMAGE" not in each.name]


def bedrock_reasons():
    from botocore.session import get_session

    return get_session().get_service_model("bedrock-runtime").shape_for("StopReason").enum


@pytest.mark.parametrize(
    ("sdk", "reasons", "whole"),
    [
        ("anthropic", anthropic_reasons, {"end_turn", "stop_sequence", "tool_use"}),
        ("google.genai", gemini_reasons, {"STOP", "FINISH_REASON_UNSPECIFIED", "MISSING_THOUGHT_SIGNATURE"}),
        ("botocore", bedrock_reasons, {"end_turn", "stop_sequence", "tool_use"}),
    ],
)
def test_every_finish_reason_of_a_broken_reply_is_known(sdk, reasons, whole):
    require_module(sdk)
    assert {reason for reason in reasons() if not Completion("", reason).is_cut_off} <= whole
    assert not [reason for reason in (*whole, None, "eos") if Completion("", reason).is_cut_off]


def gemini_error(status, text):
    from google.genai.errors import ClientError

    return ClientError(status, {"error": {"message": text}})


def bedrock_error(status, text):
    from botocore.exceptions import ClientError

    return ClientError({"Error": {"Message": text}, "ResponseMetadata": {"HTTPStatusCode": status}}, "Converse")


@pytest.mark.parametrize(("sdk", "error"), [("google.genai", gemini_error), ("botocore", bedrock_error)])
def test_a_rate_limit_is_told_by_its_status_from_a_request_that_is_too_long(sdk, error):
    require_module(sdk)
    assert [size_to_try(error(status, "Too many input tokens."), 1000, 1.0) for status in (400, 429)] == [600, None]
    assert failure_kind(error(429, "key sk-123")) == "ClientError, HTTP 429"
