"""What every route works through: sending events to a list, and reading its state."""

import asyncio
import datetime as dt
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated, Literal, NamedTuple, TypeVar

from fastapi import Depends, Path, Request

from slotwise.domain.editions import load_record
from slotwise.domain.values import LIST_ID_PATTERN
from slotwise.explaining.assistance import Assistant
from slotwise.gateway import paths  # noqa: F401  Routes need its `id` convertor.
from slotwise.gateway.problems import Problem
from slotwise.gateway.publisher import Publisher
from slotwise.messages.envelope import CLOCK_SOURCE, MAX_MESSAGE_BYTES, Message, Payload, Topic
from slotwise.messages.hospital import ClockTicked
from slotwise.runtime.horizon import HORIZON_FOLD, Clock, Horizon, Receipt, Replanning, horizons
from slotwise.runtime.ports import Backend, Outgoing, Watchable
from slotwise.runtime.tables import parse_row
from slotwise.runtime.waiting import wait_in_threads

T = TypeVar("T")

MAX_BATCH_EVENTS = 1000
# For so few, the hand-over to a thread would cost more than parsing or encoding them.
FEW_EVENTS = 10
WAIT_SECONDS = 120.0
_SOURCE = "/slotwise/gateway"


class Event(NamedTuple):
    id: str
    data: Payload

    @classmethod
    def new(cls, data: Payload) -> "Event":
        return cls(uuid.uuid4().hex, data)


class StillPending(Problem):
    def __init__(self) -> None:
        super().__init__(504, "the events are stored and will be applied, but are not applied yet")


