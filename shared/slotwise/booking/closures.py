"""Leave and closures: setting one takes back the bookings and offers that it covers."""

from slotwise.booking.desk import Desk, handles
from slotwise.booking.naming import known_names, spelling_of
from slotwise.booking.repair import repair
from slotwise.domain.closures import Closure, deciding_dates
from slotwise.domain.errors import Rejected
from slotwise.domain.records import MAX_BLOCK_MINUTES
from slotwise.domain.values import DAY, DAY_MINUTES
from slotwise.domain.vocabulary import Cause
from slotwise.messages.theatre_time import ClosureRemoved, ClosureSet

MAX_CLOSURES = 5000
_LONGEST_BLOCK = MAX_BLOCK_MINUTES // DAY_MINUTES * DAY


@handles(ClosureSet)
def set_closure(desk: Desk, event: ClosureSet) -> str | None:
    closures = desk.horizon.closures
    if event.closure_id not in closures and len(closures) >= MAX_CLOSURES:
        raise Rejected(f"a list holds at most {MAX_CLOSURES:,} closures")
    fields, said = event.model_dump(by_alias=True), []
    for field in ("surgeon", "room"):
        if name := fields[field]:
            if spelling := spelling_of(name, known_names(desk.schedule, field)):
                fields[field] = spelling
            else:
                said.append(f"no case or block is for {field} {name}, so this reaches nobody yet")
    put_closure(desk, event.closure_id, Closure(**fields))
    return "; ".join(said) or None


@handles(ClosureRemoved)
def remove_closure(desk: Desk, event: ClosureRemoved) -> None:
    if event.closure_id not in desk.horizon.closures:
        raise Rejected("there is no such closure")
    put_closure(desk, event.closure_id, None)


def put_closure(desk: Desk, closure_id: str, closure: Closure | None) -> None:
    """None removes it."""
    desk.put_closure(closure_id, closure)
    desk.needs_replan = True
    if closure:
        repair(desk, _covered(desk, closure), Cause.CLOSED)


def _covered(desk: Desk, closure: Closure) -> set[str]:
    schedule = desk.schedule
    return {
        hold.case_id
        for block in schedule.blocks.values()
        if closure.first <= block.date + _LONGEST_BLOCK and block.date <= closure.last
        for hold in schedule.ledger.load(block.block_id).holds
        if any(closure.first <= on <= closure.last for on in deciding_dates(block, hold.place.date))
        and closure.reaches(
            schedule.entries[hold.case_id].case.surgeon or block.surgeon, block.room
        )
    }
