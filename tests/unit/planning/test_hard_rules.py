"""Whatever the list, a plan keeps the hard rules, and its draft loses none of it."""

from random import Random
from types import SimpleNamespace

import pytest

from slotwise.planning.drafting import make_draft
from slotwise.planning.planner import Problem, create_planner
from tests.support import lists
from tests.support.invariants import check_schedule


def awkward_list(seed):
    random = Random(seed)
    timed = seed % 3 > 0
    schedule = lists.random_list(
        random,
        16,
        9,
        5,
        timed=timed,
        booked=0.4,
        linked=0.2 * (seed % 2),
        overnight=True,
        needs=seed % 5 > 1,
    )
    if seed % 4 == 0:
        lists.give_history(schedule, {3: 1, 2: 1}, minutes=60 * timed)
    for case_id in random.sample(sorted(schedule.entries), 3):
        lists.escalate(schedule, case_id)
    return schedule


@pytest.mark.parametrize("name", ["fifo", "mappo", "lookahead"])
def test_consent_would_accept_every_move_of_every_plan(name):
    for seed in range(24):
        schedule = awkward_list(seed)
        # The second round meets the first one's open offers, some to patients who have got worse.
        for _ in range(2):
            before = dict(schedule.entries)
            plan = create_planner(name).plan(Problem(schedule))
            places, decided = (
                plan.places,
                SimpleNamespace(name=name, plan=lambda _, plan=plan: plan),
            )
            draft = make_draft(decided, Problem(schedule))
            assert schedule.entries == before
            assert lists.breach(schedule, places) is None, seed
            assert {m.case_id: m.to for group in draft.groups for m in group} == places, seed
            assert not draft.dropped, seed
            for group in draft.groups:
                moves = {move.case_id: move.to for move in group}
                assert lists.breach(schedule, moves) is None, seed
                lists.offer(schedule, group)
            check_schedule(schedule, Random(seed))
            for case_id in sorted(schedule.offered)[:2]:
                lists.escalate(schedule, case_id)


@pytest.mark.parametrize("name", ["fifo", "mappo", "lookahead"])
def test_the_order_in_which_a_list_was_loaded_makes_no_difference(name):
    for seed in range(6):
        schedule, reloaded = awkward_list(seed), awkward_list(seed)
        for entry in reversed(schedule.entries.values()):
            reloaded.put_entry(entry)
        plans = [create_planner(name).plan(Problem(s)) for s in (schedule, reloaded)]
        assert plans[0] == plans[1], seed
