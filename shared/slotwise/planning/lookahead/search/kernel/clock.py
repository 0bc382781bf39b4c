"""Who is on each line and when, and where another job could start."""

from slotwise.planning.lookahead.search.kernel.amounts import slot_of
from slotwise.planning.lookahead.search.kernel.state import NONE, WHOLE_BLOCK, Job, State, Term

NO_START = 2**40


def link(s: State, at: int) -> None:
    term = s.terms[at]
    pool = s.pools[term.pool]
    term.previous, term.next = NONE, pool.head
    if pool.head != NONE:
        s.terms[pool.head].previous = at
    pool.head = at
    pool.count += 1


def sit(s: State, job: Job, start: int) -> None:
    """Enter the job in the lists of the pools that it has taken."""
    job.start, job.is_seated = start, job.tier != job.nowhere
    if not job.is_seated:
        return
    slot = slot_of(s, job, job.row)
    for at in range(job.terms, job.end):
        term = s.terms[at]
        term.pool, term.column = s.tables[term.table + job.row], slot.column
        if term.length == WHOLE_BLOCK:
            term.begin, term.end = slot.opens, slot.closes
        else:
            term.begin = start + term.offset
            term.end = term.begin + term.length
        if term.pool:
            link(s, at)
    s.run.work += 2


def rise(s: State, job: Job) -> None:
    if not job.is_seated:
        return
    job.is_seated = False
    for at in range(job.terms, job.end):
        term = s.terms[at]
        if term.pool:
            pool = s.pools[term.pool]
            pool.count -= 1
            if term.previous == NONE:
                pool.head = term.next
            else:
                s.terms[term.previous].next = term.next
            if term.next != NONE:
                s.terms[term.next].previous = term.previous


def _is_rival(other: Term, column: int, begin: int, end: int) -> bool:
    is_beside = other.is_shared_in_block and other.column == column
    return other.length != 0 and other.begin < end and begin < other.end and not is_beside


def _crowded_until(s: State, cell: int, column: int, minute: int, spare: int) -> int:
    """If others have more than `spare` units at this minute, when the first of them ends."""
    run, units, until = s.run, 0, NO_START
    for near in range(cell - run.overhang, cell + run.overhang + 1):
        at = s.pools[near].head
        while at != NONE:
            one = s.terms[at]
            if _is_rival(one, column, minute, minute + 1):
                until = one.end if one.end < until else until
                is_counted = True
                # The cases of one block share their units, so only its greatest taker counts.
                beside = s.pools[near].head if one.is_shared_in_block else NONE
                while beside != NONE:
                    two = s.terms[beside]
                    if two.column == one.column and _is_rival(two, column, minute, minute + 1):
                        is_counted &= two.units < one.units + (beside <= at)
                    beside = two.next
                units += one.units * is_counted
            run.work += 1
            at = one.next
    return until if units > spare else NONE


def _busy_until(s: State, cell: int, column: int, begin: int, end: int, spare: int) -> int:
    """A minute before which this stretch cannot begin, or NONE if it is free."""
    run, until = s.run, NONE
    for near in range(cell - run.overhang, cell + run.overhang + 1):
        at = s.pools[near].head
        run.work += 1 + s.pools[near].count // 8
        while at != NONE:
            other = s.terms[at]
            if other.end > until and _is_rival(other, column, begin, end):
                minute = other.begin if other.begin > begin else begin
                busy = _crowded_until(s, cell, column, minute, spare) if spare else other.end
                until = busy if busy > until else until
            at = other.next
    return until


def earliest(s: State, job: Job, row: int, before: int) -> int:
    """The first start that no line bars, if it is before this minute, or else NO_START."""
    slot = slot_of(s, job, row)
    start = last = slot.first
    if slot.is_timed and job.length:
        last = slot.closes - job.length
        last = slot.last - job.lead if slot.last - job.lead < last else last
    at = job.terms
    while start <= last and start < before:
        if at == job.end:
            return start
        term = s.terms[at]
        cell = s.tables[term.table + row]
        at += 1
        if term.length == 0 or not cell:
            continue
        spare = s.pools[cell].at_once - term.units
        is_whole = term.length == WHOLE_BLOCK
        begin = slot.opens if is_whole else start + term.offset
        end = slot.closes if is_whole else begin + term.length
        until = NO_START if spare < 0 else _busy_until(s, cell, slot.column, begin, end, spare)
        if until != NONE:
            start, at = NO_START if is_whole else until - term.offset, job.terms
    return NO_START
