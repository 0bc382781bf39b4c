"""The patients and the theatre time in a log, with whatever it lacks filled in."""

import datetime as dt
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import fmean
from typing import Literal, NamedTuple

from slotwise.domain.errors import InputError
from slotwise.domain.estimates import SHORT_HISTORY, PastCase
from slotwise.domain.names import name_key
from slotwise.domain.records import MAX_BLOCK_MINUTES, Block, Case
from slotwise.domain.values import DAY
from slotwise.formats.history import Logged

# Slotwise takes over this long before its first session, and gives all but the urgent this notice.
NOTICE_DAYS = 7
# It offers nothing sooner, as a patient answers on the next day.
LEAST_NOTICE_DAYS = 2
# The least and the most days from a simulated listing to the operation.
SIMULATED_WAIT, SIMULATED_URGENT_WAIT = (14, 42), (4, 14)
_USUAL_TURNOVER = 15
_ROUNDED_TO = 15
_LEAST_LISTS = 3
# A longer gap between two operations is an empty theatre, and no turnover.
_LONGEST_TURNOVER = 120
_LONGEST_DAY = 14 * 60
_MOST_DAYS_TO_LEARN = 90
_LEAST_COMPARED = 20
_MINUTE = dt.timedelta(minutes=1)

_Team = tuple[str, str]
_Source = Literal["option", "log", "guess"]


class Patient(NamedTuple):
    # All that Slotwise is told before the operation.
    case: Case
    done: PastCase
    on: dt.date
    has_listing: bool
    has_urgency: bool


class Session(NamedTuple):
    block: Block
    # The hospital's own list.
    patients: list[Patient]
    # How many minutes longer that took than it was booked for.
    past_booking: int

    @property
    def team(self) -> str:
        return self.block.specialty or self.block.surgeon or "All"


@dataclass(frozen=True)
class Past:
    # The first date that is compared.
    start: dt.date
    earlier: list[PastCase]
    sessions: list[Session]
    # Of a room on a day, where that was given.
    session_minutes: int | None
    turnover: int
    turnover_from: _Source
    undated: int
    emergencies: int

    @property
    def opens(self) -> dt.date:
        return self.start - NOTICE_DAYS * DAY

    @property
    def end(self) -> dt.date:
        return self.sessions[-1].block.date

    @cached_property
    def patients(self) -> list[Patient]:
        return [patient for session in self.sessions for patient in session.patients]

    @cached_property
    def has_plans(self) -> bool:
        return 2 * sum(bool(each.case.minutes) for each in self.patients) > len(self.patients)

    @property
    def shows_overruns(self) -> bool:
        """Without either, a session is just as long as the hospital's own list took."""
        return self.has_plans or self.session_minutes is not None


def reconstruct(
    log: Sequence[Logged],
    *,
    start: dt.date | None = None,
    session_minutes: int | None = None,
    turnover: int | None = None,
    seed: int = 0,
) -> Past:
    dated = sorted((each for each in log if each.case.date), key=lambda e: (_date(e), e.row))
    if log and not dated:
        raise InputError(
            "a back-test needs each operation's date, and this log has none; name the column"
            " (--column date=HEADING)"
        )
    start = start or _first_compared(dated)
    known = [each for each in dated if _date(each) < start - NOTICE_DAYS * DAY]
    later = [each for each in dated if _date(each) >= start]
    planned = [each for each in later if not _is_emergency(each)]
    if len(known) < SHORT_HISTORY or len(planned) < _LEAST_COMPARED:
        raise InputError(
            f"too little history for a back-test: it needs {SHORT_HISTORY} operations to learn"
            f" from and, a week later, {_LEAST_COMPARED} to compare; this log has {len(known):,}"
            f" and {len(planned):,}"
        )
    seen = _turnover(known)
    source: _Source = "option" if turnover is not None else "guess" if seen is None else "log"
    turnover = next(each for each in (turnover, seen, _USUAL_TURNOVER) if each is not None)
    return Past(
        start=start,
        earlier=[each.case for each in dated if _date(each) < start],
        sessions=[*_sessions(planned, known, session_minutes, turnover, seed)],
        turnover=turnover,
        turnover_from=source,
        session_minutes=session_minutes,
        undated=len(log) - len(dated),
        emergencies=len(later) - len(planned),
    )


def _date(each: Logged) -> dt.date:
    return each.case.date or dt.date.min


def _is_emergency(each: Logged) -> bool:
    listed: dt.date | None = each.booking.get("listed")
    return listed is not None and 0 <= (_date(each) - listed).days < LEAST_NOTICE_DAYS


