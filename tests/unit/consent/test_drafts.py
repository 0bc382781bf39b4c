"""Consent against drafts written by hand: given events, when a draft or an answer, then offers."""

import datetime as dt

import pytest

from slotwise.consent.service import CONSENT
from slotwise.domain.decision import Decision, Draft, Move
from slotwise.domain.entry import Placement
from slotwise.messages import hospital
from slotwise.messages.envelope import Topic, decode
from slotwise.messages.inputs import DraftProposed
from slotwise.patient.service import PATIENT
from slotwise.policy.service import policy
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.horizon import horizons
from tests.support.ward import LIST, START, send


class Ward:
    """Blocks b5 to b9 take one case each, on those days of January. `a` has b6 and `b` has b7."""

    def __init__(self, more_consumers=lambda store: (), **settings):
        self.runtime = Embedded(None, lambda store: [PATIENT, CONSENT, *more_consumers(store)])
        self.send(
            hospital.ListConfigured(**settings),
            *(
                hospital.BlockSet(block_id=f"b{n}", date=f"2027-01-0{n}", cases=1)
                for n in range(5, 10)
            ),
            hospital.CaseListed(case_id="a", urgency=1, booked_block="b6"),
            hospital.CaseListed(case_id="b", urgency=1, booked_block="b7"),
        )

    def send(self, *payloads, **options):
        send(self.runtime, *payloads, **options)
        self.runtime.drain()

    @property
    def horizon(self):
        with horizons(self.runtime).open(LIST) as horizon:
            return horizon

    def move(self, case_id, day):
        entry = self.horizon.entries[case_id]
        return Move(
            case_id=case_id,
            revision=entry.case.revision,
            booked=entry.booking and entry.booking.place,
            to=Placement(block_id=f"b{day}", date=dt.date(2027, 1, day)),
            decision=Decision(planner="test"),
        )

    def propose(self, *groups):
        self.send(hospital.PlanRequested())
        number, draft = self.horizon.replanning.value.requested, Draft(groups=groups)
        proposed = DraftProposed(number=number, run=str(number), part=0, is_last=True, draft=draft)
        self.send(proposed, topic=Topic.INPUTS)

    def answer(self, kind, case_id):
        self.send(kind(case_id=case_id, offer_id=self.horizon.entries[case_id].offer.offer_id))

    def days(self, kind):
        held = {key: getattr(entry, kind) for key, entry in self.horizon.entries.items()}
        return {key: value.place.date.day for key, value in held.items() if value}

    def requests(self):
        messages = (decode(raw.value) for raw in self.runtime.fetch(Topic.EVENTS, 0, 10**6))
        return sum(message.data.TYPE == "replan.requested" for message in messages)


@pytest.fixture
def ward():
    return Ward()


def test_a_patient_keeps_the_old_date_until_the_new_one_is_accepted(ward):
    ward.propose([ward.move("b", 5)])
    assert (ward.days("booking")["b"], ward.days("offer")) == (7, {"b": 5})
    ward.answer(hospital.OfferAccepted, "b")
    assert (ward.days("booking")["b"], ward.days("offer")) == (5, {})


def test_an_offer_to_postpone_ends_when_the_booked_day_begins(ward):
    ward.propose([ward.move("a", 9)])
    ward.send(hospital.ClockTicked(now=dt.datetime(2027, 1, 5, 23, 59, tzinfo=dt.UTC)))
    assert ward.days("offer") == {"a": 9}
    ward.send(hospital.ClockTicked(now=dt.datetime(2027, 1, 6, tzinfo=dt.UTC)))
    assert (ward.days("booking")["a"], ward.days("offer")) == (6, {})


def test_a_swap_commits_only_when_both_have_accepted(ward):
    ward.propose([ward.move("a", 7), ward.move("b", 6)])
    ward.answer(hospital.OfferAccepted, "b")
    assert ward.days("booking") == {"a": 6, "b": 7}
    ward.answer(hospital.OfferAccepted, "a")
    assert ward.days("booking") == {"a": 7, "b": 6}


def test_one_decline_undoes_a_swap_and_that_patient_is_not_asked_to_give_way_again(ward):
    ward.propose([ward.move("a", 7), ward.move("b", 6)])
    ward.answer(hospital.OfferAccepted, "b")
    ward.answer(hospital.OfferDeclined, "a")
    ward.propose([ward.move("a", 9)])
    assert (ward.days("booking"), ward.days("offer")) == ({"a": 6, "b": 7}, {})


def test_a_place_is_not_offered_to_another_while_its_owner_may_still_keep_it(ward):
    ward.propose([ward.move("a", 5)], [ward.move("b", 6)])
    assert ward.days("offer") == {"a": 5}


def test_one_stale_move_does_not_spoil_the_rest_of_a_draft(ward):
    groups = [ward.move("a", 5)], [ward.move("b", 8)]
    ward.send(hospital.CaseChanged(case_id="a", complexity=1))
    ward.propose(*groups)
    assert ward.days("offer") == {"b": 8}


@pytest.mark.parametrize(
    ("settings", "change"),
    [
        ({}, {"pinned": True}),
        ({"frozen_days": 2}, {}),
        ({"max_postponements": 0}, {}),
        ({"min_notice_days": 5}, {}),
        ({}, {"unavailable": ["2027-01-08"]}),
    ],
)
def test_a_planner_cannot_talk_consent_past_a_rule(settings, change):
    ward = Ward(**settings)
    ward.send(hospital.CaseChanged(case_id="a", **change))
    ward.propose([ward.move("a", 8)])
    assert ward.days("offer") == {}


def test_only_a_patient_who_gives_way_is_offered_a_date_beyond_the_horizon():
    ward = Ward(horizon_days=3)
    ward.send(hospital.CaseListed(case_id="new", urgency=1))
    ward.propose([ward.move("new", 8)], [ward.move("a", 8)])
    assert ward.days("offer") == {"a": 8}


def test_an_open_offer_is_replaced_only_for_a_patient_who_has_got_worse(ward):
    ward.propose([ward.move("b", 8)])
    ward.propose([ward.move("b", 5)])
    assert ward.days("offer") == {"b": 8}
    ward.send(hospital.CaseChanged(case_id="b", urgency=3))
    ward.propose([ward.move("b", 5)])
    assert ward.days("offer") == {"b": 5}


def test_changes_share_one_outstanding_request_which_is_repeated_if_nobody_answers(ward):
    ward.send(hospital.ClockTicked(now=START + dt.timedelta(seconds=59)))
    assert ward.requests() == 1
    ward.send(hospital.ClockTicked(now=START + dt.timedelta(seconds=60)))
    assert ward.requests() == 2


def test_a_tick_does_not_split_a_batch_but_one_that_never_ends_is_planned_all_the_same():
    ward = Ward(lambda store: [policy(store)], planner="fifo")
    ward.send(hospital.CaseListed(case_id="c", urgency=1), more=True)
    ward.send(hospital.ClockTicked(now=START + dt.timedelta(seconds=5)))
    assert ward.days("offer") == {}
    ward.send(hospital.ClockTicked(now=START + dt.timedelta(seconds=20)))
    assert ward.days("offer") == {"c": 5}
