"""Remembers what each event found, and says whether it can still be undone."""

import json

from slotwise.booking.desk import Desk
from slotwise.domain.deeds import Deed, Mark, Snapshot
from slotwise.domain.history import DayHistory
from slotwise.domain.revisions import revision_of
from slotwise.messages import hospital
from slotwise.messages.access import Permission
from slotwise.messages.envelope import Payload, payload_types
from slotwise.messages.inputs import CaseRecorded, event_type_of
from slotwise.runtime.horizon import DEEDS_KEPT, Horizon

# One record holds them all, and must fit a message of a snapshot.
MAX_CASES = 200


def remember(desk: Desk) -> None:
    data, event_id, schedule = desk.message.data, desk.message.causation_id, desk.schedule
    event_type = event_type_of(data)
    if not (event_id and getattr(payload_types()[event_type], "UNDOABLE", False)):
        return
    case_id = data.case.case_id if isinstance(data, CaseRecorded) else vars(data).get("case_id")
    block = next(iter(desk.old_blocks.values()), None)
    is_new = case_id in desk.before and not any(desk.before[case_id or ""][:2])
    closure_id, closure = next(iter(desk.old_closures.items()), ("", None))
    if is_new or not (case_id or block or closure_id):
        return
    is_large = len(desk.before) > MAX_CASES
    final = f"it changed more than {MAX_CASES} cases" if is_large else None
    if event_id in desk.horizon.deeds:
        final = "another sender's event has the same id"
    left_block = schedule.blocks.get(block.block_id) if block else None
    desk.horizon.deeds[event_id] = Deed(
        event_type=event_type,
        permission=_permission(data),
        at=desk.now,
        on=schedule.today,
        case_id=case_id,
        cases=() if is_large else tuple(_snapshot(desk, key) for key in sorted(desk.before)),
        block=block,
        left_block=revision_of(left_block) if left_block else None,
        closure=closure,
        left_closure=desk.horizon.closures.get(closure_id),
        counted=_added(desk.old_day, desk.day(schedule.today)) if desk.old_day else {},
        edits=tuple(desk.edits),
        final=final,
    )


def _permission(data: Payload) -> int:
    if isinstance(data, hospital.HospitalEvent):
        return data.permission().value
    pins = isinstance(data, CaseRecorded) and "pinned" in data.sent
    return (Permission.COORDINATE if pins else Permission.REPORT).value


def _snapshot(desk: Desk, case_id: str) -> Snapshot:
    old, closed, task = desk.before[case_id]
    entry = closed.as_entry() if closed else old
    new = desk.schedule.entries.get(case_id)
    assert entry
    offer = new.offer if new else None
    return Snapshot(
        entry=entry,
        closed=closed,
        booked=desk.old_spot(entry.booked),
        task=task,
        left=Mark.of(new or desk.horizon.closed[case_id]),
        left_task=case_id in desk.horizon.tasks,
        ended_offer=bool(entry.offer and not (offer and offer.offer_id == entry.offer.offer_id)),
    )


def counts_of(day: DayHistory, name: str) -> tuple[int, ...]:
    value = getattr(day, name)
    counts = value if isinstance(value, tuple) else (value,)
    return counts if all(isinstance(count, int) for count in counts) else ()


def _added(old: DayHistory, new: DayHistory) -> dict[str, tuple[int, ...]]:
    return {
        name: tuple(now - was for was, now in zip(before, after, strict=True))
        for name in DayHistory.model_fields
        if getattr(old, name) != getattr(new, name)
        and (before := counts_of(old, name))
        and (after := counts_of(new, name))
    }


def why_not(horizon: Horizon, deed: Deed | None) -> str | None:
    """Why this cannot be undone now."""
    if deed is None:
        return (
            "there is no such event to undo: it is unknown, was rejected, is of a kind that cannot"
            f" be undone, or is not among the last {DEEDS_KEPT:,} that can"
        )
    if deed.final:
        return f"this event cannot be undone, as {deed.final}"
    since = None
    if deed.block:
        block = horizon.blocks.get(deed.block.block_id)
        if (revision_of(block) if block else None) != deed.left_block:
            since = "the block has changed again"
    if (closure := deed.left_closure) and horizon.closures.get(closure.closure_id) != closure:
        since = "the closure has changed again"
    for snapshot in deed.cases:
        if snapshot.entry.case_id == deed.case_id:
            since = since or what_followed(horizon, snapshot)
        # Moves that were booked together are taken back together.
        elif deed.event_type == hospital.OfferAccepted.TYPE and what_followed(horizon, snapshot):
            since = since or "a case that moved with it has changed"
    return since and f"this event has been superseded, as {since} since"


def what_followed(horizon: Horizon, snapshot: Snapshot) -> str | None:
    case_id, left = snapshot.entry.case_id, snapshot.left
    if (record := horizon.entries.get(case_id) or horizon.closed.get(case_id)) is None:
        return "the case has ceased to be kept"
    now = Mark.of(record)
    if now.outcome != left.outcome:
        return "the case has left the list" if now.outcome else "the case has come back to the list"
    if now.booking != left.booking:
        return "the case's booking has changed"
    if now.details != left.details:
        return "the case's details have changed"
    return "another date has been answered or given up" if now.answers != left.answers else None


def forget(horizon: Horizon, case_id: str) -> None:
    """Drop every deed that names the case. Only those whose text holds its id are parsed."""
    quoted = json.dumps(case_id, ensure_ascii=False).encode()
    for key in [key for key in horizon.deeds if quoted in (horizon.deeds.dump(key) or b"")]:
        deed = horizon.deeds[key]
        if deed.case_id == case_id or any(snapshot.names(case_id) for snapshot in deed.cases):
            del horizon.deeds[key]
