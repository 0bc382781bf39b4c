"""Sorts a plan's moves into groups that must commit together, keeping each group small."""

from collections.abc import Mapping

from slotwise.domain import rules
from slotwise.domain.entry import Placement
from slotwise.domain.ledger import Hold, Ledger, hold_of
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
            hold = _offer_hold(schedule, breach.case_id, group[breach.case_id])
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
                ledger.add(_offer_hold(schedule, member, place))
    return list(admitted.values())


def _offer_hold(schedule: Schedule, case_id: str, place: Placement) -> Hold:
    block = schedule.blocks.get(place.block_id)
    return hold_of(schedule.entries[case_id].case, place, block, is_offer=True)


def _leaver(
    ledger: Ledger, hold: Hold, group: Group, places: Mapping[str, Placement]
) -> str | None:
    """A case outside the group that is giving up something which `hold` needs."""
    leaving = [
        rival
        for rival in ledger.rivals(hold)
        if rival.case_id not in group and places.get(rival.case_id, rival.place) != rival.place
    ]
    first = min(leaving, key=lambda rival: not _overlap(hold, rival), default=None)
    return first.case_id if first else None


def _overlap(one: Hold, other: Hold) -> bool:
    begin, other_begin = one.place.start_minute, other.place.start_minute
    if begin is None or other_begin is None:
        return False
    return begin < other_begin + other.minutes and other_begin < begin + one.minutes
