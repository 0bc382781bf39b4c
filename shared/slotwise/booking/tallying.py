"""Keeps what reports are counted from. It follows from how an input left each case and block."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from itertools import count, takewhile
from typing import Any

from slotwise.booking import visits
from slotwise.booking.desk import Before, Desk
from slotwise.booking.turns import Turns
from slotwise.domain.closures import Closures
from slotwise.domain.entry import ClosedCase, Entry, Placement
from slotwise.domain.records import Block, ListedCase
from slotwise.domain.reporting.facts import Loss, LossKind, Operation, Session
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Cause
from slotwise.messages import events, hospital
from slotwise.runtime.tables import Recent, Tables
from slotwise.runtime.tally import Tally

# A later date that is booked for one of these was not the hospital's doing, or not known to be.
_NOT_POSTPONED = ("patient_request", "imported")


class Tallier:
    def __init__(self, tables: Tables) -> None:
        self._tally = Tally(tables)
        self._turns: Turns | None = None

    @contextmanager
    def watching(self, desk: Desk) -> Iterator[None]:
        """Apply the input meanwhile."""
        schedule = desk.schedule
        if schedule.edition < 2:
            yield
            return
        self._turns = turns = self._turns or Turns(schedule.entries.values())
        yesterday, closures = schedule.today, schedule.closures
        yield
        if not desk.horizon.exists:
            return
        began, sessions = self._tally.beginning.value.on, self._tally.sessions
        if type(desk.message.data) is hospital.ClockCorrected:
            began = began if began and began != yesterday and began <= schedule.today else None
            for key in [key for key in sessions if key.partition("/")[0] > str(schedule.today)]:
                del sessions[key]
        if began is None:
            self._tally.beginning.update(on=schedule.today)
            yesterday = schedule.today - DAY
        _note_blocks(self._tally, desk, yesterday, closures)
        _Cases(self._tally, desk, turns, yesterday).note()
        # Only now, as a turn is judged by the list that the input found.
        for case_id in desk.before:
            turns.put(case_id, schedule.entries.get(case_id))


def _keep(table: Recent[Any], key: str, fact: object) -> None:
    if fact is None:
        table.pop(key, None)
    elif table.get(key) != fact:
        table[key] = fact


def _note_blocks(tally: Tally, desk: Desk, yesterday: dt.date, closures: Closures) -> None:
    schedule, today = desk.schedule, desk.schedule.today

    def note(block: Block, closures: Closures | None) -> None:
        """With no `closures`, the block is gone from its date."""
        is_off = closures is None or closures.shut(block, schedule.settings.timezone)
        if block.date <= today and not (is_off and _was_used(desk, block)):
            key = f"{block.date}/{block.block_id}"
            session = None if is_off else _session(desk, block, tally.sessions.get(key))
            _keep(tally.sessions, key, session)

    if today > yesterday:
        # A long leap in time has dropped blocks and closures that it also passed.
        for _, block in sorted((desk.old_blocks | schedule.blocks).items()):
            if block.date > yesterday:
                note(block, closures)
        return
    for block_id, old in sorted(desk.old_blocks.items()):
        if block_id not in schedule.blocks or schedule.blocks[block_id].date != old.date:
            note(old, None)
    touched = schedule.blocks if desk.old_closures else {*desk.old_blocks, *desk.new_blocks}
    for block_id in sorted(touched):
        if block_id in schedule.blocks:
            note(schedule.blocks[block_id], schedule.closures)


def _was_used(desk: Desk, block: Block) -> bool:
    day = visits.visits_on(desk.horizon, block.date)
    return any(v.outcome != "missed" and v.place.block_id == block.block_id for v in day)


def _session(desk: Desk, block: Block, old: Session | None) -> Session:
    """It keeps the turnover of its own day."""
    settings = desk.schedule.settings
    return Session(
        date=block.date,
        surgeon=block.surgeon,
        block_id=block.block_id,
        room=block.room,
        minutes=block.minutes,
        cases=block.cases,
        opens_minute=None if block.start is None else settings.minute(block.date, block.start),
        turnover_minutes=(old or settings).turnover_minutes,
    )


def _digest(event_id: str) -> str:
    """An event's id may name the case."""
    return blake2b(event_id.encode(), digest_size=8).hexdigest()


