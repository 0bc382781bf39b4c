"""Changes to what a list can be booked into: blocks, surgeons' days and settings."""

from slotwise.booking import clock, closing, offers, visits
from slotwise.booking.desk import Desk, handles
from slotwise.booking.naming import known_names, spelling_of
from slotwise.booking.repair import repair
from slotwise.domain.errors import Rejected
from slotwise.domain.outcomes import is_same
from slotwise.domain.overlaps import overlaps_of
from slotwise.domain.records import Block, SurgeonDay
from slotwise.domain.revisions import check_revision, revision_of
from slotwise.domain.rulebook.capacities import SURGEON_DAY
from slotwise.domain.vocabulary import Cause
from slotwise.messages.hospital import BlockCancelled, BlockSet, SurgeonSet
from slotwise.messages.inputs import ListRecorded
from slotwise.messages.theatre_time import SurgeonRemoved
from slotwise.runtime.horizon import surgeon_day_key

MAX_BLOCKS = 100_000


@handles(ListRecorded)
def configure(desk: Desk, recorded: ListRecorded) -> None:
    horizon, schedule = desk.horizon, desk.schedule
    old, new = schedule.settings, recorded.settings
    if not horizon.exists:
        schedule.today = schedule.created_on = new.date_of(recorded.now)
        horizon.head.update(settings=new, created_on=schedule.today, edition=schedule.edition)
        horizon.clock.update(now=recorded.now, today=schedule.today)
        schedule.configure(new)
        return
    if new == old:
        return
    horizon.head.update(settings=new)
    schedule.configure(new)
    desk.needs_replan |= not new.books_like(old)
    if new.timezone != old.timezone or new.turnover_minutes != old.turnover_minutes:
        # Patients were told a time on the wall clock, whatever zone the list was said to be in.
        starts = {
            case_id: new.minute((told := old.local(minute)).date(), told.time())
            for case_id, entry in schedule.entries.items()
            if entry.booking and (minute := entry.booking.place.start_minute) is not None
        }
        for case_id in sorted(schedule.offered) if schedule.edition >= 2 else ():
            place = schedule.entries[case_id].place
            if not is_same(desk.old_spot(place), desk.spot(place)):
                offers.close_offer(desk, case_id, Cause.SETTINGS_CHANGED)
        repair(desk, set(schedule.entries), Cause.SETTINGS_CHANGED, starts=starts)
        clock.advance(desk, desk.now)


@handles(BlockSet)
def set_block(desk: Desk, event: BlockSet) -> str | None:
    block = Block(**{name: getattr(event, name) for name in Block.model_fields})
    old = desk.schedule.blocks.get(block.block_id)
    if event.expected_revision is not None:
        check_revision("the block", event.expected_revision, revision_of(old) if old else None)
    return put_block(desk, block)


def put_block(desk: Desk, block: Block) -> str | None:
    """Add or replace it. Gives a warning if it overlaps another."""
    schedule = desk.schedule
    if block == (old := schedule.blocks.get(block.block_id)):
        return None
    if old is None and len(schedule.blocks) >= MAX_BLOCKS:
        raise Rejected(f"a list holds at most {MAX_BLOCKS:,} blocks")
    desk.put_block(block)
    if old:
        cases = schedule.cases_in(block.block_id)
        if block.date != old.date and schedule.edition >= 2:
            # Its patients must be offered the new date, which a lock would prevent.
            desk.lock(block.block_id, False)
            _note_followers(desk, block, cases)
        repair(desk, cases, Cause.BLOCK_CHANGED, retell=block.room != old.room)
    desk.needs_replan = True
    for other, shared in overlaps_of(schedule, block) if schedule.edition >= 2 else ():
        both = f"blocks {block.block_id} and {other.block_id} both have {shared} at one time"
        return f"{both}, and that time can be used only once"
    return None


def _note_followers(desk: Desk, block: Block, case_ids: list[str]) -> None:
    """The block has moved to another day, which its own patients are to be offered first."""
    entries = desk.schedule.entries
    for case_id in sorted({*case_ids, *desk.schedule.following}):
        entry = entries[case_id]
        # One who is booked elsewhere has only lost an offer.
        place = entry.booked or entry.place or entry.follows
        if place and place.block_id == block.block_id:
            desk.update(case_id, follows=place.model_copy(update={"date": block.date}))


@handles(BlockCancelled)
def cancel_block(desk: Desk, event: BlockCancelled) -> None:
    if (block := desk.schedule.blocks.get(event.block_id)) is None:
        raise Rejected("there is no such block")
    if block.date < desk.schedule.today:
        for visit in visits.visits_on(desk.horizon, block.date):
            is_here = visit.outcome == "assumed" and visit.place.block_id == block.block_id
            if is_here and closing.is_assumed(desk, visit.case.case_id):
                closing.reopen_if_assumed(desk, visit.case.case_id)
    if desk.schedule.edition >= 2:
        desk.horizon.cancelled[block.block_id] = block
    take_away(desk, block.block_id)


def take_away(desk: Desk, block_id: str) -> None:
    desk.drop_block(block_id)
    repair(desk, desk.schedule.cases_in(block_id), Cause.BLOCK_CANCELLED)
    desk.needs_replan = True


@handles(SurgeonSet)
def set_surgeon_day(desk: Desk, event: SurgeonSet) -> str | None:
    day, remark = SurgeonDay(**dict(event)), None
    if desk.schedule.edition >= 2:
        if surgeon := spelling_of(day.surgeon, known_names(desk.schedule, "surgeon")):
            day = day.model_copy(update={"surgeon": surgeon})
        elif any(known_names(desk.schedule, "surgeon")):
            remark = f"no case or block is for surgeon {day.surgeon}, so this reaches nobody yet"
    desk.horizon.surgeon_days[surgeon_day_key(day)] = day
    desk.schedule.put_surgeon_day(day)
    holds = desk.schedule.ledger.load_of(SURGEON_DAY, (day.surgeon, day.date)).holds
    repair(desk, {hold.case_id for hold in holds}, Cause.SURGEON_CHANGED)
    desk.needs_replan = True
    return remark


@handles(SurgeonRemoved)
def remove_surgeon_day(desk: Desk, event: SurgeonRemoved) -> None:
    limits = desk.schedule.surgeon_minutes
    surgeon = spelling_of(event.surgeon, (name for name, date in limits if date == event.date))
    if surgeon is None:
        raise Rejected("this surgeon has no limit on that date")
    day = SurgeonDay(surgeon=surgeon, date=event.date, minutes=limits.pop((surgeon, event.date)))
    del desk.horizon.surgeon_days[surgeon_day_key(day)]
    desk.needs_replan = True
