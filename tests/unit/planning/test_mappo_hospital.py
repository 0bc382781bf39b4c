"""`mappo` on a live list in minutes: what its agents do, and what holds whatever they do."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from slotwise.domain.errors import InputError
from slotwise.domain.history import Edit
from slotwise.domain.rulebook.shapes import Quota
from slotwise.domain.vocabulary import Rule, Wording
from slotwise.marl.library import Library, check_playable
from slotwise.marl.preferences import EditPreference
from slotwise.marl.weights import shipped
from slotwise.messages import hospital
from slotwise.planning.drafting import make_draft
from slotwise.planning.mappo.fitting import case_mix
from slotwise.planning.mappo.planner import Mappo
from slotwise.planning.planner import Problem
from slotwise.planning.reasons import Reasons
from slotwise.planning.sketch import Sketch
from tests.support.clinic import Clinic, answer_some_and_worsen_one, random_case
from tests.support.invariants import check_schedule
from tests.support.lists import day

WEIGHTS = shipped("hospital")


def always(bid):
    """Agents that all make this bid, whatever they see."""
    tensors = {name: np.zeros_like(tensor) for name, tensor in WEIGHTS.tensors.items()}
    return replace(WEIGHTS, tensors=tensors | {"actor.common_head.bias": np.float32([bid])})


def playing(weights, folder):
    Library(folder).promote(weights)
    return Mappo(Library(folder))


def crowded(**settings):
    return Clinic(planner="mappo", **settings).backlog(70, 4).backlog(70, 4, minutes=45)


def moves(clinic, planner=None):
    draft = make_draft(planner or Mappo(Library(None)), Problem(clinic.schedule))
    return {move.case_id: move for group in draft.groups for move in group}


def test_agents_keep_room_for_an_urgent_case_and_do_not_book_the_far_horizon():
    clinic = crowded().plan().answer().plan()
    assert 21 <= max(filter(None, map(clinic.day_of, clinic.schedule.entries))) <= 32
    assert "a39" in clinic.run.horizon.held.value.unopened
    urgent = clinic.list(3, earliest=day(21))
    assert clinic.plan().day_of(urgent) in (23, 25)
    assert clinic.schedule.entries[urgent].offer.partners == ()


def test_room_is_not_said_to_be_held_for_urgent_patients_where_none_come():
    clinic = Clinic(planner="mappo").backlog(urgent=0).plan()
    reasons = {clinic.schedule.entries[case_id].unplaced for case_id in clinic.schedule.waiting}
    assert reasons == {Rule.HELD_BACK}


def test_a_trace_is_what_the_agent_saw_and_did():
    made = moves(crowded())
    assert {move.decision.weights for move in made.values()} == {WEIGHTS.label}
    by_agents = [move for move in made.values() if move.decision.choice.decided_by == "agent"]
    assert len(by_agents) >= 0.95 * len(made) > 10
    for move in by_agents:
        trace = move.decision.choice.trace
        last = trace.steps[-1]
        assert (trace.action_names[last.action], last.date) == ("bid", move.to.date)
        assert last.value < last.reward < 0
        beliefs = np.float32([step.beliefs for step in trace.steps])
        bids = WEIGHTS.agents.bids(beliefs, np.full(len(beliefs), trace.category))
        chances = [step.probabilities[1] for step in trace.steps]
        assert chances == pytest.approx(1 / (1 + np.exp(-bids)), abs=0.03)


def test_agents_that_never_bid_leave_the_guard_only_the_severe_and_the_promised(tmp_path):
    clinic = crowded()
    promised = clinic.list(due=day(24))
    made = moves(clinic, playing(always(-1), tmp_path))
    urgent = {c for c, entry in clinic.schedule.entries.items() if entry.case.urgency == 3}
    assert made.keys() == urgent | {promised}
    assert {move.decision.choice.decided_by for move in made.values()} == {"guard"}
    assert made[promised].to.date == day(23)


def test_the_guard_leaves_nobody_waiting_on_a_list_with_ample_room(tmp_path):
    clinic = Clinic(planner="mappo").backlog(14, 8, minutes=45)
    assert moves(clinic, playing(always(-1), tmp_path)).keys() == clinic.schedule.entries.keys()


def test_a_long_overdue_case_that_takes_a_whole_block_gets_the_first_that_it_may():
    clinic = crowded()
    long = clinic.list(1, -200, minutes=460)
    assert clinic.plan().day_of(long) in (23, 25)


def test_room_is_not_held_on_the_last_day_on_which_it_can_be_offered(tmp_path):
    clinic = crowded()
    volunteer = clinic.list(short_notice=True)
    assert moves(clinic, playing(always(-1), tmp_path))[volunteer].to.date == day(2)


def test_a_patient_waits_two_days_for_a_preferred_weekday(tmp_path):
    clinic = Clinic(planner="mappo").backlog(20, 0, minutes=5)
    choosy, other = (clinic.list(1, -80, minutes=20, preferred=days) for days in (("thu",), ()))
    made = moves(clinic, playing(always(1), tmp_path))
    assert (made[choosy].to.date, made[other].to.date) == (day(25), day(23))


def test_a_rule_that_the_agents_cannot_see_overrules_them_and_is_named(tmp_path):
    quota = Quota(
        "one_complex_for_agents",
        Wording("another complex case has the day", "asking the duty manager"),
        reads=("complexity",),
        pools=lambda block, date, complexity: [("complex", date)] * complexity,
        limit=lambda schedule, pool: 1,
    )
    try:
        clinic = Clinic(planner="mappo").backlog(24, 0, complexity=1)
        made = sorted(moves(clinic, playing(always(1), tmp_path)).values(), key=lambda m: m.to.date)
    finally:
        quota.withdraw()
    assert [move.to.date for move in made] == [day(n) for n in (23, 25, 30, 32, 37, 39)]
    choice = made[1].decision.choice
    assert (choice.bid, choice.overruled_by) == (day(23), quota.rule)


def test_a_promotion_takes_effect_at_the_next_plan(tmp_path):
    planner, problem = Mappo(Library(tmp_path)), Problem(crowded().schedule)
    assert planner.plan(problem).weights == WEIGHTS.label
    Library(tmp_path).promote(always(1))
    again = replace(problem, changed=frozenset(), kept_room=problem.room)
    assert planner.plan(again).weights == always(1).label


@pytest.mark.parametrize(
    "change", [{"features": ["day"]}, {"reward": {"bribes": 1}}, {"reward": {"offers": "many"}}]
)
def test_weights_for_another_game_are_refused(change):
    check_playable(WEIGHTS, "hospital", "the file")
    with pytest.raises(InputError, match="the file does not"):
        check_playable(replace(WEIGHTS, settings=WEIGHTS.settings | change), "hospital", "the file")


@pytest.mark.parametrize("seed", range(3))
def test_plans_are_legal_and_complete_and_their_reasons_true(seed, tmp_path):
    random = Random(seed)
    shapes = [{}, {}, {"target": 200}, {"start": "22:00"}, {"start": None}]
    clinic = Clinic(
        "ab",
        lambda: {"minutes": random.choice([240, 480])} | random.choice(shapes),
        horizon_days=28,
        notice_days={"1": 14, "2": 7},
        planner="mappo",
    )
    run, schedule = clinic.run, clinic.schedule
    planner = playing(always(1) if seed == 2 else WEIGHTS, tmp_path)
    for name, capacity in (("robot", 1), ("ward", 3), ("icu", 1)):
        run.apply(hospital.ResourceSet(resource=name, capacity=capacity))
    for _ in range((25, 60, 45)[seed]):
        random_case(clinic, random, -random.randint(1, 100))
    for step in range(12):
        run.plan(planner)
        check_schedule(schedule, random)
        reasons = Reasons(Sketch(schedule), clinic.held)
        for entry in (schedule.entries[case_id] for case_id in schedule.waiting):
            reason = reasons.unplaced(entry)
            is_chosen = reason in (Rule.HELD, Rule.TARGET) and entry.case.urgency < 3
            assert reason.is_hard or is_chosen, (step, entry.case_id, reason)
        answer_some_and_worsen_one(run, random)
        random_case(clinic, random)
        if step % 3 == 2:
            clinic.tick(step // 3 + 1)
    assert run.horizon.replanning.value.dropped_moves == 0


def test_a_plan_that_is_never_applied_changes_nothing_for_the_next():
    planner, problem = Mappo(Library(None)), Problem(crowded().schedule)
    first = planner.plan(problem)
    again = replace(problem, changed=frozenset(), kept_room=problem.room)
    assert planner.plan(again) == first


def test_the_game_is_fitted_to_a_lists_timetable_lengths_and_arrivals():
    clinic = Clinic("ab")
    for number in range(1, 85):
        clinic.list(1, -number, minutes=(60, 120)[number % 2], short_notice=number % 4 == 0)
        if number % 2 and number < 28:
            clinic.list(3, -number, minutes=90)
    (team,) = case_mix(clinic.schedule).teams
    assert team.week == ((1, 480), (3, 480))
    assert set(team.lengths) == {60, 90, 120}
    assert team.load == pytest.approx(7 * 1.5 * 105 / 960, rel=0.1)
    assert (team.urgent, team.volunteers) == pytest.approx((1 / 3, 21 / 98), abs=0.03)
    assert team.settings == clinic.schedule.settings


def test_a_weekday_that_the_coordinator_avoids_is_filled_only_when_it_is_about_to_be_lost(tmp_path):
    edits = [Edit(on=day(0), category=0, proposed=day(23), chosen=day(25))] * 40
    rolling = shipped("rolling")
    tuned = replace(
        rolling, settings={**rolling.settings, "preference": EditPreference.fit(edits).record()}
    )

    def days(planner):
        clinic = Clinic(planner="mappo")
        for number in range(24):
            clinic.list(1, -1 - number, minutes=45)
        return {(move.to.date - day(0)).days for move in moves(clinic, planner).values()}

    assert days(None) == {23, 25, 30}
    assert days(playing(tuned, tmp_path)) == {23, 25, 32}


def test_the_fitted_game_has_the_lists_scarcest_beds():
    clinic = Clinic()
    for resource, capacity in (("ward", 40), ("icu", 4), ("robot", 1)):
        clinic.run.apply(hospital.ResourceSet(resource=resource, capacity=capacity))
    clinic.backlog(60, 0, needs=["ward:3d", "robot"]).backlog(20, 0, needs=["ward:1d", "icu:2d"])
    (team,) = case_mix(clinic.schedule).teams
    # Four beds pass 14 stays of two days a week, which the team's two blocks share.
    assert (team.need_beds, team.beds) == (0.25, pytest.approx(7, abs=1))


def test_a_list_with_no_history_cannot_be_fitted():
    with pytest.raises(InputError, match="20 cases listed"):
        case_mix(Clinic().backlog(5, 0).schedule)