class _Cases:
    """What one input did to the cases that it touched."""

    def __init__(self, tally: Tally, desk: Desk, turns: Turns, yesterday: dt.date) -> None:
        self._tally, self._desk, self._turns, self._yesterday = tally, desk, turns, yesterday

    def note(self) -> None:
        desk, data = self._desk, self._desk.message.data
        for emit in desk.emitted if desk.before else ():
            self._note_loss(emit.data)
        for case_id, before in sorted(desk.before.items()):
            now = desk.schedule.entries.get(case_id) or desk.horizon.closed.get(case_id)
            self._note_operation(before, now)
            if record := now or before.entry:
                if now and type(data) is hospital.EventUndone:
                    self._undo_losses(now, _digest(data.event_id))
                self._note_rebooking(record.case, now)
        if type(data) is hospital.CaseErased:
            tables: list[Recent[Any]] = [self._tally.operations, self._tally.losses]
            for table in tables:
                for key in table.holding(data.case_id, whole=True):
                    if table[key].case_id == data.case_id:
                        table[key] = table[key].model_copy(update={"case_id": None})

    def _where(self, case: ListedCase, place: Placement) -> dict[str, Any]:
        blocks = (self._desk.old_blocks, self._desk.schedule.blocks)
        block = next((each[place.block_id] for each in blocks if place.block_id in each), None)
        return {
            "case_id": case.case_id,
            "date": min(block.date, place.date) if block else place.date,
            "block_id": place.block_id,
            "surgeon": case.surgeon or (block.surgeon if block else None),
        }

    def _note_operation(self, before: Before, now: Entry | ClosedCase | None) -> None:
        """It is there for just as long as the case is completed, or awaits its outcome."""
        operations, was = self._tally.operations, before.entry
        if was and was.awaiting and not (now and now.case.serial == was.case.serial):
            operations.pop(str(was.case.serial), None)
        if now is None:
            return
        key = str(now.case.serial)
        if now.awaiting if isinstance(now, Entry) else now.outcome == "completed":
            _keep(operations, key, self._operation(now, operations.get(key), was is not None))
        elif key in operations:
            del operations[key]

    def _operation(
        self, record: Entry | ClosedCase, old: Operation | None, was_listed: bool
    ) -> Operation:
        case, booking = record.case, record.booking
        result: dict[str, Any] = {"outcome": "awaiting", "actual_minutes": None}
        ended = self._desk.schedule.today
        if isinstance(record, ClosedCase):
            outcome, ended = "assumed" if record.is_assumed else "completed", record.on
            result = {"outcome": outcome, "actual_minutes": record.actual_minutes}
        where = self._where(case, booking.place) if booking else None
        if not (where and booking) or where["date"] > ended:
            # Done with no booking, or ahead of it, and so in no block that we know of.
            where = {"case_id": case.case_id, "date": ended, "block_id": None}
            where["surgeon"], booking = case.surgeon, None
        date = booking.place.date if booking else ended
        in_turn = None
        if old and old.block_id == where["block_id"]:
            # The block may have been dropped since, and the list has moved on.
            where |= {"date": old.date, "surgeon": case.surgeon or old.surgeon}
            in_turn = old.in_turn
        elif was_listed and date >= self._yesterday - DAY:
            in_turn = self._turns.is_in_turn(case, date)
        return Operation(
            **where,
            **result,
            start_minute=booking.place.start_minute if booking else None,
            planned_minutes=case.minutes,
            urgency=case.urgency,
            waited_days=max(0, (date - case.listed).days),
            is_after_due=date > case.due,
            notice_days=(date - booking.told_on).days if booking and booking.told_on else None,
            in_turn=in_turn,
        )

    def _note_loss(self, event: object) -> None:
        if type(event) is events.BookingReleased and event.cause is not Cause.UNDONE:
            self._add_loss(event.entry, event.booking.place, *self._why_released(event))
        elif type(event) is events.BookingMade and event.previous and not event.restored:
            why = event.booking.override
            if event.booking.place.date > event.previous.date and why != "correction":
                if why and why in _NOT_POSTPONED:
                    self._add_loss(event.entry, event.previous, "other", why)
                else:
                    self._add_loss(event.entry, event.previous, "postponed", "postponed")
        elif type(event) is events.CaseLeft and event.outcome == "withdrawn":
            is_erased = event.entry.case_id not in self._desk.horizon.closed
            if event.entry.booked and not is_erased and event.reason != "listed_in_error":
                self._add_loss(event.entry, event.entry.booked, "other", "withdrawn")

    def _why_released(self, event: events.BookingReleased) -> tuple[LossKind, str]:
        data, was = self._desk.message.data, self._desk.before[event.entry.case_id].entry
        reason = data.reason if type(data) is hospital.CaseMissed else event.cause.value
        # The booking rules have just decided whose doing it was.
        if was and event.entry.postponements > was.postponements:
            return "hospital", reason
        return "no_show" if reason == "did_not_attend" else "other", reason

    def _keys(self, case: ListedCase) -> list[str]:
        keys = (f"{case.serial}/{number}" for number in count())
        return list(takewhile(self._tally.losses.__contains__, keys))

    def _add_loss(self, entry: Entry, place: Placement, kind: LossKind, reason: str) -> None:
        schedule, case = self._desk.schedule, entry.case
        days = schedule.settings.rebook_guarantee_days if kind == "hospital" else None
        self._tally.losses[f"{case.serial}/{len(self._keys(case))}"] = Loss(
            **self._where(case, place),
            kind=kind,
            reason=reason,
            lost_on=schedule.today,
            promised_by=None if days is None else place.date + days * DAY,
            deed=_digest(self._desk.message.causation_id),
        )

    def _undo_losses(self, now: Entry | ClosedCase, deed: str) -> None:
        losses = self._tally.losses
        for key in takewhile(lambda key: losses[key].deed == deed, self._keys(now.case)[::-1]):
            if now.booking:
                del losses[key]
            else:
                # The place has gone, so the patient has lost the date all the same.
                mistake = {"kind": "hospital", "reason": Cause.UNDONE.value, "deed": ""}
                losses[key] = losses[key].model_copy(update=mistake)

    def _note_rebooking(self, case: ListedCase, now: Entry | ClosedCase | None) -> None:
        """A new date that the hospital takes away again is no rebooking. Any other is."""
        if not (keys := self._keys(case)):
            return
        date, left_on = now.booking.place.date if now and now.booking else None, None
        if isinstance(now, ClosedCase) and now.outcome == "completed":
            date = min(date or now.on, now.on)
        elif not isinstance(now, Entry):
            date, left_on = None, now.on if now else self._desk.schedule.today
        for key in reversed(keys):
            loss = self._tally.losses[key]
            # Erasure changes no count.
            fields = {"left_on": left_on} | ({"rebooked_for": date} if now else {})
            _keep(self._tally.losses, key, loss.model_copy(update=fields))
            if loss.kind in ("no_show", "other"):
                date = loss.date
