"""Random events through the real handlers, with crashes, repeats and any order of service.

SLOTWISE_TEST_SEEDS=500 makes a longer run.
"""

import random
from collections import Counter
from contextlib import closing, suppress

import pytest

from slotwise.consent.service import CONSENT
from slotwise.domain.entry import Booking
from slotwise.domain.records import ListedCase
from slotwise.messages import events, hospital
from slotwise.messages.envelope import Topic, decode
from slotwise.patient.service import PATIENT
from slotwise.policy.service import policy
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.folding import Folder
from slotwise.runtime.horizon import horizons
from slotwise.runtime.ports import Outgoing, Unavailable
from slotwise.runtime.sqlite import SqliteStore
from slotwise.runtime.tables import parse_row
from tests.simulation.random_hospital import SEEDS, START, RandomHospital, reckless_policy
from tests.support.invariants import check_schedule
from tests.support.ward import LIST, send

STEPS = 300


class Run:
    def __init__(self, directory, planner, seed):
        self.directory, self.planner = directory, planner
        self.rng = random.Random(f"{planner} {seed}")
        self.hospital = RandomHospital(self.rng, "fifo" if planner == "reckless" else planner)
        self.sent = []
        self.runtime = None
        self.restart()

    def restart(self):
        def consumers(store):
            planning = (
                reckless_policy(store, self.rng) if self.planner == "reckless" else policy(store)
            )
            return [PATIENT, CONSENT, planning]

        if self.runtime:
            self.runtime.close()
        self.runtime = Embedded(self.directory, consumers)
        self.horizons = horizons(self.runtime)

    def send(self, data, **envelope):
        usual = {"id": f"e{len(self.sent)}", "time": START, "actor": "test"}
        self.sent += send(self.runtime, data, **usual | envelope)

    def fail_before_commit(self, service):
        def broken(*_):
            raise Unavailable("the disk is full")

        self.runtime.commit = broken
        with suppress(Unavailable):
            self.runtime.advance(service)
        del self.runtime.commit

    def play(self):
        rng, services = self.rng, ["patient", "consent", "policy", "consent"]
        self.send(self.hospital.settings(), source="/slotwise/gateway")
        for _ in range(STEPS):
            with self.horizons.open(LIST) as horizon:
                check_schedule(horizon.schedule, rng)
                data = self.hospital.event(horizon)
            if isinstance(data, hospital.ClockTicked) and rng.random() < 0.5:
                # The ticker's own, which is not checked for repeats and gets no result.
                self.send(data, actor="")
            else:
                self.send(data, more=rng.random() < 0.15)
            fault = rng.random()
            if fault < 0.06:
                self.runtime.publish([Outgoing.of(Topic.HOSPITAL, rng.choice(self.sent))])
            elif fault < 0.09 and (forwarded := self.runtime.fetch(Topic.INPUTS, 0, 10**6)):
                # What a worker does that crashed between publishing and saving.
                self.runtime.publish(
                    [Outgoing(Topic.INPUTS, raw.key, raw.value) for raw in forwarded[-5:]]
                )
            elif fault < 0.12:
                self.fail_before_commit(rng.choice(services))
            elif fault < 0.14:
                self.restart()
            for service in services:
                if rng.random() < 0.75:
                    self.runtime.advance(service)
        # It ends any batch that is still open.
        self.send(hospital.PlanRequested())
        self.runtime.drain()

    def log(self, topic):
        return [decode(raw.value) for raw in self.runtime.fetch(topic, 0, 10**6)]


def check_each_event_had_one_effect(run, log):
    settled = [m.data for m in log if isinstance(m.data, events.EventSettled)]
    decided = Counter(result.event_id for result in settled if result.status != "duplicate")
    assert decided == Counter(message.id for message in run.sent if message.actor)


