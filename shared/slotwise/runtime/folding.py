"""Runs handlers over raw messages. A runtime only fetches, publishes and saves."""

import base64
import logging
import re
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from prometheus_client import Counter

from slotwise.domain.editions import LaterEdition
from slotwise.domain.values import LIST_ID_PATTERN
from slotwise.messages.dead_letters import DeadLetter
from slotwise.messages.envelope import (
    MAX_MESSAGE_BYTES,
    Message,
    Origin,
    Topic,
    Undecodable,
    decode_if,
    is_plainly_unwanted,
)
from slotwise.messages.snapshots import RestoreAbandoned, RestoreCommitted, RestorePart, RestoreStep
from slotwise.runtime import trail
from slotwise.runtime.handlers import Consumer, Emit, Fold, Worker
from slotwise.runtime.lists import OpenList, source_of
from slotwise.runtime.ports import Changes, Checkpoint, Outgoing, StateSource, Unavailable

logger = logging.getLogger(__name__)

DEAD_LETTERS = Counter("slotwise_dead_letters", "Messages set aside as unreadable.", ["consumer"])

_DEAD_BODY_BYTES = MAX_MESSAGE_BYTES * 2 // 3
# An output may be its input and a longer envelope, and must still be within Kafka's limit.
_OUTPUT_BYTES = MAX_MESSAGE_BYTES + 50_000
_RESTORE_TYPES = {step.TYPE for step in (RestorePart, RestoreCommitted, RestoreAbandoned)}


class Incoming(NamedTuple):
    offset: int
    key: str
    value: bytes
    # What `value` encodes, if this process wrote it.
    message: Message | None = None


class Save(NamedTuple):
    list_id: str
    checkpoint: Checkpoint
    changes: Changes


@dataclass
class Step:
    """Publish `outputs` first, then save. If either fails, fold again from what is saved."""

    outputs: list[Outgoing] = field(default_factory=list)
    saves: list[Save] = field(default_factory=list)
    handled: list[trail.Handled] = field(default_factory=list)

    def extend(self, other: "Step") -> None:
        self.outputs += other.outputs
        self.saves += other.saves
        self.handled += other.handled

    def announce(self, consumer: str) -> None:
        trail.announce(self.handled)
        dead = sum(output.topic is Topic.DEAD_LETTERS for output in self.outputs)
        DEAD_LETTERS.labels(consumer).inc(dead)
        if dead:
            logger.warning(
                "%s set messages aside (%d); see `slotwise dead-letters`", consumer, dead
            )


class OutputTooLarge(Exception):
    pass


def wanted_types(consumer: Consumer) -> frozenset[str] | None:
    if consumer.types is None or isinstance(consumer, Worker):
        return consumer.types
    return consumer.types | _RESTORE_TYPES


def is_passed_over(incoming: Incoming, types: frozenset[str] | None) -> bool:
    """Whether it is plain, without parsing it, that a reader of these types has no use for it."""
    if types is None:
        return False
    if incoming.message:
        return incoming.message.data.TYPE not in types
    return is_plainly_unwanted(incoming.value, types)


