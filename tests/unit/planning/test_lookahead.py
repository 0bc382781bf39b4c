"""What a coordinator can rely on the lookahead planner to do, in cases and in minutes alike."""

import pytest

from slotwise.domain.records import Block, SurgeonDay
from slotwise.domain.vocabulary import Cause, Rule
from slotwise.planning.drafting import make_draft
from slotwise.planning.lookahead import create
from slotwise.planning.planner import Problem
from tests.support import lists
from tests.support.lists import day


class Theatre:
    """Lists whose days hold `places` cases: counted, for the flow, or in minutes."""

    def __init__(self, minutes):
        self.minutes = minutes

    def case(self, case_id, urgency=1, on=None, **fields):
        booked = f"d{on}" if on else None
        return lists.case(case_id, urgency, minutes=self.minutes, booked_block=booked, **fields)

    def list(self, cases, days, places=1, **settings):
        limit = {"cases": places}
        if self.minutes:
            limit = {"minutes": places * self.minutes, "start": "08:00"}
        return lists.schedule_of(cases, lists.daily_blocks(days, **limit), **settings)

    def full_of_routine(self, days, spare=1, first=None, **settings):
        cases = [
            self.case(f"r{n}", on=n, **(first or {}) if n == 1 else {}) for n in range(1, days + 1)
        ]
        return self.list(cases, days + spare, **settings)


@pytest.fixture(params=[None, 60], ids=["cases", "minutes"])
def theatre(request):
    return Theatre(request.param)


@pytest.fixture
def counted():
    return Theatre(None)


def plan(schedule):
    return create().plan(Problem(schedule))


def dates(schedule):
    places = plan(schedule).places
    assert lists.breach(schedule, places) is None
    return lists.days_of(places)


def test_a_new_list_gets_the_earliest_dates_most_urgent_first(theatre):
    cases = [theatre.case("routine"), theatre.case("urgent", 3), theatre.case("soon", 2)]
    schedule = theatre.list(cases, days=10)
    assert dates(schedule) == {"urgent": 1, "soon": 2, "routine": 3}
    assert plan(schedule).held == {}


def test_equals_go_in_order_of_listing_and_the_last_listed_is_left_out(theatre):
    waited = {"c": 30, "a": 2, "e": 9, "b": 40, "d": 1, "f": 5}
    schedule = theatre.list([theatre.case(c, listed=day(-n)) for c, n in waited.items()], days=4)
    assert dates(schedule) == {"b": 1, "c": 2, "e": 3, "f": 4}


def test_without_treating_in_turn_ties_go_to_the_soonest_due(theatre):
    cases = [theatre.case("first", due=day(60)), theatre.case("sooner", due=day(50))]
    assert dates(theatre.list(cases, days=2)) == {"first": 1, "sooner": 2}
    assert dates(theatre.list(cases, days=2, treat_in_turn=False)) == {"sooner": 1, "first": 2}


def test_a_due_date_is_met_even_if_urgent_cases_then_wait_a_day(theatre):
    cases = [*(theatre.case(f"u{n}", 3) for n in range(3)), theatre.case("due", due=day(1))]
    assert dates(theatre.list(cases, days=5))["due"] == 1


def test_a_long_overdue_routine_case_does_not_starve(theatre):
    cases = [*(theatre.case(f"s{n}", 2) for n in range(5)), theatre.case("old", listed=day(-420))]
    assert dates(theatre.list(cases, days=3))["old"] == 1


def test_a_routine_case_waits_for_its_preferred_weekday_and_an_urgent_one_does_not(theatre):
    cases = [
        theatre.case(name, n, preferred=["thu"]) for name, n in (("routine", 1), ("urgent", 3))
    ]
    schedule = theatre.list(cases, days=7, places=2)
    assert dates(schedule) == {"routine": 4, "urgent": 1}
    assert plan(schedule).choices["urgent"].costs == {"wait": 9, "preference": 6.5}


def test_a_target_is_exceeded_for_urgent_cases_or_to_give_a_date_at_all():
    def planned(urgency, days):
        cases = [lists.case(name, urgency) for name in "ab"]
        return dates(lists.schedule_of(cases, lists.daily_blocks(days, cases=2, target=1)))

    assert planned(urgency=1, days=2) == {"a": 1, "b": 2}
    assert planned(urgency=3, days=2) == {"a": 1, "b": 1}
    assert planned(urgency=1, days=1) == {"a": 1, "b": 1}


def test_a_new_routine_case_moves_nobody(theatre):
    schedule = theatre.full_of_routine(days=20)
    lists.add_case(schedule, theatre.case("new"))
    assert dates(schedule) == {"new": 21}


def test_a_freed_place_goes_to_one_patient_and_not_down_the_whole_list(theatre):
    schedule = theatre.full_of_routine(days=20, spare=0)
    schedule.drop_entry("r2")
    assert dates(schedule) == {"r20": 2}


