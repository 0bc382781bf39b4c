"""A shadow planner sees the list, books nothing, and harms nothing."""

import datetime as dt
import sys
from contextlib import closing

import orjson
import pytest

from slotwise.consent.service import CONSENT
from slotwise.gateway.comparisons import shadow_view
from slotwise.messages import hospital
from slotwise.messages.shadow import ComparisonRequested
from slotwise.patient.service import PATIENT
from slotwise.planning.planner import create_planner
from slotwise.policy import shadow as worker
from slotwise.policy.service import policy
from slotwise.policy.shadow_run import comparison_of
from slotwise.runtime import packing
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.horizon import HORIZON_FOLD, Horizon, horizons
from tests.support.ward import LIST, START, block, case, day, send

PLANNERS = ["fifo", "mappo", "lookahead"]
TWO_PLACES = block(2), block(9), case("routine"), case("urgent", 3, due=day(5))


class Site:
    def __init__(self, directory=None, create=create_planner, **shadow):
        def consumers(store):
            return [PATIENT, CONSENT, policy(store, create), worker.shadow(store, **shadow)]

        self.runtime = Embedded(directory, consumers)

    def close(self):
        self.runtime.close()

    def book(self, *events):
        """Everything but the comparison."""
        send(self.runtime, *events[:-1], more=True)
        send(self.runtime, *events[-1:])
        while sum(map(self.runtime.advance, ("patient", "consent", "policy"))):
            pass

    def given(self, *events):
        self.book(*events)
        self.runtime.drain()

    def open(self, *events, planner="fifo", shadow="lookahead", **settings):
        self.given(hospital.ListConfigured(planner=planner, shadow_planner=shadow, **settings))
        self.given(*events, *[ComparisonRequested()] * bool(shadow))

    @property
    def horizon(self):
        with horizons(self.runtime).open(LIST) as horizon:
            return horizon

    @property
    def view(self):
        return shadow_view(self.horizon)

    def accept(self, *case_ids):
        offers = {c: self.horizon.entries[c].offer.offer_id for c in case_ids}
        self.given(*(hospital.OfferAccepted(case_id=c, offer_id=o) for c, o in offers.items()))

    def dates(self):
        return {c: e.place and e.place.date for c, e in self.horizon.entries.items()}


@pytest.fixture
def runs(monkeypatch):
    """Compares in this process, which is quicker, and notes each time."""
    made = []

    def compare(_, records):
        horizon = Horizon()
        horizon.load(packing.as_bytes(orjson.loads(records)))
        made.append(comparison_of(horizon).model_copy(update={"cpu_seconds": 6}))
        return made[-1]

    monkeypatch.setattr(worker._Shadow, "_compare", compare)
    return made


@pytest.fixture
def site(runs):
    with closing(Site()) as site:
        yield site


def after(**time):
    return hospital.ClockTicked(now=START + dt.timedelta(**time))


def both(comparison, name):
    return comparison.live.measures[name], comparison.shadow.measures[name]


def test_both_planners_decide_the_same_cases_and_only_one_books(site):
    site.open(*TWO_PLACES)

    (latest,) = site.view.days
    assert site.dates() == {"routine": day(2), "urgent": day(9)}
    assert (latest.cases, latest.differing) == (2, 2)
    assert both(latest, "urgent_wait_days") == (9, 2)
    assert both(latest, "routine_wait_days") == (2, 9)
    assert both(latest, "soon_wait_days") == (None, None)
    assert both(latest, "overdue_cases") == (1, 0)
    assert both(latest, "filled_ratio") == (1, 1)
    found = [(each.case_id, each.live, each.shadow) for each in site.view.differences]
    assert found == [("urgent", day(9), day(2)), ("routine", day(2), day(9))]


def test_a_planner_gains_no_shorter_wait_by_leaving_a_patient_out(site):
    site.open(block(2), block(3), case("a", 1, listed=day(-50)), case("b"), case("urgent", 3))

    (latest,) = site.view.days
    assert latest.both_dated["routine_wait_days"] == 1
    assert both(latest, "routine_wait_days") == (52, 53)
    assert both(latest, "urgent_undated_cases") == (1, 0)
    assert both(latest, "routine_undated_cases") == (0, 1)


def test_a_date_is_decided_afresh_for_a_day_and_after_that_a_change_counts_as_a_move(site):
    site.open(block(3), case("routine"))
    site.accept("routine")
    site.given(block(27), case("urgent", 3, due=day(4)), ComparisonRequested())
    assert both(site.view.days[0], "postponed_cases") == (0, 0)
    assert site.view.days[0].differing == 2

    site.given(after(hours=25))

    today, yesterday = site.view.days
    assert (today.date, yesterday.date) == (day(1), day(0))
    assert both(today, "postponed_cases") == (0, 1)
    assert site.view.differences[1].booked == day(3)
    total = site.view.totals["postponed_cases"]
    assert (total.days, total.shadow, total.days_live_better) == (2, 0.5, 1)
    assert site.view.totals["overdue_cases"].days_shadow_better == 2
    assert not site.horizon.acceptances


