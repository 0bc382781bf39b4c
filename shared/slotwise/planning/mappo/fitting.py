"""Fits the hospital game to a list: its timetable, its cases and what its history says."""

from collections import Counter
from collections.abc import Sequence
from math import exp
from statistics import fmean

import numpy as np

from slotwise.domain.errors import InputError
from slotwise.domain.history import DayHistory
from slotwise.domain.records import Block, ListedCase
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.marl.health import URGENCY
from slotwise.marl.hospital import teams as game
from slotwise.marl.hospital.dealing import BACKLOG
from slotwise.marl.hospital.own_list import MOST_TEAMS, CaseMix
from slotwise.marl.hospital.state import ANSWER_DAYS
from slotwise.planning.lookahead import evidence
from slotwise.planning.lookahead.teams import Teams
from slotwise.planning.mappo.hospital import is_hospital
from slotwise.planning.room import Room

# The usual patient's answers stand in for a list's own until it has had this many.
_LEAST_OFFERS = 30
# A list does not record whether a refusal was a silence.
_SILENT_SHARE_OF_REFUSALS = 0.5
_LEAST_LOAD, _LEAST_DAYS = 0.05, 7


def case_mix(schedule: Schedule) -> CaseMix:
    room = Room(schedule)
    if not (room.blocks and is_hospital(room)):
        raise InputError(
            "agents can be fitted only to a list that is treated in turn, has blocks ahead that are"
            " all in minutes, and has had 20 cases listed in the 120 days before today"
        )
    teams, arrivals = Teams(room), _daily_arrivals(schedule)
    shared = {
        "urgent": arrivals[2] / arrivals.sum(),
        "soon": arrivals[1] / arrivals.sum(),
        "volunteers": min(1, evidence.volunteers(schedule)),
        "settings": schedule.settings,
        **_answers(schedule),
        **_deterioration(schedule),
    }
    fitted, (scarcest, admissions) = [], _scarcest_bed(schedule)
    for team in sorted(teams.all, key=lambda team: -len(team.case_ids()))[:MOST_TEAMS]:
        blocks = [room.blocks[column] for column in team.columns]
        week, share = _week(blocks, int(room.days.max()))
        longest = max(minutes for _, minutes in week)
        cases = [schedule.entries[case_id].case for case_id in sorted(team.case_ids())]
        if not (lengths := [c.minutes for c in cases if c.minutes and c.minutes <= longest]):
            continue
        # A case that several teams could treat is shared among them.
        waiting = share * sum(1 / len(teams.having(case.case_id)) for case in cases)
        daily = arrivals * waiting / len(schedule.entries)
        slot = fmean(lengths) + schedule.settings.turnover_minutes
        load = 7 * daily.sum() * slot / sum(minutes for _, minutes in week)
        own = {
            "week": week,
            "lengths": _evenly(sorted(lengths), game.MOST_LENGTHS),
            "load": np.clip(load, _LEAST_LOAD, game.MOST_LOAD),
            "backlog_weeks": min(waiting / (7 * daily @ BACKLOG), game.MOST_BACKLOG_WEEKS),
        }
        if staying := sum(_bed_days(case, scarcest) > 0 for case in cases):
            weekly = admissions * waiting * staying / len(cases)
            own["need_beds"] = staying / len(cases)
            own["beds"] = min(max(1, round(weekly / len(week))), game.MOST_BEDS)
        fitted.append(game.Team.model_validate(shared | own | _health(cases)))
    if not fitted:
        raise InputError("no open case has minutes that fit one of its blocks")
    return CaseMix(teams=tuple(fitted))


def _bed_days(case: ListedCase, resource: str | None) -> int:
    return sum(need.days for need in case.needs if need.resource == resource)


def _scarcest_bed(schedule: Schedule) -> tuple[str | None, float]:
    """The resource with stays that the waiting list would take longest to pass through.

    Also gives the share of those who need it that it could admit in a week.
    """
    bed_days = Counter[str]()
    for need in (need for entry in schedule.entries.values() for need in entry.case.needs):
        bed_days[need.resource] += need.days
    dates = [schedule.today + day * DAY for day in range(1, schedule.settings.horizon_days + 1)]
    shares = {
        name: 7 * fmean(calendar.capacity(date) for date in dates) / bed_days[name]
        for name, calendar in sorted(schedule.resources.items())
        if bed_days[name]
    }
    return min(shares.items(), key=lambda each: each[1], default=(None, 0))


def _evenly(items: Sequence[int], most: int) -> tuple[int, ...]:
    count = min(len(items), most)
    return tuple(items[(2 * n + 1) * len(items) // (2 * count)] for n in range(count))


def _week(blocks: Sequence[Block], days: int) -> tuple[list[tuple[int, int]], float]:
    """A typical week. Of a very large team it is a part, and this also says what share."""
    weekly = len(blocks) * 7 / max(7, days)
    ordered = sorted((block.date.weekday(), block.limit) for block in blocks if block.limit)
    count = min(max(1, round(weekly)), game.MOST_WEEKLY_BLOCKS)
    week = [ordered[at] for at in _evenly(range(len(ordered)), count)]
    return week or [(0, 1)], count / weekly


def _health(cases: Sequence[ListedCase]) -> dict[str, float]:
    return {
        "complex": fmean(case.complexity for case in cases),
        "incomplete": fmean(1 - case.completeness for case in cases),
    }


def _daily_arrivals(schedule: Schedule) -> np.typing.NDArray[np.float64]:
    """By urgency. Each is read as far back as treatment has not thinned its backlog out."""
    seen, rates = evidence.days_seen(schedule, evidence.daily_places(schedule)), []
    for urgency in (1, 2, 3):

        def count(day: DayHistory, urgency: int = urgency) -> int:
            return int(np.add(day.arrivals, day.backlog)[urgency == URGENCY].sum())

        days = evidence.days_before(schedule, count) + seen
        rates.append(sum(map(count, days)) / max(_LEAST_DAYS, len(days)))
    if not sum(rates):
        raise InputError("no case was listed in the last eight weeks, so there is nothing to fit")
    return np.array(rates)


def _answers(schedule: Schedule) -> dict[str, object]:
    if sum(sum(day.offers_ended) for day in evidence.past_days(schedule)) < _LEAST_OFFERS:
        return {}
    answers, deadline = evidence.answers(schedule), schedule.settings.offer_hours / 24
    refused = 1 - max(answers.taken, answers.taken_by_band[-1])
    # Silences last until the deadline, so offers that end quickly cannot have been many.
    silent = min(_SILENT_SHARE_OF_REFUSALS * refused, answers.days_open / deadline / 2)
    days = max(0.05, (answers.days_open - silent * deadline) / (1 - silent))
    last = min(max(1, int(deadline)), ANSWER_DAYS)
    curve = [1 - exp(-(day + 0.5) / days) for day in range(last)]
    return {
        "answered_by": [(1 - silent) * each / curve[-1] for each in curve],
        "declines": (refused - silent) / (1 - silent),
    }


def _deterioration(schedule: Schedule) -> dict[str, float]:
    totals = Counter[str]()
    for day in evidence.past_days(schedule):
        if day.open_cases:
            totals.update(worse=day.escalations, open=day.open_cases)
    return {"deterioration": min(1, totals["worse"] / totals["open"])} if totals["worse"] else {}
