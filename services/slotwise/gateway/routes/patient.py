"""The patient's page. The link is the only credential, and only a POST changes a date."""

import asyncio
import datetime as dt
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import RedirectResponse

from slotwise.booking.choosing import open_places
from slotwise.domain.entry import Offer
from slotwise.domain.errors import Unavailable
from slotwise.domain.settings import LanguageCode
from slotwise.domain.values import parse_date
from slotwise.domain.vocabulary import Cause
from slotwise.explaining.likely import Likely, likely_date
from slotwise.formats.appointments import appointment_of
from slotwise.gateway.access.guard import GuardDep
from slotwise.gateway.access.links import OfferLink, signature
from slotwise.gateway.access.pages import read_form
from slotwise.gateway.core import Event, Gateway, StillPending
from slotwise.gateway.downloads import download
from slotwise.gateway.explaining import patient_reason
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.patient_page import dates, visitors
from slotwise.gateway.patient_page.calendar import calendar_file
from slotwise.gateway.patient_page.standing import Day
from slotwise.gateway.patient_page.visit import Visit, VisitDep, address, page
from slotwise.gateway.problems import as_problem
from slotwise.messages import hospital
from slotwise.messages.patients import DateChosen

router = APIRouter(prefix="/p/{code}", include_in_schema=False)

_PATH = re.compile(r"/p(?:/+([^/]*)(.*))?", re.IGNORECASE | re.DOTALL)
_NO_ROWS = [dates.Row()] * dates.ROWS


def install(app: FastAPI, _: Gateway) -> None:
    """Whatever goes wrong under /p, a patient gets a page."""

    async def answer(usual: Any, request: Request, error: Exception) -> Response:
        if not (path := _PATH.fullmatch(request.scope["path"])):
            response: Response = await usual(request, error)
            return response
        problem, code = as_problem(error), re.match(r"[\w-]+", path[1] or "", re.ASCII)
        is_lost = problem.status == 405 or "code" not in request.path_params
        if (
            code
            and is_lost
            and request.method == "GET"
            and request.scope["path"] != f"/p/{code[0]}"
        ):
            return RedirectResponse(address(request, f"/p/{code[0]}"), 303)
        language: LanguageCode = getattr(request.state, "language", "en")
        values: dict[str, Any] = {"code": problem.status, "is_answer": request.method == "POST"}
        values["ending"] = problem.members.get("ending")
        response = page(request, "problem", problem.status, language, **values)
        response.headers.update(problem.headers or {})
        return response

    for kind, usual in list(app.exception_handlers.items()):
        app.add_exception_handler(kind, partial(answer, usual))


@router.api_route("", methods=["GET", "HEAD"])
async def show_standing(visit: VisitDep) -> Response:
    standing, offer, reason = visit.standing, visit.entry.offer, None
    is_told = not standing.change or (await _is_being_read(visit) and await _tell(visit))
    if offer and standing.state == "offered":
        about = (visit.link.list_id, visit.entry.case_id, offer.offer_id, visit.account.language)
        reason = await asyncio.to_thread(patient_reason, visit.gateway, *about)
    is_queueing = standing.state in ("waiting", "cancelled")
    estimate = await asyncio.to_thread(_estimate, visit) if is_queueing else None
    return visit.show("standing", reason=reason, is_told=is_told, estimate=estimate)


def _estimate(visit: Visit) -> Likely | None:
    with visit.gateway.horizon(visit.link.list_id) as horizon:
        case_id = visit.entry.case_id
        likely = likely_date(horizon.schedule, case_id) if case_id in horizon.entries else None
    has_range = likely and likely.basis == "queue" and likely.earliest and likely.latest
    return likely if has_range else None


async def _is_being_read(visit: Visit) -> bool:
    """A link that has just been sent is fetched by mail filters, which may pass for browsers."""

    def goes_out_unseen() -> bool:
        with states_of(visit.gateway).outboxes.open(visit.link.list_id) as outbox:
            return bool(visit.entry.offer) or outbox.sends_links

    if visitors.is_previewer(visit.request):
        return False
    return visitors.is_opened_by_hand(visit.request) or not await asyncio.to_thread(goes_out_unseen)


