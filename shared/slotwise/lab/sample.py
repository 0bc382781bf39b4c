"""The demo's made-up hospital: two lists, their theatre time, beds and kinds of case.

Every length and rate is a guess.
"""

import datetime as dt
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from slotwise.domain.records import Case
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY, WEEKDAYS
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import ProcedureSet, ResourceSet
from slotwise.messages.theatre_time import TimetableAdded

_URGENCY_SHARES = {1: 55, 2: 32, 3: 13}
# By urgency, how long the backlog's oldest cases have waited, as a share of `backlog_days`.
_WAITED = {1: 1, 2: 0.35, 3: 0.06}
_TIMETABLE_DAYS = 140


class Operation(NamedTuple):
    name: str
    # As surgeons plan it, and what it really takes as a multiple of that.
    minutes: int | None = None
    really: float = 1
    needs: str = ""


class Team(NamedTuple):
    specialty: str
    surgeon: str
    room: str
    weekdays: tuple[int, ...]
    referrals_a_week: float
    # If they have no minutes, its blocks count cases.
    operations: tuple[Operation, ...]


@dataclass(frozen=True)
class SampleList:
    list_id: str
    prefix: str
    settings: ListSettings
    teams: tuple[Team, ...]
    backlog_days: int
    resources: dict[str, int] = field(default_factory=dict)

    @property
    def operations(self) -> dict[str, Operation]:
        return {each.name: each for team in self.teams for each in team.operations}

    @property
    def referrals_a_day(self) -> float:
        return sum(team.referrals_a_week for team in self.teams) / 7

    def catalogue(self) -> Iterator[Payload]:
        for resource, capacity in self.resources.items():
            yield ResourceSet(resource=resource, capacity=capacity)
        for name, minutes, _, needs in self.operations.values():
            yield ProcedureSet.model_validate(
                {"procedure": name, "minutes": minutes, "needs": needs.split()}
            )

    def timetables(self, today: dt.date) -> Iterator[Payload]:
        """Sending them again on a later day extends them."""
        for team in self.teams:
            is_timed = team.operations[0].minutes is not None
            yield TimetableAdded(
                date=today + DAY,
                until=today + _TIMETABLE_DAYS * DAY,
                weekdays=tuple(WEEKDAYS[weekday] for weekday in team.weekdays),
                room=team.room,
                start=dt.time(8, 30),
                minutes=480 if is_timed else None,
                cases=None if is_timed else 4,
                surgeon=team.surgeon,
                specialty=team.specialty,
            )

    def backlog(self, rng: random.Random) -> list[tuple[int, int]]:
        """The days waited and the urgency of each, longest first."""
        total = sum(_URGENCY_SHARES.values())
        found = [
            (rng.randrange(days), urgency)
            for urgency, share in _URGENCY_SHARES.items()
            if (days := round(self.backlog_days * _WAITED[urgency]))
            for _ in range(round(days * self.referrals_a_day * share / total))
        ]
        return sorted(found, reverse=True)

    def case(self, rng: random.Random, number: int, listed: dt.date, urgency: int = 0) -> Case:
        (team,) = rng.choices(self.teams, [team.referrals_a_week for team in self.teams])
        return Case(
            case_id=f"{self.prefix}-{1001 + number}",
            urgency=urgency
            or rng.choices(list(_URGENCY_SHARES), list(_URGENCY_SHARES.values()))[0],
            complexity=int(rng.random() < 0.3),
            completeness=int(rng.random() < 0.85),
            listed=listed,
            procedure=rng.choice(team.operations).name,
            surgeon=team.surgeon,
            specialty=team.specialty,
            short_notice=rng.random() < 0.25,
        )


_ORTHOPAEDICS = (
    Operation("Hip replacement", 120, 1.1, "ward:3d"),
    Operation("Knee replacement", 120, 0.95, "ward:3d"),
    Operation("Knee arthroscopy", 60, 0.8),
    Operation("Shoulder repair", 90, 1.2),
)
_UROLOGY = (
    Operation("Prostatectomy", 180, 1.1, "robot ward:2d"),
    Operation("Bladder resection", 60, 0.85, "ward:1d"),
    Operation("Ureteroscopy", 60, 1.15),
)
_GENERAL = (
    Operation("Bowel resection", 210, 1.05, "icu:1d ward:4d+1"),
    Operation("Gallbladder removal", 90, 1.0),
    Operation("Hernia repair", 75, 0.8),
)
_GYNAECOLOGY = (
    Operation("Hysterectomy", 150, 0.9, "robot ward:2d"),
    Operation("Laparoscopy", 60, 1.25),
    Operation("Prolapse repair", 90, 1.0, "ward:1d"),
)
_EYES = (Operation("Cataract"), Operation("Eyelid repair"))

SAMPLE_LISTS = (
    SampleList(
        list_id="main-theatres",
        prefix="MT",
        settings=ListSettings(
            timezone="Europe/London",
            turnover_minutes=15,
            offer_hours=96.0,
            max_declines=3,
            min_notice_days=2,
            notice_days={"1": 14, "2": 7},
            target_days={"1": 126, "2": 56, "3": 28},
            rebook_guarantee_days=28,
            outcomes="recorded",
            lengths="learnt",
            overrun_risk=0.2,
            place="Day Surgery Unit, Level 2",
            arrival_minutes=90,
            choices=3,
        ),
        teams=(
            # More are referred to it than it can treat.
            Team("Orthopaedics", "Surgeon A", "Theatre 1", (0, 2, 4), 14, _ORTHOPAEDICS),
            Team("Urology", "Surgeon B", "Theatre 1", (1, 3), 5.5, _UROLOGY),
            Team("General surgery", "Surgeon C", "Theatre 2", (0, 1, 3), 7.5, _GENERAL),
            Team("Gynaecology", "Surgeon D", "Theatre 2", (2, 4), 6.5, _GYNAECOLOGY),
        ),
        backlog_days=77,
        resources={"ward": 11, "icu": 2, "robot": 1},
    ),
    SampleList(
        list_id="outpatient-eyes",
        prefix="EY",
        settings=ListSettings(
            timezone="Europe/London", approval="manual", offer_hours=96.0, max_declines=2
        ),
        teams=(Team("Ophthalmology", "Eye team", "Eye suite", (0, 1, 3, 4), 13, _EYES),),
        backlog_days=35,
    ),
)
