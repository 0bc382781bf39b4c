"""Reading and paged search of a schedule's resources, and the statement of what is offered."""

import datetime as dt
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from slotwise.domain.entry import Booking, ClosedCase, Offer
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import parse_date, parse_instant
from slotwise.formats.diary import Page, Standing
from slotwise.formats.fhir import resources
from slotwise.formats.fhir.resources import CASE_SYSTEM, OFFER_SYSTEM, Resource, resource_id
from slotwise.formats.translation import Refusal

DEFAULT_COUNT, MAX_COUNT = 100, 1000
MAX_PARAMETERS = 20

_PARAMETERS = {
    "Appointment": {
        "date": "date",
        "status": "token",
        "identifier": "token",
        "based-on": "reference",
        "slot": "reference",
    },
    "Slot": {"start": "date", "status": "token", "identifier": "token", "schedule": "reference"},
    "Schedule": {},
    "ServiceRequest": {"identifier": "token"},
}
_WRITES = {
    "ServiceRequest": ["create", "update"],
    "Appointment": ["update"],
    "AppointmentResponse": ["create"],
}
_DATE = re.compile(r"(eq|ne|lt|gt|le|ge|sa|eb)?(\d{4})(-\d\d)?(-\d\d)?(T.+)?")


class Past(NamedTuple):
    """What has ended. It is found only by those who ask for it, by its id or its status."""

    closed: Mapping[str, ClosedCase]
    pages: Mapping[str, Page]


class _Match(NamedTuple):
    """Enough to filter and sort by. Only one page's resources are built."""

    id: str
    start: dt.datetime | None
    tokens: dict[str, tuple[str, ...]]
    build: Callable[[], Resource]

    @property
    def cursor(self) -> str:
        return f"{self.start.astimezone(dt.UTC):%Y%m%d%H%M}.{self.id}" if self.start else self.id


def _identifier(system: str, value: str | None) -> tuple[str, ...]:
    return (value, f"{system}|{value}") if value else ()


def _reference(kind: str, target: str) -> tuple[str, ...]:
    return target, f"{kind}/{target}"


def _tokens(case_id: str, held: Booking | Offer, status: str) -> dict[str, tuple[str, ...]]:
    return {
        "status": (status,),
        "identifier": _identifier(CASE_SYSTEM, case_id) + _identifier(OFFER_SYSTEM, held.offer_id),
        "based-on": _reference("ServiceRequest", resource_id(case_id)),
        "slot": _reference("Slot", resource_id(held.place.block_id)),
    }


def _appointments(schedule: Schedule) -> Iterator[_Match]:
    for entry, held in resources.holds(schedule.entries.values()):
        tokens = _tokens(entry.case_id, held, "booked" if isinstance(held, Booking) else "pending")
        start, _ = resources.period(schedule, entry, held)
        build = partial(resources.appointment, schedule, entry, held)
        yield _Match(resources.appointment_id(entry.case_id, held), start, tokens, build)


def _ended(schedule: Schedule, past: Past, *standings: Standing) -> Iterator[_Match]:
    for case_id, page in past.pages.items():
        entry = schedule.entries.get(case_id)
        if page.standing in standings and not (entry and entry.booking):
            tokens = _tokens(case_id, page.booking, resources.STATUSES[page.standing])
            start, _ = resources.past_period(schedule, page)
            build = partial(resources.past_appointment, schedule, page)
            yield _Match(resources.appointment_id(case_id, page.booking), start, tokens, build)


def _slots(schedule: Schedule) -> Iterator[_Match]:
    for block in schedule.blocks.values():
        tokens = {
            "status": (resources.slot_status(schedule, block),),
            "identifier": _identifier(resources.BLOCK_SYSTEM, block.block_id),
            "schedule": _reference("Schedule", resources.schedule_id(block.room)),
        }
        start, _ = resources.block_period(schedule, block)
        build = partial(resources.slot, schedule, block)
        yield _Match(resource_id(block.block_id), start, tokens, build)


def _schedules(schedule: Schedule) -> Iterator[_Match]:
    for room in {block.room for block in schedule.blocks.values()}:
        build = partial(resources.room_schedule, schedule, room)
        yield _Match(resources.schedule_id(room), None, {}, build)


def _orders(schedule: Schedule) -> Iterator[_Match]:
    for case_id, entry in schedule.entries.items():
        tokens = {"identifier": _identifier(CASE_SYSTEM, case_id)}
        yield _Match(resource_id(case_id), None, tokens, partial(resources.service_request, entry))


def _all(schedule: Schedule, kind: str) -> Iterator[_Match]:
    if kind not in _PARAMETERS:
        raise Refusal("unknown", f"only {', '.join(_PARAMETERS)} can be read")
    finders = {"Appointment": _appointments, "Slot": _slots, "Schedule": _schedules}
    return finders.get(kind, _orders)(schedule)


def read(schedule: Schedule, past: Past, kind: str, wanted: str) -> Resource | None:
    if kind == "ServiceRequest":
        case_ids = chain([wanted], schedule.entries, past.closed)
        for case_id in (each for each in case_ids if resource_id(each) == wanted):
            if held := schedule.entries.get(case_id) or past.closed.get(case_id):
                return resources.service_request(held)
        return None
    ended = _ended(schedule, past, *resources.STATUSES) if kind == "Appointment" else ()
    matches = chain(_all(schedule, kind), ended)
    return next((match.build() for match in matches if match.id == wanted), None)


