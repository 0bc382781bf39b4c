import datetime as dt
import random

import pytest

from slotwise.domain import rules
from slotwise.domain.entry import Booking, Placement
from slotwise.domain.records import Block, Case, SurgeonDay
from slotwise.domain.settings import ListSettings
from slotwise.domain.vocabulary import Rule
from slotwise.planning.offline import build_schedule
from tests.support.invariants import check_places, own_date

TODAY = dt.date(2027, 3, 10)


def local_starts(schedule):
    return [
        f"{schedule.settings.local(entry.booking.place.start_minute):%d %H:%M}"
        for entry in schedule.entries.values()
        if entry.booking
    ]


def booked(case_id, block_id, minutes):
    return Case(case_id=case_id, urgency=1, minutes=minutes, booked_block=block_id)


def test_a_room_is_busy_across_midnight():
    blocks = [
        Block(block_id="night", date="2027-03-14", room="r", start="22:00", minutes=240),
        Block(block_id="early", date="2027-03-15", room="r", start="01:00", minutes=240),
    ]
    cases = [booked("a", "night", 240), booked("b", "early", 60)]
    schedule, _ = build_schedule(ListSettings(), TODAY, cases, blocks)
    assert local_starts(schedule) == ["14 22:00", "15 02:00"]


def test_operations_take_real_minutes_on_the_night_that_the_clocks_change():
    blocks = [Block(block_id="b", date="2027-03-14", start="01:00", minutes=180)]
    cases = [booked(case_id, "b", 60) for case_id in "abc"]
    schedule, _ = build_schedule(ListSettings(timezone="America/New_York"), TODAY, cases, blocks)
    assert local_starts(schedule) == ["14 01:00", "14 03:00", "14 04:00"]


def is_valid(schedule, places):
    try:
        check_places(schedule, places)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize("seed", range(25))
def test_the_first_start_is_the_one_that_trying_every_start_finds(seed):
    rng = random.Random(seed)
    blocks = [
        Block(
            block_id=f"b{n}",
            date=rng.choice(["2027-03-11", "2027-03-12"]),
            room=rng.choice(["r1", "r2"]),
            start=rng.choice(["00:00", "08:00", "09:00", "22:00"]),
            minutes=rng.choice([120, 240]),
        )
        for n in range(4)
    ]
    cases = [
        Case(case_id=f"c{n}", urgency=1, minutes=30 * rng.randint(1, 4), surgeon=rng.choice("xy"))
        for n in range(12)
    ]
    limits = [SurgeonDay(surgeon="x", date="2027-03-11", minutes=150)]
    settings = ListSettings(turnover_minutes=rng.choice([0, 30]))
    schedule, _ = build_schedule(settings, TODAY, cases, blocks, limits)
    places = {}
    for entry in list(schedule.entries.values()):
        block = rng.choice(blocks)
        opens = settings.minute(block.date, block.start)
        tried = (
            Placement(block_id=block.block_id, date=block.date, start_minute=opens + minute)
            for minute in range(0, block.minutes, 30)
        )
        tried = (p.model_copy(update={"date": own_date(settings, block, p)}) for p in tried)
        first = next((p for p in tried if is_valid(schedule, places | {entry.case_id: p})), None)
        found = rules.seat(schedule.ledger, entry.case, block)
        assert first == (None if isinstance(found, Rule) else found)
        if first:
            places[entry.case_id] = first
            booking = Booking(place=first, revision=1, override="other")
            schedule.put_entry(entry.model_copy(update={"booking": booking}))
