"""Turns a list's records into the model that is simulated."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from slotwise.booking.visits import PAST_DAYS
from slotwise.domain.errors import InputError
from slotwise.domain.records import NOMINAL_MINUTES
from slotwise.domain.values import DAY
from slotwise.explaining.words import counted, series
from slotwise.forecasting import habits, referrals, timetable
from slotwise.forecasting.builder import Builder
from slotwise.forecasting.forecast import Study
from slotwise.forecasting.future import HELD_UP_DAYS
from slotwise.forecasting.model import (
    CASE,
    NEVER,
    Cases,
    Habits,
    Model,
    Past,
    Referrals,
    Row,
    Share,
)
from slotwise.forecasting.question import Question
from slotwise.forecasting.records import Records
from slotwise.forecasting.timetable import Dated

# Open, and to be referred.
MAX_CASES = 300_000
_LEAST_PAST_DAYS = 7


def study(records: Records, question: Question) -> Study:
    schedule, days = records.schedule, question.days_from(records.schedule.today)
    blocks, said = timetable.blocks_until(
        records, schedule.today + days * DAY, repeat=question.repeat
    )
    entries = sorted(schedule.entries.values(), key=lambda entry: entry.case.turn)
    usual, of_habits = habits.learn(records)
    learnt = referrals.learn(records, question.referrals, _daily_places(records, blocks, days))
    builder = Builder(records, schedule.today, days, blocks)
    kinds = _array(map(builder.referral, learnt.kinds))
    is_guess = learnt.warning is not None
    coming = Referrals(kinds, np.array(learnt.daily), learnt.doubt, learnt.dispersion, is_guess)
    model = builder.model(_array(map(builder.open_case, entries)), coming, usual)
    if len(entries) + coming.daily.sum() * days > MAX_CASES:
        raise InputError(f"a forecast follows at most {MAX_CASES:,} cases: ask for fewer weeks")
    assumptions = [learnt.said, *of_habits, *said, *_about_cases(records, model)]
    return Study(
        question, model, _past(records, usual, learnt, coming), assumptions, learnt.warning
    )


def _array(rows: Iterable[Row]) -> Cases:
    return np.array(list(rows), CASE)


def _daily_places(records: Records, blocks: Sequence[Dated], days: int) -> float:
    lengths = [case.minutes for case in records.cases if case.minutes] or [NOMINAL_MINUTES]
    slot = sum(lengths) / len(lengths) + records.schedule.settings.turnover_minutes
    places = (min(b.cases or NEVER, (b.minutes or NEVER) / slot) for _, b in blocks if b.limit)
    return sum(places) / max(1, days)


def _past(
    records: Records, usual: Habits, learnt: referrals.Learnt, coming: Referrals
) -> Past | None:
    """The last weeks begin with nobody booked, and each case ready as soon as it really was."""
    schedule, loaded = records.schedule, records.loaded_on
    first = max(loaded, schedule.today - min(PAST_DAYS, records.reach) * DAY)
    days = (schedule.today - first).days - 1
    held = (b for b in schedule.blocks.values() if first < b.date < schedule.today)
    blocks = [Dated(b.date, b) for b in sorted(held, key=lambda b: (b.date, b.block_id))]
    left = {
        each.case.case_id: each.booking.place.date if each.booking else each.on
        for each in records.closed
        if each.outcome == "completed"
    }
    left |= {e.case_id: e.booked_on for e in schedule.entries.values() if e.booked_on}
    withdrawn = {each.case.case_id for each in records.closed if each.outcome == "withdrawn"}
    cases = [
        case
        for case in records.cases
        if case.case_id not in withdrawn and left.get(case.case_id, dt.date.max) > first
    ]
    if days < _LEAST_PAST_DAYS or not blocks or not cases:
        return None
    builder = Builder(records, first, days, blocks)
    rows = _array(
        builder.row(case)._replace(joins=builder.day(max(case.listed, loaded))) for case in cases
    )
    rows["earliest"][[not case.ready for case in cases]] = NEVER
    never = Share(0, 0)
    known = replace(usual, removed=never, worsens=never, blocks_cancelled=never)
    # Nobody else is referred in it, but the same room is held for those who are expected.
    coming = replace(coming, kinds=_array(map(builder.referral, learnt.kinds)), are_listed=True)
    model = builder.model(rows, coming, known)
    treated = [left.get(case.case_id, dt.date.max) < schedule.today for case in cases]
    return Past(replace(model, opened=builder.day(loaded)), np.array(treated))


def _about_cases(records: Records, model: Model) -> list[str]:
    order = "in the order of their listing" if model.is_fifo else "urgent first, then by due date"
    said = [f"Today's bookings stand. Other cases are treated {order}, with their notice."]
    if held_up := int(model.cases["held_up"].sum()):
        said.append(
            f"{counted(held_up, 'case')} not ready or in review can be booked after "
            f"{HELD_UP_DAYS} days on average. That is presumed."
        )
    longest, is_counted = np.zeros(len(model.teams)), np.zeros(len(model.teams), bool)
    for session in model.sessions:
        longest[session.team] = max(longest[session.team], session.longest)
        is_counted[session.team] |= session.places < NEVER
    owner, minutes = model.cases["owner"], model.cases["minutes"]
    fits = minutes <= (model.takes * longest[:, None]).max(axis=0)[owner]
    fits = np.where(minutes, fits, model.takes[is_counted].sum(axis=0)[owner] > 0)
    if model.sessions and (stranded := int((~fits & (model.cases["placed"] == NEVER)).sum())):
        said.append(
            f"No block suits {counted(stranded, 'case')}, for their surgeon, specialty or length. "
            "They stay on the list."
        )
    calendars = (records.schedule.resources.get(name) for name in model.resources)
    last = model.today + model.days * DAY
    if ending := [c.resource for c in calendars if c and c.periods and c.periods[-1].last < last]:
        said.append(f"After its last date, {series(ending)} stays as it was on that date.")
    return said
