"""The other dates that a patient may take in their turn, and taking one."""

import datetime as dt
from collections.abc import Iterator
from itertools import islice

from slotwise.booking import offers
from slotwise.booking.desk import Desk, handles
from slotwise.domain import rules
from slotwise.domain.entry import Booking, Entry, Placement
from slotwise.domain.errors import Rejected
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Cause, Rule
from slotwise.messages.patients import DateChosen
from slotwise.planning.sketch import Chain, Sketch, is_held, used
from slotwise.runtime.horizon import Horizon

USUAL_CHOICES = 3
# A patient who has let this many places go chooses no more.
MOST_CHANGES = 3
# A case's id cannot begin with a space.
_PROMISED = " promised"


def _count(schedule: Schedule) -> int:
    settings = schedule.settings
    if settings.choices is None:
        return USUAL_CHOICES if settings.approval == "auto" else 0
    return settings.choices


def _unanswered(entry: Entry) -> Entry:
    return entry.model_copy(update={"offer": None}) if entry.offer else entry


def may_choose(schedule: Schedule, entry: Entry) -> bool:
    """Only one whose turn has come may, and only if nobody else's date depends on theirs."""
    return bool(
        _count(schedule)
        and entry.place
        and entry.given_up < MOST_CHANGES
        and not (entry.booking and entry.booking.override == "clinical_need")
        and not (schedule.is_linked(entry) or (entry.offer and entry.offer.partners))
        and not rules.cannot_move(schedule, _unanswered(entry))
    )


def open_places(horizon: Horizon, case_id: str) -> list[Placement]:
    """A place on each of the nearest dates that the patient may take, in order of date."""
    schedule = horizon.schedule
    entry, count = schedule.entries[case_id], _count(schedule)
    if not may_choose(schedule, entry):
        return []
    # Days away only thin these out, so that giving more of them uncovers no further dates.
    nearest = islice(_Search(horizon, entry).places(), 2 * count)
    suiting = [p for p in nearest if not rules.cannot_attend(entry.case, p.date, schedule)]
    return sorted(suiting[:count], key=lambda place: place.date)


class _Search:
    def __init__(self, horizon: Horizon, entry: Entry) -> None:
        self._schedule = schedule = horizon.schedule
        self._entry, self._held = entry, horizon.held.value.by_block
        self._own = entry.booked_on or (entry.offer.place.date if entry.offer else schedule.today)
        self._sketch = Sketch(schedule)
        promised = [(kept.case, kept.place) for _, kept in sorted(horizon.kept.items())]
        for move in (move for group in horizon.pending_groups() for move in group.moves):
            if (
                other := schedule.entries.get(move.case_id)
            ) and move.to.block_id in schedule.blocks:
                promised.append((other.case, move.to))
        for case, place in promised:
            if case.case_id != entry.case_id:
                stand_in = case.model_copy(update={"case_id": _PROMISED})
                self._sketch.ledger.take(stand_in, place, is_offer=False)
        # Those with no date first, as they are the likeliest to have a claim.
        ahead = (each for each in schedule.entries.values() if self._is_ahead(each))
        self._ahead = sorted(ahead, key=self._date_of, reverse=True)

    def places(self) -> Iterator[Placement]:
        entry, own = self._entry, self._own
        # As if it had no date, since a later one that is asked for is no postponement.
        case = entry.case.model_copy(update={"unavailable": ()})
        asking = entry.model_copy(update={"offer": None, "booking": None, "case": case})
        seen = {place.date for place in (entry.booked, entry.place) if place}
        for block in sorted(self._schedule.horizon_blocks(), key=lambda b: abs(b.date - own)):
            if block.date in seen or not (place := self._fit((asking,), block)):
                continue
            if place.date not in seen and self._is_in_time(place) and self._is_in_turn(block):
                seen.add(place.date)
                yield place

    def _is_ahead(self, other: Entry) -> bool:
        settings, case = self._schedule.settings, self._entry.case
        heavier = settings.weight(other.case) - settings.weight(case)
        is_overdue = other.due <= self._schedule.today < self._entry.due
        is_comparable = heavier == 0 or settings.planner == "fifo"
        return heavier > 0 or is_overdue or (is_comparable and other.case.turn < case.turn)

    @staticmethod
    def _date_of(entry: Entry) -> dt.date:
        return entry.place.date if entry.place else dt.date.max

    def _fit(self, chain: Chain, block: Block) -> Placement | None:
        """Within the block's target, and outside any room that is held for urgent patients."""
        ledger = self._sketch.ledger
        cases = [entry.case for entry in chain]
        if used(ledger, block) + sum(map(block.size_of, cases)) > block.aim:
            return None
        held = self._held.get(block.block_id)
        if held and is_held(ledger, block, cases, held):
            return None
        places = self._sketch.fit(chain, block)
        return None if isinstance(places, Rule) else places[0]

    def _is_in_time(self, place: Placement) -> bool:
        """Nobody chooses their way past a due date, and a severe case gets no later still."""
        entry = self._entry
        is_late_anyway = self._own > entry.due and not self._schedule.settings.is_severe(entry.case)
        return is_late_anyway or place.date <= max(self._own, entry.due)

    def _is_in_turn(self, block: Block) -> bool:
        """Nobody ahead could use the room: to have a date at all, or not to be overtaken."""
        schedule = self._schedule
        for other in self._ahead:
            if other.place and not block.date < min(self._own, other.place.date):
                break
            if rules.mismatch(other.case, block, schedule.edition):
                continue
            if self._fit(tuple(map(_unanswered, schedule.chain(other.case_id))), block):
                return False
        return True


@handles(DateChosen)
def choose(desk: Desk, event: DateChosen) -> None:
    entry = desk.open_case(event.case_id)
    places = {place.date: place for place in open_places(desk.horizon, entry.case_id)}
    if event.date not in places:
        raise Rejected("this date is not among those that are open to the patient")
    left = sorted({place.date for place in (entry.booked, entry.place) if place})
    offers.close_offer(desk, entry.case_id, Cause.OVERRIDDEN)
    desk.asked.add(entry.case_id)
    offers.book(
        desk,
        entry.case_id,
        Booking(place=places[event.date], revision=entry.case.revision, override="patient_request"),
        cause=Cause.OVERRIDDEN,
        declined=(*entry.declined, *left),
        postponements=entry.postponements,
    )
    desk.needs_replan = True
