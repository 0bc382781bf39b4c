"""Every service in one process, on SQLite: a thread for each, or none for a simulation."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from slotwise.messages.envelope import Topic
from slotwise.runtime.folding import Dispatcher, Folder, Step
from slotwise.runtime.handlers import Consumer, Fold
from slotwise.runtime.ports import Outgoing, StateReader, Unavailable
from slotwise.runtime.sqlite import SqliteStore

logger = logging.getLogger(__name__)

RETENTION_DAYS = 7
_BATCH = 500
_TRIM_SECONDS = 300
_RETRY_SECONDS = 1
_STOP_SECONDS = 5


class _Runner:
    def __init__(self, consumer: Consumer, store: SqliteStore) -> None:
        self.consumer = consumer
        self.handler = (
            Folder(consumer, store) if isinstance(consumer, Fold) else Dispatcher(consumer)
        )
        self.position = store.cursor(consumer.name)
        self.wake = threading.Event()
        self.problem: str | None = None


class Embedded(SqliteStore):
    """Call `start` to serve, or `drain` after each `publish` to run in the caller's thread."""

    def __init__(
        self, directory: Path | None, consumers: Callable[[StateReader], Iterable[Consumer]]
    ) -> None:
        super().__init__(directory)
        self._runners = [_Runner(consumer, self) for consumer in consumers(self)]
        self._threads: list[threading.Thread] = []
        self._stopping = threading.Event()

    def publish(self, messages: Sequence[Outgoing]) -> None:
        super().publish(messages)
        self._wake(messages)

    def problems(self) -> list[str]:
        return [f"{r.consumer.name}: {r.problem}" for r in self._runners if r.problem]

    def folds(self) -> list[Fold]:
        return [r.consumer for r in self._runners if isinstance(r.consumer, Fold)]

    def drain(self) -> None:
        """Run the consumers in turn until none has anything left to read."""
        while sum(self._advance(runner) for runner in self._runners):
            pass

    def advance(self, name: str) -> bool:
        """Run one consumer over one batch, to choose an interleaving. False if it was idle."""
        return self._advance(next(r for r in self._runners if r.consumer.name == name))

    def start(self) -> None:
        self._threads = [
            threading.Thread(target=self._serve, args=[r], name=r.consumer.name, daemon=True)
            for r in self._runners
        ]
        self._threads.append(threading.Thread(target=self._tidy, name="trim", daemon=True))
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._stopping.set()
        for runner in self._runners:
            runner.wake.set()
        # Work that is cut short was not committed, and is done again at the next start.
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        super().close()

    def _wake(self, messages: Sequence[Outgoing]) -> None:
        topics = {message.topic for message in messages}
        for runner in self._runners:
            if runner.consumer.topic in topics:
                runner.wake.set()

    def _advance(self, runner: _Runner) -> bool:
        consumer = runner.consumer
        batch = self.fetch(consumer.topic, runner.position, _BATCH)
        if not batch:
            return False
        step, position = Step(), batch[-1].offset
        try:
            if isinstance(runner.handler, Folder):
                step = runner.handler.step(batch)
            else:
                for incoming in batch:
                    done = runner.handler.step(incoming)
                    step.handled += done.handled
                    # A slow worker's result goes out at once, not at the end of its batch.
                    if done.outputs:
                        step.outputs, position = done.outputs, incoming.offset
                        break
            self.commit(consumer.name, position, step)
        except BaseException:
            runner.handler.forget()
            raise
        runner.position = position
        self._wake(step.outputs)
        step.announce(consumer.name)
        return True

    def _serve(self, runner: _Runner) -> None:
        while not self._stopping.is_set():
            try:
                busy = self._advance(runner)
            except Exception as error:
                problem = str(error) if isinstance(error, Unavailable) else type(error).__name__
                if problem != runner.problem and not self._stopping.is_set():
                    logger.error(
                        "%s is held up and will try again: %s", runner.consumer.name, problem
                    )
                runner.problem = problem
                self._stopping.wait(_RETRY_SECONDS)
                continue
            runner.problem = None
            if not busy:
                runner.wake.wait()
                runner.wake.clear()

    def _tidy(self) -> None:
        while not self._stopping.wait(_TRIM_SECONDS):
            read_up_to = dict.fromkeys(Topic, sys.maxsize)
            for runner in self._runners:
                topic = runner.consumer.topic
                read_up_to[topic] = min(read_up_to[topic], runner.position)
            try:
                self.trim(read_up_to, RETENTION_DAYS * 86_400)
            except Unavailable as error:
                logger.error("the log could not be trimmed: %s", error)
