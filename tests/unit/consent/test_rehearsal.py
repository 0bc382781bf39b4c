"""A rehearsal foretells what the services do, and leaves the list as it was."""

import random

import pytest

from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.settings import ListSettings
from slotwise.messages import events, hospital
from tests.simulation.random_hospital import SEEDS, START, RandomHospital
from tests.support.ward import LIST, Ward, block, case, day

# These name the message that was sent, which a rehearsal does not have.
IDS = {"last_input": True, "correlation_id": True}
IDS |= {name: {"offer_id"} for name in ("offer", "booking", "lost_offer", "lost_booking")}


def standing(horizon):
    schedule = horizon.schedule
    return {
        "entries": {
            key: entry.model_dump(exclude=IDS | {"links": True, "case": {"serial"}})
            for key, entry in horizon.entries.items()
        },
        "turns": sorted(horizon.entries, key=lambda key: horizon.entries[key].case.turn),
        "holds": {key: schedule.ledger.holds_of(key) for key in schedule.entries},
        "blocks": schedule.horizon_blocks(),
        "surgeons": dict(schedule.surgeon_minutes),
        "waiting": set(schedule.waiting),
        "closed": set(horizon.closed),
        "pending": set(horizon.pending),
        "history": dict(schedule.history),
        "settings": schedule.settings,
    }


def play(rehearsal, event):
    result = rehearsal.apply(event)
    if rehearsal.needs_plan:
        rehearsal.plan()
    return result


@pytest.mark.parametrize("seed", SEEDS)
def test_a_copy_and_a_list_begun_from_nothing_both_end_as_the_live_list_does(seed):
    world = RandomHospital(random.Random(seed), "fifo", undoes=False)
    settings = world.settings()
    alone = Rehearsal.start(ListSettings(**settings.given()), START)
    with Ward(start=START) as ward:
        ward.given(settings)
        for _ in range(80):
            with ward.gateway.horizon(LIST) as live:
                event, before, copy = world.event(live), standing(live), Rehearsal(live)
                refusal = play(copy, event).refusal
                assert standing(live) == before
            ward.given(event)
            if isinstance(event, hospital.OfferAccepted | hospital.OfferDeclined):
                offer_id = alone.schedule.entries[event.case_id].offer.offer_id
                event = event.model_copy(update={"offer_id": offer_id})
            play(alone, event)
            with ward.gateway.horizon(LIST) as live:
                assert standing(copy.horizon) == standing(live) == standing(alone.horizon)
                rejected = live.rejections.get(f"e{ward.sent}")
                assert (rejected and rejected.reason) == (refusal and str(refusal))


def test_a_rehearsal_says_who_would_lose_a_booking():
    rehearsal = Rehearsal.start(ListSettings(planner="fifo"), START.replace(month=1, day=4))
    rehearsal.apply(block(2, minutes=60))
    rehearsal.apply(case("a", minutes=60, booked_block="b2"))

    result = rehearsal.apply(hospital.CaseChanged(case_id="a", minutes=90))

    (lost,) = [event for event in result.events if isinstance(event, events.BookingReleased)]
    assert (lost.entry.case_id, lost.booking.place.date) == ("a", day(2))
