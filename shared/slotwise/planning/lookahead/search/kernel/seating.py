"""Gives jobs that have a date their block and start: in a gap, or by seating others again."""

from slotwise.planning.lookahead.search.kernel.amounts import (
    NEVER,
    fits_block,
    has_room,
    release,
    slot_of,
    surcharge,
    take,
    take_cheapest,
)
from slotwise.planning.lookahead.search.kernel.clock import NO_START, earliest, rise, sit
from slotwise.planning.lookahead.search.kernel.journal import changed, note
from slotwise.planning.lookahead.search.kernel.state import NONE, Job, State, below

_MOST_RESEATED = 40
# By how many minutes a line may seem busier or quieter than it is, to vary the order.
_NOISE_MINUTES = 251


def seat(s: State, job: Job, tier: int, row: int, soon_enough: int) -> bool:
    """At the tier's earliest start, or the first found that is soon enough. `row` goes first."""
    release(s, job)
    rows = s.tiers[tier]
    best, start, least = NONE, NO_START, NEVER
    # Its only block of the day may have gone to a job that had a choice.
    if not has_room(s, job.terms, job.block_terms, row):
        return False
    for _ in range(rows.end - rows.row):
        if fits_block(s, job, row):
            extra = surcharge(s, job, slot_of(s, job, row))
            if extra <= least:
                found = earliest(s, job, row, start if extra == least else NO_START)
                if found != NO_START:
                    best, start, least = row, found, extra
                    if extra == 0 and start <= soon_enough:
                        break
        row = row + 1 if row + 1 < rows.end else rows.row
    if best == NONE:
        return False
    take(s, job, tier, best)
    sit(s, job, start)
    return True


def _group(s: State, index: int, tier: int) -> None:
    run, job = s.run, s.jobs[index]
    job.wanted, job.line, job.strain = tier, 0, NO_START >> 16
    for at in range(job.terms, job.block_terms):
        cell = s.tables[s.terms[at].table + job.row]
        if s.terms[at].length > 0 and s.pools[cell].free < job.strain:
            job.line, job.strain = cell, s.pools[cell].free
    s.lists[2 * s.run.jobs + run.grouped] = index
    run.grouped += 1


def _group_neighbours(s: State, job: Job, row: int) -> None:
    """Those on the lines that the job would have in this row."""
    for own in range(job.terms, job.end):
        term = s.terms[own]
        at = s.pools[s.tables[term.table + row]].head if term.length else NONE
        while at != NONE and s.run.grouped < _MOST_RESEATED:
            index = s.terms[at].job
            if index != NONE and s.terms[at].length and s.jobs[index].wanted == NONE:
                note(s, index)
                _group(s, index, s.jobs[index].tier)
            at = s.terms[at].next


def _sort_group(s: State, is_random: bool) -> None:
    """Those who share the busiest line go first, one after another, as they have least choice."""
    run, first = s.run, 2 * s.run.jobs
    salt = below(run, _NOISE_MINUTES) if is_random else 0
    for end in range(first, first + run.grouped):
        index, at = s.lists[end], end
        job = s.jobs[index]
        line = ((job.strain + job.line * salt % _NOISE_MINUTES) << 16) + job.line % 65_536
        job.turn = (line << 20) + (below(run, 1 << 20) if is_random else index)
        while at > first and s.jobs[s.lists[at - 1]].turn > job.turn:
            s.lists[at] = s.lists[at - 1]
            at -= 1
        s.lists[at] = index


def _seat_group(s: State, is_random: bool) -> bool:
    run, first = s.run, 2 * s.run.jobs
    _sort_group(s, is_random)
    for at in range(first, first + run.grouped):
        rise(s, s.jobs[s.lists[at]])
        release(s, s.jobs[s.lists[at]])
    for at in range(first, first + run.grouped):
        job, ahead = s.jobs[s.lists[at]], s.jobs[s.lists[at - (at > first)]]
        rows = s.tiers[job.wanted]
        row = rows.row + (below(run, rows.end - rows.row) if is_random else 0)
        soon_enough = slot_of(s, job, row).first
        if at > first and ahead.line == job.line:
            # Straight after the one ahead, and in the same block if it has room.
            soon_enough = ahead.start + ahead.length + (0 if is_random else run.turnover)
            for same in range(rows.row, rows.end):
                if s.tables[job.slots + same] == s.tables[ahead.slots + ahead.row]:
                    row = same
        if not seat(s, job, job.wanted, row, soon_enough):
            return False
    return True


def reseat(s: State, index: int, tier: int, attempts: int) -> bool:
    """Seat the job afresh with its neighbours, and then with theirs. Undo the move if it fails."""
    run, job, first = s.run, s.jobs[index], 2 * s.run.jobs
    run.grouped, run.is_reseated, is_seated = 0, True, False
    _group(s, index, tier)
    _group_neighbours(s, job, job.row)
    rows = s.tiers[tier]
    if attempts > 1:
        for row in range(rows.row, rows.end):
            _group_neighbours(s, job, row)
        for at in range(first + 1, first + run.grouped):
            _group_neighbours(s, s.jobs[s.lists[at]], s.jobs[s.lists[at]].row)
    for attempt in range(attempts if run.grouped > 1 or job.is_seated else 0):
        is_seated = _seat_group(s, attempts == 1 or attempt > 0)
        if is_seated:
            break
    for at in range(first, first + run.grouped):
        s.jobs[s.lists[at]].wanted = NONE
    return is_seated


def commit(s: State, chosen: int, most: float, attempts: int) -> bool:
    """Seat the jobs that the move has changed, if the plan then costs no more than `most`.

    The first `chosen` must have the dates that they took. The others may have later ones.
    """
    run, moved = s.run, s.run.changed
    run.is_reseated = True
    for number in range(moved):
        rise(s, s.jobs[changed(s, number)])
    for number in range(moved):
        index = changed(s, number)
        job = s.jobs[index]
        while job.tier != job.nowhere and not job.is_seated:
            tier, row = job.tier, job.row
            if seat(s, job, tier, row, NO_START):
                break
            if number < chosen or below(run, 2):
                take(s, job, tier, row)
                if not reseat(s, index, tier, attempts):
                    return False
            elif not take_cheapest(s, job, tier + 1, most - run.cost):
                return False
    return run.cost <= most
