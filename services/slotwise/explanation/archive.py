"""Folds `schedule.events` into a file for each case. Text is made from it only when asked for."""

import datetime as dt
import sys
from collections.abc import Sequence
from typing import Any

from slotwise.domain.decision import Decision
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.records import Case
from slotwise.domain.vocabulary import Cause
from slotwise.explaining import changes, files
from slotwise.explaining.changes import Change
from slotwise.explaining.files import CaseFile, Grounds, Moment, MomentKind, Progress, Shelved
from slotwise.messages import events
from slotwise.messages.access import AccessNoted, ActionNoted
from slotwise.messages.envelope import Message, Topic, payload_types
from slotwise.messages.hospital import ClockTicked
from slotwise.messages.inputs import DraftProposed
from slotwise.runtime import erasure
from slotwise.runtime.handlers import Emit, Fold, ListState
from slotwise.runtime.horizon import CLOSED_CASES_KEPT
from slotwise.runtime.tables import Recent

_PLANNER_ACTOR = "policy"
_OWN_ACTIONS = (None, ClockTicked.TYPE, DraftProposed.TYPE)


class _Update:
    """What one event changes in one file."""

    def __init__(
        self, file: CaseFile, event: events.CaseEvent, message: Message, number: int
    ) -> None:
        self.file, self.event, self.message, self.number = file, event, message, number
        self.fields: dict[str, Any] = {"entry": event.entry, "sequence": number}
        self.grounds: Grounds | None = None
        self.moment: Moment | None = None
        if isinstance(event, events.BookingMade | events.BookingRetimed):
            self.fields["room"] = event.block.room
        elif event.entry.booked != file.entry.booked:
            self.fields["room"] = None

    def note(self, kind: MomentKind, **details: Any) -> Moment:
        message, event = self.message, self.event
        if message.actor not in ("", _PLANNER_ACTOR) or event.action not in _OWN_ACTIONS:
            details["event_id"] = message.causation_id or None
        moment = Moment(kind=kind, on=event.today, at=message.time, actor=message.actor, **details)
        in_full = {"action": event.action, "detail": event.detail, "changes": self._changes(kind)}
        self.moment = moment.model_copy(update=in_full)
        return moment

    def _changes(self, kind: MomentKind) -> tuple[Change, ...]:
        """From how the case stood and how it stands, whatever the event was."""
        event, file, zone = self.event, self.file, self.event.timezone
        old, new = file.entry, event.entry
        found = changes.of_record(None if kind == "listed" else old, new)
        was = changes.place_text(old.booked, file.room, zone)
        now = changes.place_text(new.booked, self.fields.get("room", file.room), zone)
        if was != now:
            found.append(Change(field="booking", old=was, new=now))
        if isinstance(event, events.OfferMade):
            offered = changes.place_text(event.offer.place, event.block.room, zone)
            found.append(Change(field="offer", new=offered))
        elif isinstance(event, events.CaseLeft) and event.actual_minutes:
            found.append(Change(field="actual_minutes", new=event.actual_minutes))
        return tuple(found)

    def decide(self, role: str, decision: Decision, cause: Cause, **details: Any) -> None:
        self.fields[role] = self.number
        self.grounds = Grounds(
            on=self.event.today,
            decision=decision,
            cause=cause,
            booked=self.event.entry.booked,
            urgency=self.file.urgency_change if cause is Cause.HEALTH_CHANGED else None,
            **details,
        )

    def clear(self, *names: str) -> None:
        self.fields |= dict.fromkeys(names)

    def apply(self) -> None:
        event, entry = self.event, self.event.entry
        booked = _date(entry.booked)
        match event:
            case events.OfferMade(restored=True) | events.BookingMade(restored=True):
                pass
            case events.CaseUpdated(note="undone" | "reopened"):
                self._restored(event)
            case events.CaseUpdated(note=note) if note and note != "undone":
                self.note(note, date=event.date or booked)
            case events.CaseUpdated():
                self._updated(self.file.entry, entry)
            case events.OfferMade():
                self._offered(event)
            case events.BookingMade():
                self._booked(event)
            case events.CaseUnplaced():
                self.note("unplaced", rule=entry.unplaced)
                self.decide("unplaced", event.decision, entry.cause)
            case events.MoveDrafted(move=move, draft_id=draft_id):
                self.note("drafted", date=move.to.date, previous_date=booked, draft_id=draft_id)
                cause = entry.cause_of_move
                self.decide("drafted", move.decision, cause, draft_id=draft_id, to=move.to)
                self.clear("unplaced")
            case events.MoveDropped():
                self.note("dropped")
                self.clear("drafted")
            case events.OfferAgreed():
                self.note("agreed", date=_date(entry.place))
            case events.OfferClosed(offer=offer, cause=cause):
                self.fields["closed_offer"] = self.note(
                    "offer_closed", date=offer.place.date, cause=cause
                )
                self.clear("offer")
            case events.BookingRetimed(cause=cause):
                self.fields["retimed"] = self.note("retimed", date=booked, cause=cause)
            case events.BookingReleased(booking=booking, cause=cause):
                is_missed = cause in (Cause.MISSED, Cause.CANCELLED_ON_THE_DAY)
                self.fields["lost_booking"] = self.note(
                    "missed" if is_missed else "released",
                    date=booking.place.date,
                    cause=cause,
                    reason=entry.missed if is_missed else None,
                )
                self.clear("booking", "last_booked", "retimed", "closed_offer", "urgency_change")
            case events.CaseReferred():
                self.note("referred")
            case events.CaseLeft(outcome=outcome):
                self.note("assumed" if event.assumed else outcome, reason=event.reason)
                self.clear("drafted")

    def _restored(self, event: events.CaseUpdated) -> None:
        entry = event.entry
        self.note("restored" if event.note == "undone" else "reopened", date=_date(entry.place))
        self.clear("drafted", "unplaced", "retimed", "urgency_change")
        if entry.place or event.note == "reopened":
            self.clear("closed_offer")
        if entry.booking:
            self.clear("lost_booking")
        if entry.booking != self.file.entry.booking:
            self.clear("last_booked")

    def _updated(self, before: Entry, after: Entry) -> None:
        old, new = before.case, after.case
        if not self.file.sequence:
            self.note("listed")
        elif changed := [
            name for name in Case.model_fields if getattr(old, name) != getattr(new, name)
        ]:
            urgency = (old.urgency, new.urgency) if "urgency" in changed else None
            pinned = new.pinned if "pinned" in changed else None
            self.note("changed", changed=tuple(changed), urgency=urgency, pinned=pinned)
            if old.category != new.category:
                self.fields["urgency_change"] = urgency
        elif before.review and not after.review:
            self.note("changed")

    def _offered(self, event: events.OfferMade) -> None:
        entry, place, actor = event.entry, event.offer.place, self.message.actor
        previous = _date(entry.booked)
        self.note(
            "offered",
            date=place.date,
            previous_date=previous,
            cause=entry.cause,
            draft_id=event.draft_id,
        )
        approved = self.file.drafted is not None and actor != _PLANNER_ACTOR
        self.decide(
            "offer",
            event.decision,
            entry.cause,
            draft_id=event.draft_id,
            to=place,
            # By the time of an approval, the latest plan may be about something else.
            triggers=() if approved else event.triggers,
            approved_by=actor if approved else None,
        )
        self.clear("drafted", "unplaced")

    def _booked(self, event: events.BookingMade) -> None:
        file, by_hand = self.file, event.booking.override is not None
        lost = file.lost_booking
        self.fields["last_booked"] = self.note(
            "overridden" if by_hand else "booked",
            date=event.booking.place.date,
            previous_date=_date(event.previous) or (lost.date if lost else None),
        )
        # After a restore, the offer on file may not be the one that was accepted.
        on_file = file.entry.offer and file.entry.offer.offer_id == event.booking.offer_id
        self.fields["booking"] = file.offer if on_file else None
        self.clear("offer", "drafted", "unplaced", "retimed", "closed_offer")
        if event.previous:
            self.clear("lost_booking")