def test_a_patient_who_gets_worse_swaps_with_a_routine_one_in_one_group(theatre):
    schedule = theatre.full_of_routine(days=10, spare=0)
    lists.escalate(schedule, "r10")
    (group,) = make_draft(create(), Problem(schedule)).groups
    assert lists.days_of({move.case_id: move.to for move in group}) == {"r10": 1, "r1": 10}


def test_nobody_is_postponed_for_a_case_that_is_not_severe_or_for_a_small_gain(theatre):
    for urgency, days in ((2, 20), (3, 1)):
        schedule = theatre.full_of_routine(days)
        lists.add_case(schedule, theatre.case("new", urgency))
        assert dates(schedule) == {"new": days + 1}


@pytest.mark.parametrize(
    ("settings", "first", "entry", "expected"),
    [
        ({}, {}, {}, 1),
        ({}, {"pinned": True}, {}, 2),
        ({"frozen_days": 3}, {}, {}, 4),
        ({"min_notice_days": 3}, {}, {}, 3),
        ({}, {}, {"postponements": 1}, 2),
        ({}, {}, {"refused_postponement": True}, 2),
        ({}, {"due": day(5)}, {}, 2),
        ({"max_postponements": 0}, {}, {}, 11),
    ],
)
def test_an_urgent_case_takes_the_first_place_whose_patient_may_be_postponed(
    theatre, settings, first, entry, expected
):
    schedule = theatre.full_of_routine(days=10, first=first, **settings)
    lists.change(schedule, "r1", **entry)
    lists.add_case(schedule, theatre.case("urgent", 3))
    assert dates(schedule)["urgent"] == expected


def test_two_short_routine_cases_make_way_for_one_long_urgent_one():
    booked = [lists.case(f"r{n}", minutes=60, booked_block=f"d{n // 2 + 1}") for n in range(28)]
    blocks = lists.daily_blocks(15, minutes=120, start="08:00")
    schedule = lists.schedule_of([*booked, lists.case("long", 3, minutes=120)], blocks)
    assert dates(schedule) == {"long": 1, "r0": 15, "r1": 15}


def test_linked_cases_go_back_to_back_and_a_late_follower_joins_its_leader():
    blocks = lists.daily_blocks(2, minutes=200, start="08:00")
    cases = [lists.case("first", minutes=60), lists.case("second", 3, minutes=30, after="first")]
    schedule = lists.schedule_of(cases, blocks, turnover_minutes=10)
    places = plan(schedule).places
    assert places["second"].start_minute - places["first"].start_minute == 70
    lists.book(schedule, places)
    lists.add_case(schedule, lists.case("third", minutes=30, after="second"))
    assert plan(schedule).places["third"].start_minute - places["second"].start_minute == 40


def test_a_surgeon_is_never_in_two_rooms_at_once_nor_over_their_minutes():
    blocks = [Block(block_id=r, room=r, date=day(1), start="08:00", minutes=180) for r in "AB"]
    cases = [lists.case(f"c{n}", minutes=60, surgeon="s") for n in range(5)]
    assert len(dates(lists.schedule_of(cases, blocks))) == 3
    limit = SurgeonDay(surgeon="s", date=day(1), minutes=120)
    assert dates(lists.schedule_of(cases, blocks, [limit])) == {"c0": 1, "c1": 1}


def test_a_list_with_no_blocks_or_no_cases_gets_an_empty_plan(theatre):
    schedule = lists.schedule_of([theatre.case("a")], [])
    lists.give_history(schedule, {3: 1})
    assert dates(schedule) == dates(theatre.list([], days=3)) == {}


def busy_list(theatre, waiting=40, **history):
    schedule = theatre.list([theatre.case(f"r{n}") for n in range(waiting)], days=10, places=6)
    lists.give_history(schedule, {3: 2, 1: 4}, minutes=theatre.minutes or 0, **history)
    return schedule


def loads(schedule):
    planned = list(dates(schedule).values())
    return [planned.count(number) for number in range(1, 11)]


def test_room_is_held_for_urgent_patients_on_every_day_but_tomorrow(counted):
    schedule = busy_list(counted)
    tomorrow, *later = loads(schedule)
    assert tomorrow == 6
    assert all(1 <= load <= 4 for load in later[:-1])
    draft = make_draft(create(), Problem(schedule))
    assert "d1" not in draft.held
    assert draft.held["d2"] >= 2
    assert {case.reason for case in draft.unplaced} == {Rule.HELD}


def test_an_urgent_patient_takes_held_room_and_moves_nobody(theatre):
    schedule = busy_list(theatre)
    lists.book(schedule, plan(schedule).places)
    lists.add_case(schedule, theatre.case("urgent", 3))
    planned = dates(schedule)
    assert planned["urgent"] == (4 if theatre.minutes else 2)
    assert not any(schedule.entries[case_id].booking for case_id in planned)


def test_nobody_is_postponed_for_patients_who_are_only_expected(theatre):
    schedule = theatre.full_of_routine(days=20, spare=8)
    lists.give_history(schedule, {3: 1}, minutes=theatre.minutes or 0)
    assert dates(schedule) == {}


def test_room_is_released_sooner_where_most_offers_are_declined(counted):
    assert loads(busy_list(counted, declines=40))[:3] == [6, 6, 6]


