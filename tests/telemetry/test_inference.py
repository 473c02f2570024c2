"""`gen_ai.conversation.compacted` goes on the span of the call that it was asked for, and on no other."""

from support.spans import run_python


def test_only_the_inference_span_of_a_compacted_call_is_marked():
    done = run_python("""
        import asyncio
        from opentelemetry.sdk.trace import TracerProvider

        trace.set_tracer_provider(provider := TracerProvider())
        caught, tracer = samples.Caught(provider=provider), trace.get_tracer("agent_framework")

        async def call(name):
            await asyncio.sleep(0)
            with tracer.start_as_current_span(f"chat {name}"), tracer.start_as_current_span("POST"):
                pass
            yield 1
            yield 2

        async def read(pieces):
            async for piece in pieces:
                tracer.start_span("chat by-the-reader").end()
                print(piece, end="")

        async def main():
            short = caught.telemetry.model_call(call("short"), None, compacted=True)
            whole = caught.telemetry.model_call(call("whole"), "ticket-7", compacted=False)
            await asyncio.gather(read(short), read(whole), read(call("other")))

        asyncio.run(main())
        print([(span.name, span.attributes) for span in caught.spans if span.attributes])
    """)
    assert done.stdout.strip() == "121212" + repr(
        [
            ("chat short", {"gen_ai.conversation.compacted": True}),
            ("chat whole", {"gen_ai.conversation.id": "ticket-7"}),
        ]
    )