def _date_test(name: str, text: str, zone: ZoneInfo) -> Callable[[dt.datetime], bool]:
    """A value stands for the whole of its year, month, day or second."""
    try:
        # An offset's plus sign arrives as a space unless the client escaped it.
        if not (found := _DATE.fullmatch(text.replace(" ", "+"))):
            raise ValueError
        prefix, year, month, day, time = found.groups()
        first = parse_date(f"{year}{month or '-01'}{day or '-01'}")
        if time:
            moment = dt.datetime.fromisoformat(f"{first}{time}")
            low = parse_instant(moment if moment.tzinfo else moment.replace(tzinfo=zone))
            high = low + dt.timedelta(seconds=1)
        else:
            after = first + dt.timedelta(days=1 if day else 31 if month else 366)
            ends = (first, after if day else after.replace(day=1))
            low, high = (dt.datetime.combine(end, dt.time(), zone) for end in ends)
    except ValueError:
        raise Refusal("value", f"{name} must be a date such as ge2027-01-31") from None
    # Whether to keep a start that is before, within or after the value.
    keep = {"eq": "-w-", "ne": "b-a", "lt": "b--", "le": "bw-", "gt": "--a", "ge": "-wa"}
    wanted = keep[{"sa": "gt", "eb": "lt"}.get(prefix, prefix or "eq")]
    return lambda start: ("b" if start < low else "w" if start < high else "a") in wanted


def _test(schedule: Schedule, kind: str, name: str, text: str) -> Callable[[_Match], bool]:
    values = [value.replace("\\,", ",") for value in re.split(r"(?<!\\),", text)]
    if name == "_id":
        return lambda match: match.id in values
    if name not in _PARAMETERS[kind]:
        # Ignoring it would answer a narrow question with everybody's appointments.
        known = ", ".join(["_id", "_count", *_PARAMETERS[kind]])
        raise Refusal("unsupported", f"{kind} is searched by {known}, not by {name[:40]}")
    if _PARAMETERS[kind][name] == "date":
        tests = [_date_test(name, value, ZoneInfo(schedule.settings.timezone)) for value in values]
        return lambda match: any(match.start and test(match.start) for test in tests)
    return lambda match: any(token in values for token in match.tokens[name])


def search(
    schedule: Schedule, past: Past, kind: str, query: Sequence[tuple[str, str]], base: str
) -> Resource:
    """In order of time. A page begins after a cursor, so changes between pages shift nothing."""
    matches = _all(schedule, kind)
    if len(query) > MAX_PARAMETERS or sum(text.count(",") for _, text in query) > 100:
        raise Refusal("value", f"a search may have {MAX_PARAMETERS} parameters and 100 values")
    controls = dict(query)
    if kind == "Appointment" and (controls.get("status") or controls.get("_id")):
        matches = chain(matches, _ended(schedule, past, "cancelled", "no_show", "done"))
    count = controls.get("_count", str(DEFAULT_COUNT))
    if not re.fullmatch(r"[0-9]{1,9}", count):
        raise Refusal("value", "_count must be a whole number")
    tests = [
        _test(schedule, kind, name, text)
        for name, text in query
        if text and name not in ("_count", "_after", "_format", "_pretty", "_total")
    ]
    found = sorted(
        ((match.cursor, match) for match in matches if all(test(match) for test in tests)),
        key=lambda pair: pair[0],
    )
    rest = [match for cursor, match in found if cursor > controls.get("_after", "")]
    page = rest[: min(int(count), MAX_COUNT)]
    links = {"self": list(query)}
    if page and len(rest) > len(page):
        links["next"] = [*(p for p in query if p[0] != "_after"), ("_after", page[-1].cursor)]
    bundle: Resource = {
        "resourceType": "Bundle",
        "type": "searchset",
        "total": len(found),
        "link": [
            {"relation": relation, "url": f"{base}/{kind}?{urlencode(pairs)}".rstrip("?")}
            for relation, pairs in links.items()
        ],
    }
    if page:
        bundle["entry"] = [
            {"fullUrl": f"{base}/{kind}/{m.id}", "resource": m.build(), "search": {"mode": "match"}}
            for m in page
        ]
    return bundle


def capability_statement(base: str, version: str, today: dt.date) -> Resource:
    def offered(kind: str) -> Resource:
        codes = _WRITES.get(kind, []) + (["read", "search-type"] if kind in _PARAMETERS else [])
        resource: Resource = {"type": kind, "interaction": [{"code": code} for code in codes]}
        if kind in _PARAMETERS:
            parameters = {"_id": "token", **_PARAMETERS[kind]}
            resource["searchParam"] = [{"name": n, "type": t} for n, t in parameters.items()]
        if "update" in codes:
            resource |= {
                "versioning": "versioned-update",
                "readHistory": False,
                "updateCreate": "create" in codes,
                "conditionalCreate": "create" in codes,
                "conditionalRead": "not-match",
                "conditionalUpdate": False,
            }
        return resource

    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": today.isoformat(),
        "kind": "instance",
        "software": {"name": "Slotwise", "version": version},
        "implementation": {"description": "One surgical waiting list", "url": base},
        "fhirVersion": "4.0.1",
        "format": ["json"],
        "rest": [
            {
                "mode": "server",
                "security": {"description": "Send a Slotwise token as `Authorization: Bearer`."},
                "resource": [offered(kind) for kind in (*_PARAMETERS, "AppointmentResponse")],
            }
        ],
    }
