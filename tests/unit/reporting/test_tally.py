"""Whatever happens on a list, reports are counted from what its cases say happened."""

import datetime as dt
import random
from collections import Counter
from contextlib import closing

import pytest

from slotwise.consent.service import CONSENT, ConsentState
from slotwise.domain.reporting.facts import Loss, Operation, Session, Sitting
from slotwise.messages import hospital
from slotwise.messages.envelope import Topic
from slotwise.patient.service import PATIENT
from slotwise.policy.service import policy
from slotwise.runtime import horizon as stored
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.folding import Folder
from slotwise.runtime.sqlite import SqliteStore
from slotwise.runtime.tables import parse_row
from slotwise.runtime.tally import tallies
from tests.simulation.random_hospital import SEEDS, START, RandomHospital
from tests.support.ward import LIST, Ward, block, case, day, send


def facts(store, table, model):
    records = store.read("consent", LIST).records
    return {k[len(table) :]: parse_row(model, v) for k, v in records.items() if k.startswith(table)}


def check(runtime, horizon, seen):
    operations = facts(runtime, "tally-operation/", Operation)
    losses = facts(runtime, "tally-loss/", Loss)
    for record in (*horizon.entries.values(), *horizon.closed.values()):
        serial, entry = str(record.case.serial), record
        outcome = "awaiting" if getattr(record, "awaiting", False) else None
        if hasattr(record, "outcome"):
            entry = record.as_entry()
            if record.outcome == "completed":
                outcome = "assumed" if record.is_assumed else "completed"
        assert (serial in operations and operations[serial].outcome) == (outcome or False)
        own = [loss for key, loss in losses.items() if key.partition("/")[0] == serial]
        ours = [each for each in own if each.kind in ("hospital", "postponed")]
        ours += [each for each in own if each.reason == "imported"]
        assert sum(each.reason != "undone" for each in ours) == entry.postponements
        seen.update(filter(None, [outcome, *(each.kind for each in own)]))
    for fact in (*operations.values(), *losses.values()):
        assert fact.case_id in (None, *horizon.entries, *horizon.closed)
    sessions = facts(runtime, "tally-session/", Session)
    for each in horizon.blocks.values():
        if START.date() <= each.date <= horizon.schedule.today:
            assert sessions[f"{each.date}/{each.block_id}"].minutes == each.minutes


@pytest.mark.parametrize("seed", SEEDS)
def test_the_facts_agree_with_the_cases_and_no_restart_changes_them(seed):
    world, seen = RandomHospital(random.Random(seed), "fifo"), Counter()
    with closing(Embedded(None, lambda store: [PATIENT, CONSENT, policy(store)])) as runtime:
        replicas, event = stored.horizons(runtime), world.settings()
        for step in range(250):
            send(runtime, event, id=f"e{step}", time=START, actor="test")
            runtime.drain()
            with replicas.open(LIST) as horizon:
                if step % 10 == 9:
                    check(runtime, horizon, seen)
                event = world.event(horizon)
        send(runtime, hospital.ClockTicked(now=world.now + dt.timedelta(days=10)))
        runtime.drain()
        with replicas.open(LIST) as horizon:
            check(runtime, horizon, seen)
        assert seen["assumed"] or seen["awaiting"], "too little happened to prove anything"

        inputs = runtime.fetch(Topic.INPUTS, 0, 100_000)
        with closing(SqliteStore(None)) as again:
            for start in range(0, len(inputs), 50):
                again.commit("consent", 0, Folder(CONSENT, again).step(inputs[start : start + 50]))
            first, second = (
                {
                    k: v
                    for k, v in store.read("consent", LIST).records.items()
                    if k.startswith("tally-")
                }
                for store in (runtime, again)
            )
        assert first == second


def tick(offset):
    return hospital.ClockTicked(now=dt.datetime.combine(day(offset), dt.time(8), dt.UTC))


def book(case_id, offset, reason="other"):
    return hospital.BookingOverridden(case_id=case_id, block_id=f"b{offset}", reason=reason)


