"""The demo's hospital, in memory and on a fixed date."""

import datetime as dt

from slotwise.forecasting.question import Question
from slotwise.forecasting.records import Records
from slotwise.forecasting.study import study
from slotwise.lab.demo import HOURS, Demo, DemoWorld
from slotwise.lab.desk import MemoryDesk
from slotwise.lab.sample import SAMPLE_LISTS
from slotwise.planning.planner import create_planner

START, DOORS = dt.date(2027, 1, 4), dt.date(2027, 1, 20)


def test_its_past_leaves_outcomes_estimates_and_enough_to_forecast_and_its_days_have_news():
    world = DemoWorld(SAMPLE_LISTS[0], 0, START, DOORS, list)
    desk = MemoryDesk(world, create_planner("lookahead"))
    demo, horizon = Demo(world, desk), desk.rehearsal.horizon
    for day in range((DOORS - START).days):
        demo.live_past_day(START + dt.timedelta(days=day))
    assert sum(bool(each.actual_minutes) for each in horizon.closed.values()) > 10
    assert all(entry.case.estimate for entry in demo.entries.values())
    found = study(Records.of(horizon), Question())
    assert (found.warning, found.model.resources) == (None, ["icu", "robot", "ward"])
    news = [line for hour in HOURS[:2] for line in demo.tell(DOORS, hour)]
    assert any("lost a cancelled block: offered" in line for line in news)
