"""Takes one FHIR resource, under the request's conditions, and waits until it is applied."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from slotwise.domain.schedule import Schedule
from slotwise.formats.fhir import answers, conditions, inbound, requests, resources, search
from slotwise.formats.fhir.resources import Resource
from slotwise.formats.fhir.search import Past
from slotwise.formats.translation import Refusal, Translation
from slotwise.gateway.core import Event, Gateway
from slotwise.gateway.doubting import all_warnings
from slotwise.gateway.integrations.site import SITE
from slotwise.gateway.integrations.states import states_of
from slotwise.messages.feeds import FeedNoted, Notes
from slotwise.messages.hospital import CaseChanged, CaseSet


class Done(NamedTuple):
    status: int
    # The resource as the list now has it.
    present: Resource | None
    warnings: Sequence[str] = ()
    remarks: Sequence[str] = ()


@contextmanager
def reading(gateway: Gateway, list_id: str) -> Iterator[tuple[Schedule, Past]]:
    with states_of(gateway).diary(list_id) as diary, gateway.horizon(list_id) as horizon:
        yield horizon.schedule, Past(horizon.closed, diary.pages)


def read(gateway: Gateway, list_id: str, kind: str, resource_id: str) -> Resource | None:
    with reading(gateway, list_id) as (schedule, past):
        return search.read(schedule, past, kind, resource_id)


class _Intake:
    def __init__(self, resource: Resource, headers: Mapping[str, str]) -> None:
        self._resource, self._headers = resource, headers
        self.kind: str = resource["resourceType"]
        self.id: str | None = None
        self.before: Resource | None = None
        self.exists_already = False

    def translate(self, gateway: Gateway, list_id: str) -> tuple[Translation, Refusal | None]:
        states = states_of(gateway)
        profile = states.profile(list_id)
        with states.diary(list_id) as diary, states.translation(list_id, profile) as translation:
            try:
                self._translate(translation, Past(translation.closed, diary.pages))
            except Refusal as refusal:
                return translation, refusal
        return translation, None

    def _translate(self, translation: Translation, past: Past) -> None:
        resource, schedule = self._resource, translation.schedule
        inbound.check_purpose(translation, resource)
        if self.kind == "ServiceRequest":
            self.id = resources.resource_id(case_id := requests.case_id_of(translation, resource))
            held = schedule.entries.get(case_id) or past.closed.get(case_id)
            self.before = resources.service_request(held) if held else None
        elif self.kind == "Appointment":
            self.id = resource["id"]
            self.before = search.read(schedule, past, self.kind, resource["id"])
        conditions.check(self._headers, self.before)
        if "if-none-exist" in self._headers and self._finds_one(translation, past):
            self.exists_already = True
        elif self.kind == "ServiceRequest":
            requests.translate_order(translation, resource)
            if "if-match" in self._headers:
                _insist_on_revisions(translation)
        elif self.kind == "Appointment":
            case_id = answers.booked_case(translation, past.pages, resource["id"])
            answers.translate_outcome(translation, resource, case_id)
        else:
            answers.translate_answer(translation, resource)

    def _finds_one(self, translation: Translation, past: Past) -> bool:
        if self.kind != "ServiceRequest":
            raise Refusal("unsupported", "If-None-Exist is only for a ServiceRequest")
        query = conditions.search_in(self._headers["if-none-exist"])
        found = search.search(translation.schedule, past, self.kind, query, "")
        if found["total"] > 1:
            raise Refusal("version", "If-None-Exist matches several orders")
        # A sender's own identifiers are not kept, so its search can miss the very case it names.
        self.before = found["entry"][0]["resource"] if "entry" in found else self.before
        return self.before is not None


def _insist_on_revisions(translation: Translation) -> None:
    """Another change may be on its way, which only the list itself can know."""
    for at, event in enumerate(translation.events):
        if isinstance(event, CaseChanged):
            revision = translation.schedule.entries[event.case_id].case.revision
            translation.events[at] = event.model_copy(update={"expected_revision": revision})


async def write(
    gateway: Gateway, list_id: str, resource: Resource, headers: Mapping[str, str], actor: str
) -> Done:
    intake = _Intake(resource, headers)
    translation, refusal = await asyncio.to_thread(intake.translate, gateway, list_id)
    notes: Notes = translation.lasting_notes if refusal else translation.notes
    if not notes.is_empty:
        await states_of(gateway).record(SITE, list_id, FeedNoted(**dict(notes)), actor)
    if refusal:
        raise refusal
    if intake.exists_already:
        return Done(200, intake.before, remarks=["the order exists, so nothing changed"])
    events = translation.events
    receipts = await gateway.apply(list_id, list(map(Event.new, events)), actor, until="applied")
    remarks = []
    for event, receipt in zip(events, receipts, strict=True):
        if receipt.status == "rejected":
            is_stale = getattr(event, "expected_revision", None) is not None
            raise Refusal("version" if is_stale else "conflict", receipt.reason or "refused")
        remarks.append(f"{event.TYPE}: {receipt.reason or 'applied'}")
    present = None
    if intake.id and intake.kind == "ServiceRequest":
        present = await asyncio.to_thread(read, gateway, list_id, intake.kind, intake.id)
    is_new = any(isinstance(event, CaseSet) for event in events)
    status = 201 if is_new else 202 if any(notes.orders.values()) else 200
    warnings = [*translation.warnings, *await all_warnings(gateway, list_id, events)]
    return Done(status, present, warnings, remarks)
