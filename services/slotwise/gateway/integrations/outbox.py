"""Notices that have yet to be delivered. A newer one for the same case overtakes an older."""

import datetime as dt
from typing import Any, Literal

from slotwise.domain.entry import Booking, Offer, Placement
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import Record
from slotwise.domain.vocabulary import Cause
from slotwise.formats.appointments import Appointment, appointment_of
from slotwise.formats.diary import Diary
from slotwise.gateway.integrations.confirming import ConfirmingState
from slotwise.gateway.letters.stationery import Stationery
from slotwise.messages import events
from slotwise.messages.envelope import Message, Topic
from slotwise.messages.integrations import (
    Attempt,
    Destination,
    DestinationSet,
    NoticesClaimed,
    NoticesTried,
)
from slotwise.messages.patients import LettersSent, TemplatesSaved
from slotwise.runtime.handlers import Fold

MAX_DESTINATIONS = 5
MAX_BACK_OFF_SECONDS = 900

NoticeType = Literal[
    "offer.made", "offer.withdrawn", "booking.made", "booking.changed", "booking.cancelled"
]


class Notice(Record):
    # The id of the event behind it, and so the same at every attempt.
    id: str
    type: NoticeType
    at: dt.datetime | None
    appointment: Appointment
    offer_id: str | None
    # With the case's id, these make its link. The first release's notices have no serial.
    serial: int | None = None
    link_renewals: int = 0
    offer: Offer | None = None
    previous: Placement | None = None
    cause: str | None = None


class Flight(Record):
    claim: str
    notice_id: str
    type: NoticeType
    until: dt.datetime


class Thread(Record):
    """All that one destination has yet to hear of one case. One notice is in flight at a time."""

    destination: str
    offer: Notice | None = None
    booking: Notice | None = None
    # Whether the receiver knows of a booking. If not, there is none to change or cancel.
    knows_booking: bool = True
    # An attempt to tell it ended in doubt, so a cancellation must go out all the same.
    may_know: bool = False
    flight: Flight | None = None
    failures: int = 0
    last_failure: str | None = None
    not_before: dt.datetime | None = None

    @property
    def next(self) -> Notice | None:
        notice = self.booking or self.offer
        if notice and notice.type in ("booking.made", "booking.changed"):
            kind = "booking.changed" if self.knows_booking else "booking.made"
            return notice.model_copy(update={"type": kind})
        return notice

    def is_due(self, now: dt.datetime) -> bool:
        wait = self.flight.until if self.flight else self.not_before
        return wait is None or wait <= now

    def changed(self, **fields: Any) -> "Thread":
        return self.model_copy(update=fields)


def takes_offers(destination: Destination) -> bool:
    return destination.url.startswith("http")


class Outbox(ConfirmingState):
    def __init__(self) -> None:
        super().__init__()
        self.destinations = self.table("destination", Destination)
        # By `destination/case id`.
        self.threads = self.table("thread", Thread)
        self.diary = Diary(self)
        self.stationery = Stationery(self)

    @property
    def sends_links(self) -> bool:
        """Whether patients' links go out by machine, where other machines will fetch them."""
        return self.stationery.has_letters or any(map(takes_offers, self.destinations.values()))

    def apply(self, message: Message) -> None:
        self.diary.follow(message.data)
        self.stationery.follow(message.data)
        match data := message.data:
            case DestinationSet():
                self._set_destination(data)
            case NoticesClaimed():
                for key in data.threads:
                    self._claim(key, message.id, data)
            case NoticesTried():
                for attempt in data.attempts:
                    thread = self.threads.get(attempt.thread)
                    if thread and thread.flight and thread.flight.claim == data.claim:
                        self._put(attempt.thread, _landed(thread, attempt, data.at))
            case events.CaseForgotten():
                for name in self.destinations:
                    self.threads.pop(f"{name}/{data.case_id}", None)
            case events.CaseEvent():
                for name, destination in self.destinations.items():
                    key = f"{name}/{data.entry.case_id}"
                    thread = self.threads.get(key) or Thread(destination=name)
                    self._put(key, _after(thread, message, data, takes_offers(destination)))

    def _put(self, key: str, thread: Thread) -> None:
        cancels = thread.booking and thread.booking.type == "booking.cancelled"
        if cancels and not (thread.knows_booking or thread.may_know or thread.flight):
            thread = thread.changed(booking=None)
        if thread.offer or thread.booking or thread.flight:
            self.threads[key] = thread
        else:
            self.threads.pop(key, None)

    def _set_destination(self, data: DestinationSet) -> None:
        if data.destination:
            self.destinations[data.name] = data.destination
        else:
            self.destinations.pop(data.name, None)
        for key, thread in list(self.threads.items()):
            if thread.destination != data.name:
                continue
            if data.destination is None:
                del self.threads[key]
            else:
                offer = thread.offer if takes_offers(data.destination) else None
                self._put(key, thread.changed(offer=offer, failures=0, not_before=None))

    def _claim(self, key: str, claim: str, data: NoticesClaimed) -> None:
        thread = self.threads.get(key)
        if thread is None or not thread.is_due(data.at):
            return
        if thread.flight:
            lost = Attempt(thread=key, outcome="unsure", cause="its sender stopped")
            thread = _landed(thread, lost, data.at)
        self._put(key, thread)
        if (thread := self.threads.get(key)) and (notice := thread.next):
            flight = Flight(claim=claim, notice_id=notice.id, type=notice.type, until=data.until)
            self.threads[key] = thread.changed(flight=flight)


