from itertools import product

import pytest

from slotwise.domain import health
from slotwise.domain.records import Case
from slotwise.domain.settings import ListSettings
from tests.support.lists import TODAY, day

PLAIN, STOPPING = ListSettings(), ListSettings(unavailability_stops_clock=True)


def admit(settings=PLAIN, urgency=3, **fields):
    return health.admit(Case(case_id="a", urgency=urgency, **fields), settings, TODAY, 0)


def test_one_category_in_six_is_severe_by_the_papers_k():
    cases = [
        Case(case_id="a", urgency=u, completeness=c, complexity=d)
        for u, c, d in product((1, 2, 3), (0, 1), (0, 1))
    ]
    assert [case.category for case in cases] == list(range(12))
    assert [case.k for case in cases] == [1, 2, 1, 1, 2, 4, 1, 2, 3, 6, 1, 3]
    assert sum(ListSettings(priority="paper").is_severe(case) for case in cases) == 2


def test_a_fall_in_urgency_does_not_put_the_due_date_back():
    assert health.amend(admit(), {"urgency": 1}, PLAIN, day(5)).due == day(30)


def test_a_stated_due_date_gives_way_to_a_sooner_target_when_urgency_rises():
    case = admit(urgency=1, due=day(200))
    assert health.amend(case, {"urgency": 2}, PLAIN, day(10)).due == day(100)


def test_clearing_a_stated_due_date_goes_back_to_the_target():
    assert health.amend(admit(due=day(3)), {"due": None}, PLAIN, day(1)).due == day(30)


def test_a_corrected_listing_date_moves_only_a_due_date_that_came_from_it():
    assert health.amend(admit(), {"listed": day(-5)}, PLAIN, TODAY).due == day(25)
    assert health.amend(admit(due=day(9)), {"listed": day(-5)}, PLAIN, TODAY).due == day(9)


def test_a_change_that_changes_nothing_is_no_new_revision():
    assert health.amend(admit(), {"urgency": 3}, PLAIN, day(1)).revision == 1


@pytest.mark.parametrize(
    ("away", "due"),
    [([(5, 7)], 33), ([(-9, 2)], 32), ([(31, 40)], 30), ([(5, 7), (33, 34)], 35), ([(30, 39)], 40)],
)
def test_unavailable_days_stop_the_waiting_clock_where_the_list_says_so(away, due):
    unavailable = [(day(first), day(last)) for first, last in away]
    assert admit(STOPPING, unavailable=unavailable).due == day(due)
    assert admit(PLAIN, unavailable=unavailable).due == day(30)
    assert admit(STOPPING, unavailable=unavailable, due=day(30)).due == day(30)
