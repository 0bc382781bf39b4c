"""What the game knows beyond what the agents see. Each class is a structured array's record."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from slotwise.domain.records import CATEGORIES
from slotwise.marl.hospital.bidding import MOST_PIECES, Outlook, Patient, Session

Records = NDArray[Any]

REFUSALS_KEPT = 6
ANSWER_DAYS = 14
NEVER = 2**30
KINDS_OF_LUCK = 6
SEVERE_LISTED, SEVERE_HOURS, TURNED_SEVERE, SEVERE_LOST, HOURS_LOST, CLOSED = range(KINDS_OF_LUCK)


class Case(Patient):
    needs_bed: bool
    # The sessions of its booking and of its open offer, or `NOBODY`.
    booking: int
    offer: int
    # In half days: when the offer was made, and when it ends. Then how it ends.
    offered_at: int
    ends_at: int
    answers: bool
    accepts: bool
    chance_of_yes: float
    has_worsened: bool
    refusals: int
    refused: Annotated[list[int], REFUSALS_KEPT]
    # Days, or `NEVER`.
    severe_since: int
    treated: int


class Block(Session):
    # Its cases in order of start, and the start of each of its `pieces`.
    holds: int
    holder: Annotated[list[int], MOST_PIECES]
    start: Annotated[list[int], MOST_PIECES]
    piece_start: Annotated[list[int], MOST_PIECES]
    beds: int


@dataclass
class Ledger:
    """What one day cost. Waits and scraps of time count as soon as they are likely."""

    idle_hours: float
    turnover_hours: float
    severe_days: float
    overdue_days: float
    waiting_days: float
    offers: float
    days_short_of_notice: float
    # The day's luck, by `SEVERE_LISTED` and the rest. No policy can change its mean.
    luck: Annotated[list[float], KINDS_OF_LUCK]


class Run(Outlook):
    """One team's game."""

    seed: int
    days: int
    horizon: int
    turnover: int
    offer_halves: int
    beds: int
    mean_slot: float
    declines: float
    deterioration: float
    answered_by: Annotated[list[float], ANSWER_DAYS]
    # By urgency from 1, and then by category.
    notices: Annotated[list[int], 3]
    targets: Annotated[list[int], 3]
    weights: Annotated[list[int], CATEGORIES]
    severities: Annotated[list[int], CATEGORIES]
    cases: int
    blocks: int

    is_afternoon: bool
    has_freed_room: bool
    arrived: int
    open_cases: int
    # The block that is being called, and its number of bidders, which is 0 once the game is over.
    at: int
    bidders: int
    # What the last call's outcome is charged with.
    out_of_turn: int
    is_overruled: bool
    # The waits and the scraps that earlier days' ledgers have counted ahead.
    severe_ahead: int
    overdue_ahead: float
    scrap_ahead: int
    offers_ended: float
    offers_taken: float
    days_open: float

    # For the scores. These four leave out the first weeks.
    theatre_minutes: int
    operating_minutes: int
    operations: int
    late_offers: int
    overdue_days: int
    offers: int
    overruled: int


@cache
def dtype_of(kind: type) -> np.dtype[Any]:
    fields: list[Any] = []
    for name, hint in get_type_hints(kind, include_extras=True).items():
        if get_origin(hint) is Annotated:
            items, length = get_args(hint)
            fields.append((name, *get_args(items), length))
        else:
            fields.append((name, hint))
    return np.dtype(fields, align=True)


def records(kind: type, *shape: int) -> Records:
    return np.zeros(shape, dtype_of(kind))