def check_every_booking_has_consent(run, log):
    sent = {message.id: message.data for message in run.sent}
    accepted = {(d.case_id, d.offer_id) for d in sent.values() if type(d) is hospital.OfferAccepted}
    offers = {m.data.offer.offer_id: m.data.offer for m in log if type(m.data) is events.OfferMade}
    dates = {}
    for message in log:
        if isinstance(made := message.data, events.BookingMade):
            case_id, booking, cause = made.entry.case_id, made.booking, sent[message.causation_id]
            if made.restored:
                assert type(cause) is hospital.EventUndone
            elif booking.override:
                asked_for = getattr(cause, "block_id", None) or made.entry.case.booked_block
                assert (cause.case_id, asked_for) == (case_id, booking.place.block_id)
            else:
                assert (case_id, booking.offer_id) in accepted
                assert offers[booking.offer_id].place == booking.place
            dates[case_id] = booking.place.date
        is_undo = type(sent.get(message.causation_id)) is hospital.EventUndone
        if isinstance(made, events.CaseEvent) and (held := made.entry.booking) and not is_undo:
            assert held.place.date == dates[message.data.entry.case_id]
    assert dates, "the run booked nobody, and so proves nothing"


def check_no_case_is_lost(log, horizon):
    expected = set()
    for message in log:
        data = message.data
        if isinstance(data, events.CaseUpdated):
            expected.add(data.entry.case_id)
        elif isinstance(data, events.EventSettled) and data.event_type == "case.listed":
            assert data.status != "applied" or data.case_id in expected
        elif isinstance(data, events.CaseLeft):
            expected.remove(data.entry.case_id)
    assert set(horizon.entries) == expected


def check_cases_left_for_a_reason(run, log):
    sent = {message.id: message.data for message in run.sent}
    for message in log:
        if isinstance(left := message.data, events.CaseLeft):
            cause = sent[message.causation_id]
            asked = isinstance(
                cause, hospital.CaseWithdrawn | hospital.CaseCompleted | hospital.CaseErased
            )
            is_undo = isinstance(cause, hospital.EventUndone)
            if not (is_undo or (asked and cause.case_id == left.entry.case_id)):
                assert left.entry.booking.place.date < left.today


def check_a_fresh_fold_agrees(run):
    for fold, output in ((PATIENT, Topic.INPUTS), (CONSENT, Topic.EVENTS)):
        with closing(SqliteStore(None)) as empty:
            step = Folder(fold, empty).step(run.runtime.fetch(fold.topic, 0, 10**6))
        records = {key: value for key, value in step.saves[0].changes.items() if value is not None}
        assert records == run.runtime.read(fold.name, LIST).records
        published = {raw.value for raw in run.runtime.fetch(output, 0, 10**6)}
        assert {out.value for out in step.outputs if out.topic == output} <= published


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead", "reckless"])
def test_nobody_is_overbooked_booked_without_consent_or_lost(tmp_path, caplog, planner, seed):
    run = Run(tmp_path, planner, seed)
    run.play()
    log = run.log(Topic.EVENTS)
    assert caplog.text == "", "a handler or a planner failed"
    with closing(run.runtime), run.horizons.open(LIST) as horizon:
        check_schedule(horizon.schedule, run.rng)
        check_each_event_had_one_effect(run, log)
        check_every_booking_has_consent(run, log)
        check_no_case_is_lost(log, horizon)
        check_cases_left_for_a_reason(run, log)
        check_a_fresh_fold_agrees(run)
        records = run.runtime.read("patient", LIST).records
        held = {
            k[5:]: parse_row(ListedCase, r) for k, r in records.items() if k.startswith("case/")
        }
        assert held == {key: entry.case for key, entry in horizon.entries.items()}
        assert horizon.replanning.value.settled == horizon.replanning.value.wanted
        assert bool(horizon.replanning.value.dropped_moves) == (planner == "reckless")


def test_the_checker_sees_a_planted_double_booking(tmp_path):
    run = Run(tmp_path, "fifo", 0)
    run.send(hospital.ListConfigured(planner="fifo"))
    run.send(hospital.BlockSet(block_id="b", date="2027-03-25", cases=1))
    run.send(hospital.CaseListed(case_id="a", urgency=1))
    run.send(hospital.CaseListed(case_id="b", urgency=1))
    run.runtime.drain()
    with closing(run.runtime), run.horizons.open(LIST) as horizon:
        schedule = horizon.schedule
        booking = Booking(place=schedule.entries["a"].offer.place, revision=1, override="other")
        schedule.put_entry(schedule.entries["b"].model_copy(update={"booking": booking}))
        with pytest.raises(AssertionError, match="too many cases"):
            check_schedule(schedule, run.rng)
