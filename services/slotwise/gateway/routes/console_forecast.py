"""The console's forecast: plots, scenarios, and the blocks that would reach a target."""

import asyncio
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field, ValidationError

from slotwise.domain.errors import causes
from slotwise.forecasting.answer import Forecast, in_words
from slotwise.forecasting.question import BANDS, MAX_DAYS, Question
from slotwise.gateway.console import plots
from slotwise.gateway.console.pages import ListPage, page_router
from slotwise.gateway.core import WAIT_SECONDS
from slotwise.gateway.downloads import spreadsheet
from slotwise.gateway.forecasts import Working, forecasts_of
from slotwise.gateway.problems import Problem

router = page_router("/console/lists/{list_id}")

_WAIT_SECONDS = 1
_LABELS = {
    "until": "Up to",
    "bands": "Weeks waited",
    "target": "At most",
    "referrals": "Referrals a week",
    "add_blocks": "More blocks a week",
    "add_resource": "How many more",
    "add_referrals": "More referrals",
}

_Typed = Annotated[str, Field(max_length=300)]


class Form(BaseModel):
    """As it was typed, so that a mistake can be shown beside it."""

    until: _Typed = ""
    goal: _Typed = ""
    most: _Typed = ""
    whose: _Typed = ""
    blocks: _Typed = ""
    resource: _Typed = ""
    units: _Typed = ""
    growth: _Typed = ""
    referrals: _Typed = ""
    bands: _Typed = ""
    ending: Literal["repeat", "stop"] = "repeat"
    # What to plot, and whether the last forecast will do although the list has changed since.
    show: _Typed = "waiting"
    by: Literal["surgeon", "specialty", "urgency"] = "surgeon"
    kept: bool = False

    def question(self) -> Question:
        given: dict[str, Any] = {
            "until": self.until,
            "bands": self.bands.replace(",", " ").split(),
            "target": self.goal and [f"{self.goal}:{self.most or 0}"],
            "referrals": self.referrals,
            "add_blocks": _amount(self.whose, self.blocks),
            "add_resource": _amount(self.resource, self.units),
            "add_referrals": self.growth,
        }
        try:
            return Question(**{k: v for k, v in given.items() if v}, repeat=self.ending == "repeat")
        except ValidationError as error:
            field, cause = causes(error)[0]
            raise Problem(422, f"{field.partition('.')[0]}: {cause}") from None


def _amount(name: str, number: str) -> list[str]:
    return [f"{name}:{number}" if name else number] if number.strip("0.") else []


def _choices(page: ListPage) -> dict[str, list[str]]:
    with page.horizon() as horizon:
        schedule = horizon.schedule
        cases = [entry.case for entry in schedule.entries.values()]
        owners = {(block.surgeon, block.specialty) for block in schedule.blocks.values()}
    needed = {need.resource for case in cases for need in case.needs if not need.is_none}
    return {
        "teams": sorted({name for owner in owners for name in owner if name}, key=str.casefold),
        "resources": sorted(needed, key=str.casefold),
    }


@router.get("/forecast")
async def show_forecast(
    page: ListPage, request: Request, form: Annotated[Form, Query()]
) -> Response:
    choices, status, fault = await asyncio.to_thread(_choices, page), 200, None
    found: Forecast | Working | None = None
    try:
        forecasts = forecasts_of(page.gateway)
        found = await forecasts.ask(page.list_id, form.question(), _WAIT_SECONDS, kept=form.kept)
    except Problem as problem:
        field, _, cause = problem.detail.partition(": ")
        fault = f"{_LABELS[field]}: {cause}" if field in _LABELS else problem.detail
        # The page's script takes any other status for an outage.
        status = 200 if "slotwise-poll" in request.headers else problem.status
    forecast = found if isinstance(found, Forecast) else None
    measures = forecast.measures if forecast else ["waiting", "overdue"]
    goals = [*measures, *(f"over_{weeks}" for weeks in BANDS), *filter(None, [form.goal])]
    return await asyncio.to_thread(
        page.render,
        "forecast.html",
        status,
        form=form,
        fault=fault,
        working=found if isinstance(found, Working) else None,
        forecast=forecast,
        measure=form.show if form.show in measures else "waiting",
        goals={goal: in_words(goal).capitalize() for goal in goals},
        in_words=in_words,
        plots=plots,
        most_days=MAX_DAYS,
        usual_bands=", ".join(map(str, BANDS)),
        **choices,
    )


@router.get("/forecast.xlsx")
async def download_forecast(page: ListPage, form: Annotated[Form, Query()]) -> Response:
    forecasts = forecasts_of(page.gateway)
    found = await forecasts.ask(page.list_id, form.question(), WAIT_SECONDS, kept=form.kept)
    if isinstance(found, Working):
        raise Problem(503, "the forecast is not ready yet", headers={"Retry-After": "5"})
    name = f"forecast-{page.list_id}-{found.today}.xlsx"
    about = " ".join(filter(None, [found.warning, *found.assumptions]))
    return await asyncio.to_thread(lambda: spreadsheet(name, "Forecast", *found.table(), about))
