"""The patient's page. The link is the only credential, and only a POST answers an offer."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from slotwise.domain.errors import Unavailable
from slotwise.gateway import patient_page
from slotwise.gateway.access.guard import GuardDep
from slotwise.gateway.access.links import OfferLink, read_patient_code, signature
from slotwise.gateway.access.pages import read_form, render
from slotwise.gateway.core import Event, GatewayDep, StillPending, poll
from slotwise.gateway.explaining import patient_reason
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.patient_page import dates, wording
from slotwise.gateway.patient_page.calendar import calendar_file
from slotwise.gateway.patient_page.standing import Live, ending_of, look_up, standing_of
from slotwise.gateway.problems import Problem, answering_with
from slotwise.messages.hospital import CaseTold, CaseUnavailable, OfferAccepted, OfferDeclined

_TEMPLATES = Path(patient_page.__file__).parent / "templates"
_ACTOR = "patient (link)"
_ENDING_SECONDS = 10


def _page(request: Request, name: str, code: int = 200, **values: Any) -> Response:
    return render(request, _TEMPLATES / f"{name}.html", code, say=wording, **values)


def _problem_page(request: Request, problem: Problem) -> Response:
    return _page(request, "problem", problem.status, is_unknown=problem.status == 404)


router = APIRouter(prefix="/p", route_class=answering_with(_problem_page), include_in_schema=False)


async def _link(code: str, request: Request, gateway: GatewayDep, guard: GuardDep) -> OfferLink:
    list_ids = await asyncio.to_thread(gateway.horizons.list_ids)
    if not (link := read_patient_code(gateway.secret_key, code, list_ids)):
        await guard.refuse(request, "a patient's link that is not genuine")
        raise Problem(404, "there is no such link")
    guard.patients.count(code)
    return link


Link = Annotated[OfferLink, Depends(_link)]


async def _open_offer(link: Link, gateway: GatewayDep) -> Live | None:
    standing = await asyncio.to_thread(standing_of, gateway, link)
    return standing if isinstance(standing, Live) and standing.state == "open" else None


# With None, the routes send the patient to the first page, which says what became of the offer.
OpenOffer = Annotated[Live | None, Depends(_open_offer)]


def _to_the_offer(code: str, query: str = "") -> Response:
    return RedirectResponse(f"/p/{code}{query}", 303)


@router.get("/{code}")
async def show_offer(code: str, link: Link, request: Request, gateway: GatewayDep) -> Response:
    standing, case_id, change = await asyncio.to_thread(look_up, gateway, link)
    is_open = isinstance(standing, Live) and standing.state == "open"
    # An open offer's link has just been sent, and mail filters fetch those before anyone reads.
    if case_id and change and (not is_open or request.headers.get("sec-fetch-user") == "?1"):
        told = Event.new(CaseTold(case_id=case_id, change_id=change.change_id))
        with suppress(StillPending, Unavailable):
            await gateway.apply(link.list_id, [told], _ACTOR, until="applied")
    if not isinstance(standing, Live):
        status = 200 if standing == "declined" else 410
        outcome = request.query_params.get("dates")
        return _page(request, "ended", status, state=standing, dates=outcome, change=change)
    reason = None
    if is_open:
        about = (link.list_id, standing.entry.case_id, link.offer_id)
        reason = await asyncio.to_thread(patient_reason, gateway, *about)
    values = {"live": standing, "path": f"/p/{code}", "reason": reason, "change": change}
    return _page(request, standing.state, 200, **values)


def _answer_id(link: OfferLink, live: Live) -> str:
    """It is fixed, so that a second tap is a repeat, until an undo opens the offer again."""
    undos = live.entry.undos
    return f"link-{link.offer_id}-{undos}" if undos else f"link-{link.offer_id}"


@router.post("/{code}/accept")
async def accept(code: str, link: Link, live: OpenOffer, gateway: GatewayDep) -> Response:
    if live:
        answer = OfferAccepted(case_id=live.entry.case_id, offer_id=link.offer_id)
        events = [Event(f"{_answer_id(link, live)}-accept", answer)]
        await gateway.apply(link.list_id, events, _ACTOR, until="applied")
    return _to_the_offer(code)


@router.get("/{code}/decline")
async def show_decline(code: str, live: OpenOffer, request: Request) -> Response:
    if not live:
        return _to_the_offer(code)
    return _page(request, "decline", live=live, path=f"/p/{code}", rows=[dates.Row()] * dates.ROWS)


@router.post("/{code}/decline")
async def decline(
    code: str, link: Link, live: OpenOffer, request: Request, gateway: GatewayDep
) -> Response:
    if not live:
        return _to_the_offer(code)
    booked = (wording.date_of(live.current), live.current.date) if live.current else ()
    rows = dates.read_rows(await read_form(request), live.today, booked)
    if any(row.error for row in rows):
        return _page(request, "decline", 422, live=live, path=f"/p/{code}", rows=rows)

    case_id, prefix = live.entry.case_id, _answer_id(link, live)
    events = [Event(f"{prefix}-decline", OfferDeclined(case_id=case_id, offer_id=link.offer_id))]
    # In the same batch, so that the next offer already avoids these dates.
    if spans := tuple(row.span for row in rows if row.span):
        events.append(Event(f"{prefix}-dates", CaseUnavailable(case_id=case_id, dates=spans)))
    receipts = await gateway.apply(link.list_id, events, _ACTOR, until="applied")
    if receipts[0].status != "rejected":
        # Until the ending is stored, the next page could only say that the offer is gone.
        with suppress(StillPending):
            await poll(lambda: ending_of(gateway, link), _ENDING_SECONDS)
    outcome = "refused" if receipts[-1].status == "rejected" else "saved"
    return _to_the_offer(code, f"?dates={outcome}" if spans else "")


@router.get("/{code}/calendar.ics")
def download_calendar(code: str, link: Link, gateway: GatewayDep, guard: GuardDep) -> Response:
    live = standing_of(gateway, link)
    # A date that is only offered must not end up in anyone's calendar.
    if not isinstance(live, Live) or live.state != "booked":
        return _to_the_offer(code)
    with states_of(gateway).diary(link.list_id) as diary:
        changes = diary.sequence(live.appointment)
    file = calendar_file(
        live.appointment,
        uid=signature(gateway.secret_key, "calendar", link.list_id, live.entry.case_id),
        # Files from the first release counted offers alone, and this must not fall below them.
        sequence=live.entry.offers - bool(live.entry.offer) + changes,
        hospital=guard.config.hospital_name,
        stamp=gateway.now(),
    )
    headers = {"Content-Disposition": 'attachment; filename="hospital-appointment.ics"'}
    return Response(file, media_type="text/calendar", headers=headers)