def test_waits_are_of_the_whole_list_and_not_just_of_those_whom_one_planner_moves(site):
    booked = case("moved", booked_block="b3"), case("stays", booked_block="b20")
    site.open(block(3), block(20), block(27), *booked, case("urgent", 3, due=day(4)))
    assert site.view.days[0].both_dated["routine_wait_days"] == 2
    assert both(site.view.days[0], "routine_wait_days") == (11.5, 23.5)


def test_an_offer_that_is_now_too_near_to_make_again_stays(site):
    site.open(block(3), case("a"), min_notice_days=3)
    site.given(after(hours=20))
    assert [each.cases for each in site.view.days] == [0, 1]


@pytest.mark.parametrize("planner", PLANNERS)
def test_any_planner_shadows_any_other_and_the_list_is_booked_as_without_it(runs, planner):
    def story(shadow):
        calls = []

        def create(name):
            real = create_planner(name)
            plan = real.plan
            real.plan = lambda problem: calls.append(problem.changed) or plan(problem)
            return real

        with closing(Site(create=create)) as site:
            site.open(*TWO_PLACES, block(12, cases=3), planner=planner, shadow=None)
            site.accept("routine")
            site.given(hospital.ListConfigured(shadow_planner=shadow))
            site.given(case("late", 2))
            site.given(after(days=1))
            return calls, site.dates(), site.view

    *alone, _ = story(None)
    for shadow in PLANNERS:
        *shadowed, view = story(shadow)
        assert shadowed == alone
        assert (view.failure, view.days[0].shadow.planner) == (None, shadow)
        assert shadow != planner or view.days[0].differing == 0


def test_the_next_comparison_waits_a_hundred_times_what_the_last_one_cost(site, runs):
    site.open(*TWO_PLACES)
    runs.clear()
    site.given(case("another"), after(seconds=599))
    assert (runs, site.view.next_at) == ([], START + dt.timedelta(seconds=600))
    site.given(after(seconds=600))
    assert (len(runs), site.view.days[0].cases) == (1, 3)
    site.given(after(hours=3))
    assert len(runs) == 1


@pytest.mark.parametrize("is_under_way", [False, True])
def test_an_erased_case_is_gone_even_from_a_comparison_that_was_under_way(site, is_under_way):
    site.open(block(2), block(9), case("case-to-erase"), case("urgent", 3))
    assert len(site.view.differences) == 2
    if is_under_way:
        site.book(ComparisonRequested())
        # The erasure reaches consent's log first, and the planners read the list before it.
        send(site.runtime, hospital.CaseErased(case_id="case-to-erase"))
        assert site.runtime.advance("patient")
        assert site.runtime.advance("shadow")
        site.runtime.drain()
    else:
        site.given(hospital.CaseErased(case_id="case-to-erase"))

    assert [each.case_id for each in site.view.differences] == ["urgent"]
    records = site.runtime.read(HORIZON_FOLD, LIST).records
    assert [key for key, raw in records.items() if b"case-to-erase" in raw] == []


def test_a_request_is_answered_after_a_restart_and_the_days_before_are_kept(runs, tmp_path):
    with closing(Site(tmp_path)) as site:
        site.open(*TWO_PLACES)
        site.book(after(days=1))
        assert site.view.is_under_way
    with closing(Site(tmp_path)) as site:
        site.runtime.drain()
        assert [each.date for each in site.view.days] == [day(1), day(0)]


def test_with_another_shadow_or_none_the_old_comparison_is_not_shown(site):
    site.open(*TWO_PLACES)
    site.book(hospital.ListConfigured(shadow_planner="mappo"))
    assert (site.view.days, site.view.differences) == ([], [])
    site.given(hospital.ListConfigured(shadow_planner=None))
    assert (site.view.days, site.view.is_under_way) == ([], False)


def test_a_planner_that_fails_is_named_without_what_it_said(site, caplog):
    def broken(name):
        raise RuntimeError("urgency " + "of c")

    site.open(*TWO_PLACES)
    assert comparison_of(site.horizon, broken).failure.endswith("fifo failed with RuntimeError")
    assert "urgency of c" not in caplog.text


@pytest.mark.parametrize(
    ("code", "wait_seconds", "failure"),
    [
        ("import time; time.sleep(600)", 0.2, "took too long"),
        ("import os; os.kill(os.getpid(), 9)", 60, "out of time or memory"),
        ("print('nonsense')", 60, "were stopped"),
    ],
)
def test_a_comparison_that_hangs_or_dies_harms_no_booking(code, wait_seconds, failure):
    with closing(Site(command=[sys.executable, "-c", code], wait_seconds=wait_seconds)) as site:
        site.book(hospital.ListConfigured(planner="fifo", shadow_planner="mappo"), block(2))
        site.book(case("a"))
        assert (site.dates(), site.view.is_under_way) == ({"a": day(2)}, True)
        site.runtime.drain()
        assert failure in site.view.failure
        assert (site.dates(), site.view.is_under_way) == ({"a": day(2)}, False)