def test_tomorrow_keeps_room_until_todays_patients_have_been_listed(counted):
    schedule = busy_list(counted)
    today = schedule.history.pop(schedule.today)
    planner = create()
    assert planner.plan(Problem(schedule)).held["d1"] > 0
    schedule.history[schedule.today] = today
    assert "d1" not in planner.plan(Problem(schedule, changed=frozenset())).held


def test_a_quiet_list_with_history_still_gives_everyone_an_early_date(theatre):
    assert max(dates(busy_list(theatre, waiting=8)).values()) == 2


def test_a_place_kept_for_a_distant_due_date_is_offered_only_as_it_nears():
    def planned(due):
        schedule = lists.schedule_of(
            [lists.case("old", due=day(due))], lists.daily_blocks(28, cases=2)
        )
        lists.change(schedule, "old", declined=(day(1), day(2)))
        lists.give_history(schedule, {3: 3})
        return dates(schedule)

    assert planned(due=25) == {}
    assert planned(due=8) == {"old": 8}


@pytest.mark.parametrize("accepted", [True, False])
def test_planning_goes_on_while_a_swap_is_on_offer_and_after_it(theatre, accepted):
    schedule, planner = theatre.full_of_routine(days=10), create()
    lists.escalate(schedule, "r10")
    (swap,) = make_draft(planner, Problem(schedule)).groups
    lists.offer(schedule, swap)
    lists.add_case(schedule, theatre.case("new"))
    changed = frozenset({"r1", "r10", "new"})
    assert lists.days_of(planner.plan(Problem(schedule, changed=changed)).places) == {"new": 11}

    for move in swap:
        lists.change(schedule, move.case_id, offer=None, declined=(move.to.date,), escalated_at=0)
        if accepted:
            lists.book(schedule, {move.case_id: move.to})
    assert lists.days_of(planner.plan(Problem(schedule, changed=changed)).places) == {"new": 11}


def test_on_a_day_when_nobody_is_listed_tomorrows_room_still_gets_offered(theatre):
    schedule = busy_list(theatre)
    del schedule.history[schedule.today]
    for _ in range(3):
        lists.book(schedule, places := plan(schedule).places)
        assert 1 in lists.days_of(places).values() or len(schedule.cases_in("d1")) == 6


def test_a_place_that_another_patient_would_leave_is_offered_once_they_have(theatre):
    schedule = theatre.list([theatre.case("booked", 2, on=20)], days=20)
    lists.add_case(schedule, theatre.case("new", earliest=day(20), due=day(20)))
    assert dates(schedule) == {"booked": 1}
    lists.book(schedule, plan(schedule).places)
    assert dates(schedule) == {"new": 20}


@pytest.mark.parametrize(
    ("fields", "on", "is_asked"),
    [
        ({}, 14, False),
        ({}, 15, True),
        ({"urgency": 3}, 4, False),
        ({"urgency": 3}, 5, True),
        ({"short_notice": True}, 5, True),
        ({"due": day(1)}, 2, True),
    ],
)
def test_a_booked_patient_is_asked_to_come_earlier_only_for_a_gain_that_matters(
    theatre, fields, on, is_asked
):
    schedule = theatre.list([theatre.case("booked", on=on, **fields)], days=20)
    assert dates(schedule) == ({"booked": 1} if is_asked else {})


def test_a_patient_who_chose_their_date_is_left_there(theatre):
    schedule = theatre.list([theatre.case("booked", on=20)], days=20)
    booking = schedule.entries["booked"].booking
    lists.change(
        schedule, "booked", booking=booking.model_copy(update={"override": "patient_request"})
    )
    assert dates(schedule) == {}


@pytest.mark.parametrize("due", [2, 7, 30])
def test_a_full_horizon_does_not_shut_out_an_urgent_case(theatre, due):
    schedule = theatre.full_of_routine(days=4, spare=3, horizon_days=4)
    lists.add_case(schedule, theatre.case("urgent", 3, due=day(due)))
    (group,) = make_draft(create(), Problem(schedule)).groups
    assert lists.days_of({move.case_id: move.to for move in group}) == {"urgent": 1, "r1": 5}


def test_a_patient_who_has_twice_said_yes_in_vain_is_offered_the_free_date(theatre):
    schedule = theatre.full_of_routine(days=10)
    lists.add_case(schedule, theatre.case("urgent", 3))
    lists.change(schedule, "urgent", offers=2, cause=Cause.PARTNER_CHANGED)
    assert dates(schedule) == {"urgent": 11}


@pytest.mark.parametrize("due", [-3, 20, 200])
def test_an_urgent_case_is_offered_held_room_at_once_however_far_off(theatre, due):
    schedule = theatre.list([theatre.case("urgent", 3, due=day(due))], days=20)
    lists.give_history(schedule, {3: 3}, minutes=theatre.minutes or 0)
    lists.change(schedule, "urgent", vetoed=tuple(day(n) for n in range(2, 19)), declined=(day(1),))
    assert dates(schedule)["urgent"] in (19, 20)
