"""Who is to be placed, and where there is room: the starting position of a batch of games."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from slotwise.domain.records import CATEGORIES
from slotwise.domain.settings import Priority
from slotwise.marl.protocol import Bools, Floats, Ints

_Number = TypeVar("_Number", bound=np.generic)

PAPER_PATIENTS = 12
PAPER_TARGET = (3, 2, 2, 2, 1, 1, 1)


@dataclass(frozen=True)
class Quota:
    """A daily allowance that groups of agents share, such as each surgeon's minutes."""

    group: Ints  # [game, agent]
    size: Ints  # [game, agent]; 0 where the quota does not bind the agent
    room: Ints  # [game, group, day]


@dataclass(frozen=True)
class Rivals:
    """On a rolling list, those who compete for the room that an agent leaves free."""

    # [category]: what a day's wait costs one of them, on average over the horizon.
    claim: Floats
    # [game, category]: the load that has no date, the agents' own included, and the first day that
    # a later plan could still be sure to give it.
    undated: Floats
    next_day: Ints


@dataclass(frozen=True)
class Board:
    """Sizes and loads are whole numbers in one unit, cases or minutes.

    Of two agents of equal weight, the one with the lower index goes first.
    """

    target: Ints  # [game, day]: the paper's λ
    category: Ints  # [game, agent]
    day: Ints  # [game, agent]: the first bid
    size: Ints  # [game, agent]; 0 for a seat that nobody holds, which must be frozen
    frozen: Bools  # [game, agent]: these keep their day, and nobody can displace them
    priority: Priority = "paper"
    booked: Ints | None = None  # [game, day]: load that has no agent
    usable: Bools | None = None  # [game, agent, day]; must include the first bid
    quotas: tuple[Quota, ...] = ()
    due: Ints | None = None  # [game, agent]: the last day that is in time
    weekday: Ints | None = None  # [game]: that of day 0, with Monday as 0 and as the default
    # The last day stands for "after the horizon": it has room for all who find no other.
    open_ended: bool = False
    # [game, agent]: the day that an agent holds already, or -1. The open end then stands for it.
    home: Ints | None = None
    # [game, future, category, day]: on a rolling list, the load that is listed later in a few
    # possible futures, by the first day that it could use.
    arrivals: Floats | None = None
    rivals: Rivals | None = None

    @property
    def games(self) -> int:
        return int(self.day.shape[0])

    @property
    def agents(self) -> int:
        return int(self.day.shape[1])

    @property
    def days(self) -> int:
        return int(self.target.shape[1])

    def loads(self, day: Ints) -> Ints:
        """[game, day]: the load if the agents are on these days."""
        cell = day + np.arange(self.games)[:, None] * self.days
        loads = np.bincount(cell.ravel(), self.size.ravel(), self.games * self.days)
        loads = loads.astype(np.int64).reshape(self.games, self.days)
        return loads if self.booked is None else loads + self.booked

    def rescheduled(self, day: Ints, accepted: Bools, rng: np.random.Generator) -> "Board":
        """The next round: those who accepted their day freeze, and the others bid afresh."""
        frozen = self.frozen | accepted
        lots = rng.random((self.games, self.agents, self.days)) + 1
        fresh = (lots if self.usable is None else lots * self.usable).argmax(axis=-1)
        return replace(self, day=np.where(frozen, day, fresh), frozen=frozen)

    def shifted(self, day: Ints, new_target: int | Ints) -> "Board":
        """Tomorrow's board, if the agents are on these days.

        Those on day 0 are treated and leave their seats, and a new last day opens.
        """
        if self.open_ended or self.quotas or self.arrivals is not None or self.home is not None:
            raise ValueError("only a board of targets, bookings and usable days can be shifted")

        def moved_on(by_day: Ints, last: int | Ints) -> Ints:
            by_day = np.roll(by_day, -1, axis=-1)
            by_day[..., -1] = last
            return by_day

        treated = day == 0
        usable = None
        if self.usable is not None:
            usable = moved_on(self.usable.astype(np.int8), 1).astype(bool) | treated[..., None]
        return replace(
            self,
            target=moved_on(self.target, new_target),
            day=np.maximum(day - 1, 0),
            size=np.where(treated, 0, self.size),
            frozen=self.frozen | treated,
            booked=None if self.booked is None else moved_on(self.booked, 0),
            usable=usable,
            due=None if self.due is None else self.due - 1,
            weekday=np.ones(self.games, int) if self.weekday is None else (self.weekday + 1) % 7,
        )


def with_open_end(by_day: NDArray[_Number], last: int) -> NDArray[_Number]:
    """The array with one more day on its last axis, for an open-ended board."""
    return np.concatenate([by_day, np.full((*by_day.shape[:-1], 1), last, by_day.dtype)], axis=-1)


def paper_board(
    rng: np.random.Generator,
    games: int,
    patients: int = PAPER_PATIENTS,
    target: Sequence[int] = PAPER_TARGET,
    case_mix: Floats | None = None,
) -> Board:
    """Table 1's set-up: health and first bids are uniform, and every patient takes one place.

    `case_mix` gives each category's chance instead.
    """
    shape = (games, patients)
    return Board(
        target=np.tile(np.asarray(target), (games, 1)),
        category=rng.choice(CATEGORIES, shape, p=case_mix),
        day=rng.integers(len(target), size=shape),
        size=np.ones(shape, int),
        frozen=np.zeros(shape, bool),
    )
