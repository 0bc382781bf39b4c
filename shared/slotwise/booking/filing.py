"""What each import said of a case, and what a person has checked. Neither changes a booking."""

from slotwise.booking.desk import Desk, handles
from slotwise.domain.filing import FLAG_TEXTS, Filed, Flag, Query, fingerprint
from slotwise.messages import hospital

_CHECKS_KEPT = 20


@handles(hospital.FileRead)
def remember(desk: Desk, read: hospital.FileRead) -> None:
    horizon = desk.horizon
    for case_id, said in sorted(read.said.items()):
        if case_id in horizon.entries:
            horizon.filed[case_id] = Filed(said=said)
    for case_id, flag in sorted(read.flags.items()):
        if case_id in horizon.entries:
            _flag(desk, case_id, flag)


def _flag(desk: Desk, case_id: str, flag: Flag | None) -> None:
    old = desk.horizon.queries.get(case_id, Query())
    if flag != old.flag:
        was, now = (each and fingerprint(FLAG_TEXTS[each]) for each in (old.flag, flag))
        checked = tuple(each for each in old.checked if each != was or was == now)
        _store(desk, case_id, Query(flag=flag, checked=checked))


def _store(desk: Desk, case_id: str, query: Query) -> None:
    desk.horizon.queries[case_id] = query
    if not (query.flag or query.checked):
        del desk.horizon.queries[case_id]
    if desk.schedule.entries[case_id].queried != query.stops_offers:
        desk.update(case_id, queried=query.stops_offers)
        desk.needs_replan = True


@handles(hospital.CaseChecked)
def check(desk: Desk, event: hospital.CaseChecked) -> None:
    desk.open_case(event.case_id)
    old = desk.horizon.queries.get(event.case_id, Query())
    checked = tuple(dict.fromkeys((*old.checked, *event.doubts)))[-_CHECKS_KEPT:]
    _store(desk, event.case_id, Query(flag=old.flag, checked=checked))
