"""The planner against brute force, and its repairs against solving afresh."""

from itertools import permutations, product
from random import Random

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from slotwise.domain import rules
from slotwise.domain.vocabulary import Rule
from slotwise.planning.lookahead import create
from slotwise.planning.lookahead.counted import CountedPlan
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.transport import Transport
from slotwise.planning.objective import Objective, Penalties
from slotwise.planning.planner import Problem
from slotwise.planning.sketch import Sketch, chains_of
from tests.support import lists


def never_postponing(schedule, **settings):
    schedule.configure(schedule.settings.model_copy(update={"max_postponements": 0, **settings}))


def seat_in_some_order(schedule, moves):
    """Places for chains in the given blocks. If any starts work, some order finds some."""
    for order in permutations(moves):
        sketch = Sketch(schedule)
        for chain, _ in moves:
            sketch.lift(chain)
        for chain, block in order:
            places = sketch.ledger.fit([entry.case for entry in chain], block)
            if places is Rule.FULL or places is Rule.SURGEON_MINUTES:
                return None
            if places is Rule.OVERLAP:
                break
            sketch.place(chain, places)
        else:
            return sketch.places
    return None


def brute_force(schedule):
    def may_take(entry, block):
        return not (
            rules.cannot_move(schedule, entry)
            or rules.mismatch(entry.case, block)
            or rules.cannot_offer(schedule, entry, block.date)
            or (entry.place and block.date >= entry.place.date)
        )

    objective, chains = Objective(schedule), chains_of(schedule, schedule.entries)
    options = [
        [None, *(b for b in schedule.horizon_blocks() if all(may_take(e, b) for e in chain))]
        for chain in chains
    ]
    plans = (
        seat_in_some_order(schedule, [pair for pair in zip(chains, blocks, strict=True) if pair[1]])
        for blocks in product(*options)
    )
    return min(objective.total(places) for places in plans if places is not None)


@pytest.mark.parametrize(
    "kind",
    [
        {"timed": False},
        {"timed": False, "linked": 0.3},
        {"timed": True},
        {"timed": True, "linked": 0.3},
    ],
    ids=str,
)
def test_a_small_list_gets_the_plan_that_brute_force_finds(kind):
    for seed in range(25):
        schedule = lists.random_list(Random(seed), cases=5, blocks=3, days=4, **kind)
        never_postponing(schedule, treat_in_turn=False)
        places = create().plan(Problem(schedule)).places
        assert lists.breach(schedule, places) is None, seed
        assert Objective(schedule).total(places) == brute_force(schedule), seed


def assignment_cost(rows, limits, targets, surcharge):
    seats = [
        (b, surcharge * (n >= targets[b])) for b in range(len(limits)) for n in range(limits[b])
    ]
    costs = np.array([[row[b] + extra for b, extra in seats] for row in rows])
    return costs[linear_sum_assignment(costs)].sum()


@pytest.mark.parametrize("initial", [0, 30, 130])
def test_the_flow_stays_optimal_as_items_come_and_go(initial):
    random = np.random.default_rng(initial)
    limits = np.append(random.integers(0, 4 + initial // 6, 9), 50 + initial)
    targets = np.minimum(limits, limits - random.integers(0, 3, 10)).clip(0)

    def new_row():
        row = np.arange(10) * random.integers(1, 6) + random.integers(0, 8, 10) / 2
        row[:9][random.random(9) < 0.3] = np.inf
        return row

    rows = {slot: new_row() for slot in range(initial)}
    flow = Transport(limits, targets, 3, np.array(list(rows.values())).reshape(initial, 10))
    for _ in range(50):
        if len(rows) > 1 and random.random() < 0.45:
            flow.remove(slot := int(random.choice(list(rows))))
            del rows[slot]
        else:
            row = new_row()
            rows[flow.add(row)] = row
        loads = np.bincount(flow.bin_of[list(rows)], minlength=10)
        cost = sum(row[flow.bin_of[slot]] for slot, row in rows.items())
        assert (loads <= limits).all()
        assert cost + 3 * (loads - targets).clip(0).sum() == assignment_cost(
            rows.values(), limits, targets, 3
        )


@pytest.mark.parametrize("seed", range(6))
def test_a_repaired_plan_costs_the_same_as_a_fresh_one(seed):
    random = Random(seed)
    schedule = lists.random_list(random, cases=40, blocks=12, days=10, timed=False, booked=0.4)
    never_postponing(schedule)
    prices = Prices(schedule, Penalties())
    flow, changed = CountedPlan(prices, []), frozenset()
    for step in range(40):
        if not flow.repair(changed, []):
            flow = CountedPlan(prices, [])
        places, fresh = flow.places(), CountedPlan(prices, []).places()
        assert lists.breach(schedule, places) is None
        assert Objective(schedule).total(places) == Objective(schedule).total(fresh)

        # A plan may be refused, and the cache must not assume otherwise.
        taken = places if random.random() < 0.6 else {}
        lists.book(schedule, taken)
        case_id = random.choice(sorted(schedule.entries))
        match random.choice(["list", "withdraw", "escalate", "decline"]):
            case "list":
                case_id = f"new{step}"
                lists.add_case(schedule, lists.random_case(random, case_id, 10, timed=False))
            case "withdraw":
                schedule.drop_entry(case_id)
            case "escalate":
                lists.escalate(schedule, case_id)
            case "decline":
                lists.change(schedule, case_id, declined=(lists.day(random.randint(1, 10)),))
        changed = frozenset({case_id, *taken})
