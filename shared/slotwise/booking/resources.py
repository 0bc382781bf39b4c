"""Beds, equipment and staff: their capacity, the catalogue of needs, and stays after closing."""

import datetime as dt
from difflib import get_close_matches

from slotwise.booking.desk import Desk, handles
from slotwise.booking.repair import relieve
from slotwise.domain.catalogue import key_of
from slotwise.domain.entry import Entry
from slotwise.domain.errors import Rejected
from slotwise.domain.records import Block, Case, Procedure, Resource
from slotwise.domain.resources import Calendar, Stay
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY, Need
from slotwise.domain.vocabulary import Cause
from slotwise.messages.hospital import ProcedureRemoved, ProcedureSet, ResourceSet

MAX_RESOURCES = 1000
MAX_PERIODS = 2000
# As long as blocks are kept, so that a past day can still be looked at.
_PAST_DAYS = 35


@handles(ResourceSet)
def set_resource(desk: Desk, record: Resource) -> str | None:
    schedule, name = desk.schedule, record.resource
    old = schedule.resources.get(name)
    if old is None and len(schedule.resources) >= MAX_RESOURCES:
        raise Rejected(f"a list holds at most {MAX_RESOURCES:,} resources")
    since = schedule.today - _PAST_DAYS * DAY
    new = (old or Calendar(resource=name)).with_record(record, since)
    if len(new.periods) > MAX_PERIODS:
        raise Rejected(f"a resource's capacity can change on at most {MAX_PERIODS:,} dates")
    if new == old:
        return None
    desk.horizon.resources[name] = schedule.resources[name] = new
    desk.needs_replan = True
    if old and new.is_ever_below(old):
        relieve(desk, name, Cause.RESOURCE_CHANGED)
    if old is None and (twins := [n for n in schedule.resources if n.lower() == name.lower()])[1:]:
        return f"{' and '.join(sorted(twins))} are different resources, as capitals count"
    return None


@handles(ProcedureSet)
def set_procedure(desk: Desk, event: ProcedureSet) -> str | None:
    desk.horizon.procedures[key_of(event.procedure)] = Procedure(**dict(event))
    # The cases that rely on it have just been amended.
    desk.needs_replan = True
    return remark_on_unknown(desk.schedule, event.needs)


@handles(ProcedureRemoved)
def remove_procedure(desk: Desk, event: ProcedureRemoved) -> None:
    desk.horizon.procedures.pop(key_of(event.procedure), None)


def remark_on_unknown(schedule: Schedule, needs: tuple[Need, ...]) -> str | None:
    """Such a case is listed all the same, so that a slip of the pen loses nobody."""
    for need in needs:
        if not need.is_none and need.resource not in schedule.resources:
            known = {name.casefold(): name for name in sorted(schedule.resources)}
            alike = get_close_matches(need.resource.casefold(), known, n=1)
            hint = f" (is it {known[alike[0]]}?)" if alike else ""
            return (
                f"the resource {need.resource} is unknown{hint}, so a case that needs it gets no"
                " date until its capacity is set"
            )
    return None


def stay_key(serial: int) -> str:
    """A case's id cannot begin with a space."""
    return f" {serial}"


def begin_stay(desk: Desk, entry: Entry) -> None:
    """The operation is done, and its case is closed. Its patient may still be in a bed."""
    schedule, booked = desk.schedule, entry.booked
    date = min(booked.date, schedule.today) if booked else schedule.today
    kept = {name: getattr(entry.case, name) for name in schedule.ledger.rules.stay_fields}
    block = schedule.blocks.get(booked.block_id) if booked else None
    stay = Stay(
        case=Case(case_id="-", urgency=1).model_copy(update=kept),
        block=block or Block(block_id="-", date=date, cases=0),
        date=date,
    )
    if _lasts(schedule, stay):
        key = stay_key(entry.case.serial)
        desk.horizon.stays[key] = stay
        schedule.put_stay(key, stay)
        # Done on another day than was planned, it may have taken a bed that was promised.
        pools = schedule.ledger.holds_of(key)[0].amounts if date != entry.booked_on else ()
        for name in sorted({name for _, (name, _) in pools}):
            relieve(desk, name, Cause.RESOURCE_CHANGED)


def cancel_stay(desk: Desk, entry: Entry) -> None:
    """The operation was not done after all."""
    if desk.horizon.stays.pop(key := stay_key(entry.case.serial), None):
        desk.schedule.put_stay(key, None)


def make_room(desk: Desk, entry: Entry) -> None:
    """The patient may be in a bed after all, which has since been promised to another."""
    for name in sorted({need.resource for need in entry.case.needs if need.days}):
        relieve(desk, name, Cause.RESOURCE_CHANGED)


def end_stays(desk: Desk) -> None:
    for key, stay in list(desk.schedule.stays.items()):
        if not _lasts(desk.schedule, stay):
            del desk.horizon.stays[key]
            desk.schedule.put_stay(key, None)


def _lasts(schedule: Schedule, stay: Stay) -> bool:
    pools = schedule.ledger.stay("", stay.case, stay.block, stay.date).amounts
    return any(isinstance(on, dt.date) and on >= schedule.today for _, (_, on) in pools)