def _date(place: Placement | None) -> dt.date | None:
    return place.date if place else None


class Archive(ListState):
    def __init__(self) -> None:
        super().__init__()
        # These stay serialised, which takes a fraction of the memory. `_close` bounds them.
        self._open = self.recent("open", CaseFile, sys.maxsize)
        self._closed = self.recent("closed", CaseFile, sys.maxsize)
        self._shelved = self.recent("shelved", Shelved, sys.maxsize)
        self._earlier = self.recent("earlier", Moment, sys.maxsize)
        self._grounds = self.recent("grounds", Grounds, sys.maxsize)
        self._progress = self.cell("progress", Progress())

    def handle(self, message: Message) -> Sequence[Emit]:
        if isinstance(message.data, ActionNoted | AccessNoted):
            if self.edition >= 2:
                self._note(message.data, message)
            return ()
        number = self._progress.value.events + 1
        self._progress.update(events=number, origin=message.origin)
        if isinstance(event := message.data, events.CaseForgotten):
            self._forget(event.case_id)
            if self.edition >= 2:
                for table in (self._open, self._closed, self._shelved, self._earlier):
                    erasure.scrub(table, event.case_id)
        elif isinstance(event, events.CaseEvent):
            self._file(event, message, number)
        return ()

    def _file(self, event: events.CaseEvent, message: Message, number: int) -> None:
        case_id = event.entry.case_id
        file = self._open.get(case_id) or self._reopen(event.entry)
        update = _Update(file, event, message, number)
        update.apply()
        if isinstance(event, events.CaseUpdated) and event.note in ("undone", "reopened"):
            update.fields |= self._grounds_of(file, event.entry)
        if grounds := update.grounds:
            if grounds.approved_by and grounds.decision.planner != "manual":
                # Its reasons are of the day when it was drafted, not approved.
                drafted_on = self._grounds[str(file.drafted)].on
                grounds = grounds.model_copy(update={"on": drafted_on})
            self._grounds[str(number)] = grounds
            update.fields["grounds"] = self._prune(file.model_copy(update=update.fields), number)
        if update.moment:
            update.fields |= self._adding(case_id, file, update.moment)
        file = file.model_copy(update=update.fields)
        if isinstance(event, events.CaseLeft):
            self._close(case_id, file)
        else:
            self._open[case_id] = file

    def _adding(self, case_id: str, file: CaseFile | Shelved, moment: Moment) -> dict[str, Any]:
        """The file's fields with one more moment. The one that this pushes out is stored."""
        moments, omitted = (*file.moments, moment), file.moments_omitted
        if len(moments) > files.MOMENTS_KEPT:
            self._earlier[files.earlier_key(case_id, omitted)] = moments[0]
            moments, omitted = moments[1:], omitted + 1
        return {"moments": moments, "moments_omitted": omitted}

    def _note(self, noted: ActionNoted | AccessNoted, message: Message) -> None:
        tables: list[Recent[Any]] = [self._open, self._closed, self._shelved]
        for table in tables:
            if noted.case_id and (file := table.get(noted.case_id)):
                moment = Moment(
                    kind="refused" if noted.is_rejected else "noted",
                    on=message.time.date() if message.time else file.moments[-1].on,
                    at=message.time,
                    actor=message.actor,
                    event_id=message.causation_id or None,
                    action=noted.action,
                    detail=noted.detail,
                )
                fields = self._adding(noted.case_id, file, moment)
                table[noted.case_id] = file.model_copy(update=fields)

    def _reopen(self, entry: Entry) -> CaseFile:
        """A closed case that is listed anew keeps only its history."""
        old = self._closed.get(entry.case_id) if self.edition >= 2 else None
        if old and old.entry.case.serial == entry.case.serial:
            return self._closed.pop(entry.case_id)
        self._shelve(entry.case_id)
        if (past := self._shelved.pop(entry.case_id, None)) is None:
            return CaseFile(entry=entry)
        return CaseFile(entry=entry, moments=past.moments, moments_omitted=past.moments_omitted)

    def _grounds_of(self, file: CaseFile, entry: Entry) -> dict[str, int | None]:
        """The decisions behind places that are back, if they are still kept."""
        by_place = {self._grounds[str(number)].to: number for number in file.grounds}
        return {
            name: by_place.get(held.place) if held and held.offer_id else None
            for name, held in (("offer", entry.offer), ("booking", entry.booking))
        }

    def _prune(self, file: CaseFile, newest: int) -> tuple[int, ...]:
        numbers = (*file.grounds, newest)
        kept = {
            file.offer,
            file.booking,
            file.drafted,
            file.unplaced,
            *numbers[-files.DECISIONS_KEPT :],
        }
        for number in numbers:
            if number not in kept:
                del self._grounds[str(number)]
        return tuple(number for number in numbers if number in kept)

    def _close(self, case_id: str, file: CaseFile) -> None:
        if case_id in self._open:
            del self._open[case_id]
        self._closed[case_id] = file
        if len(self._closed) > files.CLOSED_FILES_KEPT:
            self._shelve(next(iter(self._closed)))
        if len(self._shelved) > CLOSED_CASES_KEPT:
            self._forget(next(iter(self._shelved)))

    def _shelve(self, case_id: str) -> None:
        """The planners' decisions go, and the history stays."""
        if file := self._closed.get(case_id):
            past = Shelved(moments=file.moments, moments_omitted=file.moments_omitted)
            if self.edition < 2:
                self._forget(case_id)
            else:
                self._drop_grounds(self._closed.pop(case_id))
                self._shelved[case_id] = past

    def _drop_grounds(self, file: CaseFile) -> None:
        for number in file.grounds:
            del self._grounds[str(number)]

    def _forget(self, case_id: str) -> None:
        for table in (self._open, self._closed, self._shelved):
            if file := table.pop(case_id, None):
                for index in range(file.moments_omitted):
                    self._earlier.pop(files.earlier_key(case_id, index), None)
                if isinstance(file, CaseFile):
                    self._drop_grounds(file)


CASE_EVENTS = frozenset(
    name for name, payload in payload_types().items() if issubclass(payload, events.CaseEvent)
)
ARCHIVE = Fold(files.FILES_FOLD, Topic.EVENTS, Archive, files.FILED_TYPES)
