"""Answers each request for a comparison from a process of its own, one at a time.

A thread would share the real planner's core and memory, and could not be stopped.
"""

import logging
import os
import subprocess
import sys
from collections.abc import Sequence

import orjson

from slotwise.domain.shadow import Shadowing
from slotwise.messages.envelope import Message, Topic
from slotwise.messages.events import CaseForgotten
from slotwise.messages.shadow import ComparisonDue, ComparisonMade
from slotwise.runtime import packing
from slotwise.runtime.handlers import Worker
from slotwise.runtime.horizon import HORIZON_FOLD, Horizon
from slotwise.runtime.ports import Changes, Checkpoint, Outgoing, StateReader
from slotwise.runtime.replicas import Replicas
from slotwise.runtime.tables import Tables, parse_row

logger = logging.getLogger(__name__)

CPU_SECONDS = 120
# It has a low priority, and so may wait long for its turn.
_WAIT_SECONDS = 600
_IDLE_SECONDS = 6 * 3600
_COMMAND = (sys.executable, "-P", "-m", "slotwise.policy.shadow_run")
# Consent's other tables are large, and of no use to a planner.
_TABLES = Horizon().parsed_tables()


class _Unparsed(Tables):
    """The horizon's records as they are stored: parsing them here would slow the real planner."""

    def __init__(self) -> None:
        super().__init__()
        self.records: dict[str, bytes] = {}

    def load(self, records: Changes) -> None:
        for key, raw in records.items():
            if raw is None:
                self.records.pop(key, None)
            elif key.partition("/")[0] in _TABLES:
                self.records[key] = raw


class _Shadow:
    def __init__(self, store: StateReader, command: Sequence[str], wait_seconds: float) -> None:
        self._lists = Replicas(store, HORIZON_FOLD, _Unparsed, _IDLE_SECONDS)
        self._read: set[str] = set()
        self._command, self._wait_seconds = command, wait_seconds

    def handle(self, message: Message) -> Sequence[Outgoing]:
        due, origin, list_id = message.data, message.origin, message.list_id
        if not isinstance(due, ComparisonDue) or origin is None:
            self._read.discard(list_id)
            self._lists.retain(self._read)
            return ()
        self._read.add(list_id)
        with self._lists.open(list_id, Checkpoint(origin.epoch, origin.offset)) as horizon:
            state = parse_row(Shadowing, horizon.records.get("shadowing/"))
            if state is None or state.request != due.request:
                return ()
            made = self._compare(orjson.dumps(packing.as_text(horizon.records)))
        if made.failure:
            logger.warning("The planners of %s were not compared: %s", list_id, made.failure)
        answer = Message(
            list_id=list_id,
            data=made.model_copy(update={"request": due.request}),
            id=f"shadow-{message.id}",
            source="/slotwise/shadow",
            time=message.time,
            actor="policy",
        )
        return [Outgoing.of(Topic.INPUTS, answer)]

    def _compare(self, records: bytes) -> ComparisonMade:
        try:
            run = subprocess.run(
                [*self._command, str(CPU_SECONDS)],
                input=records,
                stdout=subprocess.PIPE,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                timeout=self._wait_seconds,
                check=True,
            )
            return ComparisonMade.model_validate_json(run.stdout)
        except subprocess.TimeoutExpired:
            failure = "the planners took too long, and were stopped"
        except (subprocess.CalledProcessError, OSError, ValueError):
            failure = "the planners ran out of time or memory, or were stopped"
        return ComparisonMade(cpu_seconds=CPU_SECONDS, failure=failure)


def shadow(
    store: StateReader, command: Sequence[str] = _COMMAND, wait_seconds: float = _WAIT_SECONDS
) -> Worker:
    """It hears of an erasure only to drop its copy of that list."""
    types = frozenset({ComparisonDue.TYPE, CaseForgotten.TYPE})
    return Worker("shadow", Topic.EVENTS, _Shadow(store, command, wait_seconds).handle, types)
