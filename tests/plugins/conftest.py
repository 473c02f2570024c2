import asyncio

import pytest

from onrecord.plugins import conversation
from onrecord.record.events import GateDecided
from support.hosts import host, logged, model
from support.team import office

__all__ = ["host", "model", "office"]


@pytest.fixture
def assert_runs_stay_where_made(office):
    """For an agent that pays, which ticket-1 forbids. Each run is finished outside the block that it was made in."""

    async def check(begin, finish):
        runs = []
        for name in ("ticket-1", "ticket-1", "ticket-2"):
            with conversation(name):
                runs.append(begin())

        await asyncio.create_task(finish(runs[0]))
        with conversation("ticket-2"):
            await finish(runs[1])
        with conversation("ticket-1"):
            await finish(runs[2])
        assert [event.effect for event in logged(GateDecided)] == ["deny", "deny"]
        assert office.ran == [("pay", "north", 40)]

    return check
