"""Forecasts, chooses the exact flow or the search, and takes back moves that nobody needs."""

from slotwise.domain.decision import Choice
from slotwise.domain.entry import Placement
from slotwise.planning.lookahead import forecast
from slotwise.planning.lookahead.counted import Countable, CountedPlan
from slotwise.planning.lookahead.forecast import Caution, Placeholder
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.timed import TimedPlan
from slotwise.planning.objective import Objective, Penalties
from slotwise.planning.planner import Plan, Problem
from slotwise.planning.sketch import Chain, Sketch, chains_of


class _Cache:
    """What holds until something other than a case changes."""

    def __init__(self, problem: Problem, penalties: Penalties, caution: Caution) -> None:
        self.schedule = problem.schedule
        self.prices = Prices(self.schedule, penalties)
        self.countable = Countable(self.prices)
        self.counted: CountedPlan | None = None
        self._caution = caution
        self._learnt_from: object = None
        self._expected: list[Placeholder] = []

    def expected(self) -> list[Placeholder]:
        schedule = self.schedule
        # A case listed with an earlier date adds to an earlier day's history.
        past = [day for day in schedule.history.values() if day.date < schedule.today]
        facts = past, forecast.awaits_todays_arrivals(schedule)
        if facts != self._learnt_from:
            learnt = forecast.learn(schedule)
            found = forecast.placeholders(schedule, learnt, self._caution) if learnt else ()
            self._learnt_from, self._expected = facts, list(found)
        return self._expected


class Lookahead:
    name = "lookahead"

    def __init__(self, penalties: Penalties | None = None, caution: Caution | None = None) -> None:
        self._penalties = penalties or Penalties()
        self._caution = caution or Caution()
        self._cache: _Cache | None = None

    def plan(self, problem: Problem) -> Plan:
        # Put back only on success, so that a failure cannot leave it half updated.
        cache, self._cache = self._cache, None
        changed = problem.changed
        if cache is None or changed is None or cache.schedule is not problem.schedule:
            cache, changed = _Cache(problem, self._penalties, self._caution), frozenset()
        cache.countable.update(changed)
        expected = cache.expected()

        if cache.countable.holds(len(expected)):
            counted = cache.counted
            if counted and counted.is_worth_repairing(len(changed)) and counted.expects(expected):
                counted.update(changed, expected)
            else:
                counted = cache.counted = CountedPlan(cache.prices, expected)
            places, held = counted.places(), counted.held()
        else:
            cache.counted = None
            timed = TimedPlan(cache.prices, expected, problem.seed)
            places, held = timed.sketch.places, timed.held()

        objective = cache.prices.objective
        places, held = _without_needless_moves(objective, places, held)
        entries = problem.schedule.entries
        choices = {
            case_id: Choice(decided_by="optimiser", costs=objective.breakdown(entries[case_id], to))
            for case_id, to in places.items()
        }
        self._cache = cache
        return Plan(places, choices, held=held)


def _without_needless_moves(
    objective: Objective, places: dict[str, Placement], held: dict[str, int]
) -> tuple[dict[str, Placement], dict[str, int]]:
    """Nobody is asked to give up a place unless a patient who is on the list needs it."""
    schedule = objective.schedule

    losers = [
        case_id
        for case_id, place in places.items()
        if (old := schedule.entries[case_id].place) and place.date >= old.date
    ]
    if not losers:
        return places, held
    sketch = Sketch(schedule)
    for chain in chains_of(schedule, places):
        moving = tuple(entry for entry in chain if entry.case_id in places)
        sketch.place(moving, [places[entry.case_id] for entry in moving])
    chains = [chain for chain in chains_of(schedule, losers) if all(e.place for e in chain)]
    # One who stays frees the place that they were going to, which may let another stay.
    while staying := [chain for chain in chains if _stay(sketch, chain)]:
        chains = [chain for chain in chains if chain not in staying]
    free = {block_id: _free_room(sketch, block_id) for block_id in held}
    return sketch.places, {b: min(room, free[b]) for b, room in held.items() if free[b] > 0}


def _stay(sketch: Sketch, chain: Chain) -> bool:
    homes = [entry.place for entry in chain if entry.place]
    start = next((home.start_minute for home in homes if home.start_minute is not None), None)
    cases = [entry.case for entry in chain]
    with sketch.ledger.without([case.case_id for case in cases]):
        fit = sketch.ledger.fit(cases, sketch.schedule.blocks[homes[0].block_id], start)
    if fit == homes:
        sketch.restore(chain)
    return fit == homes


def _free_room(sketch: Sketch, block_id: str) -> int:
    block, load = sketch.schedule.blocks[block_id], sketch.ledger.load(block_id)
    return block.limit - (len(load.holds) if block.unit == "cases" else load.minutes)


def create() -> Lookahead:
    return Lookahead()
