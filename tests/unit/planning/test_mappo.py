from dataclasses import replace
from random import Random

import numpy as np
import pytest

from slotwise.domain.records import Block, SurgeonDay
from slotwise.domain.vocabulary import Rule
from slotwise.marl.board import PAPER_TARGET
from slotwise.marl.library import Library
from slotwise.marl.protocol import View
from slotwise.marl.rules import STAY
from slotwise.marl.weights import shipped
from slotwise.planning.drafting import make_draft
from slotwise.planning.mappo.episodes import TRACE_STEPS
from slotwise.planning.mappo.planner import Mappo
from slotwise.planning.planner import Problem, create_planner
from tests.support.lists import (
    book,
    breach,
    case,
    daily_blocks,
    day,
    days_of,
    escalate,
    give_history,
    random_list,
    schedule_of,
)

MAPPO = Mappo(Library(None))


def plan(schedule, seed=0):
    return MAPPO.plan(Problem(schedule, seed))


def booked(count, per_day=1, **fields):
    return [case(f"b{n}", booked_block=f"d{n // per_day + 1}", **fields) for n in range(count)]


def test_agents_put_the_urgent_first_and_equals_in_turn():
    cases = [case("first"), case("second"), case("soon", 2), case("urgent", 3)]
    made = plan(schedule_of(cases, daily_blocks(6, cases=1)))
    assert days_of(made.places) == {"urgent": 1, "soon": 2, "first": 3, "second": 4}
    assert {choice.decided_by for choice in made.choices.values()} == {"agent"}
    assert made.weights == shipped("general").label


@pytest.mark.parametrize("rolling", [False, True])
@pytest.mark.parametrize("timed", [False, True])
def test_every_plan_keeps_the_hard_rules(timed, rolling):
    for seed in range(25):
        random = Random(seed)
        schedule = random_list(
            random, 24, 12, 9, timed=timed, booked=0.4, linked=0.15, overnight=seed % 2
        )
        for case_id in random.sample(sorted(schedule.entries), 4):
            escalate(schedule, case_id)
        if rolling:
            give_history(schedule, {1: 1, 3: 1}, minutes=90 * timed)
        made = plan(schedule)
        assert breach(schedule, made.places) is None, seed
        assert made.choices.keys() == made.places.keys()
        assert made == plan(schedule)


def test_a_list_that_has_no_stream_of_arrivals_leaves_nobody_out_who_fits():
    for seed in range(25):
        schedule = random_list(Random(seed), 24, 12, 9, timed=seed % 2, booked=0.2)
        book(schedule, plan(schedule).places)
        assert create_planner("fifo").plan(Problem(schedule)).places == {}, seed