def _landed(thread: Thread, attempt: Attempt, at: dt.datetime) -> Thread:
    flight = thread.flight
    assert flight
    thread = thread.changed(flight=None)
    current = next(
        (n for n in (thread.booking, thread.offer) if n and n.id == flight.notice_id), None
    )
    if attempt.outcome == "delivered":
        if flight.type.startswith("booking."):
            thread = thread.changed(
                knows_booking=flight.type != "booking.cancelled", may_know=False
            )
        if current:
            thread = thread.changed(**{"offer" if current is thread.offer else "booking": None})
        return thread.changed(failures=0, last_failure=None, not_before=None)
    wait = dt.timedelta(seconds=min(2 ** min(thread.failures, 20), MAX_BACK_OFF_SECONDS))
    return thread.changed(
        may_know=thread.may_know or (attempt.outcome == "unsure" and flight.type == "booking.made"),
        failures=thread.failures + 1,
        last_failure=attempt.cause,
        not_before=at + wait,
    )


def _fell_through(event: events.OfferClosed) -> bool:
    """The patient had said yes, and is still on the list."""
    return event.offer.accepted and event.cause not in (Cause.DECLINED, Cause.CASE_CLOSED)


def _after(thread: Thread, message: Message, event: events.CaseEvent, offers: bool) -> Thread:
    def notice(kind: NoticeType, held: Booking | Offer, **fields: Any) -> Notice:
        case, block = event.entry.case, getattr(event, "block", None)
        settings = ListSettings(timezone=event.timezone)
        return Notice(
            id=message.id,
            type=kind,
            at=message.time,
            appointment=appointment_of(
                settings, case, held.place, block, booked=kind.startswith("booking.")
            ),
            offer_id=held.offer_id,
            serial=case.serial if message.edition >= 2 else None,
            link_renewals=event.entry.link_renewals,
            **fields,
        )

    match event:
        case events.OfferMade() if offers and not event.offer.accepted:
            booked = event.entry.booking
            offer = event.offer.model_copy(update={"partners": ()})
            details = {"offer": offer, "previous": booked and booked.place}
            return thread.changed(offer=notice("offer.made", event.offer, **details))
        case events.OfferClosed() if offers and _fell_through(event) and message.edition >= 2:
            kept = event.entry.booked
            failed = notice("offer.withdrawn", event.offer, cause=event.cause, previous=kept)
            return thread.changed(offer=failed)
        case events.OfferClosed() | events.OfferAgreed():
            return thread.changed(offer=None)
        case events.BookingMade():
            if event.previous is None and thread.booking is None:
                thread = thread.changed(knows_booking=False)
            made = notice("booking.made", event.booking, previous=event.previous)
            return thread.changed(offer=None, booking=made)
        case events.BookingRetimed():
            retimed = notice(
                "booking.changed", event.booking, previous=event.previous, cause=event.cause
            )
            return thread.changed(booking=retimed)
        case events.BookingReleased():
            return thread.changed(
                booking=notice("booking.cancelled", event.booking, cause=event.cause)
            )
        case events.CaseLeft(outcome="withdrawn") if event.entry.booking:
            cancelled = notice("booking.cancelled", event.entry.booking, cause="withdrawn")
            return thread.changed(offer=None, booking=cancelled)
        case events.CaseLeft(outcome="withdrawn"):
            # A cancellation that is still on its way stays true.
            return thread.changed(offer=None)
        case events.CaseLeft():
            return thread.changed(offer=None, booking=None)
    return thread


OUTBOX = Fold(
    "outbox",
    Topic.EVENTS,
    Outbox,
    frozenset(
        payload.TYPE
        for payload in (
            DestinationSet,
            LettersSent,
            TemplatesSaved,
            NoticesClaimed,
            NoticesTried,
            events.OfferMade,
            events.OfferAgreed,
            events.OfferClosed,
            events.BookingMade,
            events.BookingRetimed,
            events.BookingReleased,
            events.CaseLeft,
            events.CaseForgotten,
        )
    ),
)
