"""How well questions are understood, how true the likely dates are, and what an answer costs."""

import argparse
import datetime as dt
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from random import Random
from statistics import median
from typing import NamedTuple

from benchmarks.records import Cell, Table, figure, record
from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.settings import ListSettings, PlannerName
from slotwise.domain.values import DAY
from slotwise.explaining.asking import answers
from slotwise.explaining.asking.kinds import KINDS, Kind, kind_of, labelled
from slotwise.explaining.asking.reply import Question, Reply
from slotwise.explaining.dossiers import Dossier
from slotwise.explaining.facts import gather
from slotwise.explaining.files import CaseFile
from slotwise.explaining.likely import Likely, likely_date
from slotwise.lab.desk import MemoryDesk
from slotwise.lab.hospital.world import SETTINGS, Hospital, Shape
from slotwise.lab.simulation import Simulation
from slotwise.messages.hospital import BlockSet, CaseListed
from slotwise.planning.planner import create_planner

_COMMAND = "python -m benchmarks.questions"
_START = dt.datetime(2027, 1, 4, 8, tzinfo=dt.UTC)
_ASKED_AT_ONCE = 80
# The fit saw none of these seeds.
_HOSPITALS: dict[str, tuple[PlannerName, Shape, Sequence[int]]] = {
    "The usual hospital": ("lookahead", Shape(), (11, 12, 13)),
    "Arrivals at 95% of capacity": ("lookahead", Shape(3, load=0.95), (4,)),
    "Slow answers": ("lookahead", Shape(3, answered_by=(0.1, 0.3, 0.6, 0.8)), (5,)),
    "30% urgent": ("lookahead", Shape(3, urgent=0.3), (6,)),
    "A backlog of 6 weeks": ("lookahead", Shape(3, backlog_weeks=6), (7,)),
    "Under `fifo`": ("fifo", Shape(3), (8,)),
    "Under `mappo`": ("mappo", Shape(3), (9,)),
}


def held_out() -> list[tuple[str, Kind]]:
    return list(labelled(Path(__file__).with_suffix(".txt").read_text("utf-8")))


def _share(hits: Sequence[bool]) -> Cell:
    return figure(100 * sum(hits) / len(hits)) if hits else None


def wording() -> None:
    found = [(kind, kind_of(question) == kind) for question, kind in held_out()]
    rows = {f"`{kind}`": [hit for own, hit in found if own == kind] for kind in KINDS}
    rows["All"] = [hit for _, hit in found]
    table = {name: {"Questions": len(row), "Right, %": _share(row)} for name, row in rows.items()}
    record("questions", f"{_COMMAND} wording", kinds=table)


class Given(NamedTuple):
    likely: Likely
    done: dt.date | None

    @property
    def is_within(self) -> bool:
        first, last = self.likely.earliest, self.likely.latest
        return bool(self.done and first and last and first <= self.done <= last)


def ranges_given(world: Hospital, planner: PlannerName, asked_on: Collection[int]) -> list[Given]:
    """Only those that end within the run, which is known before their outcomes are."""
    desk = MemoryDesk(world, create_planner(planner))
    simulation, random = Simulation(world, desk), Random(0)
    asked: list[tuple[str, Likely]] = []
    done: dict[str, dt.date] = {}
    for number, today in enumerate(world.days()):
        before = set(simulation.entries)
        simulation.day(today)
        done |= dict.fromkeys(before - simulation.entries.keys(), today)
        if number in asked_on:
            waiting = sorted(simulation.entries)
            for case_id in random.sample(waiting, min(len(waiting), _ASKED_AT_ONCE)):
                asked.append((case_id, likely_date(desk.rehearsal.schedule, case_id)))
    return [Given(each, done.get(c)) for c, each in asked if (each.latest or world.end) < world.end]


