"""What a search works on. Compiled, each list is a structured array with these fields."""

from dataclasses import dataclass
from typing import NamedTuple

NONE = -1
# As a term's `length`: it takes its line for all of the block.
WHOLE_BLOCK = -1
_MODULUS = 2**31 - 1


@dataclass(slots=True)
class Slot:
    """One block on one date. A block that crosses midnight has several."""

    column: int
    day: int
    # The first and the last minute of this date that are within the block.
    first: int
    last: int
    opens: int
    closes: int
    is_timed: bool
    # The pool that lists the block's jobs.
    pool: int
    # The pool of what is left below the block's target, and the price of each unit above it.
    target: int
    rate: float
    counts_cases: bool


@dataclass(slots=True)
class Pool:
    """A limited amount. One line on one day is a pool too, of minutes."""

    free: int
    # How many can be on the line at once.
    at_once: int
    # The terms that draw on it, as a linked list.
    head: int
    count: int


@dataclass(slots=True)
class Term:
    """One thing that a job takes, or a stretch that a case outside the search has on a line."""

    job: int
    # Where in `tables` its pools are, by the job's row.
    table: int
    amount: int
    # On a line: when it begins after the job's start, for how long, and with how many units.
    offset: int
    length: int
    units: int
    is_shared_in_block: bool
    # While the job is seated:
    pool: int
    begin: int
    end: int
    column: int
    previous: int
    next: int


@dataclass(slots=True)
class Tier:
    """A job's rows on one date. Its last tier has none, and stands for no new place."""

    cost: float
    row: int
    end: int


@dataclass(slots=True)
class Job:
    # Where in `tables` its slots are, by row.
    slots: int
    # Its terms are first those that only the date decides, then those that the block does.
    terms: int
    block_terms: int
    end: int
    # Whether two of them can be for the same pool.
    draws_twice: bool
    # Cheapest first.
    tiers: int
    nowhere: int
    cases: int
    minutes: int
    # From its start until its last case starts, and ends.
    lead: int
    length: int
    weight: float
    # Jobs of one kind can always change places. A job of no kind never gives up its turn.
    kind: int
    tier: int
    row: int
    start: int
    is_seated: bool
    # The last move that changed it, and what that move would go back to.
    move: int
    old_tier: int
    old_row: int
    old_start: int
    best_tier: int
    best_row: int
    best_start: int
    # For seating it again: the tier that it must get, its busiest line and its turn.
    wanted: int
    line: int
    strain: int
    turn: int


@dataclass(slots=True)
class Run:
    # How many there are.
    jobs: int
    terms: int
    random: int
    # Steps that may be taken, in how many rounds, and between which temperatures.
    budget: int
    rounds: int
    hot: float
    cooling: float
    # How many days a span on a line can reach beyond its own.
    overhang: int
    turnover: int
    work: int
    cost: float
    best: float
    move: int
    # How many jobs this move has changed, and how many are being seated again.
    changed: int
    grouped: int
    is_reseated: bool


class State(NamedTuple):
    run: Run
    jobs: list[Job]
    tiers: list[Tier]
    terms: list[Term]
    pools: list[Pool]
    slots: list[Slot]
    tables: list[int]
    # Four lists of jobs, each with room for all: in greedy order, changed, grouped and to swap.
    lists: list[int]


def below(run: Run, bound: int) -> int:
    """A random number, by Park and Miller's generator."""
    run.random = run.random * 48_271 % _MODULUS
    return run.random * bound >> 31