def test_500_cases_over_28_days_are_placed_in_order_of_urgency():
    cases = [case(f"c{n}", n % 3 + 1) for n in range(500)]
    days = days_of(plan(schedule_of(cases, daily_blocks(28, cases=18))).places)
    in_turn = sorted(cases, key=lambda case: -case.urgency)
    assert [days[case.case_id] for case in in_turn] == [n // 18 + 1 for n in range(500)]


def test_the_papers_game_is_played_by_the_papers_agents():
    blocks = [Block(block_id=f"d{n}", date=day(n), cases=c) for n, c in enumerate(PAPER_TARGET, 1)]
    cases = [*(case(f"c{n}") for n in range(11)), case("severe", 3, complexity=1, completeness=0)]
    made = plan(schedule_of(cases, blocks, priority="paper"))
    assert made.weights == shipped("paper").label
    assert (len(made.places), days_of(made.places)["severe"]) == (12, 1)


def test_a_repair_leaves_other_bookings_alone():
    made = plan(schedule_of([*booked(3), case("urgent", 3)], daily_blocks(6, cases=1)))
    assert days_of(made.places) == {"urgent": 4}


def test_a_patient_who_gets_worse_is_offered_an_earlier_free_day():
    schedule = schedule_of([*booked(2), case("late", booked_block="d9")], daily_blocks(9, cases=1))
    assert plan(schedule).places == {}
    escalate(schedule, "late")
    assert days_of(plan(schedule).places) == {"late": 3}


@pytest.mark.parametrize(
    ("others", "days"),
    [
        ({}, {"urgent": 1, "b0": 4}),
        ({"pinned": True}, {"urgent": 4}),
        ({"due": day(3)}, {"urgent": 1, "b0": 4}),
        ({"urgency": 3}, {"urgent": 4}),
    ],
)
def test_only_a_lighter_case_makes_way_for_a_due_date(others, days):
    cases = [*booked(3, **others), case("urgent", 3, due=day(2))]
    assert days_of(plan(schedule_of(cases, daily_blocks(6, cases=1))).places) == days


def test_a_target_is_passed_only_for_a_due_date_or_for_want_of_other_room():
    cases = [case("a", 3), case("b", 2, due=day(1)), case("c"), case("d")]
    made = plan(schedule_of(cases, daily_blocks(2, cases=2, target=1)))
    assert days_of(made.places) == {"a": 1, "b": 1, "c": 2, "d": 2}


def test_a_routine_case_waits_for_its_preferred_weekday_and_an_urgent_one_does_not():
    cases = [case("routine", preferred=["thu"]), case("urgent", 3, preferred=["thu"])]
    made = plan(schedule_of(cases, daily_blocks(7, cases=2)))
    assert days_of(made.places) == {"urgent": 1, "routine": 4}


def test_agents_share_a_surgeons_minutes():
    cases = [case(f"c{n}", minutes=120, surgeon="s") for n in range(3)]
    limits = [SurgeonDay(surgeon="s", date=day(n), minutes=m) for n, m in ((1, 130), (2, 0))]
    made = plan(schedule_of(cases, daily_blocks(3, minutes=480), limits))
    assert days_of(made.places) == {"c0": 1, "c1": 3, "c2": 3}
    assert {choice.decided_by for choice in made.choices.values()} == {"agent"}


def test_the_guard_records_the_bid_that_it_overruled():
    # The day has 300 minutes, which is all that the agents see, but no room has 200.
    rooms = [Block(block_id=room, date=day(1), minutes=150) for room in "AB"]
    cases = [case(f"c{n}", minutes=100) for n in range(3)]
    made = plan(schedule_of(cases, [*rooms, Block(block_id="C", date=day(3), minutes=150)]))
    choice = made.choices["c2"]
    assert (choice.decided_by, choice.bid, choice.overruled_by) == ("guard", day(1), Rule.FULL)
    assert days_of(made.places)["c2"] == 3


def test_a_trace_is_what_the_agent_saw_and_did():
    made = plan(schedule_of([case(f"c{n}") for n in range(12)], daily_blocks(14, cases=1)))
    weights = shipped("general")
    for case_id, choice in made.choices.items():
        trace, last = choice.trace, choice.trace.steps[-1]
        assert len(trace.steps) <= TRACE_STEPS
        assert (last.action, last.date) == (STAY, made.places[case_id].date)
        assert dict(zip(trace.belief_names, last.beliefs, strict=True))["fits+0"] == 1
        for step in trace.steps:
            beliefs = np.array([[step.beliefs]], np.float32)
            view = (beliefs, np.array([[trace.category]]), np.array([[True]]))
            again = weights.agents.probabilities(View(*view))[0, 0]
            assert again == pytest.approx(step.probabilities, abs=0.02)
            assert step.action == np.argmax(step.probabilities)
    assert made.choices["c11"].trace.steps_omitted > 0


def test_with_urgent_patients_expected_routine_ones_leave_early_places_free():
    schedule = schedule_of([case(f"c{n}") for n in range(40)], daily_blocks(28, cases=6))
    give_history(schedule, {3: 4, 1: 2})
    draft = make_draft(MAPPO, Problem(schedule))
    moves = [move for group in draft.groups for move in group]
    per_day = np.bincount([(move.to.date - day(0)).days for move in moves], minlength=29)

    assert moves[0].decision.weights == shipped("rolling").label
    assert per_day[1] == 6
    assert per_day[2:8].sum() <= 6 * 2
    assert draft.held["d4"] >= 3
    assert {unplaced.reason for unplaced in draft.unplaced} == {Rule.HELD}


def test_room_is_left_free_for_as_many_urgent_patients_as_come_and_no_more():
    def dated(urgent_a_day):
        schedule = schedule_of([case(f"c{n}") for n in range(400)], daily_blocks(28, cases=20))
        give_history(schedule, {3: urgent_a_day, 1: 2})
        return len(plan(schedule).places)

    # At a mean of 2, hardly a day brings the ten urgent patients who would fill half of it.
    assert dated(2) > 10 * 28
    assert dated(19) <= 20


def test_where_nobody_more_urgent_comes_a_case_gets_the_first_day_that_it_can_use():
    blocks = daily_blocks(28, cases=2, surgeon="a")
    blocks += [
        b.model_copy(update={"block_id": f"b{b.date}", "surgeon": "b"}) for b in blocks[1::7]
    ]
    cases = [case("later", surgeon="a", earliest=day(15))]
    schedule = schedule_of([*cases, *(case(f"b{n}", surgeon="b") for n in range(6))], blocks)
    give_history(schedule, {1: 1})
    assert sorted(days_of(plan(schedule).places).values()) == [2, 2, 9, 9, 15, 16, 16]


def test_held_room_is_offered_to_a_booked_patient_before_it_is_lost():
    schedule = schedule_of([case("late", booked_block="d20")], daily_blocks(28, cases=6))
    give_history(schedule, {3: 4, 1: 2})
    assert days_of(plan(schedule).places) == {"late": 1}


@pytest.mark.parametrize(
    ("block_days", "age", "weights"), [(60, 0, "rolling"), (28, 0, "general"), (60, 4, "general")]
)
def test_a_new_list_with_a_backlog_and_months_of_theatre_time_expects_more_for_a_few_days(
    block_days, age, weights
):
    cases = [case(f"c{n}", n % 3 + 1) for n in range(48)]
    schedule = schedule_of(cases, daily_blocks(block_days, cases=4), horizon_days=28)
    schedule.created_on = day(-age)
    assert plan(schedule).weights == shipped(weights).label


@pytest.mark.parametrize(("full_days", "days"), [(3, {"urgent": 4}), (9, {"urgent": 1, "b0": 10})])
def test_on_a_rolling_list_only_a_long_wait_is_worth_a_postponement(full_days, days):
    schedule = schedule_of([*booked(full_days), case("urgent", 3)], daily_blocks(28, cases=1))
    give_history(schedule, {1: 1})
    assert days_of(plan(schedule).places) == days


def test_room_is_never_held_against_a_severe_case():
    cases = [case(f"c{n}", 3) for n in range(20)]
    schedule = schedule_of(cases, daily_blocks(28, cases=1))
    give_history(schedule, {3: 9})
    assert len(plan(schedule).places) == 20


def test_on_a_quiet_list_nobody_is_kept_waiting():
    schedule = schedule_of([case(f"c{n}") for n in range(12)], daily_blocks(28, cases=8))
    give_history(schedule, {1: 1})
    assert sorted(days_of(plan(schedule).places).values()) == [1] * 8 + [2] * 4


def test_promoted_weights_plan_the_next_draft_and_even_bad_ones_give_a_valid_plan(tmp_path):
    planner, general = Mappo(Library(tmp_path)), shipped("general")
    schedule = schedule_of([case(f"c{n}") for n in range(9)], daily_blocks(5, cases=2))
    assert planner.plan(Problem(schedule)).weights == general.label

    rng = np.random.default_rng(0)
    noise = {name: rng.normal(size=t.shape).astype(t.dtype) for name, t in general.tensors.items()}
    Library(tmp_path).promote(untrained := replace(general, tensors=noise))
    made = planner.plan(Problem(schedule))

    assert made.weights == untrained.label
    assert len(made.places) == 9
    assert breach(schedule, made.places) is None


@pytest.mark.parametrize("history", [None, {3: 1, 1: 2}])
@pytest.mark.parametrize(
    ("first", "others"),
    [
        (case("first", 3, minutes=215, due=day(-3)), [case("short", minutes=60)]),
        (
            case("first", minutes=130, listed=day(-315)),
            [case(name, minutes=120, listed=day(-1)) for name in "ab"],
        ),
    ],
)
def test_length_does_not_beat_urgency_or_time_waited(first, others, history):
    schedule = schedule_of([first, *others], daily_blocks(1, minutes=240))
    if history:
        give_history(schedule, history, minutes=60)
    assert days_of(plan(schedule).places) == {"first": 1}


def test_on_a_fixed_list_not_even_a_days_first_listing_is_passed_over_for_a_better_packing():
    cases = [case("first", minutes=130), *(case(name, minutes=120) for name in "ab")]
    assert days_of(plan(schedule_of(cases, daily_blocks(1, minutes=240))).places) == {"first": 1}


def overtaken(seed, **settings):
    """How many cases wait behind a shorter, later one, on a day that those ahead left room on."""
    lengths = Random(seed).choices([30, 60, 120, 210], k=70)
    cases = [case(f"c{n}", minutes=m, listed=day(n - 99)) for n, m in enumerate(lengths)]
    schedule = schedule_of(cases, daily_blocks(20, minutes=480), **settings)
    give_history(schedule, {3: 1, 1: 2}, minutes=90)
    days = days_of(plan(schedule).places)
    dated = [(days.get(f"c{n}", 99), minutes) for n, minutes in enumerate(lengths)]
    return sum(
        any(
            sum(m for d, m in dated[:turn] if d == sooner) + minutes <= 480
            for sooner in {d for d, m in dated[turn + 1 :] if d < own_day and m < minutes}
        )
        for turn, (own_day, minutes) in enumerate(dated)
    )


def test_in_turn_a_short_case_only_fills_a_gap_that_nobody_ahead_could_use():
    in_turn, out_of_turn = (
        sum(overtaken(seed, treat_in_turn=setting) for seed in range(4))
        for setting in (True, False)
    )
    # A gap can still widen after it has been filled, when someone else is brought forward.
    assert 10 * in_turn < out_of_turn, (in_turn, out_of_turn)


def test_a_full_horizon_does_not_shut_out_an_urgent_case():
    cases = [*booked(8, per_day=2, minutes=120), case("urgent", 3, minutes=200, due=day(3))]
    schedule = schedule_of(cases, daily_blocks(6, minutes=240), horizon_days=4)
    (group,) = make_draft(MAPPO, Problem(schedule)).groups
    days = days_of({move.case_id: move.to for move in group})
    assert days.pop("urgent") <= 3
    assert list(days.values()) == [5, 5]


def test_no_room_is_held_from_an_urgent_case_for_others_like_it():
    cases = [case(f"c{n}", 3) for n in range(12)]
    schedule = schedule_of(cases, daily_blocks(28, cases=3))
    give_history(schedule, {3: 9})
    made = plan(schedule)
    assert sorted(days_of(made.places).values()) == [n // 3 + 1 for n in range(12)]
    assert made.held == {}


@pytest.mark.parametrize(
    ("booked_for", "short_notice", "asked"), [(3, True, False), (9, False, False), (9, True, True)]
)
def test_a_booked_patient_is_asked_to_come_earlier_only_for_a_gain_that_matters(
    booked_for, short_notice, asked
):
    patient = case("a", booked_block=f"d{booked_for}", short_notice=short_notice)
    schedule = schedule_of([patient], daily_blocks(28, cases=6))
    give_history(schedule, {3: 4, 1: 2})
    assert bool(plan(schedule).places) == asked


def test_a_change_is_planned_only_where_it_reaches_and_room_stays_held_elsewhere():
    blocks = [
        Block(block_id=f"{surgeon}{n}", date=day(n), cases=3, surgeon=surgeon)
        for surgeon in "st"
        for n in range(1, 29)
    ]
    cases = [case(f"{surgeon}-{n}", surgeon=surgeon) for surgeon in "st" for n in range(100)]
    schedule, planner = schedule_of(cases, blocks), Mappo(Library(None))
    give_history(schedule, {3: 4, 1: 2})
    problem = Problem(schedule)
    first = planner.plan(problem)
    reach = frozenset(c for c in schedule.entries if c[0] == "s")
    book(schedule, {c: place for c, place in first.places.items() if c not in reach})
    again = planner.plan(Problem(schedule, changed=reach, reach=reach, kept_room=problem.room))
    assert again.places
    assert again.places.keys() <= reach
    elsewhere = {block_id: held for block_id, held in first.held.items() if block_id[0] == "t"}
    assert elsewhere
    assert elsewhere.items() <= again.held.items()
