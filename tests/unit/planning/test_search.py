"""The search for the plain sum: it derives all from the rulebook, compiled or not."""

import os
import subprocess
import sys
from random import Random

import numpy as np
import pytest

from benchmarks import cpsat
from slotwise.domain.records import Block
from slotwise.domain.rulebook.shapes import Quota, Timeline
from slotwise.domain.vocabulary import Wording
from slotwise.planning.grouping import group_moves
from slotwise.planning.lookahead import candidates, forecast
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.search import runner, searcher
from slotwise.planning.lookahead.timed import TimedPlan
from slotwise.planning.objective import Objective, Penalties
from slotwise.planning.sketch import Sketch, chains_of
from tests.support import lists
from tests.support.invariants import check_places
from tests.support.lists import case, day


def search(schedule):
    return TimedPlan(Prices(schedule, Penalties()))


def planned(schedule):
    plan = (timed := search(schedule)).plan([], seed=0)
    assert timed.refused == 0
    assert lists.breach(schedule, plan.places) is None
    return plan.places


def crowded_list(seed, cases=24, **kind):
    kind = {"timed": seed % 5 > 0, "overnight": True, "needs": True} | kind
    return lists.random_list(Random(seed), cases, 10, 4, **kind)


def rooms(names, days=(1,), **fields):
    fields = {"minutes": 120, "start": "08:00"} | fields
    return [Block(block_id=f"{r}{n}", room=r, date=day(n), **fields) for n in days for r in names]


def test_the_ledger_accepts_every_seat_and_finds_no_other():
    for seed in range(60):
        schedule = crowded_list(seed, booked=0.3, linked=0.1 * (seed % 2))
        places = planned(schedule)
        taken = {key: entry.place for key, entry in schedule.entries.items() if entry.place}
        check_places(schedule, taken | places)
        lists.book(schedule, {c: to for c, to in places.items() if c not in taken})
        if not places.keys() & taken:
            sketch = Sketch(schedule)
            for chain in chains_of(schedule, schedule.waiting):
                assert not sketch.place_first(chain, schedule.horizon_blocks()), seed


def test_compiled_or_not_it_gives_the_same_plan(monkeypatch):
    def both(arrays, steps):
        jobs = runner.interpreted(arrays)
        assert jobs["is_seated"].any()
        assert np.array_equal(jobs, runner.compiled(arrays))
        return jobs

    monkeypatch.setattr(searcher, "solve", both)
    for seed in range(4):
        planned(crowded_list(seed, cases=12, booked=0.2, linked=0.1))


def test_with_beds_equipment_and_nights_it_is_level_with_the_reference():
    for seed in range(1, 9):
        schedule = crowded_list(seed, cases=10)
        # The reference's score has no preferences, targets, or price for each day overdue.
        for block in list(schedule.blocks.values()):
            schedule.put_block(block.model_copy(update={"target": None}))
        for entry in list(schedule.entries.values()):
            plain = entry.case.model_copy(update={"preferred": (), "due": day(99)})
            lists.change(schedule, entry.case_id, case=plain)
        reference = cpsat.solve(schedule, {}, seconds=20, workers=1)
        assert cpsat.score(schedule, planned(schedule)) == cpsat.score(schedule, reference), seed


@pytest.fixture
def declare():
    declared = []
    yield lambda shape, code, **how: declared.append(shape(code, Wording("no", "yes"), **how))
    for rule in declared:
        rule.withdraw()


def assert_dates(schedule, expected):
    for places in (planned(schedule), cpsat.solve(schedule, {}, seconds=20, workers=1)):
        assert sorted(lists.days_of(places).items()) == sorted(expected.items())


