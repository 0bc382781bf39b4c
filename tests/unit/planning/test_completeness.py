"""A plan is complete as well as legal: no waiting case fits room that is not held."""

import datetime as dt
from random import Random

import pytest

from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain import rules
from slotwise.domain.entry import Placement
from slotwise.domain.settings import ListSettings
from slotwise.domain.vocabulary import Rule
from slotwise.messages import hospital
from slotwise.planning.drafting import make_draft
from slotwise.planning.planner import Problem, create_planner
from slotwise.planning.reasons import Reasons
from slotwise.planning.sketch import Sketch
from tests.support import lists
from tests.support.invariants import check_places, check_schedule, own_date

PLANNERS = ["fifo", "mappo", "lookahead"]


def places_by_trying_every_start(schedule, entry, block):
    """By the tests' own statement of the rules. Lengths here are multiples of 5."""
    taken = {key: each.place for key, each in schedule.entries.items() if each.place}
    starts = [None]
    if block.start and entry.case.minutes:
        opens = schedule.settings.minute(block.date, block.start)
        starts = range(opens, opens + block.minutes - entry.case.minutes + 1, 5)
    for start in starts:
        place = Placement(block_id=block.block_id, date=block.date, start_minute=start)
        place = place.model_copy(update={"date": own_date(schedule.settings, block, place)})
        if not rules.cannot_offer(schedule, entry, place.date):
            try:
                check_places(schedule, taken | {entry.case_id: place})
            except AssertionError:
                continue
            yield place


@pytest.mark.parametrize("name", PLANNERS)
@pytest.mark.parametrize("in_turn", [True, False])
def test_no_waiting_case_fits_room_that_is_not_held(name, in_turn):
    for seed in range(10):
        random = Random(seed)
        schedule = lists.random_list(random, 14, 6, 5, timed=seed > 1, overnight=True, needs=True)
        # With no turnover, the tests' rule on a patient's two operations is the product's.
        settings = {"planner": name, "treat_in_turn": in_turn, "turnover_minutes": 0}
        schedule.configure(schedule.settings.model_copy(update=settings))
        draft = make_draft(create_planner(name), Problem(schedule))
        for group in draft.groups:
            lists.offer(schedule, group)
        check_schedule(schedule, random)
        for case_id in schedule.waiting:
            entry = schedule.entries[case_id]
            for block in schedule.horizon_blocks():
                if block.block_id not in draft.held and not rules.mismatch(entry.case, block):
                    found = next(places_by_trying_every_start(schedule, entry, block), None)
                    assert found is None, (seed, case_id)


def random_event(random, schedule, number):
    entry = schedule.entries[random.choice(sorted(schedule.entries))]
    about = {"case_id": entry.case_id}
    draw = random.random()
    if entry.offer and draw < 0.8:
        answer = hospital.OfferAccepted if draw < 0.45 else hospital.OfferDeclined
        return answer(offer_id=entry.offer.offer_id, **about)
    if entry.booking and draw < 0.5:
        return hospital.BookingCancelled(by="patient", **about)
    if draw < 0.6:
        return hospital.CaseChanged(**about, **lists.random_needs(random))
    if draw < 0.7:
        return hospital.CaseWithdrawn(**about)
    new = lists.random_case(random, f"new{number}", 5, timed=True)
    return hospital.CaseListed(**dict(new) | lists.random_needs(random))


@pytest.mark.parametrize("name", PLANNERS)
def test_planning_only_what_a_change_reaches_leaves_nobody_out(name):
    for seed in range(6):
        random = Random(seed)
        model = lists.random_list(random, 18, 8, 5, timed=True, overnight=True, needs=True)
        now = dt.datetime.combine(lists.TODAY, dt.time(8), dt.UTC)
        run = Rehearsal.start(ListSettings(**dict(model.settings) | {"planner": name}), now)
        # Each surgeon has blocks of their own, so that only rooms, beds and patients are shared.
        for block in model.blocks.values():
            run.apply(hospital.BlockSet(**dict(block) | {"surgeon": random.choice("stu")}))
        for record in (r for calendar in model.resources.values() for r in calendar.records()):
            run.apply(hospital.ResourceSet(**record.model_dump()))
        for entry in model.entries.values():
            fields = entry.case.model_dump(include=set(hospital.CaseListed.model_fields))
            run.apply(hospital.CaseListed(**fields | {"surgeon": random.choice("stu")}))
        for number in range(25):
            run.plan()
            schedule, held = run.schedule, run.horizon.held.value.by_block
            check_schedule(schedule, random)
            reasons = Reasons(Sketch(schedule), held)
            for case_id in schedule.waiting:
                reason = reasons.unplaced(schedule.entries[case_id])
                assert reason.is_hard or reason is Rule.HELD, (seed, number, case_id)
            run.apply(random_event(random, schedule, number))
        assert run.horizon.replanning.value.dropped_moves == 0
