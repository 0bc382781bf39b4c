"""Runs handlers over raw messages. A runtime only fetches, publishes and saves."""

import base64
import logging
import re
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from slotwise.domain.values import LIST_ID_PATTERN, Record
from slotwise.messages.dead_letters import DeadLetter
from slotwise.messages.envelope import (
    MAX_MESSAGE_BYTES,
    Message,
    Origin,
    Topic,
    Undecodable,
    decode_if,
)
from slotwise.runtime.handlers import Consumer, Emit, Fold, ListState, Worker
from slotwise.runtime.ports import Changes, Checkpoint, Outgoing, StateReader, Unavailable

logger = logging.getLogger(__name__)

_DEAD_BODY_BYTES = MAX_MESSAGE_BYTES * 2 // 3


class Incoming(NamedTuple):
    offset: int
    key: str
    value: bytes


class Save(NamedTuple):
    list_id: str
    checkpoint: Checkpoint
    changes: Changes


@dataclass
class Step:
    """Publish `outputs` first, then save. If either fails, `Folder.forget` and fold again."""

    outputs: list[Outgoing] = field(default_factory=list)
    saves: list[Save] = field(default_factory=list)


class _Marks(Record):
    """The latest origin seen from each upstream fold. Anything not after it is a replay."""

    format: Literal[1] = 1
    seen: dict[str, Origin] = {}


class _Open:
    def __init__(self, state: ListState) -> None:
        self.state = state
        self.marks = state.cell("marks", _Marks())
        self.checkpoint = Checkpoint(0, -1)


class Folder:
    """One fold over one ordered stream of messages, for however many lists it carries."""

    def __init__(self, fold: Fold, store: StateReader) -> None:
        self.fold = fold
        self._store = store
        self._lists: dict[str, _Open] = {}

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
        touched: dict[str, _Open] = {}
        for incoming in batch:
            try:
                message = decode_if(incoming.value, self.fold.types)
            except Undecodable as error:
                step.outputs.append(dead_letter(self.fold, incoming, str(error)))
                continue
            if message is None:
                continue
            opened = self._open(message.list_id)
            if incoming.offset <= opened.checkpoint.offset:
                continue
            opened.checkpoint = opened.checkpoint._replace(offset=incoming.offset)
            touched[message.list_id] = opened
            if incoming.offset in faults:
                step.outputs.append(dead_letter(self.fold, incoming, faults[incoming.offset]))
                continue
            try:
                step.outputs += self._apply(opened, message)
            except Exception as error:
                # Crashing instead would stop every list here, on every replay, for ever.
                faults[incoming.offset] = report_fault(self.fold.name, error)
                return None
        step.saves = [Save(key, o.checkpoint, o.state.take_changes()) for key, o in touched.items()]
        return step

    def _open(self, list_id: str) -> _Open:
        if list_id not in self._lists:
            opened = _Open(self.fold.create())
            if saved := self._store.read(self.fold.name, list_id):
                opened.state.load(saved.records)
                opened.checkpoint = saved.checkpoint
            self._lists[list_id] = opened
        return self._lists[list_id]

    def _apply(self, opened: _Open, message: Message) -> list[Outgoing]:
        if message.origin:
            seen = opened.marks.value.seen
            if message.source in seen and message.origin <= seen[message.source]:
                return []
            opened.marks.update(seen=dict(sorted({**seen, message.source: message.origin}.items())))
        return [
            self._derive(message, emit, Origin(*opened.checkpoint, ordinal))
            for ordinal, emit in enumerate(opened.state.handle(message))
        ]

    def _derive(self, cause: Message, emit: Emit, origin: Origin) -> Outgoing:
        forwarded = emit.topic is Topic.INPUTS
        message = Message(
            list_id=cause.list_id,
            data=emit.data,
            id=f"{self.fold.name}-{origin.epoch}-{origin.offset}-{origin.ordinal}",
            source=f"/slotwise/{self.fold.name}",
            time=cause.time,
            actor=cause.actor,
            correlation_id=emit.correlation_id or cause.correlation_id or cause.id,
            causation_id=(cause.origin and cause.causation_id) or cause.id,
            origin=origin,
            receipt=cause.receipt if forwarded else "",
            more=cause.more and forwarded,
        )
        return Outgoing.of(emit.topic, message)


def work(worker: Worker, incoming: Incoming) -> Sequence[Outgoing]:
    """A worker's outputs for one message. Only `Unavailable` escapes."""
    try:
        message = decode_if(incoming.value, worker.types)
        return worker.handle(message) if message else ()
    except Unavailable:
        raise
    except Undecodable as error:
        return [dead_letter(worker, incoming, str(error))]
    except Exception as error:
        return [dead_letter(worker, incoming, report_fault(worker.name, error))]


def report_fault(handler: str, error: Exception) -> str:
    """Log where a handler failed. The exception's text is left out: it may quote health data."""
    summary = f"{handler} failed with {type(error).__name__}"
    logger.error("%s\n%s", summary, "".join(traceback.format_tb(error.__traceback__)))
    return summary


def dead_letter(consumer: Consumer, incoming: Incoming, error: str) -> Outgoing:
    logger.warning("dead letter at offset %d of %s", incoming.offset, consumer.topic)
    letter = DeadLetter(
        consumer=consumer.name,
        topic=consumer.topic,
        offset=incoming.offset,
        error=error[:2000],
        body_base64=base64.b64encode(incoming.value[:_DEAD_BODY_BYTES]).decode(),
        truncated=len(incoming.value) > _DEAD_BODY_BYTES,
    )
    message = Message(
        list_id=incoming.key if re.fullmatch(LIST_ID_PATTERN, incoming.key) else "unknown",
        data=letter,
        id=f"{consumer.name}-dead-{incoming.offset}",
        source=f"/slotwise/{consumer.name}",
    )
    return Outgoing.of(Topic.DEAD_LETTERS, message)
