"""Whom to tell. It follows from how an input left each booking, whatever the input was."""

from slotwise.booking.desk import Desk
from slotwise.domain.entry import Entry
from slotwise.domain.outcomes import Held, Spot, Task, is_same
from slotwise.domain.vocabulary import Cause
from slotwise.messages import events


def derive_tasks(desk: Desk) -> None:
    tasks, entries = desk.horizon.tasks, desk.schedule.entries
    moved = bool(desk.old_blocks) or desk.old_settings is not desk.schedule.settings
    for case_id, (old, _, task) in desk.before.items():
        new = entries.get(case_id)
        if case_id in desk.seen_to:
            continue
        if old is None or new is None or case_id in desk.asked:
            tasks.pop(case_id, None)
        elif (moved or old.booking is not new.booking) and _has_moved(desk, old, new):
            if task and task.held == "booking":
                compare(desk, case_id, task.before)
            # A first booking by hand changes nothing that the patient was relying on.
            elif old.booking:
                compare(desk, case_id, desk.old_spot(old.booked))
            elif task or has_lost_agreed_offer(old, new):
                known = task.before if task else desk.old_spot(old.place)
                compare(desk, case_id, known, held="offer")
        elif not task and has_lost_agreed_offer(old, new):
            compare(desk, case_id, desk.old_spot(old.place), held="offer")


def _has_moved(desk: Desk, old: Entry, new: Entry) -> bool:
    return not is_same(desk.old_spot(old.booked), desk.spot(new.booked))


def has_lost_agreed_offer(old: Entry, new: Entry) -> bool:
    if not (old.offer and old.offer.accepted):
        return False
    return old.offer.offer_id not in [held.offer_id for held in (new.offer, new.booking) if held]


def compare(
    desk: Desk,
    case_id: str,
    known: Spot | None,
    cause: Cause | None = None,
    held: Held = "booking",
) -> None:
    """The patient is a task unless their booking is what they know it to be."""
    tasks, entry = desk.horizon.tasks, desk.schedule.entries.get(case_id)
    booked = entry.booked if entry else None
    if is_same(known, desk.spot(booked)) or (booked and booked.date < desk.schedule.today):
        tasks.pop(case_id, None)
        return
    earlier = tasks.get(case_id)
    tasks[case_id] = Task(
        before=known,
        held=held,
        cause=cause or _cause(desk, case_id),
        since=earlier.since if earlier else desk.now,
        change_id=desk.message.id,
    )


def _cause(desk: Desk, case_id: str) -> Cause:
    """A retiming leaves the entry's own cause alone."""
    last = desk.announced.get(case_id)
    if isinstance(last, events.BookingRetimed):
        return last.cause
    return desk.schedule.entries[case_id].cause
