"""Small lists whose future can be worked out by hand."""

import datetime as dt
from dataclasses import replace

from slotwise.domain.records import Block, Case
from slotwise.domain.settings import ListSettings
from slotwise.forecasting.forecast import work_out
from slotwise.forecasting.model import Share
from slotwise.forecasting.question import Question
from slotwise.forecasting.records import Records
from slotwise.forecasting.study import study
from slotwise.planning.offline import build_schedule

# A Monday.
TODAY = dt.date(2027, 1, 4)
NO_CHANCE = Share(0, 0)


def on(day):
    return TODAY + dt.timedelta(days=day)


def cases(count, prefix="c", *, a_day=None, urgency=1, **fields):
    """With `a_day`, so many were listed on each day before today."""
    listed = [a_day and on(-1 - int(n // a_day)) for n in range(count)]
    return [
        Case(case_id=f"{prefix}{n}", urgency=urgency, listed=date, **fields)
        for n, date in enumerate(listed)
    ]


def weekly(weeks, weekday=1, **fields):
    name = f"{fields.get('surgeon', 'b')}-{weekday}"
    return [Block(block_id=f"{name}-{n}", date=on(7 * n + weekday), **fields) for n in range(weeks)]


def records(waiting, blocks, settings=None, **others):
    schedule, refused = build_schedule(
        ListSettings(**settings or {}), TODAY, waiting, blocks, **others
    )
    assert refused == {}
    return Records(schedule)


def flawless(found, weeks, **asked):
    """The study, as if every patient accepted and came, and no theatre time were lost."""
    made = study(found, Question(until=on(7 * weeks), **asked))
    habits = replace(
        made.model.habits,
        refused=[[0, 0]] * 4,
        falls_through=NO_CHANCE,
        missed=NO_CHANCE,
        blocks_cancelled=NO_CHANCE,
        waste=(0, 0),
    )
    return made._replace(model=replace(made.model, habits=habits))


def forecast(found, weeks, **asked):
    return work_out(flawless(found, weeks, **asked))


def middles(weeks, measure="waiting"):
    return [week.of(measure).p50 for week in weeks]
