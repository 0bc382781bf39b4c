"""The day's list once the day has come: who has been, and the time that is taken or past."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from slotwise.booking.desk import Desk
from slotwise.domain.clockwork import window
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.ledger import Ledger
from slotwise.domain.outcomes import Visit, VisitOutcome
from slotwise.domain.records import Block, Case
from slotwise.domain.rulebook.shapes import Timeline
from slotwise.domain.values import DAY, EPOCH
from slotwise.runtime.horizon import Horizon

PAST_DAYS = 35
# A case's id cannot begin with a space.
_FINISHED, _PAST = " finished", " past"
_START_STEP_MINUTES = 5


def visits_on(horizon: Horizon, block_date: dt.date) -> list[Visit]:
    """Of the blocks of this date, in operating order."""
    visits = [visit for visit in horizon.visits.values() if visit.block_date == block_date]
    return sorted(visits, key=lambda v: (v.place.block_id, v.place.start_minute or 0, v.case.turn))


def _key(case_id: str, place: Placement) -> str:
    return f"{place.date}/{case_id}"


def has_come(desk: Desk, place: Placement) -> bool:
    block = desk.schedule.blocks.get(place.block_id)
    return min(place.date, block.date if block else place.date) <= desk.schedule.today


def record(desk: Desk, entry: Entry, outcome: VisitOutcome, **details: Any) -> None:
    place, spot = entry.booked, desk.spot(entry.booked)
    if place and spot and 0 <= (desk.schedule.today - spot.date).days <= PAST_DAYS:
        visit = Visit(case=entry.case, place=place, spot=spot, outcome=outcome, **details)
        desk.horizon.visits[_key(entry.case_id, place)] = visit


def cancel(desk: Desk, entry: Entry) -> None:
    if entry.booked:
        desk.horizon.visits.pop(_key(entry.case_id, entry.booked), None)


def drop_old(desk: Desk) -> None:
    for key, visit in list(desk.horizon.visits.items()):
        if (desk.schedule.today - visit.block_date).days > PAST_DAYS:
            del desk.horizon.visits[key]


def minute_now(desk: Desk) -> int:
    return (desk.now - EPOCH) // dt.timedelta(minutes=1)


def take_finished(desk: Desk, ledger: Ledger, since: dt.date) -> None:
    """Add what finished operations took to a copy of the ledger. A missed one took nothing."""
    for visit in desk.horizon.visits.values():
        if visit.outcome != "missed" and visit.block_date >= since - DAY:
            case = visit.case
            minutes = case.minutes and min(case.minutes, visit.actual_minutes or case.minutes)
            # Its beds are a stay's.
            needs = tuple(need for need in case.needs if not need.days)
            done = case.model_copy(
                update={"case_id": _FINISHED, "minutes": minutes, "needs": needs}
            )
            ledger.take(done, visit.place, is_offer=False)


@contextmanager
def from_now(desk: Desk, ledger: Ledger, block: Block | None) -> Iterator[None]:
    """Meanwhile no start in the block that is already past can be found."""
    settings = desk.schedule.settings
    with ledger.without([_PAST]):
        if block and block.start is not None and desk.schedule.edition >= 2:
            opens, now = window(block, settings.timezone).opens, minute_now(desk)
            if now > opens:
                now += -now % _START_STEP_MINUTES
                place = Placement(block_id=block.block_id, date=block.date, start_minute=opens)
                hold = ledger.hold(Case(case_id="-", urgency=1, minutes=1), place, is_offer=False)
                spans = {line: span._replace(end=now) for line, span in hold.spans.items()}
                longer = Case(case_id="-", urgency=1).model_copy(update={"minutes": now - opens})
                keys = ledger.hold(longer, place, is_offer=False).amounts
                amounts = {key: 0 for key in keys if isinstance(key[0], Timeline)}
                ledger.add(hold._replace(case_id=_PAST, spans=spans, amounts=amounts))
        yield