def _coverage(given: Sequence[Given]) -> dict[str, Cell]:
    undated = [each for each in given if each.likely.basis == "queue"]
    ranges = [(each.likely.earliest, each.likely.latest) for each in undated]
    widths = [(last - first).days for first, last in ranges if first and last]
    return {
        "Ranges": len(given),
        "Within, %": _share([each.is_within for each in given]),
        **{
            title: _share([each.is_within for each in given if each.likely.basis == basis])
            for title, basis in (("Booked", "booked"), ("Offered", "offered"), ("No date", "queue"))
        },
        "Width with no date, days": figure(median(widths)) if widths else None,
    }


def dates() -> None:
    given: dict[str, list[Given]] = {}
    for name, (planner, shape, seeds) in _HOSPITALS.items():
        settings = SETTINGS.model_copy(update={"planner": planner})
        worlds = (Hospital(seed, shape, settings) for seed in seeds)
        given[name] = [g for w in worlds for g in ranges_given(w, planner, range(0, 71, 14))]
    given["All"] = [each for own in given.values() for each in own]
    record("likely", f"{_COMMAND} dates", coverage={n: _coverage(g) for n, g in given.items()})


def _large_list(planner: PlannerName, *, in_minutes: bool) -> Rehearsal:
    """In minutes it is like the list of `large_list`. In cases, all share one queue."""
    settings = ListSettings(planner=planner, horizon_days=84, notice_days={"1": 14})
    rehearsal, random, today = Rehearsal.start(settings, _START), Random(0), _START.date()
    for day in range(1, 85):
        date = today + day * DAY
        if not in_minutes:
            rehearsal.apply(BlockSet(block_id=str(day), date=date, cases=90))
        for name in (f"s{n}" for n in range(80 * in_minutes) if day % 7 in (n % 5, (n + 2) % 5)):
            own = {"room": name, "surgeon": name, "start": dt.time(8), "minutes": 480}
            rehearsal.apply(BlockSet(block_id=f"{name}-{day}", date=date, **own))
    for number in range(10_000):
        timed = {"minutes": random.randrange(30, 181, 5), "surgeon": f"s{random.randrange(80)}"}
        urgency, listed = random.choice([1, 1, 1, 2, 2, 3]), today - random.randrange(60) * DAY
        fields = {"case_id": f"c{number}", "urgency": urgency, "listed": listed}
        rehearsal.apply(CaseListed(**fields | (timed if in_minutes else {})))
    rehearsal.plan()
    return rehearsal


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _costs(planner: PlannerName, *, in_minutes: bool) -> dict[str, Cell]:
    rehearsal = _large_list(planner, in_minutes=in_minutes)
    schedule = rehearsal.schedule

    def ask(kind: Kind, case_id: str) -> None:
        file = CaseFile(entry=schedule.entries[case_id])
        facts = gather(file, {}, today=schedule.today, timezone="UTC")
        reply = Reply(Question(kind), Dossier(file, {}, facts), (), "operator")
        answers.answer(reply, rehearsal.horizon.copy() if kind == "sooner" else rehearsal.horizon)

    cases = [
        min(ids, key=lambda c: (schedule.entries[c].case.urgency, c))
        for ids in (schedule.waiting, schedule.offered)
    ]
    # The first loads SciPy.
    ask("when", cases[0])
    replan = median(_seconds(partial(rehearsal.plan, create_planner(planner))) for _ in range(3))
    return {"A replan, CPU s": figure(replan, 2)} | {
        f"`{kind}`": figure(max(_seconds(partial(ask, kind, c)) for c in cases) / replan, 2)
        for kind in answers.FROM_SCHEDULE
    }


def speed() -> None:
    table: Table = {
        "`lookahead`, in minutes": _costs("lookahead", in_minutes=True),
        "`lookahead`, in cases": _costs("lookahead", in_minutes=False),
        "`mappo`, in minutes": _costs("mappo", in_minutes=True),
        "`fifo`, in minutes": _costs("fifo", in_minutes=True),
    }
    record("answers", f"{_COMMAND} speed", replans=table)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (wording, dates, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
