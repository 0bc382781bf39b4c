"""Chooses how a list is planned: by the exact flow, in turn, or by a search of the plain sum."""

from slotwise.domain.decision import Choice
from slotwise.domain.records import Block
from slotwise.planning.lookahead import evidence, forecast, restraint
from slotwise.planning.lookahead.countable import Countable
from slotwise.planning.lookahead.counted import CountedPlan
from slotwise.planning.lookahead.forecast import Caution, Placeholder
from slotwise.planning.lookahead.in_turn import InTurn
from slotwise.planning.lookahead.making_way import MakingWay
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.timed import TimedPlan
from slotwise.planning.lookahead.tuning import Tuning
from slotwise.planning.objective import Penalties
from slotwise.planning.planner import Plan, Problem
from slotwise.planning.sketch import chains_of, used


class _Cache:
    """What holds until something other than a case changes."""

    def __init__(self, problem: Problem, penalties: Penalties, caution: Caution) -> None:
        self.schedule = problem.schedule
        self.prices = Prices(self.schedule, penalties, problem.room)
        self.countable = Countable(self.prices)
        self.counted: CountedPlan | None = None
        self.in_turn: InTurn | None = None
        self.timed: TimedPlan | None = None
        self._caution = caution
        self._learnt_from: object = None
        self._expected: list[Placeholder] = []

    def expected(self) -> list[Placeholder]:
        schedule = self.schedule
        # A case listed with an earlier date adds to an earlier day's history.
        days, backlog = evidence.past_days(schedule), evidence.undated_backlog(schedule)
        facts = days, backlog, forecast.awaits_todays_arrivals(schedule)
        if facts != self._learnt_from:
            learnt = forecast.learn(schedule)
            found = forecast.placeholders(schedule, learnt, self._caution) if learnt else ()
            self._learnt_from, self._expected = facts, list(found)
        return self._expected


class Lookahead:
    name = "lookahead"

    def __init__(
        self,
        penalties: Penalties | None = None,
        caution: Caution | None = None,
        tuning: Tuning | None = None,
    ) -> None:
        self._penalties = penalties or Penalties()
        self._caution = caution or Caution()
        self._tuning = tuning or Tuning()
        self._cache: _Cache | None = None

    def plan(self, problem: Problem) -> Plan:
        # Put back only on success, so that a failure cannot leave it half updated.
        cache, self._cache = self._cache, None
        changed = problem.changed
        if cache is None or changed is None or cache.schedule is not problem.schedule:
            cache, changed = _Cache(problem, self._penalties, self._caution), frozenset()
        cache.countable.update(changed)
        schedule = problem.schedule
        if schedule.settings.treat_in_turn and not cache.countable.holds(0):
            cache.counted = cache.timed = None
            cache.in_turn = cache.in_turn or InTurn(cache.prices, self._tuning)
            plan = cache.in_turn.plan(problem)
        else:
            cache.in_turn = None
            plan = self._optimise(cache, changed, problem)
        for case_id, place in plan.places.items():
            costs = cache.prices.objective.breakdown(schedule.entries[case_id], place)
            plan.choices[case_id] = Choice(decided_by="optimiser", costs=costs)
        self._cache = cache
        return plan

    def _optimise(self, cache: _Cache, changed: frozenset[str], problem: Problem) -> Plan:
        schedule, expected = cache.schedule, cache.expected()
        plan = self._solve(cache, changed, expected, problem)
        # Room held for today's arrivals is released when one is listed or an offer is answered.
        # With no offer out, a quiet day would bring neither, so hold less until there is one.
        todays = [placeholder for placeholder in expected if placeholder.arrival_day == 0]
        later = expected[len(todays) :]
        while todays and schedule.waiting and not (plan.places or schedule.offered):
            todays = todays[: 2 * len(todays) // 3]
            plan = self._solve(cache, frozenset(), todays + later, problem)
        return plan

    def _solve(
        self, cache: _Cache, changed: frozenset[str], expected: list[Placeholder], problem: Problem
    ) -> Plan:
        if cache.countable.holds(len(expected)):
            cache.timed = None
            if cache.counted is None or not cache.counted.repair(changed, expected):
                cache.counted = CountedPlan(cache.prices, expected)
            plan = Plan(cache.counted.places(), held=cache.counted.held())
        else:
            cache.counted = None
            cache.timed = cache.timed or TimedPlan(cache.prices)
            plan = cache.timed.plan(expected, problem.seed, problem.reach)
        _settle(cache.prices, plan)
        restraint.wait_for_distant_deadlines(cache.schedule, plan, self._caution.promise_days)
        return plan


def _settle(prices: Prices, plan: Plan) -> None:
    """Untie the solver's moves, and see that every severe case has a date."""
    schedule = prices.schedule
    needy = (schedule.entries[case_id] for case_id in schedule.waiting | schedule.escalated)
    severe = [entry.case_id for entry in needy if schedule.settings.is_severe(entry.case)]
    if not severe and not any(schedule.entries[case_id].booking for case_id in plan.places):
        return
    sketch = restraint.untangle(prices.room, plan)

    def is_all_held(block: Block) -> bool:
        held = plan.held.get(block.block_id, 0)
        return held > 0 and used(sketch.ledger, block) + held >= block.limit

    restraint.fill_up(sketch, plan.held, schedule.waiting.intersection(severe) if plan.held else ())
    step = MakingWay(prices.objective, sketch, is_all_held)
    for chain in sorted(chains_of(schedule, severe), key=step.weight, reverse=True):
        step.help(chain)
    if plan.places.items() - sketch.places.items():
        # Room that the solver had given away is free again.
        restraint.fill_up(sketch, plan.held, schedule.waiting)
    plan.places = sketch.places


def create() -> Lookahead:
    return Lookahead()
