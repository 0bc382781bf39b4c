"""Keeps what each agent believed, intended and got in the calls of one round."""

from collections import defaultdict
from collections.abc import Sequence
from math import tanh

from slotwise.domain.decision import CALL_ACTIONS, Trace, TraceStep
from slotwise.marl.hospital import bidding
from slotwise.marl.hospital.reward import Reward
from slotwise.marl.protocol import Floats
from slotwise.marl.weights import WeightSet
from slotwise.planning.mappo.bidders import Bidder
from slotwise.planning.mappo.floors import Floor
from slotwise.planning.room import Room

# A draft carries a trace for every move, so each keeps only the calls that led up to it.
TRACE_CALLS = 3
_DECIMALS = 3


class Traces:
    def __init__(self, room: Room, weights: WeightSet) -> None:
        self._room, self._agents = room, weights.agents
        self._prices = Reward(**weights.settings["reward"])
        # For each call that it was in: the block's day, all the beliefs and bids, and its own seat.
        self._calls: dict[Bidder, list[tuple[int, Floats, Floats, int]]] = defaultdict(list)
        self._rewards: dict[Bidder, float] = {}
        self._values: dict[Floor, float] = {}

    def note(self, bidders: Sequence[Bidder], day: int, features: Floats, bids: Floats) -> None:
        for seat, bidder in enumerate(bidders):
            self._calls[bidder].append((day, features, bids, seat))

    def won(self, bidder: Bidder, front: int) -> None:
        """This much of the reward is known at once. The critic estimates what follows."""
        prices, day = self._prices, self._calls[bidder][-1][0]
        self._rewards[bidder] = -(
            prices.offers
            + prices.days_short_of_notice * bidding.days_short_of_notice(bidder, day)
            + prices.days_out_of_turn * bidding.days_out_of_turn(bidder, front)
        )

    def of(self, bidder: Bidder, floor: Floor) -> Trace | None:
        if not (calls := self._calls.get(bidder)):
            return None
        steps, kept = [], calls[-TRACE_CALLS:]
        for number, (day, features, bids, seat) in enumerate(kept, 1):
            chance = round((1 + tanh(bids[seat] / 2)) / 2, _DECIMALS)
            is_last = number == len(kept)
            steps.append(
                TraceStep(
                    date=self._room.dates[day],
                    beliefs=features[seat].astype(float).round(_DECIMALS).tolist(),
                    probabilities=(round(1 - chance, _DECIMALS), chance),
                    action=int(bids[seat] > 0),
                    reward=round(self._rewards.get(bidder, 0), _DECIMALS) if is_last else 0,
                    value=self._value(floor) if is_last else None,
                )
            )
        return Trace(
            category=bidder.category,
            belief_names=bidding.FEATURES,
            action_names=CALL_ACTIONS,
            steps=tuple(steps),
            steps_omitted=len(calls) - len(kept),
        )

    def _value(self, floor: Floor) -> float:
        """Of the team, once the round is over."""
        if floor not in self._values:
            self._values[floor] = round(floor.value(self._agents), _DECIMALS)
        return self._values[floor]
