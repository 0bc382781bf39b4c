"""The steps that never make a plan cost more: fill its gaps, settle its ties, and tidy its days."""

from slotwise.planning.lookahead.search.kernel.amounts import (
    free_row,
    release,
    slot_of,
    take,
    take_cheapest,
)
from slotwise.planning.lookahead.search.kernel.clock import NO_START, earliest, rise, sit
from slotwise.planning.lookahead.search.kernel.journal import begin, note, undo
from slotwise.planning.lookahead.search.kernel.seating import commit, reseat
from slotwise.planning.lookahead.search.kernel.state import NONE, State

_ATTEMPTS = 3
_MOST_SWAPS_TRIED = 20
# Less than any difference between two costs.
_SLIGHT = 2**-12


def _improve(s: State, index: int) -> bool:
    """Give the job a cheaper place, if one is free. Any place is better than none."""
    run, job = s.run, s.jobs[index]
    most = run.cost - (0 if job.tier == job.nowhere else _SLIGHT)
    first = job.tiers
    while first < job.nowhere:
        begin(run)
        note(s, index)
        release(s, job)
        is_free = take_cheapest(s, job, first, most - run.cost)
        first = job.tier + 1 if is_free else job.nowhere
        if is_free and job.tier == job.nowhere == job.old_tier:
            return False
        if is_free and commit(s, 1, most, _ATTEMPTS):
            return True
        undo(s)
    return False


def descend(s: State, movers: int, is_last: bool) -> None:
    """Once its steps are spent it stops, but the last goes on until no job left out fits."""
    end = s.run.work + s.run.budget // 8
    is_better = has_steps = True
    while is_better and (has_steps or is_last):
        is_better = False
        for at in range(movers):
            if has_steps or not s.jobs[s.lists[at]].is_seated:
                is_better |= _improve(s, s.lists[at])
        has_steps = s.run.work < end


def _swap(s: State, senior: int, tier: int, junior: int) -> bool:
    """The senior job takes this tier, and the junior one its date, if that costs nothing."""
    run, one, two = s.run, s.jobs[senior], s.jobs[junior]
    most, given_up = run.cost, two.nowhere
    if one.tier != one.nowhere:
        day, given_up = slot_of(s, one, one.row).day, two.tiers
        while given_up < two.nowhere and slot_of(s, two, s.tiers[given_up].row).day != day:
            given_up += 1
    gain = s.tiers[one.tier].cost - s.tiers[tier].cost
    if s.tiers[given_up].cost - s.tiers[two.tier].cost > gain:
        return False
    begin(run)
    note(s, senior)
    note(s, junior)
    release(s, one)
    release(s, two)
    row = free_row(s, one, tier)
    if (
        row != NONE
        and take(s, one, tier, row)
        and take_cheapest(s, two, given_up, most - run.cost)
        and commit(s, 2, most, _ATTEMPTS)
    ):
        return True
    undo(s)
    return False


def _take_turn(s: State, senior: int, tries: int) -> None:
    """`tries` is how many jobs of another kind it may try to change places with."""
    job = s.jobs[senior]
    for tier in range(job.tiers, job.tier):
        for row in range(s.tiers[tier].row, s.tiers[tier].end):
            at = s.pools[slot_of(s, job, row).pool].head
            # A swap that fails lists its jobs anew, so they are first copied out.
            juniors, first = 0, 3 * s.run.jobs
            while at != NONE:
                index = s.terms[at].job
                other = s.jobs[index]
                is_alike = other.kind == job.kind
                is_equal = other.kind != NONE and other.weight == job.weight
                if index > senior and is_equal and (is_alike or tries > 0):
                    s.lists[first + juniors] = index
                    juniors, tries = juniors + 1, tries - (not is_alike)
                at = s.terms[at].next
            for at in range(first, first + juniors):
                if _swap(s, senior, tier, s.lists[at]):
                    return


def take_turns(s: State) -> None:
    """Swap jobs, at no cost, until none has a better date than an equal that comes before it."""
    # Jobs of one kind can always swap, so they go last and leave no tie among them.
    for step in range(2 * s.run.jobs):
        senior = step % s.run.jobs
        if s.jobs[senior].kind != NONE:
            _take_turn(s, senior, _MOST_SWAPS_TRIED if step == senior else 0)


def tidy(s: State) -> None:
    """Seat each day afresh where that works, and close the gaps that moves have left."""
    run, since = s.run, s.run.move
    for index in range(s.run.jobs):
        job, most = s.jobs[index], run.cost
        if job.is_seated and job.move <= since:
            begin(run)
            note(s, index)
            if not (reseat(s, index, job.tier, _ATTEMPTS) and run.cost <= most):
                undo(s)
    is_sooner = True
    while is_sooner:
        is_sooner = False
        for index in range(s.run.jobs):
            job = s.jobs[index]
            if job.is_seated:
                rise(s, job)
                start = earliest(s, job, job.row, job.start)
                is_sooner |= start != NO_START
                sit(s, job, job.start if start == NO_START else start)
