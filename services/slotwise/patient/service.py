"""Drops repeats, folds health events into records, and forwards everything in order."""

import datetime as dt
from collections.abc import Sequence
from hashlib import blake2b

import orjson

from slotwise.domain.errors import Rejected
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import EPOCH, Record
from slotwise.messages import hospital
from slotwise.messages.envelope import CLOCK_SOURCE, Message, Payload, Topic
from slotwise.messages.inputs import EventDropped, ListRecorded
from slotwise.patient.register import Register
from slotwise.runtime.handlers import Emit, Fold, ListState
from slotwise.runtime.ports import Changes

REPEAT_WINDOW_EVENTS = 50_000


class _IdClash(Rejected):
    pass


class _Seen(Record):
    digest: str


class _Clock(Record):
    now: dt.datetime = EPOCH


def _digest(data: Payload) -> str:
    content = orjson.dumps([data.TYPE, orjson.loads(data.to_json())], option=orjson.OPT_SORT_KEYS)
    return blake2b(content, digest_size=8).hexdigest()


class PatientState(ListState):
    def __init__(self) -> None:
        super().__init__()
        self._settings = self.cell("settings", ListSettings())
        self._clock = self.cell("clock", _Clock())
        self._seen = self.recent("seen", _Seen, REPEAT_WINDOW_EVENTS)
        self._register = Register(self)

    def load(self, records: Changes) -> None:
        super().load(records)
        self._register.reindex()

    def handle(self, message: Message) -> Sequence[Emit]:
        data = message.data
        if isinstance(data, hospital.CaseClosed):
            self._register.close(data)
            return ()
        # Other folds' messages share this topic.
        if not isinstance(data, hospital.HospitalEvent | hospital.ListConfigured):
            return ()
        try:
            is_repeat = self._is_repeat(message)
            forwarded = [_dropped(data, None)] if is_repeat else self._apply(message)
        except Rejected as refusal:
            forwarded = [_dropped(data, refusal)]
        return [Emit(Topic.INPUTS, payload) for payload in forwarded]

    def _is_repeat(self, message: Message) -> bool:
        if not self._settings.is_set:
            if not isinstance(message.data, hospital.ListConfigured):
                raise Rejected("there is no such list")
            if message.time is None:
                raise Rejected("the event that creates a list needs a `time`")
            self._clock.update(now=message.time)
        # The ticker's own ticks are harmless to repeat, and would crowd the window.
        if message.source == CLOCK_SOURCE and not message.actor:
            return False
        digest = _digest(message.data)
        if seen := self._seen.get(message.id):
            if seen.digest != digest:
                raise _IdClash("this id was used before, for an event with other content")
            return True
        self._seen[message.id] = _Seen(digest=digest)
        return False

    def _apply(self, message: Message) -> list[Payload]:
        data, settings, now = message.data, self._settings.value, self._clock.value.now
        match data:
            case hospital.ListConfigured():
                targets = settings.target_days | data.target_days
                self._settings.update(**data.given() | {"target_days": targets})
                changed = self._settings.value
                amended = self._register.reconfigure(settings, changed)
                return [*amended, ListRecorded(settings=changed, now=now)]
            case hospital.ClockTicked():
                if message.source != CLOCK_SOURCE:
                    raise Rejected("time is set from outside only under a manual clock")
                self._clock.update(now=max(now, data.now))
                return [data]
        return self._register.apply(data, settings, settings.date_of(now))


def _dropped(data: Payload, refusal: Rejected | None) -> Payload:
    return EventDropped(
        event_type=data.TYPE,
        status="rejected" if refusal else "duplicate",
        reason=str(refusal or "this event was received before"),
        case_id=data.case_id if isinstance(data, hospital.AboutCase) else None,
        id_clash=isinstance(refusal, _IdClash),
    )


PATIENT = Fold("patient", Topic.HOSPITAL, PatientState)
