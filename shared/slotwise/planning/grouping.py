"""Sorts a plan's moves into groups that must commit together, keeping each group small."""

from collections.abc import Collection, Mapping, Sequence

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.holds import Hold
from slotwise.domain.ledger import Ledger
from slotwise.domain.schedule import Schedule

Group = dict[str, Placement]

# Linked cases count as one. Each answer that a group waits for can waste all the others.
MOST_PATIENTS = 4


def group_moves(schedule: Schedule, places: Mapping[str, Placement]) -> list[Group]:
    """Groups that consent will accept in this order. A move that breaks a rule is left out.

    A move that needs a place which another gives up is joined with that other.
    """
    return _group(schedule, places, places)


def may_be_offered(schedule: Schedule, group: Mapping[str, Placement]) -> bool:
    """Beyond linked cases, only a few patients are tied together, and only to make way."""
    patients = _patients(schedule, group)
    return patients <= 1 or (patients <= MOST_PATIENTS and bool(_giving_way(schedule, group)))


def for_now(schedule: Schedule, groups: Sequence[Group]) -> Sequence[Group]:
    """What can be offered of these groups. The other moves are left for a later plan.

    A move into a place that someone would merely leave waits until they have left it, and nobody
    is asked to give way to a move that waits.
    """
    tied = [group for group in groups if _patients(schedule, group) > 1]
    if not tied:
        return groups
    giving_way = {case_id for group in tied for case_id in _giving_way(schedule, group)}
    places = {case_id: place for group in groups for case_id, place in group.items()}
    return _group(schedule, places, giving_way, MOST_PATIENTS)


def _patients(schedule: Schedule, group: Collection[str]) -> int:
    if len(group) == 1:
        return 1
    return len({schedule.chain(c)[0].case_id for c in group if c in schedule.entries})


def _giving_way(schedule: Schedule, group: Mapping[str, Placement]) -> list[str]:
    """The booked patients who gain nothing by their move, and nor do those linked to them."""

    def gains(entry: Entry) -> bool:
        place = group.get(entry.case_id)
        return place is not None and (entry.booked_on is None or place.date < entry.booked_on)

    return [c for c in group if c in schedule.entries and not any(map(gains, schedule.chain(c)))]


def _group(
    schedule: Schedule,
    places: Mapping[str, Placement],
    leavers: Collection[str],
    most_patients: int | None = None,
) -> list[Group]:
    """Only `leavers` are waited for. Under a limit, they move only where they are waited for."""
    ledger = schedule.ledger.copy()
    group_of: dict[str, Group] = {}
    for case_id in places:
        if case_id not in group_of:
            chain = [entry.case_id for entry in schedule.chain(case_id)]
            linked = {member: places[member] for member in chain if member in places}
            group_of.update(dict.fromkeys(linked, linked))

    admitted: dict[int, Group] = {}
    # A case that trades in an offer frees its place at once, so those go first.
    for case_id in sorted(places, key=lambda case_id: not schedule.entries[case_id].offer):
        if id(group_of[case_id]) in admitted or (most_patients and case_id in leavers):
            continue
        parts = [group_of[case_id]]
        group = dict(parts[0])
        while breach := rules.check_offers(schedule, ledger, group):
            hold = ledger.hold(
                schedule.entries[breach.case_id].case, group[breach.case_id], is_offer=True
            )
            leaver = _leaver(ledger, hold, group, places, leavers)
            if leaver is None:
                break
            parts.append(group_of[leaver])
            group |= parts[-1]
            if most_patients and _patients(schedule, group) > most_patients:
                break
        else:
            for part in parts:
                admitted.pop(id(part), None)
            admitted[id(group)] = group
            for member, place in group.items():
                group_of[member] = group
                for old in ledger.holds_of(member):
                    if old.is_offer:
                        ledger.remove(old)
                ledger.take(schedule.entries[member].case, place, is_offer=True)
    return list(admitted.values())


def _leaver(
    ledger: Ledger,
    hold: Hold,
    group: Group,
    places: Mapping[str, Placement],
    leavers: Collection[str],
) -> str | None:
    """A case outside the group that is giving up something which `hold` needs."""
    # The group's own moves may be what fills a limit that has room as the ledger stands.
    leaving = (
        rival.case_id
        for rival in (*ledger.in_the_way(hold), *ledger.rivals(hold))
        if rival.case_id in leavers
        and rival.case_id not in group
        and places[rival.case_id] != rival.place
    )
    return next(leaving, None)
