"""One request on a patient's link: the case as it stands, and the pages and events that follow."""

import asyncio
import datetime as dt
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse

from slotwise.booking import choosing, link_use
from slotwise.domain.entry import Entry
from slotwise.domain.settings import LanguageCode, ListSettings
from slotwise.explaining.languages import BY_MODEL, CODES, language_of
from slotwise.gateway.access.guard import GuardDep
from slotwise.gateway.access.links import read_patient_code
from slotwise.gateway.access.pages import render
from slotwise.gateway.core import Event, Gateway, GatewayDep, StillPending, poll
from slotwise.gateway.patient_page import finding, visitors, wording
from slotwise.gateway.patient_page.standing import Standing, standing_of
from slotwise.gateway.problems import Problem
from slotwise.messages.patients import LINK_ACTOR

_TEMPLATES = Path(__file__).parent / "templates"
_PLANNING_SECONDS = 3


def page(
    request: Request, name: str, status: int, usual: LanguageCode, /, **values: Any
) -> Response:
    language = language_of(visitors.preferred_language(request, usual))
    response = render(
        request,
        _TEMPLATES / f"{name}.html",
        status,
        _=partial(wording.sentence, language),
        language=language,
        other_languages=[language_of(code) for code in CODES if code != language.code],
        by_model=BY_MODEL,
        dialled=wording.dialled,
        **values,
    )
    response.headers.update({"Content-Language": language.code, "Vary": "Accept-Language"})
    return response


def address(request: Request, path: str, **query: str) -> str:
    """The language goes from page to page in the address, so that no cookie is needed."""
    given = {**query, "lang": visitors.switched_language(request)}
    encoded = urlencode({name: value for name, value in given.items() if value})
    return f"{path}?{encoded}" if encoded else path


@dataclass(frozen=True, kw_only=True)
class Visit:
    request: Request
    gateway: Gateway
    link: finding.Link
    entry: Entry
    standing: Standing
    settings: ListSettings
    now: dt.datetime
    today: dt.date
    is_open: bool
    may_choose: bool
    is_last_decline: bool

    @property
    def account(self) -> wording.Account:
        code = visitors.preferred_language(self.request, self.settings.language)
        return wording.Account(self.standing, language_of(code))

    @property
    def may_cancel(self) -> bool:
        booked = self.standing.booked
        is_ahead = booked and (booked.starts_at is None or self.now < booked.starts_at)
        return bool(self.is_open and is_ahead and not self.entry.awaiting)

    @property
    def is_last_place(self) -> bool:
        return link_use.is_last_place(self.entry)

    @property
    def away(self) -> list[tuple[dt.date, dt.date]]:
        return [span for span in self.entry.case.unavailable if span[1] >= self.today]

    def to(self, path: str = "", **query: str) -> str:
        return address(self.request, f"/p/{self.link.code}{path}", **query)

    def redirect(self, path: str = "", note: str = "") -> Response:
        return RedirectResponse(self.to(path, note=note), 303)

    def show(self, name: str, status: int = 200, /, **values: Any) -> Response:
        account = self.account
        values |= {"visit": self, "standing": self.standing, "account": account}
        values["span"] = partial(wording.span, account.language)
        values["note"] = self.request.query_params.get("note")
        return page(self.request, name, status, self.settings.language, **values)

    async def apply(self, *events: Event) -> list[bool]:
        """Whether each was taken."""
        receipts = await self.gateway.apply(self.link.list_id, events, LINK_ACTOR, until="applied")
        return [r.status != "rejected" and not r.first_refusal for r in receipts]

    async def let_planning_finish(self) -> None:
        """So that the next page has what follows. A slow planner is not waited for."""

        def is_planned() -> bool | None:
            with self.gateway.horizon(self.link.list_id) as horizon:
                return horizon.replanning.value.settled >= horizon.replanning.value.wanted or None

        with suppress(StillPending):
            await poll(is_planned, _PLANNING_SECONDS)


async def _visit(code: str, request: Request, gateway: GatewayDep, guard: GuardDep) -> Visit:
    list_ids = await asyncio.to_thread(gateway.horizons.list_ids)
    if not (link := read_patient_code(gateway.secret_key, code, list_ids)):
        await guard.refuse(request, "a patient's link that is not genuine")
        raise Problem(404, "there is no such link")
    guard.patients.count(link.code)
    return await asyncio.to_thread(_look, request, gateway, link)


def _look(request: Request, gateway: Gateway, link: finding.Link) -> Visit:
    with gateway.horizon(link.list_id) as horizon:
        schedule = horizon.schedule
        request.state.language = schedule.settings.language
        if (record := finding.find(gateway, horizon, link)) is None:
            raise Problem(
                410, "this link is no longer in use", ending=finding.ending(gateway, link)
            )
        record = finding.with_earlier_loss(gateway, link.list_id, record)
        entry, is_open = finding.entry_of(record), isinstance(record, Entry)
        return Visit(
            request=request,
            gateway=gateway,
            link=link,
            entry=entry,
            standing=standing_of(horizon, record),
            settings=schedule.settings,
            now=horizon.clock.value.now,
            today=schedule.today,
            is_open=is_open,
            may_choose=is_open and choosing.may_choose(schedule, entry),
            is_last_decline=link_use.is_last_decline(schedule, entry),
        )


VisitDep = Annotated[Visit, Depends(_visit)]
