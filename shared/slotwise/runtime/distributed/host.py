"""Runs a service's consumers until told to stop, or until one fails beyond repair."""

import asyncio
import logging
import math
import threading
from collections.abc import Callable, Sequence
from contextlib import closing

from slotwise.messages.envelope import Topic
from slotwise.runtime.distributed import loops
from slotwise.runtime.distributed.agent import Agent, Refused
from slotwise.runtime.distributed.backend import Distributed
from slotwise.runtime.distributed.log import LogReader
from slotwise.runtime.distributed.partitions import Surroundings
from slotwise.runtime.distributed.runner import Runner
from slotwise.runtime.distributed.topics import partition_of
from slotwise.runtime.distributed.transactions import TransactionWatch
from slotwise.runtime.handlers import Consumer
from slotwise.runtime.waiting import wait_in_threads

logger = logging.getLogger(__name__)

_FINISH_SECONDS = 2
_LEAVE_SECONDS = 2


class Host:
    """Faust gets a thread and an event loop to itself, so that a gateway's requests never wait."""

    def __init__(
        self, backend: Distributed, consumers: Sequence[Consumer], pace_seconds: float
    ) -> None:
        self._backend = backend
        self._runners = [Runner(consumer) for consumer in consumers]
        self._pace_seconds = pace_seconds
        self._stopping = threading.Event()
        self._has_left = threading.Event()
        self._on_failure: Callable[[], None] = lambda: None
        self.has_failed = False

    def start(self, on_failure: Callable[[], None]) -> None:
        self._on_failure = on_failure
        self._backend.more_problems = self.problems
        self._backend.watch()
        self._spawn("faust", self._run_faust)

    def stop(self) -> None:
        """Finish the step in hand and leave the groups, or give up. Either way nothing is lost."""
        self._stopping.set()
        self._has_left.wait(_FINISH_SECONDS + _LEAVE_SECONDS)

    def problems(self) -> list[str]:
        if self._stopping.is_set():
            return ["shutting down"]
        return [problem for runner in self._runners for problem in runner.problems()]

    def owned_lists(self, fold: str) -> list[str]:
        """The lists whose partitions are this process's at the moment."""
        runner = next(runner for runner in self._runners if runner.consumer.name == fold)
        if not (owned := runner.partitions()):
            return []
        count = self._backend.layouts[runner.consumer.topic].partitions
        return [each for each in self._backend.lists(fold) if partition_of(each, count) in owned]

    def _fail(self, name: str, error: BaseException) -> None:
        if not self._stopping.is_set():
            cause = f": {error}" if isinstance(error, Refused) else ""
            logger.critical("%s failed, so the process ends%s", name, cause, exc_info=error)
            self.has_failed = True
            self._on_failure()

    def _spawn(self, name: str, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                self._fail(name, error)

        thread = threading.Thread(target=guarded, name=name, daemon=True)
        thread.start()
        return thread

    def _run(self, runner: Runner, agent: Agent) -> None:
        backend = self._backend
        with closing(LogReader(backend.config)) as history:
            runner.run(
                Surroundings(backend.config, backend.layouts, backend, history, agent, agent)
            )

    def _run_faust(self) -> None:
        loops.run(self._serve())

    async def _serve(self) -> None:
        await wait_in_threads(
            lambda: self._backend.layouts or self._stopping.is_set() or None, math.inf
        )
        try:
            if self._backend.layouts:
                await asyncio.gather(*map(self._serve_one, self._runners))
        except Exception as error:
            # Here, because closing the loop waits for Faust's tasks, which may never end.
            self._fail("faust", error)
        finally:
            self._has_left.set()
        # Faust's own shutdown hangs while a broker is away. It is left to end with the process.
        await asyncio.Event().wait()

    async def _serve_one(self, runner: Runner) -> None:
        agent = Agent(self._backend.config, self._backend.layouts, runner, self._pace_seconds)
        app = agent.app
        starting = asyncio.create_task(app.start())
        thread = self._spawn(runner.consumer.name, lambda: self._run(runner, agent))
        if runner.consumer.topic is Topic.HOSPITAL:
            partitions = self._backend.layouts[Topic.HOSPITAL].partitions
            watch = TransactionWatch(self._backend.config, partitions)
            self._spawn("transactions", lambda: watch.run(self._stopping))
        while not self._stopping.is_set():
            if starting.done():
                starting.result()
            if app.crashed:
                raise RuntimeError("Faust crashed") from app.crash_reason
            if agent.has_stopped_fetching():
                raise RuntimeError("the fetcher has stopped")
            await asyncio.sleep(0.2)
        runner.stop()
        await asyncio.to_thread(thread.join, _FINISH_SECONDS)
        await agent.leave()
