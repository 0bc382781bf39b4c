"""What jobs take from pools, and what that costs, kept up by difference."""

from slotwise.planning.lookahead.search.kernel.state import NONE, Job, Slot, State

NEVER = 1e300


def slot_of(s: State, job: Job, row: int) -> Slot:
    return s.slots[s.tables[job.slots + row]]


def surcharge(s: State, job: Job, slot: Slot) -> float:
    """For going above the block's target."""
    size = job.cases if slot.counts_cases else job.minutes
    over = size - s.pools[slot.target].free
    return slot.rate * (size if over > size else over) if over > 0 else 0.0


def draw_on(s: State, job: Job, row: int, sign: int) -> bool:
    """Take the job's amounts, or with a sign of -1 give them back. False if one is overdrawn."""
    fits = True
    for at in range(job.terms, job.end):
        term = s.terms[at]
        pool = s.pools[s.tables[term.table + row]]
        pool.free -= sign * term.amount
        fits &= pool.free >= 0
    return fits


def take(s: State, job: Job, tier: int, row: int) -> bool:
    """False if a pool is then overdrawn."""
    job.tier, job.row = tier, row
    s.run.cost += s.tiers[tier].cost
    if tier == job.nowhere:
        return True
    slot = slot_of(s, job, row)
    s.run.cost += surcharge(s, job, slot)
    s.pools[slot.target].free -= job.cases if slot.counts_cases else job.minutes
    return draw_on(s, job, row, 1)


def release(s: State, job: Job) -> None:
    if job.tier == NONE:
        return
    s.run.cost -= s.tiers[job.tier].cost
    if job.tier != job.nowhere:
        slot = slot_of(s, job, job.row)
        s.pools[slot.target].free += job.cases if slot.counts_cases else job.minutes
        s.run.cost -= surcharge(s, job, slot)
        draw_on(s, job, job.row, -1)
    job.tier = NONE


def has_room(s: State, terms: int, end: int, row: int) -> bool:
    """For each of these terms by itself."""
    s.run.work += 1
    fits = True
    while fits and terms < end:
        term = s.terms[terms]
        fits = s.pools[s.tables[term.table + row]].free >= term.amount
        terms += 1
    return fits


def _fits_together(s: State, job: Job, row: int) -> bool:
    fits = draw_on(s, job, row, 1)
    draw_on(s, job, row, -1)
    return fits


def fits_block(s: State, job: Job, row: int) -> bool:
    return has_room(s, job.block_terms, job.end, row) and (
        not job.draws_twice or _fits_together(s, job, row)
    )


def free_row(s: State, job: Job, tier: int) -> int:
    """Of the tier's rows that have room, the first that goes least above its target."""
    rows = s.tiers[tier]
    best, least = NONE, NEVER
    if has_room(s, job.terms, job.block_terms, rows.row):
        for row in range(rows.row, rows.end):
            if fits_block(s, job, row):
                extra = surcharge(s, job, slot_of(s, job, row))
                if extra == 0:
                    return row
                if extra < least:
                    best, least = row, extra
    return best


def take_cheapest(s: State, job: Job, first: int, most: float) -> bool:
    """From its `first` tier on, if one that has room costs no more than `most`."""
    best, best_row, least = NONE, NONE, NEVER
    for tier in range(first, job.nowhere + 1):
        cost = s.tiers[tier].cost
        if cost > most or cost >= least:
            break
        row = NONE
        if tier != job.nowhere:
            row = free_row(s, job, tier)
            if row == NONE:
                continue
            cost += surcharge(s, job, slot_of(s, job, row))
        if cost < least and cost <= most:
            best, best_row, least = tier, row, cost
    return best != NONE and take(s, job, best, best_row)
