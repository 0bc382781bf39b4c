"""Draws each team's patients, and lays out its blocks."""

from math import ceil
from statistics import fmean

import numpy as np

from slotwise.marl.health import SEVERE, WEIGHT
from slotwise.marl.hospital.bidding import NO_DAY, NOBODY
from slotwise.marl.hospital.state import ANSWER_DAYS, NEVER, Block, Case, Records, Run, records
from slotwise.marl.hospital.teams import Team

# By urgency, how long the backlog's oldest cases have waited, as a share of `backlog_weeks`.
BACKLOG = np.array([1.5, 0.6, 0.1])
# A planner only estimates how many severe cases come, with about this error.
_ESTIMATE_ERROR = 0.15
# As on a real list, these stand in for a team's own offers until it has made some.
_SUPPOSED_OFFERS, _SUPPOSED_TAKEN = 10, 0.8


def patients(team: Team, days: int, rng: np.random.Generator) -> Records:
    """In order of listing."""
    shares = np.array([max(0, 1 - team.soon - team.urgent), team.soon, team.urgent])
    since = np.floor(7 * team.backlog_weeks * BACKLOG)
    urgency = np.repeat(np.arange(3), rng.poisson(_daily(team) * shares * (since + days)))
    cases = records(Case, count := len(urgency))
    is_complete, is_complex, volunteers, needs_bed = rng.random((4, count)) < np.array(
        [[1 - team.incomplete], [team.complex], [team.volunteers], [team.need_beds]]
    )
    listed = rng.uniform(-since[urgency], days)
    cases["listed"] = np.floor(listed)
    cases["category"] = 4 * urgency + 2 * is_complete + is_complex
    cases["slot"] = rng.choice(team.lengths, count) + team.settings.turnover_minutes
    cases["is_volunteer"], cases["needs_bed"] = volunteers, needs_bed
    cases["placed"], cases["booking"], cases["offer"] = NO_DAY, NOBODY, NOBODY
    cases["due"] = cases["severe_since"] = cases["treated"] = NEVER
    return cases[np.argsort(listed)]


def _daily(team: Team) -> float:
    slot = fmean(team.lengths) + team.settings.turnover_minutes
    return team.load * sum(minutes for _, minutes in team.week) / 7 / slot


def timetable(team: Team, days: int) -> Records:
    """Day 0 is a Monday, and has no block."""
    week, last = np.array(sorted(team.week)), days + team.settings.horizon_days
    day = (7 * np.arange(last // 7 + 1)[:, None] + week[:, 0]).ravel()
    blocks = records(Block, len(day))
    blocks["day"], blocks["gaps"] = day, 1
    blocks["size"] = np.resize(week[:, 1], len(day)) + team.settings.turnover_minutes
    blocks["pieces"][:, 0] = blocks["size"]
    held: Records = blocks[(day > 0) & (day <= last)]
    return held


def run(
    team: Team, days: int, cases: Records, blocks: Records, rng: np.random.Generator
) -> Records:
    """On the evening before the first day."""
    settings, made = team.settings, records(Run)
    notices = [max(1, settings.notice(urgency)) for urgency in (1, 2, 3)]
    severities = SEVERE[settings.priority]
    arrivals, backlog = cases[cases["listed"] >= 0], cases[cases["listed"] < 0]
    may_turn = (
        ~severities[backlog["category"]] & severities[np.minimum(backlog["category"] + 4, 11)]
    )
    severe = arrivals["slot"][severities[arrivals["category"]]].sum() / days
    severe += team.deterioration * backlog["slot"][may_turn].sum()
    fields = {
        "seed": rng.integers(2**31),
        "today": -1,
        "is_afternoon": True,
        "days": days,
        "cases": len(cases),
        "blocks": len(blocks),
        "weekly": sum(minutes + settings.turnover_minutes for _, minutes in team.week),
        "severe_weekly": 7 * severe * rng.lognormal(0, _ESTIMATE_ERROR),
        "volunteer_share": team.volunteers,
        "severe_notice": notices[2],
        "usual_notice": min(notices[:2]),
        "longest_notice": max(notices),
        "least_notice": max(1, settings.min_notice_days),
        "notices": notices,
        "targets": [settings.target(urgency).days for urgency in (1, 2, 3)],
        "weights": WEIGHT[settings.priority],
        "severities": severities,
        "horizon": settings.horizon_days,
        "turnover": settings.turnover_minutes,
        "offer_halves": max(2, ceil(settings.offer_hours / 12)),
        "beds": team.beds,
        "mean_slot": fmean(team.lengths) + settings.turnover_minutes,
        "declines": team.declines,
        "deterioration": team.deterioration,
        "answered_by": (team.answered_by + team.answered_by[-1:] * ANSWER_DAYS)[:ANSWER_DAYS],
        "offers_ended": _SUPPOSED_OFFERS,
        "offers_taken": _SUPPOSED_OFFERS * _SUPPOSED_TAKEN,
        "days_open": _SUPPOSED_OFFERS * min(settings.offer_hours / 24, 4) / 3,
    }
    for name, value in fields.items():
        made[name] = value
    return made
