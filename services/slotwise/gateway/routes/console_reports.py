"""The console's reports, and the cases behind each number."""

from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import Field

from slotwise.domain.reporting.facts import CaseFact, Sitting, reason_text
from slotwise.domain.reporting.measures import MEASURES, SECTIONS
from slotwise.gateway import reporting
from slotwise.gateway.console.pages import ListPage, page_router
from slotwise.gateway.console.paging import slice_of

router = page_router("/console/lists/{list_id}/reports")

_RECORDS_PER_PAGE = 100
_WORDS: dict[str, Any] = {"reason_text": reason_text, "no_surgeon": reporting.NO_SURGEON}


class _Paged(reporting.Behind):
    page: int = Field(1, ge=1)


@router.get("")
def show_report(page: ListPage, wanted: Annotated[reporting.Wanted, Query()]) -> Response:
    report = reporting.report(page.gateway, page.list_id, wanted)
    return page.render("reports.html", report=report, wanted=wanted, parts=SECTIONS, **_WORDS)


@router.get("/{name}")
def show_records(page: ListPage, name: str, wanted: Annotated[_Paged, Query()]) -> Response:
    found = reporting.records(page.gateway, page.list_id, name, wanted)
    measure = MEASURES[name]
    # Whoever opens a number looks first for the exceptions in it.
    ranked = sorted(
        found.records,
        key=lambda fact: (measure.read(fact) or 0) / (measure.whole(fact) or 1),
        reverse=not measure.is_best_high,
    )
    shown = slice_of(ranked, wanted.page, _RECORDS_PER_PAGE, lambda fact: fact)
    named = [
        each.case_id
        for fact in shown.rows
        for each in (fact.operations if isinstance(fact, Sitting) else [fact])
        if isinstance(each, CaseFact)
    ]
    with page.horizon() as horizon:
        held = {key for key in named if key in horizon.entries or key in horizon.closed}
    context = {"found": found, "measure": measure, "shown": shown, "held": held, "wanted": wanted}
    return page.render("report_records.html", **context, **_WORDS)
