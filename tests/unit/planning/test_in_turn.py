"""In minutes, urgency and time waited decide the order, and length only who fills a gap."""

from itertools import pairwise, permutations, product
from random import Random

import pytest

from slotwise.domain.records import Block
from slotwise.planning.lookahead import create
from slotwise.planning.lookahead.packing import knapsack
from slotwise.planning.planner import Problem
from tests.support import lists
from tests.support.lists import case, day


def dates(cases, blocks, **settings):
    schedule = lists.schedule_of(cases, blocks, **settings)
    plan = create().plan(Problem(schedule))
    assert lists.breach(schedule, plan.places) is None
    assert plan.held == {}
    return lists.days_of(plan.places)


def one_block(minutes, on=1):
    return [Block(block_id="only", date=day(on), start="08:00", minutes=minutes)]


@pytest.mark.parametrize(("room", "long", "short"), [(240, 215, 60), (480, 470, 15), (90, 61, 30)])
@pytest.mark.parametrize("due", [-400, 1, 200])
def test_an_overdue_urgent_case_is_not_left_out_for_shorter_routine_ones(room, long, short, due):
    routine = [case(f"r{n}", minutes=short, due=day(due)) for n in range(8)]
    urgent = case("urgent", 3, minutes=long, listed=day(-40))
    assert dates([*routine, urgent], one_block(room)) == {"urgent": 1}


@pytest.mark.parametrize("urgency", [1, 2, 3])
@pytest.mark.parametrize("waited", [2, 28, 315])
def test_a_long_wait_is_not_passed_over_for_two_cases_that_pack_better(urgency, waited):
    new = [case(name, urgency, minutes=120, listed=day(-1)) for name in "ab"]
    old = case("old", urgency, minutes=130, listed=day(-waited))
    assert dates([*new, old], one_block(240), horizon_days=90) == {"old": 1}


def test_a_short_case_fills_a_gap_that_nobody_ahead_can_use():
    lengths = {"first": 150, "second": 120, "third": 60, "fourth": 60}
    cases = [case(name, minutes=minutes) for name, minutes in lengths.items()]
    assert dates(cases, one_block(240)) == {"first": 1, "third": 1}


def test_nobody_gets_a_date_that_someone_ahead_could_have_had():
    for seed in range(20):
        random = Random(seed)
        cases = [
            case(f"c{n}", random.randint(1, 3), minutes=random.randint(20, 230), listed=day(-n))
            for n in range(14)
        ]
        given = dates(cases, lists.daily_blocks(4, minutes=240, start="08:00"))
        free = dict.fromkeys(range(1, 5), 240)
        for one in sorted(cases, key=lambda one: (-one.urgency, one.listed)):
            first = next((number for number, left in free.items() if left >= one.minutes), None)
            assert given.get(one.case_id) == first, seed
            free[first] = free.get(first, 0) - one.minutes


def test_due_dates_that_can_all_be_met_are_met_whoever_was_listed_first():
    for dues in permutations(range(1, 5)):
        cases = [case(f"due{n}", minutes=200, due=day(n)) for n in dues]
        given = dates(cases, lists.daily_blocks(4, minutes=240, start="08:00"))
        assert given == {f"due{n}": n for n in dues}


@pytest.mark.parametrize("seed", range(6))
def test_due_dates_are_met_where_only_a_perfect_packing_meets_them(seed):
    random, cases = Random(seed), []
    for number in range(1, 6):
        cuts = [0, *sorted(random.sample(range(30, 240, 15), 2)), 240]
        for begin, end in pairwise(cuts):
            due = day(random.randint(number, 5))
            cases.append(case(f"c{len(cases)}", random.randint(1, 3), minutes=end - begin, due=due))
    random.shuffle(cases)
    given = dates(cases, lists.daily_blocks(7, minutes=240, start="08:00"))
    assert all(day(given[one.case_id]) <= one.due for one in cases)


def test_a_due_date_takes_a_case_no_further_forward_than_it_must_go():
    cases = [*(case(name, minutes=200) for name in "abc"), case("due", minutes=200, due=day(3))]
    given = dates(cases, lists.daily_blocks(4, minutes=240))
    assert given == {"a": 1, "b": 2, "due": 3, "c": 4}


def test_an_urgent_case_does_not_wait_weeks_for_a_routine_due_date():
    blocks = [*one_block(240), Block(block_id="later", date=day(20), minutes=240)]
    cases = [case("urgent", 3, minutes=200), case("routine", minutes=200, due=day(1))]
    assert dates(cases, blocks) == {"urgent": 1, "routine": 20}


def test_neighbours_give_way_where_only_they_leave_a_long_enough_gap():
    booked = [case(f"b{n}", 1 + n % 2, minutes=60, booked_block="d1") for n in range(4)]
    blocks = [
        *lists.daily_blocks(1, minutes=240, start="08:00"),
        *(Block(block_id=f"short{n}", date=day(9), minutes=60) for n in range(2)),
    ]
    given = dates([*booked, case("urgent", 3, minutes=120)], blocks)
    assert given.pop("urgent") == 1
    assert list(given.values()) == [9, 9]


def test_a_follower_joins_a_pinned_leader():
    leader = case("leader", minutes=60, booked_block="d2", pinned=True)
    blocks = lists.daily_blocks(2, minutes=240, start="08:00")
    assert dates([leader, case("follower", minutes=60, after="leader")], blocks) == {"follower": 2}


def test_the_knapsack_finds_what_trying_every_choice_finds():
    random = Random(0)
    for _ in range(50):
        sizes = [5 * random.randint(1, 20) for _ in range(7)]
        values = [size * random.uniform(0.5, 1.6) for size in sizes]
        reserve = random.choice([0, 60])

        def worth(chosen, sizes=sizes, values=values, reserve=reserve):
            total = sum(sizes[item] for item in chosen)
            value = sum(values[item] for item in chosen) - 1.5 * max(0, total - 150 + reserve)
            return value if total <= 150 else -1

        every = ([n for n in range(7) if flags[n]] for flags in product((0, 1), repeat=7))
        found = knapsack(sizes, values, 150, reserve, 1.5)
        assert worth(found) == pytest.approx(max(map(worth, every)))
