"""`schedule.inputs`: the one log that decides bookings.

Besides these, it carries the hospital events that the patient service forwards unchanged.
"""

import datetime as dt
from typing import Any, Literal

from slotwise.domain.decision import Draft
from slotwise.domain.records import ListedCase
from slotwise.domain.settings import ListSettings
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import ListConfigured


class ListRecorded(Payload):
    TYPE = "list.recorded"

    settings: ListSettings
    now: dt.datetime


class CaseRecorded(Payload):
    """A case's health record after the event of type `event_type`."""

    TYPE = "case.recorded"

    event_type: str
    case: ListedCase
    is_new: bool
    # Whether this event asks for the booking in `case.booked_block`, or only repeats it.
    books: bool
    # The data of a change, for consent to apply itself if it has corrected the record meanwhile.
    sent: dict[str, Any] = {}


class CaseAmended(Payload):
    """A record changed as a side effect. The input that caused it follows."""

    TYPE = "case.amended"

    case: ListedCase
    merged: bool = False
    # Those that changed, for the same purpose as `CaseRecorded.sent`.
    fields: tuple[str, ...] = ()


class EventDropped(Payload):
    """The patient service did not apply an event. Consent reports that in its turn."""

    TYPE = "event.dropped"

    event_type: str
    status: Literal["duplicate", "rejected"]
    reason: str
    case_id: str | None = None
    # The id belongs to an earlier event, whose own result still stands.
    id_clash: bool = False


class DraftProposed(Payload):
    """One part of the answer to replan request `number`. Parts of one attempt share `run`."""

    TYPE = "draft.proposed"

    number: int
    run: str
    part: int
    is_last: bool
    draft: Draft


def event_type_of(data: Payload) -> str:
    """The type of the event from outside that this input stands for."""
    if isinstance(data, CaseRecorded | EventDropped):
        return data.event_type
    return ListConfigured.TYPE if isinstance(data, ListRecorded) else data.TYPE
