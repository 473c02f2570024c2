"""Works through a plan: bounded concurrency, retries, and each unit on record exactly once."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt, wait_exponential

from ..audit.model import TextModel
from ..record.errors import ConfigurationError, StoreError
from ..record.store import Store
from .arms import ARMS
from .clients import Endpoint
from .episodes import write_summary
from .failures import EndpointError, may_pass, reason_of, retry_after
from .plan import Episode, Plan
from .replay import replay
from .results import Outcome, Result, Results
from .snapshots import Snapshot
from .tasks import Task
from .units import READING_UNITS, SUMMARY_UNITS, follow_ups, snapshots_of, split_repeat
from .workbench import Workbench

Work = Callable[[Workbench], Awaitable[Result]]

_FAILURES_IN_A_ROW = 10
_LONGEST_WAIT = 60


class _ReaderFailed(Exception):
    pass


@dataclass(kw_only=True)
class Runner:
    plan: Plan
    results: Results
    endpoint: Callable[[Task], Endpoint]
    readers: Mapping[str, TextModel] = field(default_factory=dict)
    concurrency: int = 4
    retries: int = 3
    timeout: float = 600
    """Seconds for one attempt at a unit."""
    first_wait: float = 1
    only: Collection[str] | None = None
    """The readings and replays to run now; all if unset."""
    retry_failed: bool = False
    on_episode: Callable[[], None] = lambda: None
    on_unit: Callable[[Outcome], None] = lambda _: None

    _failures: int = field(default=0, init=False)

    async def run(self, episodes: Sequence[Episode]) -> None:
        """Run whatever of these episodes is not on record yet."""
        waiting = iter(episodes)
        with Store("sqlite://") as scratch:
            try:
                async with asyncio.TaskGroup() as workers:
                    for _ in range(min(self.concurrency, len(episodes))):
                        workers.create_task(self._work_through(waiting, scratch))
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None

    async def _work_through(self, waiting: Iterator[Episode], scratch: Store) -> None:
        # An episode's units run one after another, since they share most of a prompt that a server can cache.
        for episode in waiting:
            written = {
                unit: await self._once(episode, unit, partial(write_summary, prompt=prompt), scratch)
                for unit, prompt in SUMMARY_UNITS.items()
            }
            snapshots = snapshots_of(self.plan, episode, written)
            for unit in await asyncio.to_thread(follow_ups, self.plan, snapshots):
                name, _ = split_repeat(unit)
                if self.only is not None and name not in self.only:
                    continue
                if unit in READING_UNITS:
                    work: Work = partial(self._read, snapshot=snapshots[READING_UNITS[unit]])
                else:
                    work = partial(replay, snapshot=snapshots[ARMS[name].prompt], arm=ARMS[name])
                await self._once(episode, unit, work, scratch)
            self.on_episode()

    async def _read(self, bench: Workbench, snapshot: Snapshot) -> Result:
        read = await snapshot.read_by(self.readers, self.timeout / 2)
        if errors := [reading.note for reading in read.readings if reading.outcome == "failed"]:
            raise _ReaderFailed(errors[0].removeprefix("the "))
        return Result((), Outcome(readings=read.claims))

    async def _once(self, episode: Episode, unit: str, work: Work, scratch: Store) -> Result:
        result = await asyncio.to_thread(self.results.get, episode.index, unit)
        if result and result.outcome.status == "failed" and self.retry_failed:
            await asyncio.to_thread(self.results.forget, episode.index, unit)
            result = None
        if result is None:
            result = await self._attempts(episode, split_repeat(unit)[1], work, scratch)
            result = await asyncio.to_thread(self.results.put, episode.index, unit, result)
            self._failures = self._failures + 1 if result.outcome.status == "failed" else 0
        self.on_unit(result.outcome)
        if self._failures >= _FAILURES_IN_A_ROW:
            raise EndpointError(
                f"{self._failures} units failed in a row, the last with {result.outcome.reason or 'an error'}. "
                "Put the cause right, then run the same command with --retry-failed."
            )
        return result

    async def _attempts(self, episode: Episode, repeat: int, work: Work, scratch: Store) -> Result:
        backoff = wait_exponential(self.first_wait, max=_LONGEST_WAIT)
        attempts = AsyncRetrying(
            retry=retry_if_exception(may_pass),
            stop=stop_after_attempt(self.retries + 1),
            wait=lambda state: max(backoff(state), _retry_after(state)),
            reraise=True,
        )
        benches: list[Workbench] = []

        async def attempt() -> Result:
            benches.append(Workbench(self.plan, episode, self.endpoint, scratch, repeat))
            async with asyncio.timeout(self.timeout):
                return await work(benches[-1])

        try:
            result: Result = await attempts(attempt)
            return Result(result.events, result.outcome.model_copy(update={"attempts": len(benches)}))
        except (StoreError, ConfigurationError):
            raise
        except Exception as error:
            reason = f"a reader's {error}" if isinstance(error, _ReaderFailed) else reason_of(error)
            return await benches[-1].result(status="failed", reason=reason, attempts=len(benches))
        finally:
            for bench in benches:
                await asyncio.to_thread(bench.clear)


def _retry_after(state: RetryCallState) -> float:
    return min(_LONGEST_WAIT, retry_after(state.outcome.exception() if state.outcome else None))
