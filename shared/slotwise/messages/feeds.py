"""What is remembered of HL7 v2 and FHIR messages, beyond the events that they make."""

import datetime as dt

from slotwise.domain.records import Case
from slotwise.domain.values import Record
from slotwise.messages.envelope import Payload


class Identity(Record):
    """One of a patient's numbers, and who issued it. All but `kind` are keyed hashes."""

    number: str
    # The three ways to name an authority. One says nothing about another.
    name: str = ""
    oid: str = ""
    uri: str = ""
    # From HL7 table 0203, such as MR.
    kind: str = ""


class Stamp(Record):
    """When a sender wrote the latest word on these fields, or on the booking."""

    sender: str
    at: dt.datetime
    about: tuple[str, ...] = ()


class Source(Record):
    """What senders have said of one case."""

    # The identities hold only while the case has this patient.
    patient: str | None = None
    identities: tuple[Identity, ...] = ()
    stamps: tuple[Stamp, ...] = ()
    # Set while a sender holds the order.
    ready_before_hold: bool | None = None
    # The start that a sender last booked, and the hash of its id for that appointment.
    start_minute: int | None = None
    appointment: str = ""


class DoubtfulOrder(Record):
    """An order that is not listed until a person says so."""

    case: Case
    # In our own words, never the sender's.
    doubt: str
    received: dt.date
    dismissed: bool = False


class Notes(Record):
    """By case, or for deaths by the patient's number. Null removes."""

    sources: dict[str, Source] = {}
    orders: dict[str, DoubtfulOrder | None] = {}
    deaths: dict[str, Identity | None] = {}

    @property
    def is_empty(self) -> bool:
        return not (self.sources or self.orders or self.deaths)


class FeedNoted(Notes, Payload):
    """Logged before the events that go with it. An HL7 message's notes are in `hl7.received`."""

    TYPE = "feed.noted"


class OrderDismissed(Payload):
    TYPE = "order.dismissed"

    case_id: str
