"""Read-only copies of a fold's state, kept current by fetching only what changed."""

import math
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from slotwise.runtime.ports import Checkpoint, StateReader, Unavailable
from slotwise.runtime.tables import Tables
from slotwise.runtime.waiting import wait_for

S = TypeVar("S", bound=Tables)
T = TypeVar("T")

_CATCH_UP_SECONDS = 5.0
_SWEEP_SECONDS = 60


@dataclass
class _Replica(Generic[S]):
    state: S
    checkpoint: Checkpoint | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)
    opened_at: float = 0


class Replicas(Generic[S]):
    def __init__(
        self, store: StateReader, fold: str, create: Callable[[], S], idle_seconds: float = math.inf
    ) -> None:
        """A list that is not opened for `idle_seconds` is dropped, and read afresh when it is."""
        self._idle_seconds = idle_seconds
        self._sweep_at = 0.0
        self._store = store
        self._fold = fold
        self._create = create
        self._replicas: dict[str, _Replica[S]] = {}

    def list_ids(self) -> list[str]:
        return self._store.lists(self._fold)

    def retain(self, list_ids: Collection[str]) -> None:
        """Free the memory of all other lists. One that is opened again is read afresh."""
        for list_id in self._replicas.copy().keys() - set(list_ids):
            self._replicas.pop(list_id, None)

    def survey(self, look: Callable[[S], T]) -> dict[str, T]:
        """What `look` makes of every list. The store is asked only about those that have moved."""
        found = {}
        for list_id, saved in self._store.checkpoints(self._fold).items():
            replica = self._replicas.get(list_id)
            if replica and replica.checkpoint == saved:
                with replica.lock:
                    found[list_id] = look(replica.state)
            else:
                with self.open(list_id) as state:
                    found[list_id] = look(state)
        return found

    @contextmanager
    def open(self, list_id: str, at_least: Checkpoint | None = None) -> Iterator[S]:
        """The list's state, up to date and held still. It is empty if the list is unknown.

        An event can be seen before the store has it: `at_least` waits for the store to catch up.
        """
        replica = self._replicas.get(list_id) or _Replica(self._create())
        replica.opened_at = time.monotonic()
        self._sweep(replica.opened_at)

        def has_caught_up() -> bool | None:
            self._refresh(list_id, replica)
            return not at_least or (replica.checkpoint and replica.checkpoint >= at_least) or None

        with replica.lock:
            if not (has_caught_up() or wait_for(has_caught_up, _CATCH_UP_SECONDS, every=0.002)):
                raise Unavailable(f"the {self._fold} service's state is behind its events")
            # Unknown lists are not kept, so that asking for them cannot fill the memory.
            if replica.checkpoint:
                self._replicas.setdefault(list_id, replica)
            yield replica.state

    def _sweep(self, now: float) -> None:
        if now >= self._sweep_at:
            self._sweep_at, since = now + _SWEEP_SECONDS, now - self._idle_seconds
            self.retain([key for key, r in self._replicas.copy().items() if r.opened_at >= since])

    def _refresh(self, list_id: str, replica: _Replica[S]) -> None:
        delta = self._store.read(self._fold, list_id, replica.checkpoint)
        # A store that lost writes is behind us for a while, and what we hold is still true.
        if delta is None or (replica.checkpoint and delta.checkpoint <= replica.checkpoint):
            return
        if delta.whole:
            replica.state = self._create()
        replica.state.load(delta.records)
        replica.checkpoint = delta.checkpoint
