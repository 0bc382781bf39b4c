"""What would bring a case forward, found by trying each change on a copy of the list."""

import datetime as dt
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.entry import Entry
from slotwise.domain.records import NOMINAL_MINUTES
from slotwise.domain.rules import cannot_offer, mismatch
from slotwise.domain.values import DAY, Record
from slotwise.explaining.asking.dates import Span
from slotwise.explaining.likely import likely_in
from slotwise.explaining.queues import Queue
from slotwise.messages import hospital
from slotwise.messages.envelope import Payload
from slotwise.planning.giving_way import Way, Ways
from slotwise.planning.grouping import for_now, group_moves
from slotwise.planning.lookahead import gaps
from slotwise.planning.planner import Problem, create_planner
from slotwise.planning.room import Room
from slotwise.runtime.horizon import Horizon

Change = Literal[
    "review", "ready", "unpin", "short_notice", "any_day", "other_surgeon", "urgent", "extra_block"
]
# What a patient could do, and so may be told of.
PATIENTS_OWN: tuple[Change, ...] = ("short_notice", "any_day")

# A likely date that moves by less is within its own noise.
_LEAST_GAIN = 3 * DAY
_WAYS_LOOKED_AT = 50
# One block makes no odds in a longer queue, and would cost a second plan of it all.
_MOST_FOR_A_BLOCK = 3000


class Tried(Record):
    change: Change
    helps: bool
    offered: dt.date | None = Field(description="The date that the planner then proposed.")
    likely: dt.date | None = Field(description="The likely date then, if it proposed none.")
    block_date: dt.date | None = Field(None, description="Of the extra block.")
    surgeon: str | None = Field(None, description="The colleague with the shortest queue.")
    postponed: tuple[str, ...] = Field((), description="Who would be asked to give way.")


class Giver(Record):
    case_id: str
    to: dt.date | None
    late: bool
    spared: bool = Field(description="Has refused to give way, or may not be postponed again.")


class ByHand(Record):
    """A booking by override, which consent accepted on the copy."""

    date: dt.date
    block_id: str
    givers: tuple[Giver, ...]


