"""The demo's made-up hospital: two lists, their weekly theatre time and their kinds of case."""

import datetime as dt
import random
from dataclasses import dataclass
from typing import NamedTuple

from slotwise.domain.records import Case
from slotwise.domain.settings import ListSettings
from slotwise.messages.hospital import BlockSet


class Team(NamedTuple):
    specialty: str
    surgeon: str
    room: str
    weekdays: tuple[int, ...]
    # Lengths of its operations. With none, its blocks count cases.
    minutes: tuple[int, ...] = ()


@dataclass(frozen=True)
class SampleList:
    list_id: str
    prefix: str
    settings: ListSettings
    teams: tuple[Team, ...]
    backlog: int
    arrivals_per_day: int

    def blocks(self, date: dt.date) -> list[BlockSet]:
        return [
            BlockSet(
                block_id=f"{team.surgeon}-{date}",
                date=date,
                room=team.room,
                start=dt.time(8, 30),
                minutes=480 if team.minutes else None,
                cases=None if team.minutes else 4,
                surgeon=team.surgeon,
                specialty=team.specialty,
            )
            for team in self.teams
            if date.weekday() in team.weekdays
        ]

    def case(self, rng: random.Random, number: int, listed: dt.date) -> Case:
        (team,) = rng.choices(self.teams, [len(team.weekdays) for team in self.teams])
        return Case(
            case_id=f"{self.prefix}-{1001 + number}",
            urgency=rng.choices([1, 2, 3], [55, 33, 12])[0],
            complexity=int(rng.random() < 0.3),
            completeness=int(rng.random() < 0.85),
            listed=listed,
            minutes=rng.choice(team.minutes) if team.minutes else None,
            specialty=team.specialty,
        )


SAMPLE_LISTS = (
    SampleList(
        list_id="main-theatres",
        prefix="MT",
        settings=ListSettings(timezone="Europe/London", turnover_minutes=15, max_declines=3),
        teams=(
            Team("Orthopaedics", "ORTH-1", "Theatre 1", (0, 2, 4), (60, 90, 120, 150)),
            Team("Urology", "UROL-1", "Theatre 1", (1, 3), (45, 60, 90, 180)),
            Team("General surgery", "GEN-1", "Theatre 2", (0, 1, 3), (60, 75, 120, 180)),
            Team("Gynaecology", "GYN-1", "Theatre 2", (2, 4), (45, 90, 120)),
        ),
        backlog=90,
        arrivals_per_day=5,
    ),
    SampleList(
        list_id="outpatient-eyes",
        prefix="EY",
        settings=ListSettings(timezone="Europe/London", approval="manual", max_declines=2),
        teams=(Team("Ophthalmology", "EYE-1", "Eye suite", (0, 1, 3, 4)),),
        backlog=30,
        arrivals_per_day=2,
    ),
)
