"""A round of the hospital game on a real list: blocks are called in order of date."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from slotwise.domain.decision import Choice
from slotwise.domain.entry import Placement
from slotwise.domain.vocabulary import Rule
from slotwise.marl.hospital import bidding
from slotwise.marl.hospital.bidding import MOST_BIDDERS, NO_DAY, NOBODY
from slotwise.marl.preferences import EditPreference
from slotwise.marl.weights import WeightSet
from slotwise.planning.lookahead.diary import ALL, Diary
from slotwise.planning.lookahead.making_way import MakingWay
from slotwise.planning.mappo.bidders import Bidder
from slotwise.planning.mappo.floors import Floor
from slotwise.planning.mappo.traces import Traces
from slotwise.planning.objective import Objective
from slotwise.planning.sketch import used

_BY_THE_GUARD = Choice(decided_by="guard")
# A patient is taken to prefer a chosen weekday to another that is up to this many days earlier,
# divided by the case's weight.
PREFERENCE_DAYS = 6
# The guard keeps a promised date once the last block in time is this near to being out of reach.
_LAST_CHANCE_DAYS = 7


@dataclass
class _Call:
    floor: Floor
    at: int
    column: int
    # Those who have won the block, and whom the ledger then refused.
    refused: set[int] = field(default_factory=set)
    # Somebody who has no date could have had it.
    is_passed_over: bool = False


class Round:
    def __init__(
        self, diary: Diary, objective: Objective, weights: WeightSet, edits: EditPreference | None
    ) -> None:
        self._edits = edits
        self._diary, self._objective, self._agents = diary, objective, weights.agents
        self._traces = Traces(diary.room, weights)
        # The floor in whose queue each bidder is counted.
        self.counted_by: dict[Bidder, Floor] = {}
        self._choices: dict[Bidder, tuple[Floor, Choice]] = {}
        self._overruled: dict[Bidder, dict[str, object]] = {}

    def run(self, floors: Sequence[Floor]) -> dict[str, Choice]:
        calls = [_Call(f, at, column) for f in floors for at, column in enumerate(f.columns)]
        calls.sort(key=lambda call: call.column)
        everyone = {bidder: floor for floor in floors for bidder in floor.queue}
        for bidder, floor in everyone.items():
            self._join_booked_leader(floor, bidder)
        for call in calls:
            if call.floor.severe:
                self._hold(call, severe=True)
        self._make_way(floors, [bidder for bidder in everyone if bidder.is_severe])
        last_chances = self._last_chances(list(everyone))
        for call in calls:
            for bidder in last_chances.get(call.column, ()):
                if _is_late(bidder) and (places := self._fit(bidder, call.column)):
                    self._seat(call.floor, bidder, places, _BY_THE_GUARD)
            self._hold(call, severe=False)
        for call in calls:
            if call.is_passed_over:
                self._mark_held(call)
        return self._explained()

    def _hold(self, call: _Call, *, severe: bool) -> None:
        """Call the block again and again, until nobody bids."""
        floor, queue, call.is_passed_over = call.floor, call.floor.queue, False
        while seats := self._seats(call, severe=severe):
            floor.refresh(call.at)
            features = floor.features(call.at, seats)
            bids = self._agents.bids(features, np.array([queue[i].category for i in seats]))
            bidders, day = [queue[index] for index in seats], floor.sessions[call.at].day
            self._traces.note(bidders, day, features, bids)
            winner = int(bids.argmax()) if bids.max() > 0 else NOBODY
            seat = bidding.guard(floor.outlook, day, queue, seats, len(seats), winner)
            if seat == NOBODY:
                call.is_passed_over = any(
                    queue[index].placed == NO_DAY for index in floor.able(call.at, severe=False)
                )
                return
            if places := self._fit(bidder := bidders[seat], call.column):
                self._traces.won(bidder, bidding.front_due(queue, seats, len(seats)))
                choice = Choice(decided_by="agent") if seat == winner else _BY_THE_GUARD
                self._seat(floor, bidder, places, choice)
                floor.refresh(call.at)
            else:
                call.refused.add(seats[seat])
                if seat == winner:
                    self._note_refusal(bidder, call.column)

    def _seats(self, call: _Call, *, severe: bool) -> list[int]:
        diary, floor, count = self._diary, call.floor, 0
        block, rules = diary.room.blocks[call.column], diary.room.rules
        load = used(diary.sketch.ledger, block)
        # Only a severe case passes a target, or one that no block's target would take.
        to_aim = block.aim - load if load and not severe and block.aim < block.limit else ALL
        turnover, seats = diary.schedule.settings.turnover_minutes, [0] * MOST_BIDDERS
        fits: dict[Hashable, bool] = {}
        bidding.open_call(floor.outlook)
        for index in floor.able(call.at, severe=severe):
            bidder = floor.queue[index]
            if not (claim := bidder.claim) or bidder.slot - turnover > to_aim:
                continue
            if index in call.refused:
                continue
            if bidder.has_needs or call.refused:
                kind = (
                    bidder.before,
                    bidder.lane,
                    *(rules.capacity_key(e.case) for e in claim.chain),
                )
                if kind not in fits or claim.placed_day is not None:
                    fits[kind] = self._fit(bidder, call.column) is not None
                if not fits[kind]:
                    continue
            is_choosy = claim.chain[0].case.preferred or (self._edits and not severe)
            if is_choosy and self._would_rather_wait(bidder, call.column):
                continue
            count, is_all = bidding.admit(floor.outlook, bidder, index, seats, count)
            if is_all:
                break
        return seats[:count]

    def _would_rather_wait(self, bidder: Bidder, column: int) -> bool:
        """For a later day in time, which has room and is liked enough better to be worth it."""
        diary, days = self._diary, self._diary.room.days
        day = int(days[column])
        if not (claim := bidder.claim) or not (against := self._against(bidder, day)):
            return False
        before = min(day + int(against / bidder.weight), bidder.due) + 1
        later = diary.columns_for(claim, any_room=True, before=min(before, bidder.before))
        return any(
            bidder.weight * (days[other] - day) + self._against(bidder, days[other]) <= against
            and diary.fit(claim, other)
            for other in later[days[later] > day].tolist()
        )

    def _against(self, bidder: Bidder, day: int) -> float:
        """How much the patient and the coordinator dislike the day, in days at weight 1."""
        date, claim = self._diary.room.dates[day], bidder.claim
        days: float = PREFERENCE_DAYS if claim and not claim.chain[0].case.prefers(date) else 0
        # A habit of the coordinator's is no reason to leave a theatre empty.
        if self._edits and not bidder.is_severe and day > bidder.notice + _LAST_CHANCE_DAYS // 2:
            days += self._edits.days_against(bidder.category, date.weekday(), day)
        return days

    def _fit(self, bidder: Bidder, column: int) -> list[Placement] | None:
        places = self._diary.fit(bidder.claim, column) if bidder.claim else None
        return places if places and self._diary.room.day(places[0].date) < bidder.before else None

    def _note_refusal(self, bidder: Bidder, column: int) -> None:
        block = self._diary.room.blocks[column]
        rule = bidder.claim and self._diary.sketch.fit(bidder.claim.chain, block)
        if isinstance(rule, Rule):
            self._overruled[bidder] = {"bid": block.date, "overruled_by": rule}

    def _seat(self, floor: Floor, bidder: Bidder, places: list[Placement], choice: Choice) -> None:
        assert bidder.claim
        self._diary.put(bidder.claim.chain, places)
        self._choices[bidder] = floor, choice
        self._move(bidder, self._diary.room.day(places[0].date))

    def _move(self, bidder: Bidder, day: int) -> None:
        outlook = self.counted_by[bidder].outlook
        bidding.tally(outlook, bidder, -1)
        bidder.placed, bidder.before = day, 0
        bidding.tally(outlook, bidder, 1)

    def _join_booked_leader(self, floor: Floor, bidder: Bidder) -> None:
        """A case that follows a booked one has no day to choose, unless both must move."""
        claim, diary = bidder.claim, self._diary
        if claim and claim.is_waiting and (booked := claim.chain[0].booked):
            places = diary.sketch.fit(claim.chain, diary.schedule.blocks[booked.block_id])
            if not isinstance(places, Rule):
                self._seat(floor, bidder, places, _BY_THE_GUARD)

    def _make_way(self, floors: Sequence[Floor], severe: Sequence[Bidder]) -> None:
        diary = self._diary
        step, before = (
            MakingWay(self._objective, diary.sketch, _is_never),
            dict(diary.sketch.places),
        )
        for bidder in sorted(severe, key=lambda bidder: bidder.turn):
            if bidder.claim and step.help(bidder.claim.chain, only_if_late=True):
                self._choices[bidder] = self.counted_by[bidder], _BY_THE_GUARD
        if diary.sketch.places != before:
            for bidder in self.counted_by:
                if bidder.claim and bidder.claim.case_id in diary.sketch.places:
                    self._move(bidder, diary.day_of(bidder.claim) or 0)
            diary.measure(diary.reserve)
            for floor in floors:
                for at in range(len(floor.sessions)):
                    floor.refresh(at)

    def _last_chances(self, bidders: Sequence[Bidder]) -> dict[int, list[Bidder]]:
        """By column, those whose promised date no later block would meet."""
        diary, found = self._diary, defaultdict(list)
        for bidder in bidders:
            is_near = 0 < bidder.due <= bidder.notice + 2 * _LAST_CHANCE_DAYS
            if bidder.claim and bidder.is_promised and is_near and _is_late(bidder):
                columns = diary.columns_for(bidder.claim, any_room=True, before=bidder.due + 1)
                last = next((c for c in columns[::-1].tolist() if self._fit(bidder, c)), None)
                if last is not None and diary.room.days[last] <= bidder.notice + _LAST_CHANCE_DAYS:
                    found[last].append(bidder)
        return found

    def _mark_held(self, call: _Call) -> None:
        """Room is said to be kept for severe cases only where some are expected to need it."""
        diary, outlook = self._diary, call.floor.outlook
        diary.open({call.column: ALL})
        session = call.floor.sessions[call.at]
        is_empty = not diary.sketch.ledger.load(diary.room.blocks[call.column].block_id).holds
        if not outlook.severe_weekly or (is_empty and session.day > outlook.longest_notice):
            diary.unopened.add(call.column)

    def _explained(self) -> dict[str, Choice]:
        places = self._diary.sketch.places
        choices = dict.fromkeys(places, _BY_THE_GUARD)
        for bidder, (floor, choice) in self._choices.items():
            known = {"trace": self._traces.of(bidder, floor), **self._overruled.get(bidder, {})}
            case_ids = [entry.case_id for entry in bidder.claim.chain] if bidder.claim else []
            choices |= {c: choice.model_copy(update=known) for c in case_ids if c in places}
        return choices


def _is_late(bidder: Bidder) -> bool:
    return bidder.before > 0 and not 0 <= bidder.placed <= bidder.due


def _is_never(_: object) -> bool:
    return False
