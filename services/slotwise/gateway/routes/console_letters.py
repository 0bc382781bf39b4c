"""The console's pages for writing to patients, and for the wording."""

import datetime as dt
from dataclasses import replace
from typing import Annotated

from fastapi import Query, Response

from slotwise.domain.entry import Loss, Placement
from slotwise.domain.settings import LanguageCode, ListSettings
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Cause
from slotwise.gateway.access.guard import GuardDep
from slotwise.gateway.auth import Coordinator
from slotwise.gateway.console.pages import ListPage, page_router
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.letters import batches, templates
from slotwise.gateway.letters.composing import occasion_of
from slotwise.gateway.patient_page.standing import Day, Standing
from slotwise.messages.patients import MAX_BATCH_LETTERS, Occasion

router = page_router("/console/lists/{list_id}/letters")


@router.get("")
def show_letters(
    page: ListPage,
    _: Coordinator,
    which: batches.Which = "unsent",
    language: LanguageCode | None = None,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    batch = states_of(page.gateway).addressees(page.list_id, which, offset=offset)
    return page.render(
        "letters.html",
        batch=batch,
        query={"which": which, "language": language or batch.language, "offset": offset},
        marks={each.entry.case_id: each.mark for each in batch.addressees},
        occasion_of=occasion_of,
        most=MAX_BATCH_LETTERS,
    )


def _examples(settings: ListSettings, today: dt.date) -> dict[Occasion, Standing]:
    def day(ahead: int) -> Day:
        date = today + ahead * DAY
        start = settings.minute(date, dt.time(10))
        return Day.of(settings, None, Placement(block_id="", date=date, start_minute=start))

    answer_by = settings.local(settings.minute(today + 2 * DAY, dt.time(15)))
    offer = Standing(state="offered", place=settings.place, offered=day(21), answer_by=answer_by)
    lost = Loss(date=day(14).date, cause=Cause.BLOCK_CANCELLED)
    return {
        "offer": offer,
        "postponement": replace(offer, state="asked", booked=day(14), for_urgent=True),
        "booking": Standing(state="booked", place=settings.place, booked=day(14)),
        "cancellation": Standing(state="cancelled", lost_booking=lost),
        "other": Standing(state="waiting"),
    }


@router.get("/templates")
def show_templates(
    page: ListPage, guard: GuardDep, _: Coordinator, language: LanguageCode | None = None
) -> Response:
    with page.horizon() as horizon:
        settings, today = horizon.schedule.settings, horizon.schedule.today
    code = language or settings.language
    return page.render(
        "letter_templates.html",
        composer=states_of(page.gateway).composer(page.list_id, code, guard.config),
        examples=_examples(settings, today),
        fields=templates.FIELDS,
    )
