"""The horizon while one input is applied: every change and announcement goes through here."""

import datetime as dt
import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from slotwise.domain.entry import Entry
from slotwise.domain.errors import Rejected
from slotwise.domain.history import DayHistory, Edit
from slotwise.messages.envelope import Message, Payload, Topic
from slotwise.messages.events import CaseEvent, DraftEdited
from slotwise.messages.inputs import CaseAmended, event_type_of
from slotwise.runtime.handlers import Emit
from slotwise.runtime.horizon import Horizon

Handler = Callable[["Desk", Any], str | None]
H = TypeVar("H", bound=Handler)
_handlers: dict[type[Payload], Handler] = {}


def handles(*events: type[Payload]) -> Callable[[H], H]:
    """A handler may return a remark for the sender. It raises `Rejected` to refuse the event."""

    def register(handler: H) -> H:
        _handlers.update(dict.fromkeys(events, handler))
        return handler

    return register


@cache
def handlers() -> Mapping[type[Payload], Handler]:
    for module in pkgutil.iter_modules(import_module("slotwise.booking").__path__):
        import_module(f"slotwise.booking.{module.name}")
    return _handlers


class Desk:
    def __init__(self, horizon: Horizon, message: Message) -> None:
        self.horizon = horizon
        self.schedule = horizon.schedule
        self.message = message
        self.emitted: list[Emit] = []
        self.needs_replan = False

    def apply(self) -> tuple[str | None, Rejected | None]:
        """Run the input's handler. Gives its remark, or its refusal."""
        data, remark, refusal = self.message.data, None, None
        try:
            if (handler := handlers().get(type(data))) is None:
                raise Rejected("this type of event does not belong in this topic")
            remark = handler(self, data)
        except Rejected as error:
            refusal = error
        if self.needs_replan and not isinstance(data, CaseAmended):
            state = self.horizon.replanning.value
            triggers = tuple(sorted({*state.triggers, event_type_of(data)}))
            self.horizon.replanning.update(wanted=state.wanted + 1, triggers=triggers)
        return remark, refusal

    @property
    def now(self) -> dt.datetime:
        return self.horizon.clock.value.now

    def open_case(self, case_id: str) -> Entry:
        if entry := self.schedule.entries.get(case_id):
            return entry
        if closed := self.horizon.closed.get(case_id):
            raise Rejected(f"this case was {closed.outcome} on {closed.on}")
        raise Rejected("there is no such open case")

    def put(self, entry: Entry) -> Entry:
        self.horizon.entries[entry.case_id] = entry
        self.schedule.put_entry(entry)
        return entry

    def update(self, case_id: str, **fields: Any) -> Entry:
        fields["last_input"] = self.message.id
        return self.put(self.schedule.entries[case_id].model_copy(update=fields))

    def remove(self, case_id: str) -> None:
        del self.horizon.entries[case_id]
        self.schedule.drop_entry(case_id)

    def emit(self, data: Payload, topic: Topic = Topic.EVENTS) -> None:
        self.emitted.append(Emit(topic, data))

    def announce(self, event: type[CaseEvent], entry: Entry, **fields: Any) -> None:
        settings = self.schedule.settings
        data = event(
            entry=entry,
            today=self.schedule.today,
            timezone=settings.timezone,
            priority=settings.priority,
            **fields,
        )
        self.emitted.append(Emit(Topic.EVENTS, data, entry.correlation_id))

    def day(self, date: dt.date) -> DayHistory:
        return self.schedule.history.get(date) or DayHistory(date=date)

    def record_day(self, date: dt.date, **fields: Any) -> None:
        day = self.day(date).model_copy(update=fields)
        self.horizon.history[date.isoformat()] = self.schedule.history[date] = day

    def log_edit(self, entry: Entry, proposed: dt.date, chosen: dt.date | None) -> None:
        if chosen != proposed:
            category, today = entry.case.category, self.schedule.today
            edit = Edit(on=today, category=category, proposed=proposed, chosen=chosen)
            self.horizon.edits[f"{self.message.id}-{len(self.emitted)}"] = edit
            self.emit(DraftEdited(**dict(edit)))
