"""The complete record of one case: all that was done to it or tried, and by whom."""

import datetime as dt
from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel, Field

from slotwise.explaining import files
from slotwise.explaining.changes import Change
from slotwise.explaining.history import describe
from slotwise.gateway.access.trail import ACCESS_FOLD
from slotwise.gateway.core import Gateway
from slotwise.gateway.problems import Problem
from slotwise.messages.envelope import Origin, Topic
from slotwise.messages.events import EventSettled
from slotwise.runtime.horizon import HORIZON_FOLD
from slotwise.runtime.lists import MARKS_KEY, Marks, source_of
from slotwise.runtime.ports import StateReader
from slotwise.runtime.tables import parse_row
from slotwise.runtime.waiting import wait_for

_CATCH_UP_SECONDS = 5
_NOTHING = Origin(0, -1, 0)


class RecordLine(BaseModel):
    number: int
    time: dt.datetime | None
    actor: str = Field(description="`policy` is the planner. Empty for the passing of time.")
    action: str | None = Field(description="An event's type. Null if release 0.1.0 recorded it.")
    status: Literal["applied", "rejected"]
    event_id: str | None
    detail: str | None
    effect: str | None = Field(description="What it did to the case.")
    changes: tuple[Change, ...]


class CaseRecord(BaseModel):
    case_id: str
    entries: list[RecordLine] = Field(description="Oldest first.")
    omitted: int = Field(description="Older ones, which release 0.1.0 did not keep.")


def record_of(gateway: Gateway, list_id: str, case_id: str) -> CaseRecord:
    """It blocks."""
    catch_up(gateway.backend, list_id)
    moments, omitted = files.read_record(gateway.backend, list_id, case_id)
    if not moments:
        raise Problem(404, "no record is kept of such a case on this list")
    entries = [
        RecordLine(
            number=number,
            time=moment.at,
            status="rejected" if moment.kind == "refused" else "applied",
            effect=None if moment.kind in files.FOR_AUDITORS else describe(moment),
            **{name: value for name, value in moment if name in RecordLine.model_fields},
        )
        for number, moment in enumerate(moments, omitted + 1)
    ]
    return CaseRecord(case_id=case_id, entries=entries, omitted=omitted)


def catch_up(store: StateReader, list_id: str) -> None:
    """Wait briefly until the trail and the cases' files have what consent has decided so far."""

    def marks(fold: str) -> Marks:
        return parse_row(Marks, store.get(fold, list_id, [MARKS_KEY])[0]) or Marks()

    def has_read(fold: str, types: Collection[str]) -> bool:
        needed = max((sent[name] for name in types if name in sent), default=_NOTHING)
        return marks(fold).seen.get(source_of(HORIZON_FOLD), _NOTHING) >= needed

    sent = marks(HORIZON_FOLD).sent.get(Topic.EVENTS, {})
    readers = ((ACCESS_FOLD, [EventSettled.TYPE]), (files.FILES_FOLD, files.FILED_TYPES))
    wait_for(lambda: all(has_read(*reader) for reader in readers) or None, _CATCH_UP_SECONDS)