def _first_compared(dated: Sequence[Logged]) -> dt.date:
    """The Monday that leaves about a fifth of the log to learn from, and enough of it."""
    if not dated:
        return dt.date(2000, 1, 1)
    enough = _date(dated[min(SHORT_HISTORY, len(dated)) - 1])
    fifth = min(_date(dated[len(dated) // 5]), enough + _MOST_DAYS_TO_LEARN * DAY)
    first = max(enough + DAY, fifth) + NOTICE_DAYS * DAY
    return first + (-first.weekday() % 7) * DAY


def _room_days(log: Iterable[Logged]) -> Iterable[list[Logged]]:
    """Without a room, each surgeon or specialty is taken to have had one."""
    days = defaultdict(list)
    for each in log:
        room = each.booking.get("room") or each.case.surgeon or each.case.specialty or ""
        days[_date(each), name_key(room)].append(each)
    return days.values()


def _turnover(log: Iterable[Logged]) -> int | None:
    gaps = []
    for day in _room_days(log):
        timed = sorted((each.began, each.case.actual_minutes) for each in day if each.began)
        gaps += [(b - a) // _MINUTE - minutes for (a, minutes), (b, _) in pairwise(timed)]
    usual = [gap for gap in gaps if 0 <= gap <= _LONGEST_TURNOVER]
    return round(fmean(usual)) if usual else None


def _booked_minutes(team: Sequence[Logged], turnover: int, *, is_alone: bool) -> int:
    lengths = [each.case.minutes or each.case.actual_minutes for each in team]
    starts = [each.booking.get("booked_start") for each in team]
    minutes = [start.hour * 60 + start.minute for start in starts if start is not None]
    # Some hospitals book all of a list for its first start, and a night's list passes midnight.
    if is_alone and len({*minutes}) == len(team) and max(minutes) - min(minutes) < _LONGEST_DAY:
        return int(max(map(sum, zip(minutes, lengths, strict=True))) - min(minutes))
    return sum(lengths) + turnover * (len(team) - 1)


class _List(NamedTuple):
    """What one surgeon and specialty did in one room on one date."""

    team: _Team
    operations: list[Logged]
    booked: int
    taken: int


def _lists(log: Sequence[Logged], turnover: int) -> Iterator[list[_List]]:
    """By room and date."""
    for day in _room_days(log):
        teams = defaultdict(list)
        for each in day:
            teams[name_key(each.case.surgeon or ""), name_key(each.case.specialty or "")].append(
                each
            )
        yield [
            _List(
                team,
                own,
                _booked_minutes(own, turnover, is_alone=len(teams) == 1),
                sum(each.case.actual_minutes + turnover for each in own) - turnover,
            )
            for team, own in teams.items()
        ]


def _stretches(known: Sequence[Logged], turnover: int) -> dict[_Team | None, float]:
    """How many times as long as they were booked for each team's lists took, and under None all."""
    lists: dict[_Team | None, list[_List]] = defaultdict(list)
    for day in _lists(known, turnover):
        for one in day:
            lists[one.team].append(one)
            lists[None].append(one)
    return {
        team: max(1, sum(one.taken for one in own) / sum(one.booked for one in own))
        for team, own in lists.items()
        if team is None or len(own) >= _LEAST_LISTS
    }


def _sessions(
    log: Sequence[Logged],
    known: Sequence[Logged],
    session_minutes: int | None,
    turnover: int,
    seed: int,
) -> Iterator[Session]:
    stretches, spellings = _stretches(known, turnover), dict[str, str]()
    for day in _lists(log, turnover):
        for one in day:
            if session_minutes:
                shared = session_minutes - turnover * (len(day) - 1)
                minutes = max(1, shared * one.booked // sum(each.booked for each in day))
            else:
                minutes = round(one.booked * stretches.get(one.team, stretches[None]))
                minutes += -minutes % _ROUNDED_TO
            first = one.operations[0]
            surgeon, specialty = (
                name and spellings.setdefault(name_key(name), name)
                for name in (first.case.surgeon, first.case.specialty)
            )
            block = Block(
                block_id=f"session-{first.row}",
                date=_date(first),
                minutes=min(minutes, MAX_BLOCK_MINUTES),
                surgeon=surgeon,
                specialty=specialty,
            )
            patients = [_patient(each, block, seed) for each in one.operations]
            yield Session(block, patients, one.taken - one.booked)


def _patient(each: Logged, block: Block, seed: int) -> Patient:
    urgency, listed = each.booking.get("urgency", 1), each.booking.get("listed")
    if not (has_listing := listed is not None and listed <= block.date):
        waits = SIMULATED_URGENT_WAIT if urgency == 3 else SIMULATED_WAIT
        listed = block.date - random.Random(f"{seed} {each.row}").randint(*waits) * DAY
    case = Case(
        case_id=f"row-{each.row}",
        urgency=urgency,
        listed=listed,
        due=each.booking.get("due"),
        minutes=each.case.minutes,
        procedure=each.case.procedure,
        surgeon=block.surgeon,
        specialty=block.specialty,
        lengths="learnt",
    )
    return Patient(case, each.case, block.date, has_listing, "urgency" in each.booking)
