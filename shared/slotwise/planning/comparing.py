"""Has two planners decide the same cases from the same state, and measures what each would do."""

import datetime as dt
from collections import Counter
from collections.abc import Collection, Container, Mapping, Sequence
from statistics import fmean

from slotwise.domain import rules
from slotwise.domain.decision import Draft
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import PlannerName
from slotwise.domain.shadow import SOON_DAYS, URGENCY_NAMES, Comparison, Difference, Side


def reopened(schedule: Schedule, accepted: Container[str | None]) -> Schedule:
    """A copy without the open offers, and without the bookings made by the `accepted` ones.

    On the list as it stands, its own planner has decided everything, and another would have
    nothing to say. A date that could not be given again, as for want of notice, stays.
    """
    entries, undone = schedule.entries, dict[str, Entry]()
    for case_id, entry in entries.items():
        is_recent = entry.booking and entry.booking.offer_id in accepted and not entry.case.pinned
        if (place := entry.place) is None or not (entry.offer or is_recent):
            continue
        bare = entry.model_copy(update={"offer" if entry.offer else "booking": None})
        is_barred = rules.cannot_move(schedule, bare) or rules.cannot_offer(
            schedule, bare, place.date
        )
        if not is_barred and place.block_id not in schedule.locked:
            undone[case_id] = bare

    def is_tied_to_one_that_stays(case_id: str) -> bool:
        offer = entries[case_id].offer
        tied = (*schedule.chain(case_id), *map(entries.get, offer.partners if offer else ()))
        return any(other and other.place and other.case_id not in undone for other in tied)

    while staying := list(filter(is_tied_to_one_that_stays, undone)):
        for case_id in staying:
            del undone[case_id]
    start = schedule.copy()
    for case_id in sorted(undone):
        start.put_entry(undone[case_id])
    return start


class Proposal:
    """The list as it would be if every patient accepted one planner's draft."""

    def __init__(self, start: Schedule, planner: PlannerName, draft: Draft) -> None:
        moves = [move for group in draft.groups for move in group]
        decisions = [each.decision for each in moves] + [each.decision for each in draft.unplaced]
        self._start, self._planner, self._held = start, planner, draft.held
        self._weights = next((decision.weights for decision in decisions), None)
        self.moved = {move.case_id for move in moves}
        self._places: dict[str, Placement] = {
            case_id: place for case_id, entry in start.entries.items() if (place := entry.place)
        } | {move.case_id: move.to for move in moves}

    def date(self, case_id: str) -> dt.date | None:
        return place.date if (place := self._places.get(case_id)) else None

    def side(self, both_dated: Mapping[int, Sequence[Entry]]) -> Side:
        start, places, measures = self._start, self._places, dict[str, float | None]()
        undated = Counter(start.entries[c].case.urgency for c in start.waiting - places.keys())
        for urgency, name in URGENCY_NAMES.items():
            waits = [(places[e.case_id].date - e.case.listed).days for e in both_dated[urgency]]
            measures[f"{name}_wait_days"] = fmean(waits) if waits else None
            measures[f"{name}_undated_cases"] = undated[urgency]

        after_horizon = start.last_date + dt.timedelta(days=1)
        loads, blocks = Counter[str](), start.horizon_blocks()
        for case_id, place in places.items():
            if block := start.blocks.get(place.block_id):
                loads[block.block_id] += block.size_of(start.entries[case_id].case)
        near = [block for block in blocks if (block.date - start.today).days <= SOON_DAYS]
        booked = ((places[c].date, start.entries[c].booked_on) for c in self.moved)
        shifts = [(date - was).days for date, was in booked if was]
        measures |= {
            "overdue_cases": sum(
                (self.date(c) or after_horizon) > entry.due for c, entry in start.entries.items()
            ),
            "week_filled_ratio": _share(near, loads),
            "filled_ratio": _share(blocks, loads),
            "held_ratio": _share(blocks, self._held),
            "brought_forward_cases": sum(days < 0 for days in shifts),
            "postponed_cases": sum(days > 0 for days in shifts),
        }
        return Side(planner=self._planner, weights=self._weights, measures=measures)


def _share(blocks: Collection[Block], amounts: Mapping[str, int]) -> float | None:
    """Of the blocks' limits. Where some count cases and others minutes, each block weighs alike."""
    if not (blocks := [block for block in blocks if block.limit]):
        return None
    shares = [min(1, amounts.get(block.block_id, 0) / block.limit) for block in blocks]
    is_one_unit = len({block.unit for block in blocks}) == 1
    return fmean(shares, [block.limit for block in blocks] if is_one_unit else None)


def compare(
    start: Schedule, live: Proposal, shadow: Proposal, now: dt.datetime
) -> tuple[Comparison, list[Difference]]:
    """The differences begin with the most urgent, and among those the farthest apart."""
    # A mean over each planner's own patients would flatter the one that leaves the hard ones out,
    # and a mean over only those who move would let either choose whom it is judged on.
    both_dated: dict[int, list[Entry]] = {urgency: [] for urgency in URGENCY_NAMES}
    differences = []
    for _, entry in sorted(start.entries.items()):
        ours, theirs = live.date(entry.case_id), shadow.date(entry.case_id)
        if ours and theirs:
            both_dated[entry.case.urgency].append(entry)
        if ours != theirs:
            differences.append(
                Difference(
                    case_id=entry.case_id,
                    urgency=entry.case.urgency,
                    due=entry.due,
                    booked=entry.booked_on,
                    live=ours,
                    shadow=theirs,
                )
            )
    never = start.last_date + dt.timedelta(days=1)
    differences.sort(key=lambda d: (-d.urgency, -abs((d.live or never) - (d.shadow or never))))
    comparison = Comparison(
        at=now,
        date=start.today,
        live=live.side(both_dated),
        shadow=shadow.side(both_dated),
        cases=len(start.waiting | live.moved | shadow.moved),
        differing=len(differences),
        both_dated={f"{URGENCY_NAMES[u]}_wait_days": len(each) for u, each in both_dated.items()},
    )
    return comparison, differences
