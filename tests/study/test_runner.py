import asyncio
import json

import pytest

from onrecord.plugins.testing import Reply
from onrecord.record.store import Store
from onrecord.study.clients import Endpoint
from onrecord.study.failures import EndpointError
from support.postgres import store_url  # noqa: F401
from support.study import Lab


def failing(*statuses):
    waiting = list(statuses)
    return lambda *_: Reply("key sk-secret is bad", status=waiting.pop(0)) if waiting else "The checks are done."


async def test_a_passing_fault_is_retried():
    lab = await Lab("post-sales", summary=failing(429, 503)).run()
    outcome = lab.seen().outcomes["summary-vague"]
    assert (outcome.status, outcome.attempts) == ("done", 3)


@pytest.mark.parametrize(("statuses", "attempts"), [((500, 500), 2), ((400,), 1)])
async def test_a_failure_is_counted_and_run_again_only_on_request(statuses, attempts):
    lab = await Lab("post-sales", arms=("written",), summary=failing(*statuses)).run(retries=1)
    await lab.run()
    outcome = lab.seen().outcomes["summary-vague"]
    assert (outcome.status, outcome.attempts) == ("failed", attempts)
    assert f"HTTP {statuses[0]}" in outcome.reason
    assert "sk-secret" not in json.dumps(lab.store.stored_rows(lab.results.conversation(0, "summary-vague")))
    await lab.run(retry_failed=True)
    assert [outcome.status for outcome in lab.seen().outcomes.values()] == ["done"] * 3


async def test_a_slow_attempt_times_out():
    lab = await Lab("post-sales", summary=lambda *_: Reply("Late.", delay=30)).run(timeout=0.2, retries=0)
    assert lab.seen().outcomes["summary-vague"].reason == "TimeoutError"


async def test_a_refused_key_stops_the_run_and_records_nothing():
    lab = Lab("post-sales", episodes=3, summary=failing(401))
    with pytest.raises(EndpointError, match="Check its key") as error:
        await lab.run()
    assert "sk-secret" not in str(error.value)
    assert lab.store.conversations() == []


async def test_a_run_of_failures_stops_the_run():
    lab = Lab("post-sales", episodes=50, summary=failing(*[400] * 100))
    with pytest.raises(EndpointError, match=r"10 units failed in a row.*--retry-failed"):
        await lab.run()
    assert len(lab.store.conversations()) == 10


async def test_concurrency_is_bounded():
    lab, active, peaks = Lab("post-sales", episodes=7), set(), []
    full = asyncio.Event()

    def endpoint(task):
        client = lab.endpoint(task).client
        create = client.chat.completions.create

        async def counted(**options):
            active.add(options["seed"])
            peaks.append(len(active))
            if len(active) == 3:
                full.set()
            await full.wait()
            try:
                return await create(**options)
            finally:
                active.remove(options["seed"])

        client.chat.completions.create = counted
        return Endpoint(client)

    await lab.run(endpoint=endpoint, concurrency=3, timeout=30, retries=0)
    assert (max(peaks), len(peaks)) == (3, 14)


async def test_stages_and_resuming_call_the_model_once_for_each_unit():
    lab = Lab("post-sales", episodes=2, arms=("written", "pack"))
    await lab.run(only=())
    assert (len(lab.requests), lab.seen().outcomes["pack"]) == (4, None)
    await lab.run(only={"pack"})
    await lab.run()
    await lab.run()
    assert len(lab.requests) == len(lab.store.conversations()) == 8


async def test_overlapping_workers_leave_each_unit_once(store_url):  # noqa: F811
    with Store(store_url) as first, Store(store_url) as second:
        labs = [
            Lab("post-sales", episodes=3, arms=("written",), store=store, summary=lambda *_, by=by: f"By {by}.")
            for store, by in ((first, "Ann"), (second, "Bob"))
        ]
        await asyncio.gather(*(lab.run(concurrency=3) for lab in labs))
        assert (first.verify().ok, len(first.conversations())) == (True, 9)
        for index in range(3):
            summary, replay = (labs[0].results.get(index, unit) for unit in ("summary-vague", "written"))
            assert replay.history[0].text == summary.summary.draft
            assert len(labs[0].seen(index).runs["written"]) == 1


@pytest.mark.parametrize(("base_url", "name"), [("http://127.0.0.1/v1", "max_tokens"), (None, "max_completion_tokens")])
async def test_the_plans_limits_reach_the_endpoint(base_url, name):
    lab = Lab("post-sales", arms=("written",), reply_tokens=50, summary_tokens=70, temperature=0)
    await lab.run(endpoint=lambda task: Endpoint(lab.endpoint(task).client, base_url))
    limits = [{key: value for key, value in r.body.items() if "max" in key or "temp" in key} for r in lab.requests]
    assert limits == [{name: tokens, "temperature": 0} for tokens in (120, 120, 50)]
