"""A schedule as Appointment, Slot and Schedule resources."""

import datetime as dt
import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from slotwise.domain.entry import Booking, ClosedCase, Entry, Offer, Placement
from slotwise.domain.records import Block, ListedCase
from slotwise.domain.schedule import Schedule
from slotwise.formats.appointments import Appointment, appointment_of
from slotwise.formats.diary import Page, Standing

Resource = dict[str, Any]

CASE_SYSTEM = "urn:slotwise:case"
OFFER_SYSTEM = "urn:slotwise:offer"
BLOCK_SYSTEM = "urn:slotwise:block"
URGENCY_SYSTEM = "urn:slotwise:urgency"
PROCEDURE_SYSTEM = "urn:slotwise:procedure"
EXTENSION = "urn:slotwise:"
# Nobody has said that a date which has passed was kept, so it is not called fulfilled.
STATUSES: dict[Standing, str] = {
    "booked": "booked", "passed": "booked", "cancelled": "cancelled", "no_show": "noshow",
    "done": "fulfilled",
}  # fmt: skip
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]{0,63}")


def _digest(*parts: object) -> str:
    return hashlib.sha256("\n".join(map(str, parts)).encode()).hexdigest()[:32]


def resource_id(name: str) -> str:
    """Our own id where FHIR allows it, else one derived from it."""
    return name if _ID.fullmatch(name) else _digest(name)


def appointment_id(case_id: str, held: Booking | Offer) -> str:
    """An offer keeps its id when it becomes a booking. Another date is another appointment."""
    return _digest(case_id, held.offer_id or held.place.block_id)


def holds(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Booking | Offer]]:
    return ((entry, held) for entry in entries for held in (entry.booking, entry.offer) if held)


def block_period(schedule: Schedule, block: Block) -> tuple[dt.datetime, dt.datetime]:
    """FHIR wants instants, so a block without times lasts its whole day."""
    settings = schedule.settings
    opens = settings.minute(block.date, block.start or dt.time())
    closes = settings.minute(block.date + dt.timedelta(days=1), dt.time())
    if block.start and block.minutes is not None:
        closes = opens + block.minutes
    return settings.local(opens), settings.local(closes)


def _untimed(schedule: Schedule, place: Placement) -> tuple[dt.datetime, dt.datetime]:
    gone = Block(block_id=place.block_id, date=place.date, cases=0)
    return block_period(schedule, schedule.blocks.get(place.block_id, gone))


def period(
    schedule: Schedule, entry: Entry, held: Booking | Offer
) -> tuple[dt.datetime, dt.datetime]:
    """A case without a start of its own has its block's period."""
    if (minute := held.place.start_minute) is None:
        return _untimed(schedule, held.place)
    local = schedule.settings.local
    return local(minute), local(minute + (entry.case.minutes or 0))


def _named(kind: str, name: str) -> Resource:
    return {"type": kind, "identifier": {"value": name}, "display": name}


def _present(resource: Resource) -> Resource:
    """FHIR forbids nulls and empty arrays."""
    return {name: value for name, value in resource.items() if value not in (None, [])}


def _procedure(code: str | None) -> Resource | None:
    return (
        {"coding": [{"system": PROCEDURE_SYSTEM, "code": " ".join(code.split())}]} if code else None
    )


def _extensions(**values: object) -> list[Resource]:
    kinds = {bool: "valueBoolean", int: "valueInteger", str: "valueString"}
    return [{"url": EXTENSION + name, kinds[type(v)]: v} for name, v in values.items() if v]


def appointment(schedule: Schedule, entry: Entry, held: Booking | Offer) -> Resource:
    booked, block = isinstance(held, Booking), schedule.blocks.get(held.place.block_id)
    at = appointment_of(schedule.settings, entry.case, held.place, block, booked=booked)
    return _appointment(at, held, period(schedule, entry, held), "booked" if booked else "pending")


def past_period(schedule: Schedule, page: Page) -> tuple[dt.datetime, dt.datetime]:
    at = page.appointment
    return (at.start, at.end) if at.start and at.end else _untimed(schedule, page.booking.place)


def past_appointment(schedule: Schedule, page: Page) -> Resource:
    """A booking that has ended."""
    when = past_period(schedule, page)
    return _appointment(page.appointment, page.booking, when, STATUSES[page.standing])


