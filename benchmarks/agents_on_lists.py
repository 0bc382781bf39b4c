"""`mappo` against `fifo`, as totals over every list in the folders, each planned once."""

import argparse
from collections import Counter
from pathlib import Path

from benchmarks.fixed_lists import lists_in, schedule_of
from benchmarks.records import record
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import PlannerName
from slotwise.domain.values import DAY
from slotwise.planning.planner import Problem, create_planner

_PLANNERS: tuple[PlannerName, ...] = ("fifo", "mappo")


def _totals(schedule: Schedule, planner: PlannerName) -> Counter[str]:
    plan, totals = create_planner(planner).plan(Problem(schedule)), Counter({"Lists": 1})
    for case_id, entry in schedule.entries.items():
        place = plan.places.get(case_id, entry.place)
        date = place.date if place else schedule.last_date + DAY
        choice, weight = plan.choices.get(case_id), schedule.settings.weight(entry.case)
        totals["Cases placed"] += bool(place)
        totals["Minutes booked"] += bool(place) * (entry.case.minutes or 0)
        totals["Due dates missed"] += date > entry.due
        totals["Weighted wait, days"] += weight * (date - schedule.today).days
        totals["Days chosen by the guard"] += bool(
            place and choice and choice.decided_by == "guard"
        )
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    totals: dict[str, Counter[str]] = {planner: Counter() for planner in _PLANNERS}
    for folder in (each for top in parser.parse_args().folders for each in lists_in(parser, top)):
        for planner in _PLANNERS:
            totals[planner].update(_totals(schedule_of(folder), planner))
    table = {row: {name: own[row] for name, own in totals.items()} for row in totals["mappo"]}
    print(*(f"{row}: {cells}" for row, cells in table.items()), sep="\n")
    record("agents_on_lists", "make bench-agents LISTS=DIRS", totals=table)


if __name__ == "__main__":
    main()
