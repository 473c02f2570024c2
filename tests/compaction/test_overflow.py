import pytest

from onrecord.compaction.overflow import size_to_try


@pytest.mark.parametrize(
    ("message", "size"),
    [
        ("This model's maximum context length is 8192 tokens. However, you requested 10346 tokens (1000 in the", 6553),
        ("Your input exceeds the context window of this model. Please adjust your input", 12_000),
        ("prompt is too long: 21000 tokens > 10000 maximum", 8000),
        ("The input token count (21000) exceeds the maximum number of tokens allowed (10000).", 8000),
        (
            "ValidationException: Too many input tokens. Max input tokens: 10,000, request input token count: 21000",
            8000,
        ),
        ("request (21000 tokens) exceeds the available context size (10000 tokens), try increasing it", 8000),
        ("the input length exceeds the context length", 12_000),
        ("prompt too long; exceeded max context length by 4021 tokens", 12_000),
        ("The input (21000 tokens) is longer than the model's context length (10000 tokens).", 12_000),
        ("This model's maximum context length is 128000 tokens.", 17_000),
        ("max_tokens is too large: 99804. This model supports at most 16384 completion tokens", None),
        ("Rate limit reached: too many tokens per minute", None),
    ],
)
def test_a_providers_wording_gives_a_size_below_the_refused_one(message, size):
    wrapped = RuntimeError("The service failed to complete the prompt.")
    wrapped.__cause__ = ValueError(message)
    assert size_to_try(wrapped, 20_000, 1.0) == size