def _appointment(
    at: Appointment, held: Booking | Offer, when: tuple[dt.datetime, dt.datetime], status: str
) -> Resource:
    agreed = isinstance(held, Booking) or held.accepted
    patient = {"type": "Patient", "display": f"The patient of case {at.case_id}"}
    participants = [{"actor": patient, "status": "accepted" if agreed else "needs-action"}]
    others = [("Location", at.room), ("Practitioner", at.surgeon)]
    others += [("Device", need.resource) for need in at.needs if not need.days]
    participants += [
        {"actor": _named(kind, name), "status": "accepted"} for kind, name in others if name
    ]
    identifiers = {CASE_SYSTEM: at.case_id, OFFER_SYSTEM: held.offer_id}
    order = {"type": "ServiceRequest", "identifier": {"system": CASE_SYSTEM, "value": at.case_id}}
    resource = _present(
        {
            "resourceType": "Appointment",
            "id": appointment_id(at.case_id, held),
            "extension": _extensions(needs=" ".join(map(str, at.needs))),
            "identifier": [{"system": s, "value": v} for s, v in identifiers.items() if v],
            "status": status,
            "serviceType": [_procedure(at.procedure)] if at.procedure else None,
            "specialty": [{"text": at.specialty}] if at.specialty else None,
            "start": when[0].isoformat(),
            "end": when[1].isoformat(),
            "minutesDuration": at.minutes,
            "slot": [{"reference": f"Slot/{resource_id(at.block_id)}"}],
            "comment": None if at.start else "The time within this period is not fixed.",
            "basedOn": [{"reference": f"ServiceRequest/{resource_id(at.case_id)}", **order}],
            "participant": participants,
        }
    )
    return resource | {"meta": {"versionId": _digest(resource)[:16]}}


def schedule_id(room: str | None) -> str:
    return resource_id(f"room-{room}" if room else "list")


def slot_status(schedule: Schedule, block: Block) -> str:
    return "free" if schedule.ledger.has_room(block) else "busy"


def slot(schedule: Schedule, block: Block) -> Resource:
    start, end = block_period(schedule, block)
    return _present(
        {
            "resourceType": "Slot",
            "id": resource_id(block.block_id),
            "identifier": [{"system": BLOCK_SYSTEM, "value": block.block_id}],
            "specialty": [{"text": block.specialty}] if block.specialty else None,
            "schedule": {"reference": f"Schedule/{schedule_id(block.room)}"},
            "status": slot_status(schedule, block),
            "start": start.isoformat(),
            "end": end.isoformat(),
        }
    )


def room_schedule(schedule: Schedule, room: str | None) -> Resource:
    tomorrow = schedule.today + dt.timedelta(days=1)
    return {
        "resourceType": "Schedule",
        "id": schedule_id(room),
        "active": True,
        "actor": [_named("Location", room) if room else {"display": "Any room"}],
        "planningHorizon": {"start": tomorrow.isoformat(), "end": schedule.last_date.isoformat()},
    }


def version_of(case: ListedCase) -> str:
    """A case that is listed anew starts its revisions again, under another serial."""
    return f"{case.serial}.{case.revision}"


def service_request(held: Entry | ClosedCase) -> Resource:
    """What is kept of an order."""
    case = held.case
    status, version = "active" if case.ready else "on-hold", version_of(case)
    if isinstance(held, ClosedCase):
        done = "unknown" if held.is_assumed else "completed"
        status = "revoked" if held.outcome == "withdrawn" else done
        version += f".{status}"
    window = {"start": case.earliest, "end": max(case.due, case.earliest or case.due)}
    order = {
        "resourceType": "ServiceRequest",
        "id": resource_id(case.case_id),
        "identifier": [{"system": CASE_SYSTEM, "value": case.case_id}],
        "meta": {"versionId": version},
        "extension": _extensions(
            short_notice=case.short_notice, needs=" ".join(map(str, case.needs))
        ),
        "status": status,
        "code": _procedure(case.procedure),
        "intent": "order",
        "category": [{"coding": [{"system": URGENCY_SYSTEM, "code": str(case.urgency)}]}],
        # No priority is read as urgency 2, so any would change the case if the order is put back.
        "priority": {1: "routine", 3: "asap"}.get(case.urgency),
        "subject": {"type": "Patient", "display": f"The patient of case {case.case_id}"},
        "occurrencePeriod": {end: date.isoformat() for end, date in window.items() if date},
        "authoredOn": case.listed.isoformat(),
    }
    return _present(order)


def operation_outcome(issues: Iterable[tuple[str, str, str, str]]) -> Resource:
    """From each issue's severity, code, text and the element that it is about, if any."""
    return {
        "resourceType": "OperationOutcome",
        "issue": [
            {"severity": severity, "code": code, "diagnostics": text}
            | ({"expression": [where]} if where else {})
            for severity, code, text, where in issues
        ],
    }
