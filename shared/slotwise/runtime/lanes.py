"""A queue for each list, so that one list's work never holds up another's. Both runtimes use it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Container, Iterable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from queue import SimpleQueue
from typing import NamedTuple

from slotwise.runtime.folding import Dispatcher, Folder, Incoming, Step
from slotwise.runtime.handlers import Consumer, Worker
from slotwise.runtime.ports import StateSource, Unavailable

# How long finished work may wait for more, to be made durable with it.
GATHER_SECONDS = 0.02
_FOLD_THREADS = 8
_BATCH_MESSAGES = 500
_BATCH_BYTES = 1_000_000


class Done(NamedTuple):
    """What came of one list's next messages."""

    messages: Sequence[Incoming]
    step: Step

    @property
    def key(self) -> str:
        return self.messages[0].key


# Handles the first of one list's messages, and as many more as it likes.
Work = Callable[[Sequence[Incoming]], Done]
Start = Callable[[Callable[[], Done]], Future[Done]]


def work_of(consumer: Consumer, store: StateSource, partition: int = 0) -> Work:
    """For one list."""
    if isinstance(consumer, Worker):
        return partial(_dispatch, Dispatcher(consumer, partition))
    folder = Folder(consumer, store, partition)
    return lambda batch: Done(batch, folder.step(batch))


def _dispatch(dispatcher: Dispatcher, batch: Sequence[Incoming]) -> Done:
    step, deadline, count = Step(), time.monotonic() + GATHER_SECONDS, 0
    for message in batch:
        try:
            step.extend(dispatcher.step(message))
        except Unavailable:
            if not count:
                raise
            # What is done so far is kept, and the next batch meets the same outage.
            break
        count += 1
        # A slow worker's result goes out at once, not at the end of its batch.
        if step.outputs or time.monotonic() > deadline:
            break
    return Done(batch[:count], step)


def _fulfil(future: Future[Done], job: Callable[[], Done]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)


def at_once(job: Callable[[], Done]) -> Future[Done]:
    """Does the job in the caller's thread."""
    future: Future[Done] = Future()
    _fulfil(future, job)
    return future


class Crew:
    """One consumer's threads. Unlike an executor's, they cannot keep the process from ending."""

    def __init__(self, consumer: Consumer, on_done: Callable[[], None]) -> None:
        self._name, self._on_done = consumer.name, on_done
        self._most = consumer.threads if isinstance(consumer, Worker) else _FOLD_THREADS
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._hired = 0
        self._started: list[Future[Done]] = []

    def start(self, job: Callable[[], Done]) -> Future[Done]:
        self._started.append(future := Future[Done]())
        self._jobs.put(partial(_fulfil, future, job))
        if not self._idle.acquire(blocking=False) and self._hired < self._most:
            self._hired += 1
            threading.Thread(target=self._serve, name=self._name, daemon=True).start()
        return future

    def gather(self) -> None:
        """Give the jobs that were just started a moment, so that quick ones share one write."""
        started, self._started = self._started, []
        if started:
            wait(started, GATHER_SECONDS)

    def dismiss(self) -> None:
        for _ in range(self._hired):
            self._jobs.put(None)

    def _serve(self) -> None:
        while job := self._jobs.get():
            job()
            del job
            self._idle.release()
            self._on_done()


class Lanes:
    """The unfinished messages of one ordered stream. It is for one thread.

    A list has one batch in hand at a time, and gets its next only when that is `settled`.
    """

    def __init__(self, open_list: Callable[[], Work]) -> None:
        self._open_list = open_list
        self._work: dict[str, Work] = {}
        self._known: set[str] = set()
        self._queues: dict[str, deque[Incoming]] = {}
        self._in_hand: dict[str, Future[Done]] = {}
        self.bytes = 0

    def add(self, message: Incoming) -> None:
        self._queues.setdefault(message.key, deque()).append(message)
        self.bytes += len(message.value)

    def first_unfinished(self, otherwise: int, but: Iterable[Done] = ()) -> int:
        """Every earlier offset is dealt with, or will be once `but` is."""
        taken = {done.key: len(done.messages) for done in but}
        heads = ((queue, taken.get(key, 0)) for key, queue in self._queues.items())
        return min((queue[at].offset for queue, at in heads if at < len(queue)), default=otherwise)

    def begin(self, start: Start, but: Container[str] = ()) -> None:
        """Start on each list that has messages and none in hand."""
        for key, queue in self._queues.items():
            if key not in self._in_hand and key not in but:
                if key not in self._work:
                    self._work[key] = self._open_list()
                self._in_hand[key] = start(partial(self._work[key], first_batch(queue)))

    def finished(self) -> tuple[list[Done], dict[str, BaseException]]:
        """The batches to make durable, and the lists whose batch failed. Both stay in hand."""
        ended = {key: future for key, future in self._in_hand.items() if future.done()}
        failed = {key: error for key, f in ended.items() if (error := f.exception()) is not None}
        return [future.result() for key, future in ended.items() if key not in failed], failed

    def settle(self, done: Done) -> None:
        queue = self._queues[done.key]
        for _ in done.messages:
            self.bytes -= len(queue.popleft().value)
        if not queue:
            del self._queues[done.key]
        del self._in_hand[done.key]
        if done.step.saves or done.step.handled:
            self._known.add(done.key)
        elif not queue and done.key not in self._known:
            # Any sender can make up keys, and they must not fill the memory.
            del self._work[done.key]

    def retry(self, key: str) -> None:
        """Begin the list's batch again, from what is saved: its memory may be ahead of that."""
        del self._in_hand[key], self._work[key]

    def abandon(self) -> None:
        for future in self._in_hand.values():
            future.cancel()


def first_batch(queue: Iterable[Incoming]) -> list[Incoming]:
    batch, size = [], 0
    for message in queue:
        batch.append(message)
        size += len(message.value)
        if len(batch) == _BATCH_MESSAGES or size >= _BATCH_BYTES:
            break
    return batch
