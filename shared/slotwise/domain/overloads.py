"""After a limit has fallen: who is over it, and the fewest who could give way."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from slotwise.domain.holds import Key
from slotwise.domain.rulebook.shapes import Quota, Timeline
from slotwise.domain.schedule import Schedule

# By case, what it would free of each pool that is over its limit.
_Relief = Mapping[str, Counter[Key]]


def fewest_to_release(schedule: Schedule, name: str, *, offers: bool) -> list[str]:
    """The cases whose bookings, or else whose offers, must go to keep the pools of this name.

    Pinned and severe cases go only where no others will do. Of as many cases, the less pressing
    go. An operation of today or before is left to the people on the spot.
    """
    excess, relief = _overloads(schedule, name, offers)

    def is_protected(case_id: str) -> tuple[bool, bool]:
        case = schedule.entries[case_id].case
        return case.pinned, schedule.settings.is_severe(case)

    def claim(case_id: str) -> tuple[tuple[bool, bool], int, int, int, int]:
        entry = schedule.entries[case_id]
        listed, serial = entry.case.turn
        weight = schedule.settings.weight(entry.case)
        return is_protected(case_id), weight, -entry.due.toordinal(), -listed.toordinal(), -serial

    ranked = sorted(relief, key=claim)
    chosen: list[str] = []
    # Date by date, the stay that frees most of what is still to be freed.
    for key in sorted(excess, key=lambda key: str(key[1][1])):
        while (left := _left(excess, relief, chosen))[key]:
            able = (c for c in ranked if relief[c][key] and c not in chosen)
            chosen.append(min(able, key=lambda c: (is_protected(c), -(relief[c] & left).total())))
    # Then each is spared if the others suffice, or if someone less pressing would do as well.
    for case_id in sorted(chosen, key=claim, reverse=True):
        chosen.remove(case_id)
        if left := _left(excess, relief, chosen):
            chosen.append(next(c for c in ranked if c not in chosen and not left - relief[c]))
    return sorted(chosen)


def _overloads(schedule: Schedule, name: str, offers: bool) -> tuple[Counter[Key], _Relief]:
    """By how much each pool is over its limit, as far as anyone's going could mend that."""
    excess: Counter[Key] = Counter()
    relief: dict[str, Counter[Key]] = defaultdict(Counter)
    for key, load in schedule.ledger.drawing_on(name).items():
        quota, pool = key
        if not isinstance(quota, Quota) or (limit := quota.limit(schedule, pool)) is None:
            continue
        booked, offered = Counter[str](), Counter[str]()
        for hold in load.holds:
            (offered if hold.is_offer else booked)[hold.case_id] += hold.amounts[key]
        # A patient who moves gives up the old place, so only what the offer adds counts.
        added = offered - booked if offers else Counter()
        if (over := booked.total() + added.total() - limit) > 0:
            excess[key] = over
            for case_id, amount in (added if offers else booked).items():
                entry = schedule.entries.get(case_id)
                if entry and (offers or (entry.booked_on or schedule.today) > schedule.today):
                    relief[case_id][key] = amount
    return excess & sum(relief.values(), Counter()), relief


def _left(excess: Counter[Key], relief: _Relief, chosen: list[str]) -> Counter[Key]:
    left = excess.copy()
    for case_id in chosen:
        left.subtract(relief[case_id])
    return +left


def crowding_the_clock(schedule: Schedule, name: str) -> set[str]:
    """The cases after today that are on a line of this name when it may have too many."""
    ledger, found = schedule.ledger, set()
    for (timeline, _), load in ledger.drawing_on(name).items():
        if not isinstance(timeline, Timeline):
            continue
        for hold in load.holds:
            span, date = hold.spans[timeline], hold.place.date
            together = ledger.on_line(timeline, name, span.begin, span.end)
            units = sum(other.spans[timeline].lines.count(name) for other in together)
            if date > schedule.today and units > timeline.limit(schedule, name, date):
                found.add(hold.case_id)
    return found
