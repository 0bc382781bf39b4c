"""Which moves are tied together, and which dates are not offered back."""

import pytest

from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.decision import Decision, Draft, Move
from slotwise.domain.entry import Placement
from slotwise.domain.settings import ListSettings
from slotwise.messages import hospital
from slotwise.planning.drafting import Drafter
from slotwise.planning.planner import Plan
from tests.support.ward import START, block, case, day


class Wishes:
    name = "fifo"

    def __init__(self, **days):
        self.places = {c: Placement(block_id=f"b{n}", date=day(n)) for c, n in days.items()}

    def plan(self, _):
        return Plan(dict(self.places))


def listed(*events, **settings):
    rehearsal = Rehearsal.start(ListSettings(**settings), START)
    for event in events:
        assert rehearsal.apply(event).refusal is None
    return rehearsal


def offered(rehearsal):
    entries = rehearsal.schedule.entries.values()
    return {e.case_id: set(e.offer.partners) for e in entries if e.offer}


def test_a_move_into_a_place_that_someone_would_merely_leave_waits_until_they_have_left():
    booked = case("a", booked_block="b5"), case("b", booked_block="b9")
    ward = listed(block(2), block(5), block(9), *booked, case("new"))
    ward.plan(Wishes(new=9, b=5, a=2))
    assert offered(ward) == {"a": set()}
    assert ward.horizon.replanning.value.dropped_moves == 0
    offer_id = ward.schedule.entries["a"].offer.offer_id
    ward.apply(hospital.OfferAccepted(case_id="a", offer_id=offer_id))
    assert ward.needs_plan
    ward.plan(Wishes(new=9, b=5))
    assert offered(ward) == {"b": set()}


def test_whoever_gives_way_may_have_the_place_of_the_patient_they_give_it_to():
    ward = listed(block(2), block(9), case("a", booked_block="b2"), case("u", 3, booked_block="b9"))
    ward.plan(Wishes(a=9, u=2))
    assert offered(ward) == {"a": {"u"}, "u": {"a"}}


def crowded(giving_way):
    others = [case(f"r{n}", minutes=60, booked_block="b2") for n in range(giving_way)]
    room = {"minutes": 60 * giving_way}
    ward = listed(block(2, **room), block(9, **room), *others, case("u", 3, **room))
    return ward, Wishes(**{other.case_id: 9 for other in others}, u=2)


@pytest.mark.parametrize(("giving_way", "offers"), [(3, 4), (4, 0)])
def test_a_group_has_at_most_four_patients_and_nobody_gives_way_in_vain(giving_way, offers):
    ward, wishes = crowded(giving_way)
    ward.plan(wishes)
    assert len(offered(ward)) == offers
    assert ward.horizon.replanning.value.dropped_moves == 0


def test_consent_refuses_a_larger_group_whoever_drafted_it(monkeypatch):
    ward, wishes = crowded(4)
    entries, decision = ward.schedule.entries, Decision(planner="fifo")
    moves = [
        Move(case_id=c, revision=1, booked=entries[c].booked, to=place, decision=decision)
        for c, place in wishes.places.items()
    ]
    monkeypatch.setattr(Drafter, "draft", lambda *_: Draft(groups=(tuple(moves),)))
    ward.plan(wishes)
    assert offered(ward) == {}


def test_linked_cases_are_offered_together_however_many():
    chain = [case(f"c{n}", after=f"c{n - 1}" if n else None) for n in range(6)]
    ward = listed(block(2, cases=6), *chain, planner="fifo")
    ward.plan()
    assert len(offered(ward)["c0"]) == 5


@pytest.mark.parametrize("planner", ["mappo", "lookahead"])
@pytest.mark.parametrize("reason", ["patient_request", "imported"])
def test_a_patient_who_was_moved_is_not_offered_the_old_date_back(planner, reason):
    volunteer = case("a", 3, short_notice=True, booked_block="b3", due=day(10))
    ward = listed(block(3), block(20), volunteer, planner=planner)
    ward.apply(hospital.BookingOverridden(case_id="a", block_id="b20", reason=reason))
    ward.plan()
    assert offered(ward) == {}
    ward.plan(Wishes(a=3))
    assert offered(ward) == {}


def test_a_patient_who_asks_for_another_date_than_the_one_offered_has_declined_it():
    ward = listed(block(3), block(20), case("a"), planner="fifo")
    ward.plan()
    ward.apply(hospital.BookingOverridden(case_id="a", block_id="b20", reason="patient_request"))
    entry = ward.schedule.entries["a"]
    assert (entry.declined, entry.declines) == ((day(3),), 0)