class Trials:
    """An open offer counts as accepted, as nothing else is planned for a case until then."""

    def __init__(self, horizon: Horizon, case_id: str) -> None:
        self._case_id = case_id
        self._start = Rehearsal(horizon)
        if (offer := self._entry.offer) and not offer.partners:
            self._start.apply(hospital.OfferAccepted(case_id=case_id, offer_id=offer.offer_id))
        drafted = (move for group in horizon.pending.values() for move in group.moves)
        self._place = next((m.to for m in drafted if m.case_id == case_id), self._entry.place)
        self._queue = Queue(self._start.schedule, self._entry)
        self.present = self._place.date if self._place else likely_in(self._queue).date

    @property
    def _entry(self) -> Entry:
        return self._start.schedule.entries[self._case_id]

    def changes(self, only: tuple[Change, ...] | None = None) -> Iterator[Tried]:
        """One planner serves them all, so that only the first and a new block cost a whole plan."""
        rehearsal, room = Rehearsal(self._start.horizon), None
        planner = create_planner(rehearsal.schedule.settings.planner)
        reach = {self._case_id}
        for change, event in self._candidates():
            if (only and change not in only) or rehearsal.apply(event, change).refusal:
                continue
            schedule, block = rehearsal.schedule, None
            if isinstance(event, hospital.BlockSet):
                block, room, reach = event, None, {self._case_id}
            queue = Queue(schedule, schedule.entries[self._case_id])
            reach.update(other.case_id for other in queue.rivals)
            changed = frozenset({self._case_id}) if room else None
            room = room or Room(schedule)
            plan = planner.plan(Problem(schedule, 0, changed, frozenset(reach), room))
            groups = for_now(schedule, group_moves(schedule, plan.places))
            group = next((each for each in groups if self._case_id in each), {})
            offered = group[self._case_id].date if group else None
            likely = None if offered or self._place else likely_in(queue).date
            yield Tried(
                change=change,
                helps=self._is_gain(offered, DAY) or self._is_gain(likely, _LEAST_GAIN),
                offered=offered,
                likely=likely,
                block_date=block.date if block else None,
                surgeon=queue.entry.case.surgeon if change == "other_surgeon" else None,
                postponed=tuple(
                    case_id
                    for case_id, to in sorted(group.items())
                    if to.date > (schedule.entries[case_id].booked_on or dt.date.max)
                ),
            )
            if not block and rehearsal.apply(hospital.EventUndone(event_id=change)).refusal:
                rehearsal, room = Rehearsal(self._start.horizon), None

    def by_hand(self, span: Span | None = None) -> list[ByHand]:
        """The soonest free place, and a sooner one for which nobody more urgent would move."""
        schedule, entry = self._start.schedule, self._entry
        if span:
            schedule, first = schedule.copy(), max(span.first, entry.case.earliest or span.first)
            case = entry.case.model_copy(update={"earliest": first})
            schedule.put_entry(entry.model_copy(update={"case": case}))
        ways = [
            way
            for way in Ways(schedule).for_case(self._case_id, _WAYS_LOOKED_AT)
            if (way.place.date <= span.last if span else self._is_gain(way.place.date, DAY))
            and all(giver.entry.case.urgency <= entry.case.urgency for giver in way.givers)
        ]
        ways.sort(key=lambda way: way.place.date)
        free = next(filter(None, (self._booked(way) for way in ways if not way.givers)), None)
        taken = [way for way in ways if way.givers and not (free and free.date <= way.place.date)]
        taken.sort(key=lambda way: any(g.is_spared or not g.to for g in way.givers))
        return [each for each in (free, next(filter(None, map(self._booked, taken)), None)) if each]

    def _is_gain(self, date: dt.date | None, least: dt.timedelta) -> bool:
        return date is not None and (self.present is None or date + least <= self.present)

    def _booked(self, way: Way) -> ByHand | None:
        rehearsal = Rehearsal(self._start.horizon)
        moves = [*((g.entry.case_id, g.to) for g in way.givers), (self._case_id, way.place)]
        # Whoever gives way may be going to the place that the case leaves.
        leaving = [(self._case_id, None)] if way.givers and self._entry.booking else []
        for case_id, to in (*leaving, *moves):
            event = (
                hospital.BookingOverridden(case_id=case_id, block_id=to.block_id, reason="other")
                if to
                else hospital.BookingCancelled(case_id=case_id, by="hospital")
            )
            if rehearsal.apply(event).refusal:
                return None
        givers = tuple(
            Giver(
                case_id=entry.case_id,
                to=to.date if to else None,
                late=to is not None and to.date > entry.due,
                spared=is_spared,
            )
            for entry, to, is_spared in way.givers
        )
        return ByHand(date=way.place.date, block_id=way.place.block_id, givers=givers)

    def _candidates(self) -> Iterator[tuple[Change, Payload]]:
        schedule, entry = self._start.schedule, self._entry
        case, today, settings = entry.case, schedule.today, schedule.settings

        def changed(**fields: Any) -> Payload:
            return hospital.CaseChanged(case_id=case.case_id, **fields)

        # While one of these three holds, nothing else can help.
        if entry.review:
            yield "review", hospital.CaseReviewed(case_id=case.case_id)
        elif not case.ready:
            yield "ready", changed(ready=True)
        elif case.pinned and entry.booking:
            yield "unpin", changed(pinned=False)
        else:
            if not case.short_notice:
                yield "short_notice", changed(short_notice=True)
            if case.preferred or any(last > today for _, last in case.unavailable):
                yield "any_day", changed(preferred=(), unavailable=())
            if colleague := self._colleague():
                yield "other_surgeon", changed(surgeon=colleague)
            if case.urgency < 3 and settings.planner != "fifo":
                yield "urgent", changed(urgency=3)
            if block := self._extra_block():
                yield "extra_block", block

    def _colleague(self) -> str | None:
        """Of those whose blocks would suit the case, the one with least work for their time."""
        schedule, case = self._start.schedule, self._entry.case
        anyones = case.model_copy(update={"surgeon": None})
        time, work = Counter[str](), Counter[str | None]()
        for block in schedule.horizon_blocks() if case.surgeon else ():
            if block.surgeon and block.surgeon != case.surgeon and not mismatch(anyones, block):
                time[block.surgeon] += gaps.size(schedule, block)
        for entry in schedule.entries.values():
            work[entry.case.surgeon] += entry.case.minutes or NOMINAL_MINUTES
        return min(sorted(+time), key=lambda name: work[name] / time[name], default=None)

    def _extra_block(self) -> hospital.BlockSet | None:
        """Like the longest that suits the case, on the first working day that could be offered."""
        schedule, entry = self._start.schedule, self._entry
        queue = self._queue
        # The agents play the whole list again, whomever a block concerns.
        planned = schedule.entries if schedule.settings.planner == "mappo" else queue.rivals
        if len(planned) > _MOST_FOR_A_BLOCK:
            return None
        case, blocks = entry.case, queue.blocks
        if blocks:
            longest = max(blocks, key=lambda block: (block.minutes or 0, block.cases or 0))
            like = dict(longest) | {"room": None}
        else:
            like = {"cases": 1, "surgeon": case.surgeon, "specialty": case.specialty}
        if case.minutes and case.minutes > (like.get("minutes") or case.minutes):
            like |= {"minutes": case.minutes, "target": None}
        # A surgeon cannot be in two theatres at once.
        busy = {block.date for block in blocks if block.surgeon}
        for day in range(1, schedule.settings.horizon_days + 1):
            is_open = not cannot_offer(schedule, entry, date := schedule.today + day * DAY)
            is_working = date.weekday() < 5 and not schedule.closures.bar(case.surgeon, None, date)
            if is_open and is_working and date not in busy and self._is_gain(date, DAY):
                return hospital.BlockSet(**like | {"block_id": "one more, on trial", "date": date})
        return None
