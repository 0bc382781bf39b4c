"""A live list's doubts, for whoever sent a record and for the work queue."""

import asyncio
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from slotwise.domain.doubts import Doubts
from slotwise.domain.entry import Entry
from slotwise.domain.filing import FLAG_TEXTS, fingerprint
from slotwise.domain.records import Block, SurgeonDay
from slotwise.domain.schedule import Schedule
from slotwise.gateway.core import Gateway
from slotwise.messages import hospital
from slotwise.messages.envelope import Payload
from slotwise.runtime.horizon import Horizon

_READ = {"surgeon", "specialty", "minutes", "listed", "procedure"}
_kept: WeakKeyDictionary[Schedule, Doubts] = WeakKeyDictionary()


def doubts_of(schedule: Schedule) -> Doubts:
    """Call it under the horizon's lock."""
    doubts = _kept.get(schedule) or _kept.setdefault(schedule, Doubts())
    risk = schedule.settings.overrun_risk
    doubts.see(schedule.today, schedule.blocks, schedule.entries.keys(), risk)
    return doubts


def unchecked(horizon: Horizon, doubts: Doubts, entry: Entry) -> list[str]:
    """What nobody has yet said to be right."""
    texts = [doubt.text for doubt in doubts.of_case(entry.case, is_placed=bool(entry.booking))]
    if not horizon.queries or (query := horizon.queries.get(entry.case_id)) is None:
        return texts
    texts += [FLAG_TEXTS[query.flag]] if query.flag else []
    return [text for text in texts if fingerprint(text) not in query.checked]


def _may_raise_doubt(event: Payload) -> bool:
    if isinstance(event, hospital.CaseChanged):
        return bool(event.model_fields_set & _READ)
    return isinstance(event, hospital.CaseListed | hospital.CaseSet | Block | SurgeonDay)


def _warnings(gateway: Gateway, list_id: str, events: Sequence[Payload]) -> list[list[str]]:
    with gateway.horizon(list_id) as horizon:
        entries, doubts = horizon.schedule.entries, doubts_of(horizon.schedule)
        found: dict[int, list[str]] = {id(event): [] for event in events}
        records: Sequence[object] = events
        times = [record for record in records if isinstance(record, Block | SurgeonDay)]
        if times:
            for time, doubt in doubts.of_theatre_time(times, [e.case for e in entries.values()]):
                found[id(time)].append(doubt.text)
        for event in filter(_may_raise_doubt, events):
            if isinstance(event, hospital.AboutCase) and (entry := entries.get(event.case_id)):
                found[id(event)] = unchecked(horizon, doubts, entry)
    return [found[id(event)] for event in events]


async def warnings_of(gateway: Gateway, list_id: str, events: Sequence[Payload]) -> list[list[str]]:
    """For each of these events, which have been applied."""
    if not any(map(_may_raise_doubt, events)):
        return [[] for _ in events]
    return await asyncio.to_thread(_warnings, gateway, list_id, events)


async def all_warnings(gateway: Gateway, list_id: str, events: Sequence[Payload]) -> list[str]:
    found = await warnings_of(gateway, list_id, events)
    return list(dict.fromkeys(text for texts in found for text in texts))
