"""Learning lengths, judged on simulated operations that were held out."""

import random
from collections import defaultdict
from statistics import fmean, median

import pytest

from slotwise.domain.estimates import PastCase
from slotwise.domain.records import Case, Procedure
from slotwise.domain.values import DAY
from slotwise.lab.theatre_log import FIRST_DAY, simulate_log
from slotwise.planning.lengths.learning import learn


def asked(**fields):
    return Case(case_id="a", urgency=1, **fields)


def past(count, minutes, rng=None, **fields):
    rng = rng or random.Random(minutes)
    lengths = (round(minutes * rng.lognormvariate(0, 0.1)) for _ in range(count))
    return [PastCase(actual_minutes=each, **fields) for each in lengths]


@pytest.fixture(scope="module")
def split():
    log = simulate_log(1, 3000)
    return learn(log[:1500]), log[:1500], log[1500:]


def test_estimates_beat_the_plans_and_their_range_holds_eight_in_ten(split):
    lengths, _, later = split
    pairs = [(lengths.estimate(each), each) for each in later]
    error = fmean(abs(e.minutes - each.actual_minutes) for e, each in pairs)
    assert error < 0.92 * fmean(abs(each.minutes - each.actual_minutes) for each in later)
    assert 0.76 <= fmean(e.p10 <= each.actual_minutes <= e.p90 for e, each in pairs) <= 0.84
    assert lengths.accuracy.learnt == pytest.approx(error, rel=0.15)


def test_with_no_planned_minutes_they_beat_the_median_by_procedure(split):
    lengths, earlier, later = split
    seen = defaultdict(list)
    for each in earlier:
        seen[each.procedure].append(each.actual_minutes)
    later = [each.model_copy(update={"minutes": None}) for each in later if seen[each.procedure]]
    medians = {name: median(all_) for name, all_ in seen.items() if all_}
    ours = fmean(abs(lengths.estimate(each).minutes - each.actual_minutes) for each in later)
    assert ours <= fmean(abs(medians[each.procedure] - each.actual_minutes) for each in later)


def test_a_rare_procedure_is_drawn_towards_its_kind_and_has_a_wider_range():
    eyes = [e for n in range(8) for e in past(30, 28 + n, procedure=f"e{n}", specialty="eyes")]
    hearts = [
        e for n in range(8) for e in past(30, 280 + 9 * n, procedure=f"h{n}", specialty="hearts")
    ]
    once = PastCase(procedure="once", specialty="eyes", actual_minutes=60)
    lengths = learn([*eyes, *hearts, once])
    assert 33 < lengths.estimate(asked(procedure="once")).minutes < 58
    common = lengths.estimate(asked(procedure="h4"))
    new = lengths.estimate(asked(procedure="new", specialty="hearts"))
    assert 250 < new.minutes < 360
    assert new.p90 / new.p10 > common.p90 / common.p10
    assert (new.is_rough, common.is_rough) == (True, False)


def test_a_surgeon_who_has_got_quicker_is_followed_and_the_other_is_not_moved():
    rng, log = random.Random(1), []
    for day in range(300):
        on = {"procedure": "hip", "date": FIRST_DAY + day * DAY}
        log += past(1, 120, rng, surgeon="steady", **on)
        log += past(1, 120 if day < 255 else 80, rng, surgeon="learner", **on)
    lengths = learn(log)
    assert lengths.estimate(asked(procedure="hip", surgeon="learner")).minutes < 88
    assert 112 < lengths.estimate(asked(procedure="hip", surgeon="steady")).minutes < 128


def test_a_new_surgeon_takes_as_long_as_those_who_do_the_procedure():
    log = [
        each
        for name, minutes in (("a", 30), ("b", 60), ("c", 240), ("d", 300))
        for each in past(40, minutes, procedure=f"by {name}", surgeon=name)
    ]
    lengths = learn(log)
    for surgeon in (None, "new"):
        assert 270 < lengths.estimate(asked(procedure="by d", surgeon=surgeon)).minutes < 330


def test_a_procedure_is_known_by_its_code_and_its_names_in_any_spelling():
    log = past(20, 100, procedure="W37", name="Hip replacement") + past(20, 30, procedure="C71")
    lengths = learn(log + past(5, 100, procedure="THR"), [Procedure(procedure="W37", name="THR")])
    for name in ("w37", "hip  replacement", "thr"):
        assert lengths.estimate(asked(procedure=name)).alike == 25


def test_a_short_history_gives_nothing_or_else_a_wide_range():
    alike = [PastCase(procedure="hip", minutes=100, actual_minutes=100)]
    assert learn(alike * 9) is None
    few, many = (learn(alike * n).estimate(asked(procedure="hip", minutes=100)) for n in (10, 300))
    assert few.p10 < 80 < 120 < few.p90
    assert 98 <= many.p10 <= many.minutes == 100 <= many.p90 <= 102


def test_an_unknown_procedure_keeps_its_own_minutes_if_the_log_has_no_plans():
    lengths = learn(past(30, 40, procedure="short") + past(30, 80, procedure="long"))
    estimate = lengths.estimate(asked(procedure="new", minutes=400))
    assert estimate.p10 < estimate.minutes == 400 < estimate.p90


def test_the_order_of_a_history_makes_no_difference():
    log = simulate_log(2, 200)
    assert learn(log) == learn(log[::-1])
