"""Estimates on a live list: what they may change, and what they may not."""

import datetime as dt
import random

import pytest

from slotwise.booking import lengths
from slotwise.booking.rehearsal import Rehearsal
from slotwise.consent.service import ConsentState
from slotwise.domain.estimates import PastCase
from slotwise.domain.settings import ListSettings
from slotwise.messages import hospital
from slotwise.messages.lengths import HistoryAdded, HistoryCleared
from slotwise.planning.lengths import learning
from tests.support.invariants import check_schedule
from tests.support.ward import START, Ward, block, case, day


def log(actual, name="log"):
    """Hips that were planned for an hour."""
    return HistoryAdded(
        operations={
            f"{name}{n}": PastCase(procedure="hip", minutes=60, actual_minutes=actual + n % 21 - 10)
            for n in range(63)
        }
    )


def hip(case_id, **fields):
    return case(case_id, **{"procedure": "hip", "minutes": 60} | fields)


def theatre(offset, minutes=180):
    return block(offset, start="08:00", minutes=minutes)


class Desk(Rehearsal):
    def given(self, *events, event_id=""):
        for event in events:
            assert self.apply(event, event_id).refusal is None
        self.plan()
        assert self.horizon.replanning.value.dropped_moves == 0
        check_schedule(self.schedule, random.Random(0))

    def accept(self, *case_ids):
        offers = {key: self.schedule.entries[key].offer.offer_id for key in case_ids}
        self.given(*(hospital.OfferAccepted(case_id=c, offer_id=o) for c, o in offers.items()))

    def minutes(self):
        return {key: entry.case.minutes for key, entry in self.schedule.entries.items()}

    def places(self):
        return {key: entry.place for key, entry in self.schedule.entries.items() if entry.place}


@pytest.fixture
def desk():
    """Two are booked and one is offered in a full block."""
    desk = Desk.start(ListSettings(planner="fifo", lengths="learnt"), START)
    desk.given(theatre(2), *map(hip, "abcd"))
    desk.accept("a", "b")
    return desk


def test_a_new_estimate_changes_no_booking_or_offer_and_only_the_others_minutes(desk):
    before = desk.places()
    desk.given(log(120), hospital.ListConfigured(overrun_risk=0.1))
    assert desk.minutes() == {"a": 60, "b": 60, "c": 60, "d": pytest.approx(120, abs=2)}
    assert desk.schedule.entries["a"].case.estimate.minutes == desk.minutes()["d"]
    # Each of these has the places checked again.
    away = (hospital.CaseUnavailable(case_id=key, dates=[str(day(9))]) for key in "abc")
    desk.given(*away, theatre(2, 185), hospital.CaseChanged(case_id="a", surgeon="new"))
    assert desk.places() == before


def test_a_case_that_loses_its_date_takes_its_estimate_and_an_undo_gives_both_back(desk):
    desk.given(log(120))
    before = desk.places()
    desk.given(hospital.BookingCancelled(case_id="b", by="patient"), event_id="slip")
    assert desk.minutes()["b"] > 110
    desk.given(log(150, "more"), hospital.EventUndone(event_id="slip"))
    assert (desk.places(), desk.minutes()["b"]) == (before, 60)


def test_a_coordinator_keeps_either_length_and_the_hospitals_own_is_never_lost(desk):
    desk.given(log(120), hospital.CaseChanged(case_id="d", lengths="given"))
    assert desk.minutes()["d"] == 60
    desk.given(hospital.CaseChanged(case_id="d", lengths=None))
    desk.given(hospital.CaseChanged(case_id="d", urgency=2))
    assert desk.minutes()["d"] > 110
    assert desk.schedule.entries["d"].case.as_given().minutes == 60
    desk.given(hospital.CaseChanged(case_id="b", lengths="learnt"))
    assert desk.minutes()["b"] > 110
    desk.given(hospital.ListConfigured(lengths="given"))
    assert (desk.minutes()["d"], desk.minutes()["b"] > 110) == (60, True)


def test_a_booking_from_another_system_is_not_refused_for_an_estimate(desk):
    desk.given(log(120), block(40, start="08:00", minutes=120))
    desk.given(hospital.CaseSet(case_id="d", urgency=1, booked_block="b40", booked_start="09:00"))
    desk.given(hip("e", booked_block="b40"))
    assert [desk.places()[key].block_id for key in "de"] == ["b40"] * 2


def test_a_case_with_no_minutes_takes_those_of_its_procedure_but_not_a_mere_guess(desk):
    desk.given(log(120), hip("e", minutes=None), case("f", procedure="unheard of"))
    assert (desk.minutes()["e"] > 110, desk.minutes()["f"]) == (True, None)
    desk.given(HistoryCleared())
    assert [desk.minutes()[key] for key in "de"] == [60, None]


