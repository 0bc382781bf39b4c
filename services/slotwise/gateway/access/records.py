"""The complete record of one case: all that was done to it or tried, and by whom."""

import datetime as dt
from typing import Literal

from pydantic import BaseModel, Field

from slotwise.explaining import files
from slotwise.explaining.changes import Change
from slotwise.explaining.history import describe
from slotwise.gateway.access.trail import ACCESS_FOLD
from slotwise.gateway.core import Gateway
from slotwise.gateway.problems import Problem
from slotwise.messages.events import EventSettled
from slotwise.runtime.following import catch_up

# The folds that an audit reads, and what each must have of consent's events.
AUDITED = {ACCESS_FOLD: [EventSettled.TYPE], files.FILES_FOLD: files.FILED_TYPES}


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
    catch_up(gateway.backend, list_id, AUDITED)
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
