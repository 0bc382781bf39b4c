"""One move at a time, which can be taken back."""

from slotwise.planning.lookahead.search.kernel.amounts import release, take
from slotwise.planning.lookahead.search.kernel.clock import rise, sit
from slotwise.planning.lookahead.search.kernel.state import Job, Run, State


def begin(run: Run) -> None:
    run.move += 1
    run.work += 4
    run.changed, run.is_reseated = 0, False


def note(s: State, index: int) -> None:
    """Call it before the job is changed."""
    run, job = s.run, s.jobs[index]
    if job.move != run.move:
        job.move, job.old_tier, job.old_row, job.old_start = run.move, job.tier, job.row, job.start
        s.lists[s.run.jobs + run.changed] = index
        run.changed += 1
        run.work += 3


def changed(s: State, number: int) -> int:
    return s.lists[s.run.jobs + number]


def put(s: State, job: Job, tier: int, row: int, start: int) -> None:
    """Unchecked."""
    release(s, job)
    rise(s, job)
    take(s, job, tier, row)
    sit(s, job, start)


def undo(s: State) -> None:
    run = s.run
    for number in range(run.changed):
        job = s.jobs[changed(s, number)]
        if run.is_reseated:
            put(s, job, job.old_tier, job.old_row, job.old_start)
        else:
            # Most moves fail on their amounts alone, and have left the lists as they were.
            release(s, job)
            take(s, job, job.old_tier, job.old_row)
