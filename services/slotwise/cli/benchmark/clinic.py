"""Lives through a scenario day by day, on the product's own handlers, in memory."""

import datetime as dt
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count

from slotwise.cli.benchmark.scenarios import ROUNDS_A_DAY, Scenario
from slotwise.consent.service import CONSENT
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.records import Case
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.messages import hospital
from slotwise.messages.envelope import CLOCK_SOURCE, Message, Payload, Topic
from slotwise.patient.service import PATIENT
from slotwise.planning.planner import Plan, Planner, Problem
from slotwise.policy.service import policy
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.horizon import horizons
from slotwise.runtime.ports import Outgoing

_LIST = "simulation"
_MORNING = dt.time(8)


@dataclass
class Course:
    """What became of one patient."""

    place: Placement | None = None
    # The day on which the patient agreed to that place.
    booked_on: dt.date | None = None
    offers: int = 0
    postponements: int = 0


@dataclass
class Run:
    courses: dict[str, Course] = field(default_factory=lambda: defaultdict(Course))
    planning_seconds: float = 0


class _Watched:
    """Times a planner, and keeps its failure: the policy service would fall back to FIFO."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self.name = planner.name
        self.seconds = 0.0
        self.failure: Exception | None = None

    def plan(self, problem: Problem) -> Plan:
        started = time.process_time()
        try:
            return self._planner.plan(problem)
        except Exception as error:
            self.failure = error
            raise
        finally:
            self.seconds += time.process_time() - started


class _Services:
    """The patient, policy and consent services. Explanations change no booking, so none run."""

    def __init__(self, planner: _Watched, now: dt.datetime) -> None:
        self._planner, self._now = planner, now
        self._runtime = Embedded(
            None, lambda store: [PATIENT, CONSENT, policy(store, lambda _: planner)]
        )
        self._horizons = horizons(self._runtime)
        self._ids = count()

    def apply(self, events: Sequence[Payload]) -> Schedule:
        """Send one batch, let everything that follows happen, and give the list as it then is."""
        messages = [
            Message(
                list_id=_LIST,
                data=data,
                id=str(next(self._ids)),
                source=CLOCK_SOURCE if isinstance(data, hospital.ClockTicked) else "/simulation",
                time=self._now,
                actor="simulation",
                more=index < len(events) - 1,
            )
            for index, data in enumerate(events)
        ]
        self._runtime.publish([Outgoing.of(Topic.HOSPITAL, message) for message in messages])
        self._runtime.drain()
        if self._planner.failure:
            raise self._planner.failure
        with self._horizons.open(_LIST) as horizon:
            return horizon.schedule

    def close(self) -> None:
        self._runtime.close()


def live_through(scenario: Scenario, planner: Planner) -> Run:
    """Each morning brings the day's arrivals and changes of health; then patients answer."""
    run, watched = Run(), _Watched(planner)
    settings, today = scenario.settings, scenario.start
    with closing(_Services(watched, settings.instant(today, _MORNING))) as services:
        schedule = services.apply(list(_opening(scenario)))
        while today < scenario.end and (today <= scenario.last_arrival or schedule.entries):
            schedule = services.apply(list(_morning(scenario, schedule, today)))
            for _ in range(ROUNDS_A_DAY):
                if answers := list(_answers(scenario, schedule)):
                    schedule = services.apply(answers)
            for case_id, entry in schedule.entries.items():
                _follow(run.courses[case_id], entry, today)
            today += DAY
    run.planning_seconds = watched.seconds
    return run


def _opening(scenario: Scenario) -> Iterator[Payload]:
    # The day's last offers get no answer, which is no reason to refer anyone for review.
    yield hospital.ListConfigured.model_validate(dict(scenario.settings) | {"max_expiries": None})
    yield from (hospital.BlockSet(**dict(block)) for block in scenario.blocks)
    yield from (hospital.SurgeonSet(**dict(day)) for day in scenario.surgeon_days)


def _morning(scenario: Scenario, schedule: Schedule, today: dt.date) -> Iterator[Payload]:
    yield hospital.ClockTicked(now=scenario.settings.instant(today, _MORNING))
    for patient in scenario.patients:
        case = patient.case
        if patient.arrives == today:
            fields = {name: getattr(case, name) for name in Case.model_fields}
            yield hospital.CaseListed(**fields | {"due": None if case.target_due else case.due})
        elif patient.worsens == today and _still_waits(schedule.entries.get(case.case_id), today):
            yield hospital.CaseChanged(case_id=case.case_id, urgency=patient.worse.urgency)


def _still_waits(entry: Entry | None, today: dt.date) -> bool:
    return entry is not None and (entry.booking is None or entry.booking.place.date > today)


def _answers(scenario: Scenario, schedule: Schedule) -> Iterator[Payload]:
    for case_id in sorted(schedule.offered):
        if (offer := schedule.entries[case_id].offer) and not offer.accepted:
            declines = scenario.would_decline(case_id, offer.place.date)
            answer = hospital.OfferDeclined if declines else hospital.OfferAccepted
            yield answer(case_id=case_id, offer_id=offer.offer_id)


def _follow(course: Course, entry: Entry, today: dt.date) -> None:
    place = entry.booked
    if place != course.place:
        course.place, course.booked_on = place, today
    course.offers, course.postponements = entry.offers, entry.postponements
