"""Every random event is previewed, leaves the right tasks, and is taken back by its undo."""

import random
from collections import Counter

import pytest

from slotwise.booking.preview import Preview
from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.settings import ListSettings
from slotwise.messages import hospital
from tests.simulation.random_hospital import SEEDS, START, RandomHospital
from tests.support.invariants import check_schedule

BOOKKEEPING = {
    "last_input": True,
    "links": True,
    "undos": True,
    "case": {"revision", "corrections"},
}


def told(schedule, kind):
    """By case, what its patient would say of its booking or its offer."""
    places = {key: held.place for key, e in schedule.entries.items() if (held := getattr(e, kind))}
    return {
        key: (
            place.date,
            place.block_id,
            schedule.blocks[place.block_id].room,
            place.start_minute and f"{schedule.settings.local(place.start_minute):%H:%M}",
        )
        for key, place in places.items()
    }


def standing(horizon, case_id):
    if entry := horizon.entries.get(case_id):
        return entry.model_dump(exclude=BOOKKEEPING), horizon.tasks.get(case_id)
    return horizon.closed[case_id].model_dump(exclude=BOOKKEEPING), horizon.tasks.get(case_id)


def has_asked(event, case_id):
    if isinstance(event, hospital.OfferAccepted):
        return True
    said = {vars(event).get(name) for name in ("by", "reason")}
    return bool(said & {"patient", "did_not_attend"}) and event.case_id == case_id


def check_change(event, old, new, foreseen, seen):
    was, now = told(old.schedule, "booking"), told(new.schedule, "booking")
    left = old.entries.keys() - new.entries.keys()
    done = {
        key
        for key in left & was.keys()
        if key in new.closed and new.closed[key].outcome == "completed"
        if old.blocks[was[key][1]].date <= new.schedule.today
    }
    by_name = hospital.CaseWithdrawn | hospital.CaseCompleted | hospital.CaseErased
    if not isinstance(event, hospital.EventUndone):
        for key in left:
            assert (
                new.closed[key].is_assumed
                if not isinstance(event, by_name)
                else key == event.case_id
            )
    moved = {key for key in was.keys() - done if was[key] != now.get(key)}
    offers = told(new.schedule, "offer")
    lost = {
        key
        for key, place in told(old.schedule, "offer").items()
        if place not in (offers.get(key), now.get(key))
    }
    assert {each.case_id for each in foreseen} == moved | lost, event
    for key in moved - left if not isinstance(event, hospital.EventUndone) else ():
        is_history = key in now and now[key][0] < new.schedule.today
        # With a task open already, the booking may have gone back to what the patient knew.
        if not (is_history or key in old.tasks):
            assert (key in new.tasks) != has_asked(event, key)
            seen["tasks"] += key in new.tasks
    assert all(key in new.entries or key in new.closed for key in new.tasks)


@pytest.mark.parametrize("seed", SEEDS)
def test_previews_tasks_and_undos_hold(seed):
    rng = random.Random(seed)
    world, seen = RandomHospital(rng, "fifo"), Counter()
    ward = Rehearsal.start(ListSettings(**world.settings().given()), START)
    for step in range(200):
        event, old, preview = world.event(ward.horizon), ward.horizon.copy(), Preview(ward.horizon)
        refusal = preview.apply(event, f"e{step}").refusal
        assert str(ward.apply(event, f"e{step}").refusal) == str(refusal)
        check_change(event, old, ward.horizon, preview.affected(), seen)

        if (deed := ward.horizon.deeds.get(f"e{step}")) and deed.cases:
            trial, replans = Rehearsal(ward.horizon), rng.random() < 0.5
            if replans:
                trial.plan()
            result = trial.apply(hospital.EventUndone(event_id=f"e{step}"))
            assert result.refusal is None
            check_schedule(trial.schedule, rng)
            assert replans or result.remark is None, event
            for snapshot in deed.cases if result.remark is None else ():
                key = snapshot.entry.case_id
                assert standing(trial.horizon, key) == standing(old, key), event
                seen["undos"] += 1
        if ward.needs_plan:
            ward.plan()
        check_schedule(ward.schedule, rng)
    assert min(seen["tasks"], seen["undos"]) > 0, "too little happened to prove anything"
