"""Simulated annealing, under a budget of steps.

A move gives one job another date, turns out whoever is then in its way, and gives each of those
the cheapest date left. Start times are looked at only once its amounts and its cost have passed.
"""

from slotwise.planning.lookahead.search.kernel.amounts import (
    free_row,
    release,
    take,
    take_cheapest,
)
from slotwise.planning.lookahead.search.kernel.clock import link
from slotwise.planning.lookahead.search.kernel.finishing import descend, take_turns, tidy
from slotwise.planning.lookahead.search.kernel.journal import begin, changed, note, put, undo
from slotwise.planning.lookahead.search.kernel.seating import commit
from slotwise.planning.lookahead.search.kernel.state import NONE, Job, Run, State, below

STAGES = 32
_MOST_IN_A_MOVE = 6


def _tolerance(run: Run) -> float:
    """Close to exponential, with a mean of 1: a whole number of halvings and a part of one."""
    halvings, bits = 0, below(run, 1 << 20)
    while bits & 1:
        halvings, bits = halvings + 1, bits >> 1
    return (halvings + below(run, 64) / 64) * 0.6875


def _other_tier(run: Run, job: Job) -> int:
    """Mostly a near one, and now and then any cheaper one."""
    draw, step = below(run, 20), 1 + below(run, 1 + below(run, 5))
    if draw < 6:
        return job.tiers + below(run, job.tier - job.tiers + 1)
    return job.tier - step if draw < 14 else job.tier + step


def _by_lot(s: State, pool: int) -> int:
    """One of the pool's jobs that this move has not yet changed."""
    run, chosen, at = s.run, NONE, s.pools[pool].head
    lot = below(run, s.pools[pool].count)
    run.work += 1 + lot // 8
    while at != NONE and (lot >= 0 or chosen == NONE):
        index = s.terms[at].job
        if index != NONE and s.jobs[index].move != run.move:
            chosen = index
        at, lot = s.terms[at].next, lot - 1
    return chosen


def _turn_out(s: State, pool: int) -> bool:
    """The lighter of two."""
    one, two = _by_lot(s, pool), _by_lot(s, pool)
    if one == NONE or s.run.changed == _MOST_IN_A_MOVE:
        return False
    chosen = two if s.jobs[two].weight < s.jobs[one].weight else one
    note(s, chosen)
    release(s, s.jobs[chosen])
    return True


def _move(s: State, index: int, tier: int, most: float) -> bool:
    run, job, rows = s.run, s.jobs[index], s.tiers[tier]
    is_same = tier == job.tier
    note(s, index)
    release(s, job)
    row = NONE if tier == job.nowhere or is_same else free_row(s, job, tier)
    if row == NONE:
        row = rows.row + below(run, rows.end - rows.row)
    take(s, job, tier, row)
    if tier != job.nowhere:
        for at in range(job.terms, job.end):
            pool = s.tables[s.terms[at].table + row]
            while s.pools[pool].free < 0:
                if not _turn_out(s, pool):
                    return False
        if below(run, 8) == 0:
            # The amounts may allow what the start times do not.
            term = s.terms[job.terms + below(run, job.end - job.terms)]
            _turn_out(s, s.tables[term.table + row])
    # What is left to spend, were each job turned out to get its best date.
    left = most
    for number in range(1, run.changed):
        left -= s.tiers[s.jobs[changed(s, number)].tiers].cost
    for number in range(1, run.changed):
        other = s.jobs[changed(s, number)]
        left += s.tiers[other.tiers].cost
        if not take_cheapest(s, other, other.tiers, left - run.cost):
            return False
    return run.cost <= most and commit(s, 1, most, 1)


def _save(s: State) -> None:
    s.run.best = s.run.cost
    for index in range(s.run.jobs):
        job = s.jobs[index]
        job.best_tier, job.best_row, job.best_start = job.tier, job.row, job.start


def _restore(s: State) -> None:
    for index in range(s.run.jobs):
        job = s.jobs[index]
        put(s, job, job.best_tier, job.best_row, job.best_start)


def _anneal(s: State, movers: int, steps: int, temperature: float) -> None:
    run = s.run
    end, saved = run.work + steps, run.work
    while run.work < end:
        begin(run)
        index = s.lists[below(run, movers)]
        job = s.jobs[index]
        tier = _other_tier(run, job)
        if not job.tiers <= tier <= job.nowhere:
            continue
        if not _move(s, index, tier, run.cost + temperature * _tolerance(run)):
            undo(s)
        # Saving takes a step for each job, so on a long list it is done only so often.
        elif run.cost < run.best and run.work - saved >= movers:
            _save(s)
            saved = run.work


def _prepare(s: State) -> int:
    """Drop the tiers that can never have room, and count the jobs that still have a choice."""
    movers = 0
    for at in range(s.run.terms):
        if s.terms[at].job == NONE:
            link(s, at)
    for at in range(s.run.jobs):
        index = s.lists[at]
        job = s.jobs[index]
        kept = job.tiers
        for tier in range(job.tiers, job.nowhere + 1):
            if tier == job.nowhere or free_row(s, job, tier) != NONE:
                old, new = s.tiers[tier], s.tiers[kept]
                new.cost, new.row, new.end = old.cost, old.row, old.end
                kept += 1
        job.nowhere, job.wanted = kept - 1, NONE
        take(s, job, job.nowhere, NONE)
        if job.nowhere > job.tiers:
            s.lists[movers] = index
            movers += 1
    return movers


def solve(s: State) -> None:
    """Place the jobs greedily, anneal them some rounds over, and keep the best plan."""
    run, movers, floor = s.run, _prepare(s), 0.0
    for index in range(s.run.jobs):
        floor += s.tiers[s.jobs[index].tiers].cost
    descend(s, movers, False)
    _save(s)
    for _ in range(run.rounds):
        temperature = run.hot
        for _ in range(STAGES):
            if run.best > floor:
                _anneal(s, movers, run.budget // (run.rounds * STAGES), temperature)
                temperature *= run.cooling
        descend(s, movers, False)
        if run.cost < run.best:
            _save(s)
    _restore(s)
    take_turns(s)
    tidy(s)
    descend(s, movers, True)
