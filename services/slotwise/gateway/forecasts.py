"""The forecasts that this gateway is working out, and the latest that it has finished.

Each gateway works for itself. The same list and question give the same figures on any of them.
"""

import asyncio
import datetime as dt
import math
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from pydantic import BaseModel, Field

from slotwise.domain.errors import InputError
from slotwise.forecasting.answer import Forecast
from slotwise.forecasting.question import Question
from slotwise.forecasting.records import Records
from slotwise.forecasting.study import study
from slotwise.forecasting.worker import work_out_apart
from slotwise.gateway.core import Gateway
from slotwise.gateway.problems import Problem
from slotwise.runtime.horizon import Horizon

AT_ONCE = 2
MOST_UNFINISHED, MOST_UNFINISHED_OF_A_LIST = 12, 4
_KEPT = 32
# A busy list changes while it is simulated. Whoever was told to come back gets that forecast all
# the same if they do so within this long, or they would never get one.
_COLLECT_SECONDS = 15


class Working(BaseModel):
    progress: float = Field(description="From 0 to 1. Ask again in the same way.")


class _State(NamedTuple):
    """It changes with whatever a forecast reads, and not with each tick of the clock."""

    today: dt.date
    counts: tuple[int, ...]


@dataclass
class _Job:
    # Of the list when it was read.
    state: _State
    progress: float = 0
    result: Forecast | None = None
    finished_at: float = math.inf
    is_collected: bool = False
    work: asyncio.Future[None] = field(init=False)

    def serves(self, state: _State, *, kept: bool) -> bool:
        if state == self.state or not self.work.done():
            return True
        is_awaited = (
            not self.is_collected and time.monotonic() < self.finished_at + _COLLECT_SECONDS
        )
        return state.today == self.state.today and (kept or is_awaited)


def _state(horizon: Horizon) -> _State:
    plans, schedule = horizon.replanning.value, horizon.schedule
    sizes = len(schedule.entries), len(schedule.offered), len(schedule.waiting)
    return _State(schedule.today, (plans.wanted, plans.answered, *sizes))


class Forecasts:
    """Use it from the event loop only."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._jobs: dict[tuple[str, Question], _Job] = {}
        self._threads = ThreadPoolExecutor(AT_ONCE, "forecast")
        self._is_closed = False

    async def ask(
        self, list_id: str, question: Question, seconds: float, *, kept: bool = False
    ) -> Forecast | Working:
        """Waits for so long. With `kept`, one from earlier today will do, whatever has changed."""

        def look() -> _State:
            with self._gateway.horizon(list_id) as horizon:
                question.days_from(horizon.schedule.today)
                return _state(horizon)

        key = list_id, question
        try:
            state = await asyncio.to_thread(look)
            job = self._jobs.get(key)
            if job is None or not job.serves(state, kept=kept):
                job = self._start(key, state)
            await asyncio.wait([job.work], timeout=seconds)
            if not job.work.done():
                return Working(progress=round(job.progress, 2))
            job.is_collected = True
            if job.result is None:
                self._jobs.pop(key, None)
                raise job.work.exception() or CancelledError
        except InputError as error:
            raise Problem(422, str(error)) from None
        return job.result.model_copy(update={"outdated": job.state != state})

    def _start(self, key: tuple[str, Question], state: _State) -> _Job:
        unfinished = [list_id for (list_id, _), job in self._jobs.items() if not job.work.done()]
        if (
            unfinished[MOST_UNFINISHED - 1 :]
            or unfinished.count(key[0]) >= MOST_UNFINISHED_OF_A_LIST
        ):
            detail = "other forecasts are being worked out; try again in a few seconds"
            raise Problem(429, detail, headers={"Retry-After": "5"})
        self._jobs.pop(key, None)
        for old in [each for each, job in self._jobs.items() if job.work.done()][:-_KEPT]:
            del self._jobs[old]
        job = self._jobs[key] = _Job(state)
        loop = asyncio.get_running_loop()
        job.work = loop.run_in_executor(self._threads, self._work, *key, job)
        return job

    def _work(self, list_id: str, question: Question, job: _Job) -> None:
        def show(progress: float) -> None:
            if self._is_closed:
                raise CancelledError
            job.progress = progress

        try:
            with self._gateway.horizon(list_id) as horizon:
                copy = horizon.copy()
            job.result = work_out_apart(study(Records.of(copy), question), show)
        finally:
            job.finished_at = time.monotonic()

    def close(self) -> None:
        self._is_closed = True
        for job in self._jobs.values():
            job.work.cancel()
        self._threads.shutdown(wait=False, cancel_futures=True)


@lru_cache(maxsize=8)
def forecasts_of(gateway: Gateway) -> Forecasts:
    return Forecasts(gateway)
