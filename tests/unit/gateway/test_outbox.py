import datetime as dt
import uuid

import pytest

from slotwise.domain.entry import Booking, Placement
from slotwise.domain.vocabulary import Cause
from slotwise.gateway.integrations.outbox import Outbox
from slotwise.gateway.routes.notices import Address
from slotwise.messages import events
from slotwise.messages.envelope import Message
from slotwise.messages.integrations import (
    Attempt,
    Destination,
    DestinationSet,
    NoticesClaimed,
    NoticesTried,
)
from tests.support.lists import TODAY, case, daily_blocks, schedule_of

KEY = "hospital/a"
BLOCKS = daily_blocks(2, cases=1)
PLACES = [Placement(block_id=block.block_id, date=block.date) for block in BLOCKS]
ENTRY = schedule_of([case("a")], BLOCKS).entries["a"]


def second(number):
    return dt.datetime(2027, 1, 3, tzinfo=dt.UTC) + dt.timedelta(seconds=number)


class Story:
    def __init__(self):
        self.outbox = Outbox()
        destination = Destination(url="http://127.0.0.1/", salt="", link_base="")
        self.tell(DestinationSet(name="hospital", destination=destination))

    def tell(self, data):
        message = Message(list_id="l", data=data, id=uuid.uuid4().hex, source="test")
        self.outbox.handle(message)
        return message.id

    def happens(self, event, index, **fields):
        booking = Booking(place=PLACES[index], revision=1, override="other")
        common = {"entry": ENTRY, "today": TODAY, "timezone": "UTC", "priority": "urgency"}
        self.tell(event(booking=booking, **common, **fields))

    def book(self, index, previous=None):
        self.happens(events.BookingMade, index, block=BLOCKS[index], previous=previous)

    def cancel(self):
        self.happens(events.BookingReleased, 0, cause=Cause.BLOCK_CANCELLED)

    def claim(self, at=0):
        return self.tell(NoticesClaimed(threads=(KEY,), at=second(at), until=second(at + 15)))

    def land(self, claim, outcome, at=0):
        attempts = (Attempt(thread=KEY, outcome=outcome),)
        self.tell(NoticesTried(claim=claim, at=second(at), attempts=attempts))

    @property
    def thread(self):
        return self.outbox.threads[KEY]

    @property
    def waiting(self):
        return [(t.next.type, t.next.appointment.block_id) for t in self.outbox.threads.values()]


@pytest.fixture
def story():
    story = Story()
    story.book(0)
    return story


def test_a_booking_that_moves_before_it_is_told_is_told_once_as_new(story):
    story.book(1, previous=PLACES[0])
    assert story.waiting == [("booking.made", "d2")]


def test_a_booking_that_moves_after_it_is_told_is_a_change(story):
    story.land(story.claim(), "delivered")
    assert story.waiting == []
    story.book(1, previous=PLACES[0])
    assert story.waiting == [("booking.changed", "d2")]


def test_a_new_booking_that_overtakes_a_cancellation_is_a_change(story):
    story.land(story.claim(), "delivered")
    story.cancel()
    story.book(1)
    assert story.waiting == [("booking.changed", "d2")]


@pytest.mark.parametrize(("outcome", "told"), [("delivered", 1), ("unsure", 1), ("failed", 0)])
def test_a_booking_cancelled_in_flight_is_retracted_if_it_may_have_arrived(story, outcome, told):
    claim = story.claim()
    story.cancel()
    story.land(claim, outcome)
    assert story.waiting == [("booking.cancelled", "d1")] * told


def test_one_gateway_sends_a_notice_until_its_claim_runs_out(story):
    first = story.claim()
    story.claim(at=14)
    assert story.thread.flight.claim == first
    heir = story.claim(at=15)
    story.land(first, "failed")
    assert story.thread.flight.claim == heir


def test_the_wait_doubles_up_to_a_quarter_of_an_hour(story):
    waits, now = [], 0
    for _ in range(12):
        story.land(story.claim(now), "failed", now)
        waits.append((story.thread.not_before - second(now)).total_seconds())
        now += waits[-1]
    assert waits == [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900]


@pytest.mark.parametrize(
    "url", ["127.0.0.1", "ftp://127.0.0.1", "mllp://127.0.0.1", "http://a:b@127.0.0.1"]
)
def test_an_address_that_cannot_be_used_is_refused(url):
    with pytest.raises(ValueError, match="url"):
        Address(url=url)
