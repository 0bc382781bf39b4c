"""Undoes an event by putting back what it found. Nothing is taken out of the log."""

import datetime as dt

from slotwise.booking import closures, deeds, keeping, telling
from slotwise.booking.desk import Desk, handles
from slotwise.booking.repair import repair
from slotwise.booking.restoring import Restoration
from slotwise.domain.deeds import Deed, Snapshot
from slotwise.domain.errors import Rejected
from slotwise.domain.outcomes import is_same
from slotwise.domain.vocabulary import Cause
from slotwise.messages.hospital import EventUndone

# After this, a patient may have come to rely on what the event did.
_AT_ONCE = dt.timedelta(minutes=10)


@handles(EventUndone)
def undo(desk: Desk, event: EventUndone) -> str | None:
    horizon, schedule = desk.horizon, desk.schedule
    deed = horizon.deeds.get(event.event_id)
    if (why := deeds.why_not(horizon, deed)) or deed is None:
        raise Rejected(why)
    snapshots = [each for each in deed.cases if not deeds.what_followed(horizon, each)]
    desk.subject = deed.case_id
    keeping.let_go(desk, lambda kept: kept.event_id == event.event_id)
    if deed.block:
        desk.put_block(deed.block)
    if deed.left_closure:
        closures.put_closure(desk, deed.left_closure.closure_id, deed.closure)
    restoration = Restoration(desk, snapshots, deed.on)
    restoration.carry_out()
    if deed.block and (changed := desk.old_blocks.get(deed.block.block_id)):
        others = set(schedule.cases_in(changed.block_id)) - restoration.snapshots.keys()
        repair(desk, others, Cause.BLOCK_CHANGED, retell=changed.room != deed.block.room)
    for snapshot in snapshots:
        _restore_task(desk, deed, snapshot)
    _uncount(desk, deed)
    spent = {"cases": (), "block": None, "final": "it has been undone already"}
    horizon.deeds[event.event_id] = deed.model_copy(update=spent)
    desk.needs_replan = True
    return _remark(deed, restoration, len(deed.cases) - len(snapshots))


def _restore_task(desk: Desk, deed: Deed, snapshot: Snapshot) -> None:
    case_id, tasks, task = snapshot.entry.case_id, desk.horizon.tasks, snapshot.task
    old, _, still_to_tell = desk.before[case_id]
    entry = desk.schedule.entries.get(case_id)
    desk.seen_to.add(case_id)
    has_heard = not still_to_tell and (snapshot.left_task or desk.now - deed.at > _AT_ONCE)
    if entry and has_heard:
        telling.compare(desk, case_id, desk.old_spot(old.booked if old else None), Cause.UNDONE)
    elif entry and not is_same(snapshot.booked, desk.spot(entry.booked)):
        known = task.before if task and task.held == "booking" else snapshot.booked
        telling.compare(desk, case_id, known, Cause.UNDONE)
    elif task:
        tasks[case_id] = task
    elif entry and telling.has_lost_agreed_offer(snapshot.entry, entry):
        agreed = desk.spot(snapshot.entry.place)
        telling.compare(desk, case_id, agreed, Cause.PARTNER_CHANGED, held="offer")
    else:
        tasks.pop(case_id, None)


def _uncount(desk: Desk, deed: Deed) -> None:
    for key in deed.edits:
        desk.horizon.edits.pop(key, None)
    if day := desk.schedule.history.get(deed.on):
        for name, added in deed.counted.items():
            left = tuple(n - m for n, m in zip(deeds.counts_of(day, name), added, strict=True))
            is_one = isinstance(getattr(day, name), int)
            desk.record_day(deed.on, **{name: left[0] if is_one else left})


def _remark(deed: Deed, restoration: Restoration, passed_over: int) -> str | None:
    """It names no case, as the audit trail keeps it."""
    gone, retimed, said = restoration.gone, restoration.retimed, []
    if deed.case_id in gone:
        date = gone[deed.case_id or ""]
        said.append(f"the place on {date} has gone, but the case keeps its turn")
    if deed.case_id in retimed:
        said.append("the booking is back, but at another start time")
    others = "other cases" if deed.case_id else "cases"
    for count, what in (
        (len(gone.keys() - {deed.case_id}), "whose place has gone, and which keep their turn"),
        (len(retimed - {deed.case_id}), "that are back at another start time"),
        (passed_over, "that have changed since, and were left as they are"),
    ):
        if count:
            said.append(f"{others} {what}: {count}")
    return "; ".join(said) or None
