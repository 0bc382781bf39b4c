"""The way in to the search: jobs with their costs go in, and a seat for each comes out."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from slotwise.domain.records import Block
from slotwise.planning.lookahead.search.kernel.annealing import STAGES
from slotwise.planning.lookahead.search.layout import Job, Layout
from slotwise.planning.lookahead.search.runner import solve
from slotwise.planning.lookahead.search.tables import Tables
from slotwise.planning.objective import Objective
from slotwise.planning.room import Room
from slotwise.planning.sketch import Sketch

# The budget, in steps. It grows with the cube of the jobs that have not been planned before.
_MOST_STEPS = 20_000_000
_STEPS_PER_CUBED_JOB = 150
_STEPS_PER_JOB = 500
_FEWEST_STEPS_PER_JOB = 4_000
_FEW_JOBS = 12
# A short list is annealed several times over, as one long run can stay in one valley.
_STEPS_PER_SQUARED_JOB_AND_ROUND = 1_000
# Temperatures, as shares of the heaviest and of the lightest weight.
_HOT, _COLD = 0.45, 0.1
# With fewer steps for each job, a hot start would not have time to settle.
_STEPS_PER_JOB_FOR_HEAT = 20_000
# What laying a job out and placing it greedily cost, in steps.
_OVERHEAD = 300


class Seat(NamedTuple):
    block: Block
    start_minute: int | None


class Searcher:
    """Keep it for as long as the room holds."""

    def __init__(self, room: Room, objective: Objective) -> None:
        self._tables, self._objective = Tables(room), objective

    def seats(
        self,
        sketch: Sketch,
        jobs: Sequence[Job],
        *,
        new: int,
        seed: int = 0,
        held: Mapping[str, int] | None = None,
    ) -> list[Seat | None]:
        """A new seat for each job, or none, around all that is on the sketch and in `held`.

        Ties go to the earlier job. `new` is how many of them have not been planned before.
        """
        tables, seats = self._tables, list[Seat | None]([None] * len(jobs))
        numbers = [at for at, job in enumerate(jobs) if len(tables.lane(job.cases).slots)]
        if not (jobs := [jobs[at] for at in numbers]):
            return seats
        layout = Layout(tables, self._objective, sketch, jobs, held or {})
        run = _run(jobs, min(new, len(jobs)), seed)
        solved = solve(layout.arrays(run), int(run["budget"]) + _OVERHEAD * len(jobs))
        ends = solved[["is_seated", "row", "start", "length"]].tolist()
        for at, lane, (is_seated, row, start, length) in zip(
            numbers, layout.lanes, ends, strict=True
        ):
            if is_seated:
                block = tables.room.blocks[lane.columns[row]]
                seats[at] = Seat(block, start if length and lane.is_timed[row] else None)
        return seats


def _run(jobs: Sequence[Job], new: int, seed: int) -> dict[str, float]:
    count, weights = len(jobs), [job.weight for job in jobs]
    steps = _STEPS_PER_CUBED_JOB * new * min(count, 3 * new) ** 2
    steps = min(steps, _MOST_STEPS * new // count) + _STEPS_PER_JOB * count
    if count <= _FEW_JOBS:
        steps = max(steps, _FEWEST_STEPS_PER_JOB * count)
    cold = _COLD * min(weights)
    hot = _HOT * max(weights)
    if count > _FEW_JOBS:
        hot = max(cold, hot * min(1, steps / count / _STEPS_PER_JOB_FOR_HEAT))
    return {
        "random": 1 + (seed * 2_654_435_761 + 12_345) % (2**31 - 2),
        "budget": steps,
        "rounds": max(1, steps // (_STEPS_PER_SQUARED_JOB_AND_ROUND * count**2)),
        "hot": hot,
        # Rounded, so that it does not depend on the machine's library.
        "cooling": round((cold / hot) ** (1 / (STAGES - 1)), 6),
    }
