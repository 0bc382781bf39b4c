"""Who could give way to an urgent case, and who could fill a gap, for the API and the console."""

import datetime as dt

from pydantic import BaseModel, Field

from slotwise.domain.entry import Entry
from slotwise.domain.schedule import Schedule
from slotwise.gateway.views import BlockView, CaseView, PlaceView, block_view, case_view, place_view
from slotwise.planning import gaps
from slotwise.planning.giving_way import Way, Ways, needs_room
from slotwise.planning.sketch import is_held
from slotwise.runtime.horizon import Horizon

WAYS, FILLERS, GAP_DAYS = 3, 5, 14


class Mover(BaseModel):
    case_id: str
    urgency: int
    minutes: int | None
    listed: dt.date
    due: dt.date
    booked: PlaceView | None


class Giver(Mover):
    to: PlaceView | None = Field(description="The first later place. Null if there is no block.")
    late: bool = Field(description="That place is after the patient's due date.")
    spared: bool = Field(
        description="Would not give way when asked, or has reached `max_postponements`."
    )


class WayView(BaseModel):
    place: PlaceView = Field(description="What the urgent case could have.")
    late: bool
    givers: list[Giver] = Field(description="All must leave. Empty if the place is free.")


class UrgentCase(CaseView):
    ways: list[WayView]


class UrgentCases(BaseModel):
    total: int
    cases: list[UrgentCase]


class Filler(Mover):
    short_notice: bool
    place: PlaceView
    days_sooner: int | None
    held: bool = Field(description="It takes room that is held for other patients.")


class GapView(BaseModel):
    block: BlockView
    free: int = Field(description="Less turnover, in the unit of the block's target.")
    cases: list[Filler]


class Gaps(BaseModel):
    gaps: list[GapView]


def _mover(schedule: Schedule, entry: Entry) -> Mover:
    case, booked = entry.case, entry.booked
    return Mover(
        case_id=case.case_id,
        urgency=case.urgency,
        minutes=case.minutes,
        listed=case.listed,
        due=entry.due,
        booked=place_view(schedule, booked) if booked else None,
    )


def _way_view(schedule: Schedule, entry: Entry, way: Way) -> WayView:
    givers = [
        Giver(
            **dict(_mover(schedule, other)),
            to=place_view(schedule, to) if to else None,
            late=to is not None and to.date > other.due,
            spared=is_spared,
        )
        for other, to, is_spared in way.givers
    ]
    place = place_view(schedule, way.place)
    return WayView(place=place, late=way.place.date > entry.due, givers=givers)


def ways_for(schedule: Schedule, entries: list[Entry]) -> dict[str, list[WayView]]:
    if not entries:
        return {}
    ways = Ways(schedule)
    return {
        entry.case_id: [_way_view(schedule, entry, w) for w in ways.for_case(entry.case_id, WAYS)]
        for entry in entries
    }


def urgent_cases(schedule: Schedule, offset: int, limit: int) -> UrgentCases:
    entries = [entry for entry in schedule.entries.values() if needs_room(schedule, entry)]
    shown = sorted(entries, key=lambda entry: (entry.due, entry.case.serial))[offset:][:limit]
    ways = ways_for(schedule, shown)
    cases = [UrgentCase(**dict(case_view(schedule, e)), ways=ways[e.case_id]) for e in shown]
    return UrgentCases(total=len(entries), cases=cases)


def gap_view(horizon: Horizon, gap: gaps.Gap) -> GapView:
    schedule, block = horizon.schedule, block_view(horizon, gap.block)
    free = block.limit - block.booked - block.offered
    if block.unit == "minutes":
        taken = len(schedule.ledger.load(block.block_id).holds)
        free -= taken * schedule.settings.turnover_minutes
    cases = [
        Filler(
            **dict(_mover(schedule, entry)),
            short_notice=entry.case.short_notice,
            place=place_view(schedule, place),
            days_sooner=(entry.booked_on - place.date).days if entry.booked_on else None,
            held=block.held > 0 and is_held(schedule.ledger, gap.block, [entry.case], block.held),
        )
        for entry, place in gap.fillers
    ]
    return GapView(block=block, free=max(0, free), cases=cases)
