"""Drops repeats, folds health events into records, and forwards everything in order."""

import datetime as dt
from collections.abc import Sequence
from hashlib import blake2b

import orjson

from slotwise.booking.register import Register
from slotwise.domain.errors import Rejected
from slotwise.domain.values import Record
from slotwise.messages import hospital
from slotwise.messages.envelope import CLOCK_SOURCE, Message, Payload, Topic, is_own
from slotwise.messages.inputs import EventDropped
from slotwise.runtime.erasure import mentions
from slotwise.runtime.handlers import Emit, Fold

REPEAT_WINDOW_EVENTS = 50_000
# How far the first tick may be from the time that a list's creator gave. It may be long after,
# as the gateways may have been down.
_EARLIEST_TICK, _LATEST_TICK = -dt.timedelta(minutes=1), dt.timedelta(days=30)
# Stored digests cover these even at their defaults. Never add to them.
_ALWAYS_DIGESTED = {
    "case.listed": "complexity completeness listed earliest due minutes surgeon specialty"
    " unavailable preferred after booked_block booked_start pinned patient",
    "block.set": "room start minutes cases target surgeon specialty",
    "booking.overridden": "start",
    "draft.approved": "only edits",
    "draft.rejected": "only",
}


class _IdClash(Rejected):
    pass


class _Seen(Record):
    digest: str
    # A hash. The first release did not keep it.
    source: str = ""


def _digest(data: Payload) -> str:
    """A field counts only once it says something, so that adding one changes no digest."""
    fields = data.model_dump(
        mode="json", exclude_unset=data.PARTIAL, exclude_defaults=not data.PARTIAL
    )
    fields |= data.model_dump(mode="json", include=set(_ALWAYS_DIGESTED.get(data.TYPE, "").split()))
    content = orjson.dumps([data.TYPE, fields], option=orjson.OPT_SORT_KEYS)
    return blake2b(content, digest_size=8).hexdigest()


def _hashed(*parts: str) -> str:
    """Stands for an event's id, which must still be known when it comes again."""
    return "#" + blake2b(orjson.dumps(parts), digest_size=12).hexdigest()


class PatientState(Register):
    def __init__(self) -> None:
        super().__init__()
        self._seen = self.recent("seen", _Seen, REPEAT_WINDOW_EVENTS)

    def handle(self, message: Message) -> Sequence[Emit]:
        data = message.data
        if isinstance(data, hospital.CaseClosed):
            self.close(data)
            return ()
        if isinstance(data, hospital.CaseCorrected):
            self.correct(data)
            return ()
        # Other folds' messages share this topic.
        if not isinstance(data, hospital.HospitalEvent | hospital.ListConfigured):
            return ()
        try:
            is_repeat = self._is_repeat(message)
            forwarded = [_dropped(data, None)] if is_repeat else self._apply(message)
        except Rejected as refusal:
            forwarded = [_dropped(data, refusal)]
        correlation_id = self._erase(message, data) if isinstance(data, hospital.CaseErased) else ""
        return [Emit(Topic.INPUTS, payload, correlation_id) for payload in forwarded]

    def _erase(self, message: Message, erased: hospital.CaseErased) -> str:
        """Gives a correlation id, if the event's own would put the case's id in other records."""
        if self.edition < 2:
            return ""
        for event_id in [key for key in self._seen if mentions(key, erased.case_id)]:
            self._seen[_hashed(event_id)] = self._seen.pop(event_id)
        own = message.correlation_id or message.id
        return _hashed(own) if mentions(own, erased.case_id) else ""

    def _is_repeat(self, message: Message) -> bool:
        if not self.settings.is_set:
            if not isinstance(message.data, hospital.ListConfigured):
                raise Rejected("there is no such list")
            if message.time is None:
                raise Rejected("the event that creates a list needs a `time`")
            self.clock.update(now=message.time, is_hearsay=not is_own(message.source))
        # The ticker's own ticks are harmless to repeat, and would crowd the window.
        if message.source == CLOCK_SOURCE and not message.actor:
            return False
        digest, key = _digest(message.data), message.id
        source = _hashed(message.source) if self.edition >= 2 else ""
        seen = self._seen.get(key) or self._seen.get(_hashed(key))
        # An id is its source's own. With the same content, it is one event sent by two routes.
        shared = _hashed(message.source, key)
        is_anothers = seen and seen.source not in ("", source) and seen.digest != digest
        if is_anothers or shared in self._seen:
            key, seen = shared, self._seen.get(shared)
        if seen:
            if seen.digest != digest:
                raise _IdClash("this id was used before, for an event with other content")
            return True
        self._seen[key] = _Seen(digest=digest, source=source)
        return False

    def _apply(self, message: Message) -> list[Payload]:
        data = message.data
        if isinstance(data, hospital.ClockTicked | hospital.ClockCorrected):
            data = self._own_time(message, data)
        return self.apply(data)

    def _own_time(
        self, message: Message, data: hospital.ClockTicked | hospital.ClockCorrected
    ) -> Payload:
        """Only a gateway's time counts. A sender that copies its source still states no edition."""
        is_current = is_own(message.source) and message.edition >= 2
        if isinstance(data, hospital.ClockCorrected):
            if not is_current:
                raise Rejected("a clock is corrected only through the API")
            return hospital.ClockCorrected(now=message.time)
        if message.source != CLOCK_SOURCE or (self.edition >= 2 and not is_current):
            raise Rejected("time is set from outside only under a manual clock")
        clock, is_tickers = self.clock.value, is_current and not message.actor
        is_near = _EARLIEST_TICK <= data.now - clock.now <= _LATEST_TICK
        if clock.is_hearsay and is_tickers and not is_near:
            return hospital.ClockCorrected(now=data.now)
        return data


def _dropped(data: Payload, refusal: Rejected | None) -> Payload:
    return EventDropped(
        event_type=data.TYPE,
        status="rejected" if refusal else "duplicate",
        reason=str(refusal or "this event was received before"),
        case_id=data.case_id if isinstance(data, hospital.AboutCase) else None,
        id_clash=isinstance(refusal, _IdClash),
    )


PATIENT = Fold("patient", Topic.HOSPITAL, PatientState)