class Gateway:
    """Holds no state of its own beyond caches, so any number can serve the same lists."""

    def __init__(
        self,
        backend: Backend,
        *,
        admin_token: str,
        secret_key: str,
        manual_clock: dt.datetime | None = None,
        exports_list_gauges: bool = True,
        gather_seconds: float = 0,
        assistant: Assistant | None = None,
    ) -> None:
        if not admin_token or not secret_key:
            raise ValueError("the gateway does not run without an admin token and a secret key")
        self.backend = backend
        self.assistant = assistant
        self.admin_token = admin_token
        self.secret_key = secret_key
        self.manual_clock = manual_clock
        self.exports_list_gauges = exports_list_gauges
        self.horizons = horizons(backend)
        self._watchable = backend if isinstance(backend, Watchable) else None
        self._publisher = Publisher(backend, gather_seconds)
        # A list is never deleted, so one that has been seen need not be looked up again.
        self._known_lists: set[str] = set()
        self._manual_times: dict[str, dt.datetime] = {}

    def now(self) -> dt.datetime:
        """The time at which a new list starts. A list's own time is `Horizon.clock`."""
        return self.manual_clock or dt.datetime.now(dt.UTC)

    @contextmanager
    def horizon(self, list_id: str) -> Iterator[Horizon]:
        """The list's state, locked: use it in a thread, briefly, and change nothing."""
        with self.horizons.open(list_id) as horizon:
            if not horizon.exists:
                raise _no_such_list(list_id)
            yield horizon

    def has_list(self, list_id: str) -> bool:
        if (
            list_id not in self._known_lists
            and self.backend.get(HORIZON_FOLD, list_id, ["head/"])[0]
        ):
            self._known_lists.add(list_id)
        return list_id in self._known_lists

    def list_ids(self) -> list[str]:
        return [list_id for list_id in self.horizons.list_ids() if self.has_list(list_id)]

    async def require_list(self, list_id: str) -> None:
        if list_id not in self._known_lists and not await asyncio.to_thread(self.has_list, list_id):
            raise _no_such_list(list_id)

    async def send(self, list_id: str, events: Sequence[Event], actor: str) -> None:
        """Return once the events are durable."""
        await self._publish(list_id, events, actor, None, False)

    async def log(
        self, list_id: str, data: Payload, actor: str, topic: Topic = Topic.EVENTS
    ) -> str:
        """Log a message of the gateway's own, and return its id once it is durable."""
        message = Message(
            list_id=list_id,
            data=data,
            id=uuid.uuid4().hex,
            source=_SOURCE,
            time=dt.datetime.now(dt.UTC),
            actor=actor,
        )
        await self._publisher.publish([_outgoing(topic, message, "this")])
        return message.id

    async def apply(
        self,
        list_id: str,
        events: Sequence[Event],
        actor: str,
        until: Literal["applied", "replanned"] = "replanned",
        *,
        more: bool = False,
        topic: Topic = Topic.HOSPITAL,
    ) -> list[Receipt]:
        """Send a batch of events, and return each one's result.

        With `more`, replanning waits for the caller's next batch, and this does not wait for it.
        What no other sender may post goes straight to `Topic.INPUTS`.
        """
        if not events:
            return []
        batch = uuid.uuid4().hex
        keys = [f"receipt/{batch}-{index}" for index in range(len(events))]
        await self._publish(list_id, events, actor, batch, more, topic)

        def read_receipts() -> list[Receipt] | None:
            if self.backend.get(HORIZON_FOLD, list_id, keys[-1:])[0] is None:
                return None
            return [_receipt(row) for row in self.backend.get(HORIZON_FOLD, list_id, keys)]

        receipts = await self._once_saved(list_id, read_receipts)

        def is_replanned() -> bool | None:
            (raw,) = self.backend.get(HORIZON_FOLD, list_id, ["replanning/"])
            settled = load_record(Replanning, raw).settled if raw else 0
            return settled >= receipts[-1].replan or None

        if until == "replanned" and not more:
            await self._once_saved(list_id, is_replanned)
        return receipts

    async def _once_saved(self, list_id: str, read: Callable[[], T | None]) -> T:
        """What `read` finds in consent's state, when it is there."""
        if self._watchable is None:
            return await poll(read)
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                while True:
                    saved = self._watchable.next_save(HORIZON_FOLD, list_id)
                    if (found := await asyncio.to_thread(read)) is not None:
                        return found
                    await asyncio.wrap_future(saved)
        raise StillPending

    def _time_on(self, list_id: str) -> dt.datetime:
        """Under a manual clock each list has its own time, and its events are stamped with it."""
        if not self.manual_clock:
            return self.now()
        if list_id not in self._manual_times:
            (raw,) = self.backend.get(HORIZON_FOLD, list_id, ["clock/"])
            if raw is None:
                return self.manual_clock
            self._manual_times[list_id] = load_record(Clock, raw).now
        return self._manual_times[list_id]

    async def _publish(
        self,
        list_id: str,
        events: Sequence[Event],
        actor: str,
        batch: str | None,
        more: bool,
        topic: Topic = Topic.HOSPITAL,
    ) -> None:
        encode = partial(self._encode, list_id, events, actor, batch, more, topic)
        reads_store = self.manual_clock and list_id not in self._manual_times
        is_slow = reads_store or len(events) > FEW_EVENTS
        await self._publisher.publish(await asyncio.to_thread(encode) if is_slow else encode())

    def _encode(
        self,
        list_id: str,
        events: Sequence[Event],
        actor: str,
        batch: str | None,
        more: bool,
        topic: Topic,
    ) -> list[Outgoing]:
        now, outgoing = self._time_on(list_id), []
        for index, event in enumerate(events):
            source = _SOURCE
            if self.manual_clock and isinstance(event.data, ClockTicked):
                source, now = CLOCK_SOURCE, max(now, event.data.now)
                self._manual_times[list_id] = now
            message = Message(
                list_id=list_id,
                data=event.data,
                id=event.id,
                source=source,
                time=now,
                actor=actor,
                correlation_id=event.id,
                causation_id=event.id if topic is Topic.INPUTS else "",
                receipt=f"{batch}-{index}" if batch else "",
                more=more or index < len(events) - 1,
            )
            outgoing.append(_outgoing(topic, message, f"event {index}"))
        return outgoing


async def poll(read: Callable[[], T | None], seconds: float = WAIT_SECONDS) -> T:
    if (result := await wait_in_threads(read, seconds)) is None:
        raise StillPending
    return result


def _outgoing(topic: Topic, message: Message, what: str) -> Outgoing:
    outgoing = Outgoing.of(topic, message)
    if len(outgoing.value) > MAX_MESSAGE_BYTES:
        raise Problem(413, f"{what} is larger than {MAX_MESSAGE_BYTES:,} bytes")
    return outgoing


def _receipt(row: bytes | None) -> Receipt:
    if (receipt := parse_row(Receipt, row)) is None:
        raise Problem(500, "an event of this batch has no result; see the dead letters")
    return receipt


def _no_such_list(list_id: str) -> Problem:
    return Problem(404, f"there is no list called {list_id}; PUT /v1/lists/{list_id} creates it")


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


GatewayDep = Annotated[Gateway, Depends(_gateway)]
ListPath = Annotated[str, Path(pattern=LIST_ID_PATTERN)]
