"""Who arrives when, who gets worse and who declines what: fixed before any planner runs."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from slotwise.domain import health
from slotwise.domain.errors import InputError
from slotwise.domain.records import Block, Case, ListedCase, SurgeonDay
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY

ROUNDS_A_DAY = 4
MAX_DAYS = 1100
ROLLING_DAYS = 120
ROLLING_SETTINGS = ListSettings(priority="paper", target_days={"1": 56, "2": 21, "3": 7})

_MONDAY = dt.date(2027, 1, 4)
_PLACES_A_WEEKDAY = 8
_BACKLOG = 80
# The theatres stay open this long after the last arrival, so that everyone has a whole wait.
_RUN_OUT_DAYS = 112


class Behaviour(NamedTuple):
    # The chance that a patient would decline any one date.
    declines: float = 0.3
    # The chance, each day, that a patient's urgency rises by one. It does so only once.
    deterioration: float = 0.01


class Patient(NamedTuple):
    case: ListedCase
    # When the list first hears of the case.
    arrives: dt.date
    # The date from which the patient is worse, if still waiting then, and the case as it becomes.
    worsens: dt.date | None
    worse: ListedCase

    def on(self, date: dt.date) -> ListedCase:
        """The case as it stands when operated on that date."""
        return self.worse if self.worsens and self.worsens < date else self.case


@dataclass(frozen=True)
class Scenario:
    seed: int
    settings: ListSettings
    behaviour: Behaviour
    start: dt.date
    last_arrival: dt.date
    patients: Sequence[Patient]
    blocks: Sequence[Block]
    surgeon_days: Sequence[SurgeonDay] = ()

    @property
    def end(self) -> dt.date:
        """The day after the last block. A patient who never got a date has waited until then."""
        return max(self.last_arrival, *(block.date for block in self.blocks)) + DAY

    def would_decline(self, case_id: str, date: dt.date) -> bool:
        digest = blake2b(f"{self.seed} {case_id} {date}".encode(), digest_size=8).digest()
        return int.from_bytes(digest) < self.behaviour.declines * 2**64


def rolling(
    seed: int,
    behaviour: Behaviour,
    size: float = 1,
    days: int = ROLLING_DAYS,
    settings: ListSettings = ROLLING_SETTINGS,
) -> Scenario:
    """Poisson arrivals at the theatres' full capacity, on top of a two-week backlog."""
    random = np.random.default_rng(seed)
    places = max(1, round(_PLACES_A_WEEKDAY * size))
    counts = [_BACKLOG * places // _PLACES_A_WEEKDAY, *random.poisson(places * 5 / 7, days)]
    listed = [_MONDAY + day * DAY for day, count in enumerate(counts) for _ in range(count)]
    cases = [
        Case(
            case_id=f"p{number}",
            urgency=int(random.integers(1, 4)),
            complexity=int(random.integers(2)),
            completeness=int(random.integers(2)),
            listed=date,
        )
        for number, date in enumerate(listed)
    ]
    dates = [_MONDAY + day * DAY for day in range(1, days + _RUN_OUT_DAYS + 1)]
    blocks = [Block(block_id=str(d), date=d, cases=places) for d in dates if d.weekday() < 5]
    patients = _patients(cases, settings, _MONDAY, behaviour, random)
    last_arrival = _MONDAY + days * DAY
    return Scenario(seed, settings, behaviour, _MONDAY, last_arrival, patients, blocks)


def from_records(
    seed: int,
    behaviour: Behaviour,
    settings: ListSettings,
    cases: Sequence[Case],
    blocks: Sequence[Block],
    surgeon_days: Sequence[SurgeonDay],
    start: dt.date | None,
) -> Scenario:
    """A hospital's cases, each arriving on its `listed` date. Their own bookings are set aside."""
    if not cases or not blocks:
        raise InputError("a simulation needs at least one case and one block")
    start = start or min(block.date for block in blocks) - DAY
    blocks = [block for block in blocks if block.date > start]
    if not blocks:
        raise InputError(f"no block is after {start}")
    last_block = max(block.date for block in blocks)
    if (last_block - start).days > MAX_DAYS:
        raise InputError(f"the blocks span more than {MAX_DAYS} days from {start}")
    unbooked = {"booked_block": None, "booked_start": None, "pinned": False}
    cases = [c.model_copy(update=unbooked) for c in cases if (c.listed or start) < last_block]
    if not cases:
        raise InputError(f"no case is listed before the last block, on {last_block}")
    patients = _patients(cases, settings, start, behaviour, np.random.default_rng(seed))
    last_arrival = max(patient.arrives for patient in patients)
    return Scenario(seed, settings, behaviour, start, last_arrival, patients, blocks, surgeon_days)


def _patients(
    cases: Sequence[Case],
    settings: ListSettings,
    start: dt.date,
    behaviour: Behaviour,
    random: np.random.Generator,
) -> list[Patient]:
    patients = []
    for serial, case in enumerate(cases):
        arrives = max(case.listed or start, start)
        listed = health.admit(case, settings, arrives, serial)
        days = random.geometric(behaviour.deterioration) if behaviour.deterioration else MAX_DAYS
        if case.urgency == 3 or days >= MAX_DAYS:
            patients.append(Patient(listed, arrives, None, listed))
            continue
        worsens = arrives + int(days) * DAY
        worse = health.amend(listed, {"urgency": case.urgency + 1}, settings, worsens)
        patients.append(Patient(listed, arrives, worsens, worse))
    return patients
