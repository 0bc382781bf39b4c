"""What is learnt from a list's history."""

import pytest

from slotwise.domain.history import DayHistory
from slotwise.planning.lookahead import forecast
from tests.support import lists
from tests.support.lists import day

URGENT = lists.case("example", 3).category
SOON = lists.case("example", 2).category


def with_history(daily, **history):
    schedule = lists.schedule_of([], lists.daily_blocks(14, cases=8))
    lists.give_history(schedule, daily, **history)
    return schedule


def rewrite(schedule, number, urgent):
    arrivals = tuple(urgent * (category == URGENT) for category in range(12))
    schedule.history[day(number)] = DayHistory(date=day(number), arrivals=arrivals)


def test_a_new_list_expects_nobody():
    assert forecast.learn(lists.schedule_of([], lists.daily_blocks(14, cases=8))) is None


def test_rates_lengths_and_declines_come_from_the_history():
    learnt = forecast.learn(with_history({3: 2, 2: 1}, minutes=90, declines=5, accepts=5))
    assert (learnt.rates[URGENT], learnt.rates[SOON], learnt.rates.sum()) == pytest.approx(
        (2, 1, 3)
    )
    assert learnt.minutes[URGENT] == pytest.approx(90)
    assert learnt.decline_rate == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("days", [2, 5, 28])
def test_a_backlog_imported_later_is_not_a_days_arrivals(days):
    schedule = with_history({3: 2}, days=days)
    rewrite(schedule, -1, urgent=300)
    assert forecast.learn(schedule).rates.sum() == pytest.approx(2)


def test_a_weekly_batch_is_arrivals_and_is_expected_on_its_weekday():
    schedule = with_history({})
    for monday in (-6, -13, -20, -27):
        rewrite(schedule, monday, urgent=35)
    learnt = forecast.learn(schedule)
    assert learnt.rates.sum() == pytest.approx(5)
    assert learnt.weekday_factors[0] > 10 * learnt.weekday_factors[1]


def test_patients_who_get_worse_are_expected_at_the_next_urgency():
    schedule = with_history({2: 4})
    for date, record in schedule.history.items():
        schedule.history[date] = record.model_copy(update={"escalations": 1})
    assert forecast.learn(schedule).rates[URGENT] == pytest.approx(1)


def test_no_room_is_held_for_routine_patients():
    schedule = with_history({1: 8})
    assert not list(forecast.placeholders(schedule, forecast.learn(schedule), forecast.Caution()))


def backlog(schedule, number, category, cases):
    counts = tuple(cases * (each == category) for each in range(12))
    schedule.history[day(number)] = DayHistory(date=day(number), backlog=counts)


def test_a_backlogs_listing_dates_give_the_rate_though_its_older_cases_have_been_treated():
    schedule = lists.schedule_of([], lists.daily_blocks(14, cases=8))
    for number in range(1, 30):
        backlog(schedule, -number, URGENT, 3 if number <= 10 else int(number % 4 == 0))
    assert forecast.learn(schedule).rates[URGENT] == pytest.approx(3)


@pytest.mark.parametrize(("cases", "days", "rate"), [(80, 28, 8), (30, 28, None), (80, 14, None)])
def test_a_long_undated_backlog_with_theatre_time_to_come_is_presumed_to_refill(cases, days, rate):
    schedule = lists.schedule_of([], lists.daily_blocks(days, cases=8), horizon_days=14)
    backlog(schedule, 0, URGENT, cases)
    learnt = forecast.learn(schedule)
    assert (learnt and learnt.rates[URGENT]) == rate


def test_slow_answers_allow_fewer_offers_a_day():
    schedule = with_history({3: 2})
    for date, record in schedule.history.items():
        slow = {"offers_ended": (0, 0, 0, 0, 10), "offer_minutes": 10 * 2 * 1440}
        schedule.history[date] = record.model_copy(update=slow)
    assert forecast.learn(schedule).offers_a_day == pytest.approx(0.5, abs=0.02)
