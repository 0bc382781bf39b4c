"""Every service in one process, on SQLite: threads for each, or none for a simulation."""

import logging
import math
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from slotwise.messages.envelope import Topic
from slotwise.runtime.folding import Incoming, Step, is_passed_over, wanted_types
from slotwise.runtime.handlers import Consumer, Fold
from slotwise.runtime.lanes import Crew, Done, Lanes, Start, Work, at_once, first_batch, work_of
from slotwise.runtime.ports import Outgoing, StateReader, Unavailable
from slotwise.runtime.sqlite import SqliteStore

logger = logging.getLogger(__name__)

RETENTION_DAYS = 7
_PAGE = 500
# Of a consumer's unread messages. It reads any more from the log when their turn comes.
_HELD_BYTES = 12_000_000
_TRIM_SECONDS = 300
_RETRY_SECONDS = 1
_STOP_SECONDS = 5


class _Runner:
    """One consumer. It is handed each message as the log takes it."""

    def __init__(self, consumer: Consumer, store: SqliteStore) -> None:
        self.consumer, self._store = consumer, store
        self.inbox: deque[Incoming] = deque()
        self.wake = threading.Event()
        # Everything up to this is dealt with. The store is told at the next commit.
        self.position = self._saved = self._seen = store.cursor(consumer.name)
        # By list, what is wrong and when to try again.
        self.held_up: dict[str, tuple[str, float]] = {}
        self._types = wanted_types(consumer)
        self._lanes = Lanes(self._open_list)
        ahead = store.lists_ahead(consumer.name)
        while page := store.fetch(consumer.topic, self._seen, _PAGE):
            for message in page:
                self._admit(message, is_read=message.offset <= ahead.get(message.key, 0))

    def _admit(self, message: Incoming, is_read: bool = False) -> None:
        self._seen = message.offset
        if not is_read and not is_passed_over(message, self._types):
            has_room = self._lanes.bytes < _HELD_BYTES
            self._lanes.add(message if has_room else Incoming(message.offset, message.key, b""))

    def _open_list(self) -> Work:
        work, read = work_of(self.consumer, self._store), self._store.message_at

        def with_values(batch: Sequence[Incoming]) -> Done:
            return work(first_batch(each if each.value else read(each.offset) for each in batch))

        return with_values

    def begin(self, start: Start, now: float = math.inf) -> None:
        while self.inbox:
            self._admit(self.inbox.popleft())
        self.position = self._lanes.first_unfinished(self._seen + 1) - 1
        self._lanes.begin(start, {key for key, (_, at) in self.held_up.items() if now < at})

    def finish(self) -> tuple[bool, dict[str, BaseException]]:
        """Commit what has been done. Gives whether there was any, and the lists that failed."""
        done, failed = self._lanes.finished()
        step = Step()
        for each in done:
            step.extend(each.step)
        try:
            if done:
                self._commit(done, step)
        except Exception as error:
            failed |= dict.fromkeys((each.key for each in done), error)
        else:
            step.announce(self.consumer.name)
        for key in failed:
            self._lanes.retry(key)
        return bool(done), failed

    def _commit(self, done: Sequence[Done], step: Step) -> None:
        position = self._lanes.first_unfinished(self._seen + 1, but=done) - 1
        ahead = {each.key: each.messages[-1].offset for each in done}
        self._store.commit(self.consumer.name, position, step, ahead)
        self.position = self._saved = position
        for each in done:
            self._lanes.settle(each)
            self.held_up.pop(each.key, None)

    def save_position(self, if_behind_by: int) -> None:
        """Passing over others' messages takes no write, but a restart should not read them all."""
        if self.position - self._saved >= if_behind_by:
            with suppress(Unavailable):
                self._store.commit(self.consumer.name, self.position, Step())
                self._saved = self.position

    def serve(self, stopping: threading.Event) -> None:
        crew = Crew(self.consumer, self.wake.set)
        while not stopping.is_set():
            self.wake.clear()
            self.begin(crew.start, time.monotonic())
            crew.gather()
            was_busy, failed = self.finish()
            for key, error in failed.items():
                self._hold_up(key, error, is_quiet=stopping.is_set())
            self.save_position(if_behind_by=_PAGE)
            if not was_busy and not stopping.is_set():
                self.wake.wait(_RETRY_SECONDS if self.held_up else None)
        self._lanes.abandon()
        crew.dismiss()

    def _hold_up(self, key: str, error: BaseException, is_quiet: bool) -> None:
        problem = str(error) if isinstance(error, Unavailable) else type(error).__name__
        if problem not in self.problems() and not is_quiet:
            logger.error("%s is held up and will try again: %s", self.consumer.name, problem)
        self.held_up[key] = problem, time.monotonic() + _RETRY_SECONDS

    def problems(self) -> list[str]:
        return sorted({problem for problem, _ in self.held_up.copy().values()})


class Embedded(SqliteStore):
    """Call `start` to serve, or `drain` after each `publish` to run in the caller's thread."""

    def __init__(
        self, directory: Path | None, consumers: Callable[[StateReader], Iterable[Consumer]]
    ) -> None:
        super().__init__(directory)
        self._runners = [_Runner(consumer, self) for consumer in consumers(self)]
        self._threads: list[threading.Thread] = []
        self._stopping = threading.Event()

    def problems(self) -> list[str]:
        return [f"{r.consumer.name}: {problem}" for r in self._runners for problem in r.problems()]

    def folds(self) -> list[Fold]:
        return [r.consumer for r in self._runners if isinstance(r.consumer, Fold)]

    def drain(self) -> None:
        """Run the consumers in turn until none has anything left to read."""
        while sum(self._advance(runner) for runner in self._runners):
            pass

    def advance(self, name: str) -> bool:
        """Run one consumer over a batch of each list, to choose an interleaving. False if idle."""
        return self._advance(next(r for r in self._runners if r.consumer.name == name))

    def start(self) -> None:
        self._threads = [
            threading.Thread(
                target=r.serve, args=[self._stopping], name=r.consumer.name, daemon=True
            )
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

    def _appended(self, first_position: int, messages: Sequence[Outgoing]) -> None:
        by_topic: dict[Topic, list[Incoming]] = {}
        for position, (topic, key, value, message) in enumerate(messages, first_position):
            by_topic.setdefault(topic, []).append(Incoming(position, key, value, message))
        for runner in self._runners:
            if arrived := by_topic.get(runner.consumer.topic):
                runner.inbox += arrived
                runner.wake.set()

    def _advance(self, runner: _Runner) -> bool:
        runner.begin(at_once)
        was_busy, failed = runner.finish()
        for error in failed.values():
            raise error
        return was_busy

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
