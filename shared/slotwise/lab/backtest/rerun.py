"""Lives through a hospital's past with the product's own handlers, one day at a time."""

import datetime as dt
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.estimates import Estimate, PastCase
from slotwise.domain.settings import ListSettings, PlannerName
from slotwise.domain.values import DAY
from slotwise.lab.backtest.past import LEAST_NOTICE_DAYS, NOTICE_DAYS, Past, Patient
from slotwise.messages import hospital
from slotwise.messages.envelope import Payload
from slotwise.messages.lengths import MAX_OPERATIONS, HistoryAdded

HORIZON_DAYS = 28
_MORNING = dt.time(7)
# Learning again every day would take most of the run, and gains little.
_NEWS_SHARE, _NEWS_DAYS = 0.1, 28


class Choices(NamedTuple):
    planner: PlannerName
    overrun_risk: float
    declines: float
    seed: int


class Operation(NamedTuple):
    patient: Patient
    # As it stood when the date was offered.
    estimate: Estimate | None


@dataclass
class Run:
    # By block, those who were operated on.
    lists: dict[str, list[Operation]] = field(default_factory=lambda: defaultdict(list))
    # The block of each patient for whom no time was left on the day.
    cancelled: list[str] = field(default_factory=list)
    # Every decision: the day on which it was made, the case and the block.
    offers: list[tuple[dt.date, str, str]] = field(default_factory=list)


def settings_for(past: Past, choices: Choices) -> ListSettings:
    return ListSettings(
        planner=choices.planner,
        horizon_days=HORIZON_DAYS,
        min_notice_days=LEAST_NOTICE_DAYS,
        notice_days={"1": NOTICE_DAYS, "2": NOTICE_DAYS},
        turnover_minutes=past.turnover,
        overrun_risk=choices.overrun_risk,
        lengths="learnt",
        outcomes="recorded",
    )


def days_of(past: Past) -> int:
    return (past.end - past.opens).days + 1


def rerun(past: Past, choices: Choices, show: Callable[[int], None] = lambda _: None) -> Run:
    hospital_ = _Hospital(past, choices)
    for number in range(days_of(past)):
        hospital_.live(past.opens + number * DAY)
        show(number + 1)
    return hospital_.run


class _Hospital:
    """It alone knows the future, and tells the list of each thing only once it has happened."""

    def __init__(self, past: Past, choices: Choices) -> None:
        self._past, self._choices, self.run = past, choices, Run()
        settings = settings_for(past, choices)
        self._list = Rehearsal.start(settings, settings.instant(past.opens, _MORNING))
        self._patients = {patient.case.case_id: patient for patient in past.patients}
        self._estimates: dict[str, Estimate | None] = {}
        self._news: dict[dt.date, list[Payload]] = defaultdict(list)
        for session in past.sessions:
            opens = max(past.opens, session.block.date - HORIZON_DAYS * DAY)
            self._news[opens].append(hospital.BlockSet(**dict(session.block)))
        # The log's order is the hospital's own plan, and must not break ties.
        shuffled = sorted(self._patients, key=lambda key: self._luck(key, "turn"))
        for case in (self._patients[key].case for key in shuffled):
            listed = max(past.opens, case.listed or past.opens)
            self._news[listed].append(hospital.CaseListed(**dict(case)))
        self._untold, self._told, self._told_on = [*past.earlier], 0, dt.date.min

    def live(self, today: dt.date) -> None:
        schedule = self._list.schedule
        self._send([hospital.ClockTicked(now=schedule.settings.instant(today, _MORNING))])
        self._send([*self._answers(), *self._history(today), *self._news.pop(today, ())])
        self._list.plan()
        for case_id in sorted(schedule.offered):
            entry = schedule.entries[case_id]
            self._estimates[case_id] = entry.case.estimate
            self.run.offers += [(today, case_id, entry.place.block_id)] if entry.place else []
        self._send([*self._operations(today)])

    def _send(self, events: Iterable[Payload]) -> None:
        for event in events:
            self._list.apply(event)

    def _luck(self, *about: object) -> float:
        return random.Random(str((self._choices.seed, *about))).random()

    def _answers(self) -> Iterator[Payload]:
        schedule = self._list.schedule
        for case_id in sorted(schedule.offered):
            if offer := schedule.entries[case_id].offer:
                declines = self._luck(case_id, offer.place.date) < self._choices.declines
                answer = hospital.OfferDeclined if declines else hospital.OfferAccepted
                yield answer(case_id=case_id, offer_id=offer.offer_id)

    def _history(self, today: dt.date) -> Iterator[Payload]:
        done = [each for each in self._untold if each.date and each.date < today]
        if len(done) >= _NEWS_SHARE * self._told or (today - self._told_on).days >= _NEWS_DAYS:
            self._untold = [each for each in self._untold if each.date and each.date >= today]
            numbered: Iterator[tuple[int, PastCase]] = enumerate(done, self._told)
            self._told, self._told_on = self._told + len(done), today
            while some := {str(key): each for key, each in islice(numbered, MAX_OPERATIONS)}:
                yield HistoryAdded(operations=some)

    def _operations(self, today: dt.date) -> Iterator[Payload]:
        """The most urgent go first, and nobody goes in once the session has ended."""
        schedule = self._list.schedule
        for block in schedule.blocks_on(today):
            entries = (schedule.entries[key] for key in schedule.cases_in(block.block_id))
            cases = [entry.case for entry in entries if entry.booked_on == today]
            minute = 0
            for case in sorted(cases, key=lambda case: (-case.urgency, case.turn)):
                if minute >= (block.minutes or 0):
                    self.run.cancelled.append(block.block_id)
                    yield hospital.CaseMissed(case_id=case.case_id, reason="no_time")
                    continue
                patient = self._patients[case.case_id]
                minute += patient.done.actual_minutes + self._past.turnover
                operation = Operation(patient, self._estimates[case.case_id])
                self.run.lists[block.block_id].append(operation)
                self._untold.append(patient.done.model_copy(update={"date": today}))
                yield hospital.CaseCompleted(case_id=case.case_id)
