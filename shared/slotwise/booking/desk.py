"""The horizon while one input is applied: every change and announcement goes through here."""

import datetime as dt
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from slotwise.domain.closures import Closure, Closures
from slotwise.domain.entry import ClosedCase, Entry, Loss, Placement
from slotwise.domain.errors import Rejected
from slotwise.domain.history import DayHistory, Edit
from slotwise.domain.outcomes import Spot, Task
from slotwise.domain.records import Block, ListedCase
from slotwise.messages.envelope import Message, Payload, Topic
from slotwise.messages.events import CaseEvent, DraftEdited
from slotwise.messages.hospital import CaseCorrected
from slotwise.messages.inputs import CaseAmended, event_type_of
from slotwise.runtime.handlers import Emit
from slotwise.runtime.horizon import Horizon, Lock

Handler = Callable[["Desk", Any], str | None]
H = TypeVar("H", bound=Handler)
_handlers: dict[type[Payload], Handler] = {}
_afterwards: list[Callable[["Desk", bool], None]] = []


def handles(*events: type[Payload]) -> Callable[[H], H]:
    """A handler may return a remark for the sender. It raises `Rejected` to refuse the event."""

    def register(handler: H) -> H:
        _handlers.update(dict.fromkeys(events, handler))
        return handler

    return register


def afterwards(step: Callable[["Desk", bool], None]) -> None:
    """It runs after every handler, and is told whether the input was applied."""
    _afterwards.append(step)


@cache
def handlers() -> Mapping[type[Payload], Handler]:
    for module in pkgutil.iter_modules(import_module("slotwise.booking").__path__):
        import_module(f"slotwise.booking.{module.name}")
    return _handlers


class Before(NamedTuple):
    """A case as the input found it. One that the input has reopened is both open and closed."""

    entry: Entry | None
    closed: ClosedCase | None
    task: Task | None


def _losses(entry: Entry, fields: Mapping[str, Any]) -> dict[str, Any]:
    """What the patient's link is to remember, once the entry has these fields."""
    booking, offer = fields.get("booking", entry.booking), fields.get("offer", entry.offer)
    cause = fields.get("cause", entry.cause)
    kept: dict[str, Any] = {"links": entry.lasting_links}
    if entry.booking and not booking:
        kept.update(lost_booking=Loss(date=entry.booking.place.date, cause=cause), lost_offer=None)
    elif booking and "booking" in fields and "offer" in fields:
        kept.update(lost_booking=None, lost_offer=None)
    elif (old := entry.offer) and not (offer and offer.offer_id == old.offer_id):
        kept["lost_offer"] = Loss(
            date=old.place.date, cause=cause, offer_id=old.offer_id, accepted=old.accepted
        )
    return kept