async def _tell(visit: Visit) -> bool:
    with suppress(StillPending, Unavailable):
        if change := visit.standing.change:
            told = hospital.CaseTold(case_id=visit.entry.case_id, change_id=change.change_id)
            return all(await visit.apply(Event.new(told)))
    return False


@router.post("/read")
async def confirm_reading(visit: VisitDep) -> Response:
    change, form = visit.standing.change, await read_form(visit.request)
    is_told = change and form.get("change") == change.change_id and await _tell(visit)
    return visit.redirect(note="read" if is_told else "")


def _offer_meant(visit: Visit, form: Mapping[str, str]) -> str | None:
    """Our forms name it. A program need not, unless it may have an offer in mind that has ended."""
    offer, link = visit.entry.offer, visit.link
    if "offer" in form:
        return form["offer"]
    if isinstance(link, OfferLink):
        return link.offer_id
    return offer.offer_id if offer and not visit.entry.lost_offer else None


def _answer(visit: Visit, offer: Offer, kind: type[hospital.AboutCase], verb: str) -> Event:
    """Its id is fixed, so that a second tap is a repeat, until an undo opens the offer again."""
    undos = f"-{visit.entry.undos}" if visit.entry.undos else ""
    data = kind.model_validate({"case_id": visit.entry.case_id, "offer_id": offer.offer_id})
    return Event(f"link-{offer.offer_id}{undos}-{verb}", data)


@router.post("/accept")
async def accept(visit: VisitDep) -> Response:
    meant = _offer_meant(visit, await read_form(visit.request))
    offer, booking = visit.entry.offer, visit.entry.booking
    if offer and offer.offer_id == meant:
        answer = _answer(visit, offer, hospital.OfferAccepted, "accept")
        is_taken = offer.accepted or all(await visit.apply(answer))
    else:
        is_taken = bool(booking and meant and booking.offer_id == meant)
    return visit.redirect(note="" if is_taken else "late")


@router.get("/decline")
async def show_decline(visit: VisitDep) -> Response:
    return visit.show("decline", rows=_NO_ROWS) if visit.entry.offer else visit.redirect()


@router.post("/decline")
async def decline(visit: VisitDep) -> Response:
    form, lost = await read_form(visit.request), visit.entry.lost_offer
    rows, offer, meant = (
        dates.read_rows(form, visit.today),
        visit.entry.offer,
        _offer_meant(visit, form),
    )
    if not (offer and offer.offer_id == meant):
        is_repeat = lost and (lost.offer_id, lost.cause) == (meant, Cause.DECLINED)
        return await _send(visit, rows, "away", is_late=not is_repeat)
    if visit.is_last_decline and form.get("warned") == "no":
        return visit.show("decline", 409, rows=rows)
    return await _send(
        visit, rows, "decline", _answer(visit, offer, hospital.OfferDeclined, "decline")
    )


@router.get("/cannot-come")
async def show_cancelling(visit: VisitDep) -> Response:
    return visit.show("cannot_come", rows=_NO_ROWS) if visit.may_cancel else visit.redirect()


@router.post("/cannot-come")
async def cancel(visit: VisitDep) -> Response:
    form, entry = await read_form(visit.request), visit.entry
    rows, meant, lost = dates.read_rows(form, visit.today), _date_in(form), entry.lost_booking
    if not (visit.may_cancel and meant == entry.booked_on):
        return await _send(visit, rows, "away", is_late=not (lost and lost.date == meant))
    if visit.is_last_place and form.get("warned") == "no":
        return visit.show("cannot_come", 409, rows=rows)
    cancelled = hospital.BookingCancelled(case_id=entry.case_id, by="patient", date=meant)
    return await _send(visit, rows, "cannot_come", Event.new(cancelled))


def _date_in(form: Mapping[str, str]) -> dt.date | None:
    with suppress(ValueError):
        return parse_date(form.get("date"))
    return None


@router.get("/away")
async def show_away(visit: VisitDep) -> Response:
    return visit.show("away", rows=_NO_ROWS) if visit.is_open else visit.redirect()


@router.post("/away")
async def add_away(visit: VisitDep) -> Response:
    rows = dates.read_rows(await read_form(visit.request), visit.today)
    if not any(row.span or row.error for row in rows):
        rows[0] = dates.Row(error=dates.NO_FIRST_DAY)
    return await _send(visit, rows, "away")


