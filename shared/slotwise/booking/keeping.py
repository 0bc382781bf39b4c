"""A place that a click has freed is not offered on until the click can no longer be a slip.

Planners know nothing of it. A move that needs the place is left out, and planned again later.
"""

import datetime as dt
from collections.abc import Callable, Sequence

from slotwise.booking.desk import Desk, handles
from slotwise.domain import rules
from slotwise.domain.decision import Move
from slotwise.domain.deeds import KeptPlace
from slotwise.messages.hospital import PlacesKept

KEPT_FOR = dt.timedelta(minutes=2)
# A case's id cannot begin with a space.
_KEPT = " kept"


@handles(PlacesKept)
def keep(desk: Desk, event: PlacesKept) -> None:
    deed, schedule = desk.horizon.deeds.get(event.event_id), desk.schedule
    if deed is None or deed.at + KEPT_FOR <= desk.now:
        return
    for entry in (snapshot.entry for snapshot in deed.cases):
        holds = schedule.ledger.holds_of(entry.case_id)
        for index, held in enumerate((entry.booking, entry.offer)):
            is_freed = held and all(hold.place != held.place for hold in holds)
            if held and is_freed and held.place.date > schedule.today:
                desk.horizon.kept[f"{index}/{entry.case_id}"] = KeptPlace(
                    case=entry.case,
                    place=held.place,
                    event_id=event.event_id,
                    until=deed.at + KEPT_FOR,
                )


def defers(desk: Desk, moves: Sequence[Move]) -> bool:
    """Whether only kept places stand in the way of this group."""
    schedule, ledger, kept = desk.schedule, desk.schedule.ledger, desk.horizon.kept
    places = {move.case_id: move.to for move in moves}
    others = {key: each for key, each in kept.items() if each.case.case_id not in places}
    if not (others and places.keys() <= schedule.entries.keys()):
        return False
    with ledger.without([_KEPT]):
        for each in others.values():
            ledger.take(each.case.model_copy(update={"case_id": _KEPT}), each.place, is_offer=False)
        if not rules.check_places(schedule, ledger, places):
            return False
    if rules.check_places(schedule, ledger, places):
        return False
    for key, each in others.items():
        wanted_by = tuple(sorted({*each.wanted_by, *places}))
        kept[key] = each.model_copy(update={"wanted_by": wanted_by})
    return True


def let_go(desk: Desk, has_ended: Callable[[KeptPlace], bool]) -> None:
    for key in [key for key, kept in desk.horizon.kept.items() if has_ended(kept)]:
        desk.replan_cases(desk.horizon.kept.pop(key).wanted_by)