class Desk:
    def __init__(self, horizon: Horizon, message: Message) -> None:
        self.horizon = horizon
        self.schedule = horizon.schedule
        self.message = message
        self.emitted: list[Emit] = []
        self.needs_replan = False
        # What the input has changed, as it was. Tasks and undo both follow from these.
        self.before: dict[str, Before] = {}
        self.old_settings = self.schedule.settings
        self.old_blocks: dict[str, Block] = {}
        self.new_blocks: set[str] = set()
        self.old_closures: dict[str, Closure | None] = {}
        self.old_day: DayHistory | None = None
        self.edits: list[str] = []
        self.announced: dict[str, CaseEvent] = {}
        # Cases whose patients asked for the change, and those whose task the handler has seen to.
        self.asked: set[str] = set()
        self.seen_to: set[str] = set()
        # For the audit trail, where the input itself names no case.
        self.subject: str | None = None

    def apply(self) -> tuple[str | None, Rejected | None]:
        """Run the input's handler. Gives its remark, or its refusal."""
        data, remark, refusal = self.message.data, None, None
        try:
            if (handler := handlers().get(type(data))) is None:
                raise Rejected("this type of event does not belong in this topic")
            remark = handler(self, data)
        except Rejected as error:
            refusal = error
        for step in _afterwards:
            step(self, refusal is None)
        if self.needs_replan and not isinstance(data, CaseAmended):
            state = self.horizon.replanning.value
            triggers = tuple(sorted({*state.triggers, event_type_of(data)}))
            self.horizon.replanning.update(wanted=state.wanted + 1, triggers=triggers)
        return remark, refusal

    @property
    def now(self) -> dt.datetime:
        return self.horizon.clock.value.now

    @property
    def detail(self) -> str | None:
        """What the audit trail says of the input, beside its type."""
        data = self.message.data
        return data.DETAIL.format_map(vars(data)) or None

    def open_case(self, case_id: str) -> Entry:
        if entry := self.schedule.entries.get(case_id):
            return entry
        if closed := self.horizon.closed.get(case_id):
            raise Rejected(f"this case was {closed.outcome} on {closed.on}")
        raise Rejected("there is no such open case")

    def note(self, case_id: str) -> None:
        """The case is about to change."""
        if case_id not in self.before:
            horizon, entry = self.horizon, self.schedule.entries.get(case_id)
            closed = None if entry else horizon.closed.get(case_id)
            task = horizon.tasks.get(case_id) if horizon.tasks else None
            self.before[case_id] = Before(entry, closed, task)

    def put(self, entry: Entry) -> Entry:
        self.note(entry.case_id)
        self.horizon.entries[entry.case_id] = entry
        self.schedule.put_entry(entry)
        return entry

    def update(self, case_id: str, **fields: Any) -> Entry:
        entry = self.schedule.entries[case_id]
        fields["last_input"] = self.message.id
        if "booking" in fields or "offer" in fields:
            fields = self._what_ends(entry, fields) | fields
        return self.put(entry.model_copy(update=fields))

    def _what_ends(self, entry: Entry, fields: Mapping[str, Any]) -> dict[str, Any]:
        """What goes with a booking or an offer, whatever ends it."""
        booking = fields.get("booking", entry.booking)
        ends = _losses(entry, fields) if self.schedule.edition >= 2 else {}
        if booking is not entry.booking:
            ends["awaiting"] = False
        if entry.booking and not booking and entry.case.pinned and self.schedule.edition >= 2:
            ends["case"] = self.correct(entry.case.model_copy(update={"pinned": False}), entry.case)
        return ends

    def correct(self, case: ListedCase, present: ListedCase) -> ListedCase:
        """A record that consent itself puts in place of the present one. The register is told."""
        counts = {"revision": present.revision, "corrections": present.corrections}
        is_same = case.as_given().model_copy(update=counts) == present.as_given()
        counts = {"revision": present.revision + (not is_same)}
        case = case.model_copy(update=counts | {"corrections": present.corrections + 1})
        self.emit(CaseCorrected(case=case.as_given()), Topic.HOSPITAL)
        return case

    def remove(self, case_id: str) -> None:
        self.note(case_id)
        del self.horizon.entries[case_id]
        self.schedule.drop_entry(case_id)

    def replan_cases(self, case_ids: Iterable[str]) -> None:
        """A planner looks again only at what has been written since its last plan."""
        for case_id in case_ids:
            if entry := self.schedule.entries.get(case_id):
                self.horizon.entries[case_id] = entry
                self.needs_replan = True

    def put_block(self, block: Block) -> None:
        if old := self.schedule.blocks.get(block.block_id):
            self.old_blocks.setdefault(block.block_id, old)
        else:
            self.new_blocks.add(block.block_id)
        self.horizon.blocks[block.block_id] = block
        self.horizon.cancelled.pop(block.block_id, None)
        self.horizon.retired.pop(block.block_id, None)
        self.schedule.put_block(block)

    def drop_block(self, block_id: str) -> None:
        self.old_blocks.setdefault(block_id, self.horizon.blocks.pop(block_id))
        self.schedule.drop_block(block_id)
        self.lock(block_id, False)

    def lock(self, block_id: str, is_locked: bool) -> None:
        if is_locked:
            self.horizon.locks[block_id] = Lock()
            self.schedule.locked.add(block_id)
        elif self.horizon.locks.pop(block_id, None):
            self.schedule.locked.remove(block_id)

    def put_closure(self, closure_id: str, closure: Closure | None) -> None:
        closures = self.horizon.closures
        self.old_closures.setdefault(closure_id, closures.pop(closure_id, None))
        if closure:
            closures[closure_id] = closure
        self.schedule.closures = Closures(closures.values())

    def spot(self, place: Placement | None) -> Spot | None:
        return Spot.now(self.schedule, place)

    def old_spot(self, place: Placement | None) -> Spot | None:
        """As the place was before this input."""
        if place is None:
            return None
        block = self.old_blocks.get(place.block_id) or self.schedule.blocks.get(place.block_id)
        return Spot.of(self.old_settings, block, place)

    def emit(self, data: Payload, topic: Topic = Topic.EVENTS) -> None:
        self.emitted.append(Emit(topic, data))

    def announce(self, event: type[CaseEvent], entry: Entry, **fields: Any) -> None:
        settings = self.schedule.settings
        data = event(
            entry=entry,
            today=self.schedule.today,
            timezone=settings.timezone,
            priority=settings.priority,
            action=event_type_of(self.message.data),
            detail=self.detail,
            **fields,
        )
        self.announced[entry.case_id] = data
        self.emitted.append(Emit(Topic.EVENTS, data, entry.correlation_id))

    def day(self, date: dt.date) -> DayHistory:
        return self.schedule.history.get(date) or DayHistory(date=date)

    def record_day(self, date: dt.date, **fields: Any) -> None:
        if date == self.schedule.today:
            self.old_day = self.old_day or self.day(date)
        day = self.day(date).model_copy(update=fields)
        self.horizon.history[date.isoformat()] = self.schedule.history[date] = day

    def log_edit(self, entry: Entry, proposed: dt.date, chosen: dt.date | None) -> None:
        if chosen != proposed:
            category, today = entry.case.category, self.schedule.today
            edit = Edit(on=today, category=category, proposed=proposed, chosen=chosen)
            self.edits.append(key := f"{self.message.id}-{len(self.emitted)}")
            self.horizon.edits[key] = edit
            self.emit(DraftEdited(**dict(edit)))