def test_outcomes_are_learnt_from_once_and_an_erased_one_is_forgotten():
    desk = Desk.start(ListSettings(planner="fifo"), START)
    desk.given(*(hip(f"c{n}") for n in range(11)))
    desk.given(*(hospital.CaseCompleted(case_id=f"c{n}", actual_minutes=90) for n in range(10)))
    assert desk.schedule.entries["c10"].case.estimate.minutes > 80
    assert desk.minutes() == {"c10": 60}
    twin = PastCase(procedure="HIP", date=day(0), actual_minutes=90)
    desk.given(HistoryAdded(operations={"twin": twin}))
    assert desk.horizon.lengths.operations == 10
    desk.given(HistoryCleared(), hospital.CaseErased(case_id="c0"))
    assert (desk.horizon.lengths, desk.schedule.entries["c10"].case.estimate) == (None, None)


def test_one_more_outcome_is_learnt_by_the_next_morning(desk):
    desk.given(log(120))
    desk.given(hospital.CaseCompleted(case_id="d", actual_minutes=100))
    assert desk.horizon.lengths.operations == 63
    desk.given(hospital.ClockTicked(now=START + dt.timedelta(days=1)))
    assert (desk.horizon.lengths.operations, lengths.is_due(desk.horizon)) == (64, False)


def test_a_replay_takes_the_estimates_from_the_log_and_learns_nothing(monkeypatch):
    inputs, handle = [], ConsentState.handle
    monkeypatch.setattr(ConsentState, "handle", lambda s, m: inputs.append(m) or handle(s, m))
    with Ward() as ward:
        ward.open(log(80), theatre(2), *map(hip, "abc"), lengths="learnt")
        entries = ward.entries()
    assert {key for key, entry in entries.items() if entry.offer} == {"a", "b"}
    monkeypatch.delattr(learning, "learn")
    again = ConsentState()
    for message in inputs:
        again.edition = message.edition
        handle(again, message)
    assert dict(again.entries) == entries


def test_patients_get_dates_even_if_learning_fails(monkeypatch):
    monkeypatch.setattr(learning, "learn", lambda *_: 1 / 0)
    with Ward() as ward:
        ward.open(log(80), theatre(2), hip("a"), lengths="learnt")
        assert ward.entries()["a"].offer


def something(rng, desk, number):
    schedule = desk.schedule
    key = rng.choice(sorted(schedule.entries) or ["-"])
    offered = rng.choice(sorted(schedule.offered) or [key])
    offer = schedule.entries[offered].offer if offered in schedule.entries else None
    answer = {"case_id": offered, "offer_id": offer.offer_id if offer else "-"}
    block_id, minutes = f"b{rng.randint(4, 7)}", rng.choice([None, 30, 60, 90])
    return rng.choice(
        [
            *[hip(f"c{number}", urgency=rng.choice([1, 1, 3]), minutes=minutes)] * 4,
            *[hospital.OfferAccepted(**answer)] * 3,
            hospital.OfferDeclined(**answer),
            hospital.CaseChanged(case_id=key, minutes=minutes),
            hospital.CaseChanged(case_id=key, lengths=rng.choice([None, "given", "learnt"])),
            hospital.CaseChanged(case_id=key, urgency=3),
            hospital.BookingCancelled(case_id=key, by="hospital"),
            hospital.BookingOverridden(case_id=key, block_id=block_id, reason="imported"),
            hospital.BookingOverridden(case_id=key, block_id=block_id, reason="other"),
            hospital.EventUndone(event_id=f"e{number - rng.randint(1, 4)}"),
            hospital.ListConfigured(lengths=rng.choice(["given", "learnt"])),
            theatre(rng.randint(4, 7), rng.choice([200, 260])),
            rng.choice([log(rng.choice([40, 100])), HistoryCleared()]),
        ]
    )


@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])
def test_whatever_happens_nothing_is_overbooked_and_learning_moves_nobody(planner):
    rng, settings = (
        random.Random(planner),
        ListSettings(planner=planner, overrun_risk=0.3),
    )
    desk = Desk.start(settings, START)
    desk.given(log(80), *(theatre(n, 240) for n in range(4, 8)))
    for number in range(60):
        desk.apply(something(rng, desk, number), f"e{number}")
        if lengths.is_due(desk.horizon):
            before = desk.places()
            desk._decide(lengths.learn(desk.horizon, 0))
            assert desk.places() == before
        desk.given()
