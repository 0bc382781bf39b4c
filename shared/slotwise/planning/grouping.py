"""Sorts a plan's moves into groups that must commit together, keeping each group small."""

from collections.abc import Mapping

from slotwise.domain import rules
from slotwise.domain.entry import Placement
from slotwise.domain.ledger import Hold, Ledger
from slotwise.domain.schedule import Schedule

Group = dict[str, Placement]


def group_moves(schedule: Schedule, places: Mapping[str, Placement]) -> list[Group]:
    """Groups that consent will accept in this order. A move that breaks a rule is left out.

    A move that needs a place which another gives up is joined with that other.
    """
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
        if id(group_of[case_id]) in admitted:
            continue
        parts = [group_of[case_id]]
        group = dict(parts[0])
        while breach := rules.check_offers(schedule, ledger, group):
            hold = ledger.hold(
                schedule.entries[breach.case_id].case, group[breach.case_id], is_offer=True
            )
            leaver = _leaver(ledger, hold, group, places)
            if leaver is None:
                break
            parts.append(group_of[leaver])
            group |= parts[-1]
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
    ledger: Ledger, hold: Hold, group: Group, places: Mapping[str, Placement]
) -> str | None:
    """A case outside the group that is giving up something which `hold` needs."""
    # The group's own moves may be what fills a limit that has room as the ledger stands.
    leaving = (
        rival.case_id
        for rival in (*ledger.in_the_way(hold), *ledger.rivals(hold))
        if rival.case_id not in group and places.get(rival.case_id, rival.place) != rival.place
    )
    return next(leaving, None)
