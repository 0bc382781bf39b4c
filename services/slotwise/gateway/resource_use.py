"""How much of each bed, piece of equipment or kind of staff is taken on a date, and by whom."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from slotwise.domain.clockwork import Span
from slotwise.domain.holds import Hold
from slotwise.domain.records import Resource
from slotwise.domain.rulebook.capacities import BEDS
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Rule
from slotwise.gateway import views
from slotwise.gateway.problems import Problem


class DayUse(BaseModel):
    date: dt.date
    capacity: int
    booked: int = Field(description="Beds, or the most equipment that is in use at once.")
    offered: int = Field(description="What open offers add to that.")
    staying: int = Field(description="Beds of patients whose operation is done.")
    free: int = Field(description="For equipment, at the busiest moment.")
    over: bool = Field(description="Bookings and stays take more than there is.")
    peak: int = Field(description="The most that operations use at once, with offers.")
    minutes: int = Field(description="How long operations use it, added over its units.")


class ResourceUse(BaseModel):
    resource: str
    capacities: list[Resource] = Field(description="In order of date, with no overlap.")
    waiting: int = Field(description="The cases that have no date for want of it.")
    days: list[DayUse]


class User(BaseModel):
    case_id: str
    status: Literal["booked", "offered"]
    place: views.PlaceView


class _Running(NamedTuple):
    hold: Hold
    span: Span
    units: int


def _in_beds(schedule: Schedule, name: str, date: dt.date) -> list[tuple[Hold, int]]:
    pool = name, date
    return [(hold, hold.amounts[BEDS, pool]) for hold in schedule.ledger.load_of(BEDS, pool).holds]


def _running(schedule: Schedule, name: str, date: dt.date) -> list[_Running]:
    """The operations that use it, each cut to this date."""
    ledger, settings = schedule.ledger, schedule.settings
    timeline = next(line for line in ledger.rules.timelines.all if line.rule is Rule.NO_EQUIPMENT)
    begin, end = settings.minute(date, dt.time()), settings.minute(date + DAY, dt.time())
    return [
        _Running(hold, Span((), max(begin, span.begin), min(end, span.end)), span.lines.count(name))
        for hold in ledger.on_line(timeline, name, begin, end)
        for span in [hold.spans[timeline]]
    ]


def _peak_and_minutes(running: Sequence[_Running]) -> tuple[int, int]:
    """The cases of one block take turns with its equipment."""
    times = sorted({at for use in running for at in (use.span.begin, use.span.end)})
    peak = minutes = 0
    for begin, end in pairwise(times):
        by_block: dict[str, int] = defaultdict(int)
        for hold, span, units in running:
            if span.begin <= begin < span.end:
                by_block[hold.place.block_id] = max(units, by_block[hold.place.block_id])
        peak = max(peak, sum(by_block.values()))
        minutes += sum(by_block.values()) * (end - begin)
    return peak, minutes


def day_use(schedule: Schedule, name: str, date: dt.date) -> DayUse:
    firm, offers = Counter[str](), Counter[str]()
    for hold, units in _in_beds(schedule, name, date):
        (offers if hold.is_offer else firm)[hold.case_id] += units
    staying = sum(units for key, units in firm.items() if key in schedule.stays)
    running = _running(schedule, name, date)
    peak, minutes = _peak_and_minutes(running)
    firm_peak, _ = _peak_and_minutes([use for use in running if not use.hold.is_offer])
    # A patient who is offered a move lies in one bed, whichever they choose.
    taken, with_offers = max(firm.total(), firm_peak), max((firm | offers).total(), peak)
    capacity = schedule.capacity(name, date)
    return DayUse(
        date=date,
        capacity=capacity,
        booked=taken - staying,
        offered=with_offers - taken,
        staying=staying,
        free=max(0, capacity - with_offers),
        over=taken > capacity,
        peak=peak,
        minutes=minutes,
    )


def use_of(
    schedule: Schedule, names: Iterable[str], first: dt.date, days: int
) -> list[ResourceUse]:
    reasons = (schedule.entries[case_id].unplaced for case_id in schedule.waiting)
    waiting = Counter(rule.resource for rule in reasons if rule)
    return [
        ResourceUse(
            resource=name,
            capacities=schedule.resources[name].records(),
            waiting=waiting[name],
            days=[day_use(schedule, name, first + day * DAY) for day in range(days)],
        )
        for name in names
    ]


def users_of(schedule: Schedule, name: str, date: dt.date) -> list[User]:
    """The open cases that take it on this date, in the order of their operations."""
    holds = [hold for hold, _ in _in_beds(schedule, name, date)]
    holds += [use.hold for use in _running(schedule, name, date)]
    once = {(h.case_id, h.is_offer): h for h in holds if h.case_id in schedule.entries}.values()
    return [
        User(
            case_id=hold.case_id,
            status="offered" if hold.is_offer else "booked",
            place=views.place_view(schedule, hold.place),
        )
        for hold in sorted(once, key=lambda h: (h.place.date, h.place.start_minute or 0, h.case_id))
    ]


def unknown_resources(schedule: Schedule) -> dict[str, list[str]]:
    """By each resource that is needed but was never set, the cases that wait for it."""
    unknown = defaultdict(list)
    for case_id, entry in schedule.entries.items():
        for name in {need.resource for need in entry.case.needs if not need.is_none}:
            if name not in schedule.resources:
                unknown[name].append(case_id)
    return {name: sorted(case_ids) for name, case_ids in sorted(unknown.items())}


def require(schedule: Schedule, name: str, date: dt.date) -> None:
    if name not in schedule.resources:
        raise Problem(404, "there is no such resource on this list")
    if date < schedule.today:
        raise Problem(404, "this date has passed, and a resource's use is kept from today on")
