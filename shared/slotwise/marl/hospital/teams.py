"""What a game is dealt from: a team's timetable, its case mix and how its patients behave."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY_MINUTES, Record
from slotwise.marl.hospital.state import ANSWER_DAYS

Share = Annotated[float, Field(ge=0, le=1)]
Minutes = Annotated[int, Field(ge=1, le=DAY_MINUTES)]
Weekday = Annotated[int, Field(ge=0, le=6)]

MOST_WEEKLY_BLOCKS, MOST_LENGTHS = 14, 200
MOST_BACKLOG_WEEKS, MOST_LOAD, MOST_BEDS = 52, 2, 100
SETTINGS = ListSettings(
    horizon_days=42,
    turnover_minutes=15,
    offer_hours=96.0,
    max_expiries=None,
    min_notice_days=2,
    notice_days={"1": 21, "2": 14, "3": 3},
    target_days={"1": 126, "2": 84, "3": 28},
)
LENGTHS = ((30, 45, 60, 90), (45, 60, 90, 150), (60, 90, 120, 210))


class Team(Record):
    """A surgeon's blocks and patients. The defaults are those of `slotwise simulate --hospital`."""

    # Each block's weekday, from Monday as 0, and its minutes.
    week: tuple[tuple[Weekday, Minutes], ...] = Field(
        ((1, 480), (3, 480)), min_length=1, max_length=MOST_WEEKLY_BLOCKS
    )
    # Each is as likely as another.
    lengths: tuple[Minutes, ...] = Field(LENGTHS[1], min_length=1, max_length=MOST_LENGTHS)
    # Arrivals, with their turnover, as a share of theatre time.
    load: float = Field(0.8, gt=0, le=MOST_LOAD)
    backlog_weeks: float = Field(11, ge=0, le=MOST_BACKLOG_WEEKS)
    urgent: Share = 0.15
    soon: Share = 0.3
    complex: Share = 0
    incomplete: Share = 0
    volunteers: Share = 0.2
    # The chance that a date is declined however long the notice.
    declines: Share = 0.1
    deterioration: Share = 0.002
    # The share of offers answered on the same day, by the next, and so on. The rest never are.
    answered_by: tuple[Share, ...] = Field(
        (0.35, 0.65, 0.8, 0.9), min_length=1, max_length=ANSWER_DAYS
    )
    # The share of cases that need a scarce resource, and how many such cases a block can have.
    need_beds: Share = 0
    beds: int = Field(2, ge=1, le=MOST_BEDS)
    settings: ListSettings = SETTINGS

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.urgent + self.soon > 1 + 1e-9:
            raise ValueError("urgent and soon add up to more than 1")
        if list(self.answered_by) != sorted(self.answered_by):
            raise ValueError("answered_by must not fall from one day to the next")
        if max(self.lengths) > max(minutes for _, minutes in self.week):
            raise ValueError(f"no block is long enough for {max(self.lengths)} minutes")
        return self


def usual_hospital(rng: np.random.Generator, surgeons: int = 6) -> list[Team]:
    """That of `slotwise simulate --hospital`."""
    return [
        Team(week=_week(rng, [480, 240 if n % 2 else 480]), lengths=LENGTHS[n % len(LENGTHS)])
        for n in range(surgeons)
    ]


def _week(rng: np.random.Generator, sizes: list[int]) -> tuple[tuple[int, int], ...]:
    weekdays = np.resize(rng.permutation(5), len(sizes)).tolist()
    return tuple(zip(weekdays, sizes, strict=True))


def random_team(rng: np.random.Generator) -> Team:
    """Each trait is near the usual in most teams, and anywhere in a wide range in the others."""

    def sometimes(share: float = 0.3) -> bool:
        return bool(rng.random() < share)

    def trait(usual: float, least: float, most: float) -> float:
        return rng.uniform(least, most) if sometimes() else usual * rng.uniform(0.85, 1.15)

    sizes = [480, int(rng.choice([240, 480]))]
    if sometimes(0.25):
        count = rng.choice([1, 2, 3, 5, 8], p=[0.25, 0.25, 0.25, 0.17, 0.08])
        sizes = rng.choice([210, 240, 300, 420, 480, 480, 540], count).tolist()
    lengths = list(LENGTHS[rng.integers(len(LENGTHS))])
    if sometimes(0.4):
        grain, count = rng.choice([5, 10, 15]), rng.choice([2, 3, 4, 4, 6, 30])
        drawn = rng.uniform(35, 150) * rng.lognormal(0, rng.uniform(0.2, 0.7), count)
        lengths = np.maximum(20, grain * np.round(drawn / grain)).astype(int).tolist()
    answered_by = (0.35, 0.65, 0.8, 0.9)
    if sometimes():
        days, ever = rng.uniform(0.3, 4), rng.uniform(0.75, 1)
        curve = 1 - np.exp(-((np.arange(1, 5) / days) ** 1.3))
        answered_by = tuple((ever * curve / curve[-1]).tolist())
    is_varied = sometimes()
    return Team(
        week=_week(rng, sizes),
        lengths=tuple(min(length, max(sizes)) for length in lengths),
        load=trait(0.8, 0.35, 1.1),
        backlog_weeks=trait(11, 0, 26),
        urgent=trait(0.15, 0, 0.36) * (not sometimes(0.02)),
        soon=trait(0.3, 0.1, 0.45),
        complex=rng.uniform(0.2, 0.6) * is_varied,
        incomplete=rng.uniform(0.2, 0.6) * is_varied,
        volunteers=max(0, trait(0.2, -0.08, 0.42)),
        declines=trait(0.1, 0.02, 0.3),
        deterioration=trait(0.002, 0, 0.004),
        answered_by=answered_by,
        need_beds=rng.uniform(0.1, 0.4) * sometimes(0.12),
        beds=int(rng.integers(2, 4)),
        settings=_random_settings(rng, is_varied) if sometimes(0.25) else SETTINGS,
    )


def _random_settings(rng: np.random.Generator, is_varied: bool) -> ListSettings:
    notices = [(0, 0, 0), (0, 0, 0), (14, 7, 2), (21, 14, 3), (21, 21, 5), (28, 14, 0)]
    targets = [(365, 90, 30), (126, 84, 28), (84, 42, 14)]
    notice, target = notices[rng.integers(len(notices))], targets[rng.integers(len(targets))]
    return ListSettings(
        horizon_days=max(int(rng.choice([21, 28, 28, 42, 56])), notice[0] + 7),
        turnover_minutes=int(rng.choice([0, 10, 15, 20, 30])),
        offer_hours=float(rng.choice([48, 72, 96, 168])),
        min_notice_days=int(rng.integers(1, 4)),
        notice_days={"1": notice[0], "2": notice[1], "3": notice[2]},
        target_days={"1": target[0], "2": target[1], "3": target[2]},
        priority="paper" if is_varied and rng.random() < 0.4 else "urgency",
    )
