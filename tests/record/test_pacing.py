"""On a made-up clock, so that nothing here depends on how fast the machine is."""

import asyncio
from types import SimpleNamespace

import pytest

from onrecord.record import pacing


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, own=0.0, host=0.0, slept=[])

    def work(seconds, host=0.0):
        clock.now, clock.own, clock.host = clock.now + seconds + host, clock.own + seconds, clock.host + host

    clock.work = work
    times = {
        "perf_counter": lambda: clock.now,
        "thread_time": lambda: clock.own,
        "process_time": lambda: clock.own + clock.host,
        "sleep": clock.slept.append,
    }
    monkeypatch.setattr(pacing, "time", SimpleNamespace(**times))
    return clock


def run(clock, steps, host):
    for _ in pacing.giving_way(range(steps)):
        clock.work(0.0004, host)


def test_long_work_leaves_most_of_the_time_to_a_busy_host(clock):
    with pacing.paced():
        run(clock, 1000, host=0.0002)
    assert sum(clock.slept) > 3 * clock.own


def test_it_does_not_rest_while_the_host_is_idle(clock):
    with pacing.paced():
        run(clock, 1000, host=0)
    assert len(clock.slept) > 300
    assert not any(clock.slept)


def test_short_work_and_work_outside_a_pool_never_pause(clock):
    with pacing.paced():
        run(clock, 10, host=0.0002)
    run(clock, 1000, host=0.0002)
    assert not clock.slept


async def test_work_on_the_loop_lets_other_tasks_run(clock):
    seen = []
    async for item in pacing.in_slices(range(10)):
        asyncio.get_running_loop().call_soon(seen.append, item)
        clock.work(0.002)
    assert seen == list(range(8))
