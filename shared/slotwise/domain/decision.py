"""A draft, and the record of why each of its moves was chosen."""

import datetime as dt
from typing import Literal

from pydantic import Field

from slotwise.domain.entry import Placement
from slotwise.domain.values import Record
from slotwise.domain.vocabulary import Rule

# `block`: the case was booked in it when it moved to this date.
Decider = Literal["fifo", "agent", "guard", "optimiser", "person", "block"]
MAX_TRACE_STEPS = 32
# The `Trace.action_names` of the hospital game, in which each step is a call of one block.
CALL_ACTIONS = ("wait", "bid")


class TraceStep(Record):
    """One step of an agent's game: what it believed, intended and came to desire."""

    date: dt.date = Field(description="Where its bid stood, or the day that was called.")
    beliefs: tuple[float, ...] = Field(description="The observation; see `Trace.belief_names`.")
    probabilities: tuple[float, ...] = Field(description="Of each of `Trace.action_names`.")
    action: int
    reward: float
    value: float | None = None


class Trace(Record):
    category: int
    belief_names: tuple[str, ...]
    action_names: tuple[str, ...]
    steps: tuple[TraceStep, ...] = Field(max_length=MAX_TRACE_STEPS)
    steps_omitted: int = Field(0, description="Earlier steps, dropped to bound the size.")


class Choice(Record):
    """What a planner says of one case."""

    decided_by: Decider
    # Where the guard overruled an agent: the date that it bid for, and what stood against that.
    bid: dt.date | None = None
    overruled_by: Rule | None = None
    # Terms of the objective at the chosen place, by name.
    costs: dict[str, float] = {}
    trace: Trace | None = None


class Obstacle(Record):
    """What kept a case from every date of a range."""

    first: dt.date
    last: dt.date
    rule: Rule


class Decision(Record):
    planner: str
    weights: str | None = None
    choice: Choice | None = None
    # From tomorrow to the day before the place, or to the horizon's end for an unplaced case.
    obstacles: tuple[Obstacle, ...] = ()


class Move(Record):
    case_id: str
    # The case as the planner saw it. Consent refuses the move if either has changed.
    revision: int
    booked: Placement | None
    to: Placement
    decision: Decision


class Unplaced(Record):
    case_id: str
    revision: int
    reason: Rule
    decision: Decision


class Draft(Record):
    """Proposed moves, in groups that commit together or not at all. It binds nobody."""

    groups: tuple[tuple[Move, ...], ...] = ()
    # Only cases whose reason is new.
    unplaced: tuple[Unplaced, ...] = ()
    # Room left free on purpose, by block, in the block's unit.
    held: dict[str, int] = {}
    # Those of `held` that are too far ahead to be offered yet.
    unopened: tuple[str, ...] = ()
    # How many of the planner's moves broke a rule and were left out. Any is a fault.
    dropped: int = 0
