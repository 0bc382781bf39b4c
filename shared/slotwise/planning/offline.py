"""A schedule made straight from records, for planning a list once with no services running."""

import datetime as dt
from collections.abc import Iterable, Sequence

from slotwise.domain import health, rules
from slotwise.domain.catalogue import Catalogue
from slotwise.domain.closures import Closure, Closures
from slotwise.domain.entry import Booking, Entry
from slotwise.domain.lengths import Lengths, estimated
from slotwise.domain.records import Block, Case, Procedure, Resource, SurgeonDay
from slotwise.domain.resources import Calendar
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import ListSettings
from slotwise.domain.vocabulary import Rule
from slotwise.planning.sketch import chains_of


def build_schedule(
    settings: ListSettings,
    today: dt.date,
    cases: Sequence[Case],
    blocks: Iterable[Block],
    surgeon_days: Iterable[SurgeonDay] = (),
    resources: Iterable[Resource] = (),
    procedures: Iterable[Procedure] = (),
    closures: Iterable[Closure] = (),
    lengths: Lengths | None = None,
) -> tuple[Schedule, dict[str, Rule]]:
    """The schedule, and by case the existing bookings that break a rule and were not kept."""
    schedule = Schedule(settings, today)
    schedule.closures = Closures(closures)
    for block in blocks:
        schedule.put_block(block)
    for day in surgeon_days:
        schedule.put_surgeon_day(day)
    for record in resources:
        calendar = schedule.resources.get(record.resource) or Calendar(resource=record.resource)
        schedule.resources[record.resource] = calendar.with_record(record)
    catalogue = Catalogue(procedures)
    for serial, case in enumerate(cases):
        listed = health.admit(case, settings, today, serial, catalogue)
        # A booking was made for the case's own minutes.
        keeps = bool(listed.booked_block and listed.minutes)
        listed = estimated(listed, lengths, settings.lengths, keeps_minutes=keeps)
        schedule.put_entry(Entry(case=listed, leader=case.after))

    refused = {}
    chains = chains_of(schedule, [case.case_id for case in cases if case.booked_block])
    # Fixed starts leave no choice of time, and pins have first claim on a crowded block.
    chains.sort(key=lambda chain: (not chain[0].case.booked_start, not chain[0].case.pinned))
    for entry in (entry for chain in chains for entry in chain):
        listed = entry.case
        if block_id := listed.booked_block:
            place = rules.seat_override(
                schedule, schedule.ledger, entry, block_id, listed.booked_start
            )
            if isinstance(place, Rule):
                refused[entry.case_id] = place
            else:
                booking = Booking(place=place, revision=listed.revision, override="imported")
                schedule.put_entry(entry.model_copy(update={"booking": booking}))
    return schedule, refused