def test_a_quota_that_only_a_test_knows_is_searched(declare):
    declare(
        Quota,
        "nursing_minutes",
        pools=lambda block, date: [("nursing", date)],
        limit=lambda schedule, pool: 120,
        amount=lambda settings, minutes, complexity: minutes * (1 + 3 * complexity),
        amount_reads=("minutes", "complexity"),
    )
    # The shortest case would be placed first, and would keep the other two out.
    cases = [case("short", minutes=30, complexity=1), case("a", minutes=60), case("b", minutes=60)]
    assert_dates(lists.schedule_of(cases, rooms("AB", days=(1, 2))), {"a": 1, "b": 1, "short": 2})


def test_a_timeline_that_only_a_test_knows_is_searched(declare):
    declare(
        Timeline,
        "anaesthetists",
        reads=("complexity",),
        lines=lambda block, complexity: ["anaesthetist"] * (1 + complexity),
        limit=lambda schedule, line, date: 2,
    )
    cases = [case("both", minutes=90, complexity=1), case("a", minutes=120), case("b", minutes=120)]
    assert_dates(lists.schedule_of(cases, rooms("ABC", days=(1, 2))), {"a": 1, "b": 1, "both": 2})


def test_a_days_cases_follow_each_other_and_a_surgeon_stays_in_one_room():
    cases = [case(f"{s}{n}", minutes=30 + 10 * n, surgeon=s) for s in "st" for n in range(4)]
    schedule = lists.schedule_of(cases, rooms("AB", minutes=300), turnover_minutes=10)
    places = planned(schedule)
    for surgeon in "st":
        own = [places[f"{surgeon}{n}"] for n in range(4)]
        assert len({place.block_id for place in own}) == 1
        assert [place.start_minute - own[0].start_minute for place in own] == [0, 40, 90, 150]


def test_a_booked_patient_moves_only_for_a_gain_of_their_own_and_ties_nobody():
    moved = 0
    for seed in range(12):
        random = Random(seed)
        schedule = lists.random_list(random, 30, 16, 30, timed=True, booked=0.8, needs=True)
        places, objective = planned(schedule), Objective(schedule)
        assert all(len(group) == 1 for group in group_moves(schedule, places))
        for entry in (schedule.entries[c] for c in places if schedule.entries[c].place):
            moved += 1
            assert objective.cost(entry, places[entry.case_id]) < objective.cost(entry, entry.place)
    assert moved > 10


def test_a_replan_prices_only_the_cases_reached_and_keeps_the_others_held_room(monkeypatch):
    blocks = [b for s in "st" for b in rooms(s, days=range(1, 9), minutes=240, surgeon=s)]
    cases = [case(f"{s}{n}", minutes=60, surgeon=s) for s in "st" for n in range(30)]
    schedule = lists.schedule_of(cases, blocks)
    lists.give_history(schedule, {3: 2}, minutes=60)
    expected = list(forecast.placeholders(schedule, forecast.learn(schedule), forecast.Caution()))
    timed = search(schedule)
    first = timed.plan(expected, seed=0)
    lists.book(schedule, first.places)
    lists.add_case(schedule, case("s-urgent", 3, minutes=60, surgeon="s"))

    priced, job_of = [], candidates.job_of
    monkeypatch.setattr(candidates, "job_of", lambda p, c: priced.append(c[0]) or job_of(p, c))
    second = timed.plan(expected, 0, frozenset(c for c in schedule.entries if c[0] == "s"))
    assert lists.days_of(second.places)["s-urgent"] == 2
    assert {entry.case.surgeon for entry in priced} == {"s"}
    theirs = {block_id: held for block_id, held in first.held.items() if block_id[0] == "t"}
    assert theirs
    assert theirs.items() <= second.held.items()


def test_numba_is_loaded_only_on_demand_and_then_finds_the_installed_cache(tmp_path):
    """A read-only install has numba use another folder, as this setting does."""
    runner.warm()
    script = """
import sys
from slotwise.planning.lookahead.search import runner
from tests.unit.planning.test_search import crowded_list, planned
assert planned(crowded_list(1, cases=8)) and "numba" not in sys.modules
runner.warm()
from slotwise.planning.lookahead.search.compiled import solve
assert solve.stats.cache_hits and not solve.stats.cache_misses
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