def figures(ward, *names):
    with tallies(ward.runtime).open(LIST) as tally:
        found = tally.period(day(0), day(200)).figures()
    return tuple(found[name].value for name in names)


def test_numbers_outlive_closed_cases_and_blocks_and_the_id_can_still_be_erased(monkeypatch):
    monkeypatch.setattr(stored, "CLOSED_CASES_KEPT", 4)
    with Ward() as ward:
        ward.open(block(2, cases=8), *(case(f"case-{n}", booked_block="b2") for n in range(4)))
        for offset in (3, 100):
            ward.given(tick(offset))
        for name in "abcd":
            ward.given(case(name), hospital.CaseWithdrawn(case_id=name))
        ward.given(hospital.CaseErased(case_id="case-0"))

        state = ConsentState()
        state.load(ward.records("consent"))
        assert (list(state.closed), len(state.blocks)) == (list("abcd"), 0)
        assert figures(ward, "operations", "places_used", "median_notice") == (4, 0.5, None)
        assert b"case-0" not in b"".join(ward.records("consent").values())


@pytest.mark.parametrize(
    ("earlier", "in_turn"),
    [
        ({}, 0),
        ({"booked_block": "b9"}, 0),
        ({"booked_block": "b2"}, 1),
        ({"listed": day(0)}, 1),
        ({"urgency": 2}, 1),
        ({"surgeon": "Other"}, 1),
        ({"ready": False}, 1),
        ({"earliest": day(3)}, 1),
        ({"unavailable": [day(2)]}, 1),
    ],
)
def test_only_an_equal_who_could_have_come_is_passed_over(earlier, in_turn):
    with Ward() as ward:
        ward.open(block(2, cases=2), block(9), approval="manual")
        ward.given(case("first", **{"surgeon": "Hip", "listed": day(-9)} | earlier))
        ward.given(case("second", surgeon="Hip", booked_block="b2"), tick(60))
        operations = facts(ward.runtime, "tally-operation/", Operation).values()
        assert [each.in_turn for each in operations if each.case_id == "second"] == [in_turn]


@pytest.mark.parametrize(
    ("then", "kept"),
    [
        ([], None),
        ([tick(13)], 0),
        ([book("a", 9)], 1),
        ([book("a", 20)], 0),
        ([book("a", 9), book("a", 20)], 0),
        ([book("a", 9), book("a", 20, "patient_request")], 1),
        ([book("a", 9), tick(9), hospital.CaseMissed(case_id="a", reason="did_not_attend")], 1),
        ([hospital.CaseWithdrawn(case_id="a"), tick(13)], None),
        ([tick(13), hospital.CaseWithdrawn(case_id="a")], 0),
    ],
)
def test_a_guarantee_is_kept_by_a_date_in_time_that_the_hospital_holds_to(then, kept):
    with Ward() as ward:
        ward.open(*map(block, (2, 9, 20)), approval="manual", rebook_guarantee_days=10)
        ward.given(case("a", booked_block="b2"), hospital.BlockCancelled(block_id="b2"), *then)
        assert figures(ward, "guarantee_kept") == (kept,)


@pytest.mark.parametrize(
    ("cases", "overrun"),
    [
        ([(0, 110, 130), (120, 120, 120)], 20),
        ([(0, 110, 80), (120, 120, 140)], 0),
        ([(0, 30, 90), (180, 60, 75)], 15),
        ([(None, 110, 130), (None, 120, 120)], 20),
        ([(0, 110, 300), (120, 120, None)], None),
    ],
)
def test_a_block_finishes_late_by_its_actual_lengths_turnover_and_gaps(cases, overrun):
    where = {"date": day(0), "surgeon": None, "block_id": "b"}
    session = Session(
        **where, room=None, minutes=240, cases=None, opens_minute=0, turnover_minutes=10
    )
    alike = {"case_id": None, "outcome": "completed", "urgency": 1}
    alike |= {"waited_days": 0, "is_after_due": False}
    operations = [
        Operation(**where, **alike, start_minute=at, planned_minutes=plan, actual_minutes=took)
        for at, plan, took in cases
    ]
    assert Sitting.of(session, operations).overrun_minutes == overrun