async def _send(
    visit: Visit,
    rows: list[dates.Row],
    form_page: str,
    answer: Event | None = None,
    *,
    is_late: bool = False,
) -> Response:
    """Sends the answer and the days away. Those are kept whatever has become of the answer."""
    entry, spans = visit.entry, [row.span for row in rows if row.span]
    if any(row.error for row in rows) and visit.is_open:
        return visit.show(form_page, 422, rows=rows, is_late=is_late)
    # Being away on a date gives it up. Nobody should lose a booking so, or go to review, unawares.
    kept = None if form_page == "cannot_come" else entry.booked_on
    if entry.offer and visit.is_last_place and not answer:
        kept = entry.offer.place.date
    events = [answer] if answer else []
    if away := tuple(dates.without(spans, kept)):
        # In the same batch, so that the next offer already avoids these dates.
        events.append(Event.new(hospital.CaseUnavailable(case_id=entry.case_id, dates=away)))
    taken = await visit.apply(*events) if visit.is_open else [False] * len(events)
    if away and not taken[-1]:
        return visit.show("unsaved", 409, spans=spans)
    if events:
        await visit.let_planning_finish()
    if dates.covers(spans, kept) and (visit.may_cancel or not entry.booking):
        return visit.redirect("/cannot-come" if entry.booking else "/decline", "clash")
    is_late |= bool(answer and not taken[0])
    return visit.redirect(note="-".join(["late"] * is_late + ["saved"] * bool(away)))


@router.post("/short-notice")
async def set_short_notice(visit: VisitDep) -> Response:
    wanted = {"yes": True, "no": False}.get((await read_form(visit.request)).get("available", ""))
    if wanted is None or not visit.is_open:
        return visit.redirect()
    if wanted != visit.entry.case.short_notice:
        change = hospital.CaseChanged(case_id=visit.entry.case_id, short_notice=wanted)
        if not all(await visit.apply(Event.new(change))):
            return visit.redirect()
        await visit.let_planning_finish()
    return visit.redirect(note="notice")


def _open_days(visit: Visit) -> list[Day]:
    with visit.gateway.horizon(visit.link.list_id) as horizon:
        case_id = visit.entry.case_id
        places = open_places(horizon, case_id) if case_id in horizon.entries else []
        return [Day.of(visit.settings, horizon.blocks[p.block_id], p) for p in places]


@router.get("/dates")
async def show_dates(visit: VisitDep) -> Response:
    if not visit.may_choose:
        return visit.redirect()
    # Room that has just come free may be someone else's, or about to be held.
    await visit.let_planning_finish()
    return visit.show("dates", days=await asyncio.to_thread(_open_days, visit))


@router.post("/dates")
async def choose(visit: VisitDep) -> Response:
    if (date := _date_in(await read_form(visit.request))) is None:
        return visit.redirect("/dates", "choose")
    if not visit.is_open or date == visit.entry.booked_on:
        return visit.redirect()
    await visit.let_planning_finish()
    if all(await visit.apply(Event.new(DateChosen(case_id=visit.entry.case_id, date=date)))):
        return visit.redirect()
    return visit.redirect("/dates", "gone") if visit.may_choose else visit.redirect(note="late")


@router.get("/calendar.ics")
def download_calendar(visit: VisitDep, guard: GuardDep) -> Response:
    gateway, list_id, entry = visit.gateway, visit.link.list_id, visit.entry
    with states_of(gateway).diary(list_id) as diary, gateway.horizon(list_id) as horizon:
        # A date that is only offered must not end up in anyone's calendar.
        booked, place = None, entry.booked
        if place and visit.standing.booked:
            block = horizon.blocks.get(place.block_id)
            booked = appointment_of(visit.settings, entry.case, place, block, booked=True)
        shown = diary.shown(entry.case_id, booked)
    if shown is None or visit.standing.state == "done":
        return visit.redirect()
    file = calendar_file(
        shown,
        visit.standing,
        visit.account.language,
        uid=signature(gateway.secret_key, "calendar", list_id, entry.case_id),
        hospital=guard.config.hospital_name,
        stamp=visit.now,
    )
    return download(file, "text/calendar", "hospital-appointment.ics")