class Folder:
    """One fold over one ordered stream of messages, for however many lists it carries."""

    def __init__(self, fold: Fold, store: StateSource, partition: int = 0) -> None:
        self.fold = fold
        self._partition = partition
        self._store = store
        self._types = wanted_types(fold)
        self._lists: dict[str, OpenList] = {}

    def forget(self) -> None:
        """Drop what is in memory, which may be ahead of the store."""
        self._lists.clear()

    def step(self, batch: Sequence[Incoming]) -> Step:
        faults: dict[int, str] = {}
        while (step := self._attempt(batch, faults)) is None:
            # The fault may have left a list half changed, so begin again from what is saved.
            self.forget()
        return step

    def _attempt(self, batch: Sequence[Incoming], faults: dict[int, str]) -> Step | None:
        step = Step()
        touched: dict[str, OpenList] = {}
        for incoming in batch:
            try:
                message = _read(self.fold, incoming, self._types)
            except Undecodable as error:
                step.outputs.append(self._dead_letter(incoming, str(error)))
                continue
            if message is None:
                continue
            opened = self._open(message.list_id)
            if incoming.offset <= opened.checkpoint.offset:
                continue
            opened.checkpoint = Checkpoint(opened.checkpoint.epoch, incoming.offset)
            touched[message.list_id] = opened
            if not opened.is_new(message):
                continue
            if not opened.would_read(message):
                faults[incoming.offset] = "null attributes and binary mode need an upgraded gateway"
            if incoming.offset in faults:
                step.outputs.append(self._dead_letter(incoming, faults[incoming.offset]))
                continue
            try:
                emitted = opened.handle(message)
                step.outputs += [self._derive(opened, message, *e) for e in enumerate(emitted)]
            except (MemoryError, LaterEdition):
                # Not the message's fault: a replay elsewhere would apply it.
                raise
            except Exception as error:
                # Crashing instead would stop every list here, on every replay, for ever.
                faults[incoming.offset] = report_fault(self.fold.name, error)
                return None
            step.handled.append(trail.Handled(self.fold.name, message, emitted))
        step.saves = [Save(key, o.checkpoint, o.take_changes()) for key, o in touched.items()]
        return step

    def _dead_letter(self, incoming: Incoming, error: str) -> Outgoing:
        return dead_letter(self.fold, self._partition, incoming, error)

    def _open(self, list_id: str) -> OpenList:
        if list_id not in self._lists:
            self._lists[list_id] = OpenList(self.fold, self._store.read(self.fold.name, list_id))
        return self._lists[list_id]

    def _derive(self, opened: OpenList, cause: Message, ordinal: int, emit: Emit) -> Outgoing:
        origin = Origin(*opened.checkpoint, ordinal)
        opened.note_sent(emit, origin)
        forwarded = emit.topic is Topic.INPUTS
        message = Message(
            list_id=cause.list_id,
            data=emit.data,
            id=f"{self.fold.name}-{origin.epoch}-{origin.offset}-{origin.ordinal}",
            source=source_of(self.fold.name),
            time=cause.time,
            actor=cause.actor,
            correlation_id=emit.correlation_id or cause.correlation_id or cause.id,
            causation_id=(cause.origin and cause.causation_id) or cause.id,
            origin=origin,
            receipt=cause.receipt if forwarded else "",
            more=cause.more and forwarded,
            edition=opened.edition,
        )
        return _checked(Outgoing.of(emit.topic, message))


class Dispatcher:
    """One worker over its messages. It passes over a fold's replays, for as long as it runs."""

    def __init__(self, worker: Worker, partition: int = 0) -> None:
        self.worker = worker
        self._partition = partition
        self._seen: dict[tuple[str, str], Origin] = {}

    def step(self, incoming: Incoming) -> Step:
        """Only `Unavailable` escapes."""
        try:
            message = _read(self.worker, incoming, self.worker.types)
            if message is None or isinstance(message.data, RestoreStep):
                return Step()
            stream = message.list_id, message.source
            if message.origin and stream in self._seen and message.origin <= self._seen[stream]:
                return Step()
            started = time.perf_counter()
            outputs = [_checked(output) for output in self.worker.handle(message)]
        except Unavailable:
            raise
        except Undecodable as error:
            return Step([dead_letter(self.worker, self._partition, incoming, str(error))])
        except Exception as error:
            fault = report_fault(self.worker.name, error)
            return Step([dead_letter(self.worker, self._partition, incoming, fault)])
        if message.origin:
            self._seen[stream] = message.origin
        seconds = time.perf_counter() - started
        return Step(outputs, handled=[trail.Handled(self.worker.name, message, (), seconds)])


def _read(consumer: Consumer, incoming: Incoming, types: frozenset[str] | None) -> Message | None:
    if incoming.message and not is_passed_over(incoming, types):
        message: Message | None = incoming.message
    else:
        message = decode_if(incoming.value, types)
    if message is None or message.recipient not in ("", consumer.name):
        return None
    if message.list_id != incoming.key:
        raise Undecodable("the message's key must be its list, the same as its `subject`")
    return message


def _checked(output: Outgoing) -> Outgoing:
    if len(output.value) > _OUTPUT_BYTES:
        raise OutputTooLarge
    return output


def report_fault(handler: str, error: Exception) -> str:
    """Log where a handler failed. The exception's text is left out: it may quote health data."""
    summary = f"{handler} failed with {type(error).__name__}"
    logger.error("%s\n%s", summary, "".join(traceback.format_tb(error.__traceback__)))
    return summary


def dead_letter(consumer: Consumer, partition: int, incoming: Incoming, error: str) -> Outgoing:
    letter = DeadLetter(
        consumer=consumer.name,
        topic=consumer.topic,
        partition=partition,
        offset=incoming.offset,
        error=error[:2000],
        body_base64=base64.b64encode(incoming.value[:_DEAD_BODY_BYTES]).decode(),
        truncated=len(incoming.value) > _DEAD_BODY_BYTES,
    )
    message = Message(
        list_id=incoming.key if re.fullmatch(LIST_ID_PATTERN, incoming.key) else "unknown",
        data=letter,
        id=f"{consumer.name}-dead-{partition}-{incoming.offset}",
        source=source_of(consumer.name),
    )
    return Outgoing.of(Topic.DEAD_LETTERS, message)
