"""A list as plain numbers, which is all that a simulated future needs. Days count from today."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A day that never comes, and a limit that is never reached.
NEVER = 10**8
SURGEONS_DAYS = "surgeons' days"

Cases = NDArray[Any]
Numbers = NDArray[np.int64]


class Row(NamedTuple):
    """One case. Many are held as an array of `CASE`."""

    # When it is first counted, which for an open case is today.
    joins: int
    listed: int
    due: int
    earliest: int
    urgency: int
    short_notice: int
    # 0 if they are not known.
    minutes: int
    # Positions in the model's `owners`, `needs` and `away`.
    owner: int
    needs: int
    away: int = 0
    # It is not ready, or in review.
    held_up: int = 0
    # The day and the session of its booking or offer. A booking that has passed has no session.
    placed: int = NEVER
    session: int = -1
    agreed: int = 0


CASE = np.dtype([(name, np.int64) for name in Row._fields])


class Owner(NamedTuple):
    surgeon: str | None
    specialty: str | None

    @property
    def name(self) -> str:
        return ", ".join(filter(None, self)) or "any surgeon"


class Session(NamedTuple):
    """A block. Its minutes have one turnover to spare, as each case takes one."""

    day: int
    team: int
    minutes: int
    places: int
    # The most minutes that one case may take.
    longest: int
    # By surgeon, the pool of their minutes on that day, if those are limited.
    surgeon_pools: Mapping[str | None, int] = {}
    is_locked: bool = False

    @property
    def size(self) -> int:
        """In places if it counts those, and otherwise in minutes."""
        return self.places if self.places < NEVER else self.minutes


class Team(NamedTuple):
    """The blocks of one surgeon and specialty."""

    owner: Owner
    # What an extra block would be like, and the weekdays for it, best first.
    usual: Session
    weekdays: Sequence[int]
    days_closed: frozenset[int]


class Share(NamedTuple):
    """A chance, known as well as if it had come up `times` in `trials`."""

    times: float
    trials: float

    @property
    def mean(self) -> float:
        return self.times / self.trials if self.times else 0.0

    def draw(self, rng: np.random.Generator) -> float:
        return self.times and float(rng.beta(self.times, max(self.trials - self.times, 0.01)))


@dataclass(frozen=True)
class Habits:
    # Each day, of each open case.
    removed: Share
    worsens: Share
    # Of offers, by urgency and then by whether the patient takes short notice.
    refused: Sequence[Sequence[float]]
    days_to_answer: float
    # Of bookings: given up or cancelled ahead, and missed on the day.
    falls_through: Share
    missed: Share
    blocks_cancelled: Share
    # The mean and the deviation of the share of theatre time that goes unused in spite of a queue.
    waste: tuple[float, float]
    # How many days after its operation a case leaves the list.
    days_to_close: int


@dataclass(frozen=True)
class Referrals:
    # As if listed today, with how many like each come in a day.
    kinds: Cases
    daily: NDArray[np.float64]
    # The variance of the whole rate, relative to its square.
    doubt: float = 0.0
    # The variance of a count relative to its mean, which is 1 if patients come independently.
    dispersion: float = 1.0
    # With no evidence, any rate from none to twice this one is as likely as another.
    is_guess: bool = False
    # They are among the model's cases already, so no more come.
    are_listed: bool = False


@dataclass(frozen=True)
class Model:
    today: dt.date
    days: int
    cases: Cases
    referrals: Referrals
    habits: Habits
    owners: Sequence[Owner]
    teams: Sequence[Team]
    # By team and owner.
    takes: NDArray[np.bool_]
    # In order of day.
    sessions: Sequence[Session]
    # What is left of each resource on each day, and then of surgeons' days. Resource r has the
    # `span` pools from r × `span`.
    pools: Sequence[int]
    resources: Sequence[str]
    span: int
    # By resource, what one more of it adds to a day's pool: a bed, or a working day's minutes.
    units: Sequence[int]
    # What a case takes, as pairs of an amount and its pool if the operation is today.
    needs: Sequence[Sequence[tuple[int, int]]]
    away: Sequence[Sequence[tuple[int, int]]]
    turnover: int
    # By urgency; the notice also by whether the patient takes short notice.
    targets: Sequence[int]
    notices: Sequence[Sequence[int]]
    is_fifo: bool
    # The day from which offers can be made: today, unless this is a model of the past.
    opened: int = 0

    @cached_property
    def homes(self) -> Numbers:
        """By owner, the team with the most blocks of those that take its cases."""
        blocks = np.bincount([s.team for s in self.sessions], minlength=len(self.teams))
        homes: Numbers = (self.takes * (1 + blocks)[:, None]).argmax(axis=0)
        return homes

    @property
    def usual_notice(self) -> int:
        """Sooner than this, only urgent patients and volunteers can come."""
        return min(self.notices[1][False], self.notices[2][False])

    def limit_of(self, pool: int) -> str:
        resource = pool // self.span
        return self.resources[resource] if resource < len(self.resources) else SURGEONS_DAYS


class Past(NamedTuple):
    """The last weeks as a model whose referrals are all known, and what was really treated."""

    model: Model
    treated: NDArray[np.bool_]
